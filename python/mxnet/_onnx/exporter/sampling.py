"""Random numbers: the same distributions as MXNet's, from the runtime's own generator."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from .builder import Builder, Size, Value, element_type
from .registry import Node, converts

# Each is accepted with a probability above 0.95, so all fail once in 10^8 draws.
_GAMMA_CANDIDATES = 6


def _noise(g: Builder, kind: str, shape: Value | Sequence[Size], dtype: DTypeLike) -> Value:
    """Standard normal, or uniform on [0, 1)."""
    like = g.full(shape, 0, dtype)
    return g.typed(dtype, f"Random{kind}Like", like, dtype=element_type(dtype))


def _uniform(g: Builder, shape: Value, low: Value, high: Value) -> Value:
    return low + (high - low) * _noise(g, "Uniform", shape, low.dtype)


def _normal(g: Builder, shape: Value, mean: Value, deviation: Value) -> Value:
    return mean + deviation * _noise(g, "Normal", shape, mean.dtype)


def _gamma(g: Builder, shape: Value, alpha: Value, scale: Value) -> Value:
    """Marsaglia and Tsang's rejection method, with a fixed number of candidates for the loop."""
    alpha = g.cast(alpha, np.float64)  # The test below cancels badly for a large alpha.
    small = g.op("Less", alpha, 1)
    d = g.op("Where", small, alpha + 1, alpha) - 1 / 3
    many = g.concat([g.sizes([_GAMMA_CANDIDATES]), shape], 0)
    x, u = (_noise(g, kind, many, d.dtype) for kind in ("Normal", "Uniform"))
    root = x / g.op("Sqrt", d * 9) + 1
    v = g.op("Max", root * root * root, 0)
    accepted = g.op("Less", g.op("Log", u), x * x * 0.5 + d * (1 - v + g.op("Log", v)))
    first = g.op("ArgMax", g.cast(accepted, np.float32), axis=0)
    chosen = g.op("GatherElements", g.op("Where", accepted, v, 1), first, axis=0)
    # Gamma(a) is distributed as Gamma(a + 1) * U ** (1 / a).
    shrink = g.op("Pow", 1 - _noise(g, "Uniform", shape, d.dtype), 1 / alpha)
    draws = d * g.op("Squeeze", chosen, [0]) * g.op("Where", small, shrink, 1)
    return g.cast(draws, scale.dtype) * scale


_SAMPLERS = {"uniform": _uniform, "normal": _normal, "gamma": _gamma}
# The two parameters' names and defaults.
_PARAMETERS = {
    "uniform": {"low": 0, "high": 1},
    "normal": {"loc": 0, "scale": 1},
    "gamma": {"alpha": 1, "beta": 1},
}


def _draw(g: Builder, n: Node, shape: Value, parameters: Sequence[Value]) -> Value:
    dtype = np.promote_types(n.dtypes[0], np.float32)
    return _SAMPLERS[n.op.split("_")[2]](g, shape, *(g.cast(p, dtype) for p in parameters))


@converts(*(f"_random_{name}{like}" for name in _SAMPLERS for like in ("", "_like")))
def with_fixed_parameters(g: Builder, n: Node) -> Value:
    defaults = _PARAMETERS[n.op.split("_")[2]]
    sizes = g.shape(n.x) if n.inputs else [*map(n.inferred_size, range(len(n.shapes[0])))]
    return _draw(g, n, g.sizes(sizes), [g.const(n.real(*item)) for item in defaults.items()])


@converts(*(f"_sample_{name}" for name in _SAMPLERS))
def for_each_parameter(g: Builder, n: Node) -> Value:
    draws = list(n.shapes[0][n.x.rank :])
    parameters = [g.unsqueeze(x, range(x.rank, x.rank + len(draws))) for x in n.inputs]
    return _draw(g, n, g.sizes([*g.shape(n.x), *draws]), parameters)


@converts(*(f"_npi_{name}" for name in (*_SAMPLERS, "uniform_n", "normal_n")))
def with_broadcast_parameters(g: Builder, n: Node) -> Value:
    """Each parameter is an attribute, or else the next input."""
    keys = ("shape", "scale") if n.op == "_npi_gamma" else _PARAMETERS[n.op.split("_")[2]]
    inputs = iter(n.inputs)
    parameters = [g.const(n.real(key)) if n.given(key) else next(inputs) for key in keys]
    shape = g.sizes(n.integers("size"))
    if n.inputs and (n.op.endswith("_n") or not n.given("size")):
        joint = g.op("Shape", g.op("Expand", parameters[0], g.op("Shape", parameters[1])))
        shape = g.concat([shape, joint], 0) if n.integers("size") else joint
    return _draw(g, n, shape, parameters)


def _categories(g: Builder, probabilities: Value, count: int) -> Value:
    """`count` draws for each row. MXNet takes probabilities, ONNX their logarithms."""
    logits = g.op("Log", g.cast(probabilities, np.float32))
    return g.typed(np.int32, "Multinomial", logits, sample_size=count)


@converts("_sample_multinomial")
def multinomial(g: Builder, n: Node) -> Value:
    n.only("get_prob", "False", "0")
    draws = n.integers("shape")
    samples = _categories(g, g.op("Flatten", n.x, axis=n.x.rank - 1), math.prod(draws))
    return g.reshape(samples, [*g.shape(n.x)[:-1], *draws] or n.shapes[0])


@converts("_npi_choice")
def choice(g: Builder, n: Node) -> Value:
    """Indices. `mx.np.random.choice` follows them with a `take`."""
    length = n.integer("a") if n.given("a") else g.size(n.x, 0)
    weights = n.inputs[-1] if n.flag("weighted") else g.full([length], 1, np.float32)
    size = n.integers("size")
    if n.flag("replace", True):
        return g.reshape(_categories(g, g.reshape(weights, [1, -1]), math.prod(size)), size)
    # Exponential waiting times at these rates end in the order of successive draws.
    rates = g.cast(weights, np.float64)
    waits = g.op("Neg", g.op("Log", _noise(g, "Uniform", [length], rates.dtype))) / rates
    return g.reshape(g.top(waits, math.prod(size), 0, largest=False)[1], size)
