"""Operators that treat each element alone."""

import math
from collections.abc import Callable

import numpy as np

from .. import UnsupportedError
from .builder import Builder, Value, computable
from .registry import Node, converts

_DIRECT = {
    **{name: name.title() for name in ("abs", "ceil", "cos", "cosh", "erf", "exp", "floor", "log")},
    **{name: name.title() for name in ("reciprocal", "relu", "sigmoid", "sign", "sin", "sinh")},
    **{name: name.title() for name in ("softsign", "sqrt", "tan", "tanh")},
    **{f"arc{name}": f"A{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    "negative": "Neg",
    "softrelu": "Softplus",
}


def _truncate(g: Builder, x: Value) -> Value:
    return g.op("Sign", x) * g.op("Floor", g.op("Abs", x))


def _round(g: Builder, x: Value) -> Value:
    """ONNX's Round sends halves to the even neighbour, MXNet's away from zero."""
    whole = _truncate(g, x)
    away = g.op("GreaterOrEqual", g.op("Abs", x - whole), 0.5)
    return g.op("Where", away, whole + g.op("Sign", x), whole)


ROUNDINGS = {"ceil", "fix", "floor", "round", "trunc"}
_COMPOSED: dict[str, Callable[[Builder, Value], Value]] = {
    "square": lambda g, x: x * x,
    "rsqrt": lambda g, x: 1 / g.op("Sqrt", x),
    "log2": lambda g, x: g.op("Log", x) / math.log(2),
    "log10": lambda g, x: g.op("Log", x) / math.log(10),
    "log1p": lambda g, x: g.cast(g.op("Log", g.cast(x, np.float64) + 1), x.dtype),
    "expm1": lambda g, x: g.cast(g.op("Exp", g.cast(x, np.float64)) - 1, x.dtype),
    "trunc": _truncate,
    "fix": _truncate,
    "round": _round,
    "logical_not": lambda g, x: g.op("Not", g.cast(x, bool)),
}


def _modulo(g: Builder, a: Value, b: Value) -> Value:
    """The remainder has the divisor's sign."""
    if a.dtype.kind != "f":  # With `fmod`, runtimes go through float64. A divisor of 0 traps.
        return g.op("Mod", a, g.op("Where", g.op("Equal", b, 0), 1, b))
    rest = g.op("Mod", a, b, fmod=1)
    opposite = g.op("Less", g.op("Sign", rest) * b, 0)
    return g.op("Where", opposite, rest + b, rest)


_ARITHMETIC = {"add": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "power": "Pow"}
_EXTREMES = {"maximum": "Max", "minimum": "Min"}
_COMPARISONS = {
    "equal": "Equal",
    "not_equal": "NotEqual",
    "greater": "Greater",
    "greater_equal": "GreaterOrEqual",
    "lesser": "Less",
    "lesser_equal": "LessOrEqual",
}
_LOGIC = {"logical_and": "And", "logical_or": "Or", "logical_xor": "Xor"}
_KINDS = {**_ARITHMETIC, **_EXTREMES, **_COMPARISONS, **_LOGIC, "mod": "Mod"}
_BINARY = {
    prefix + name: kind
    for name, kind in _KINDS.items()
    for prefix in ("broadcast_", "elemwise_" if name in ("add", "sub", "mul", "div") else "_")
}
_SCALAR_SPELLING = {"add": "plus", "sub": "minus"}
_SCALAR = {f"_{_SCALAR_SPELLING.get(name, name)}_scalar": kind for name, kind in _KINDS.items()}
_REVERSED = {f"_r{n}_scalar": _SCALAR[f"_{n}_scalar"] for n in ("minus", "div", "power", "mod")}


def _combine(g: Builder, kind: str, a: Value, b: Value) -> Value:
    a, b = (g.cast(x, computable(x.dtype)) for x in (a, b))
    if kind == "Mod":
        return _modulo(g, a, b)
    if kind == "NotEqual":
        return g.op("Not", g.op("Equal", a, b))
    if kind in _LOGIC.values():
        return g.op(kind, g.cast(a, bool), g.cast(b, bool))
    return g.op(kind, a, b)


@converts(*_BINARY)
def binary(g: Builder, n: Node) -> Value:
    return _combine(g, _BINARY[n.op], *n.inputs)


@converts(*_SCALAR, *_REVERSED)
def with_scalar(g: Builder, n: Node) -> Value:
    x = n.x if n.dtypes[0].kind == "b" else g.cast(n.x, n.dtypes[0])
    scalar = g.const(n.real("scalar", 1), x.dtype)
    if n.op in _REVERSED:
        return _combine(g, _REVERSED[n.op], scalar, x)
    return _combine(g, _SCALAR[n.op], x, scalar)


@converts(*(_DIRECT.keys() - {"softrelu"}), "Activation")
def unary(g: Builder, n: Node) -> Value:
    kind = _DIRECT[n.text("act_type") if n.op == "Activation" else n.op]
    if n.op in ROUNDINGS and n.x.dtype.kind != "f":
        return n.x
    if kind == "Relu" and n.x.dtype.kind != "f":
        return g.op("Max", n.x, 0)
    return g.op(kind, n.x)


@converts(*_COMPOSED)
def composed(g: Builder, n: Node) -> Value:
    if n.op in ROUNDINGS and n.x.dtype.kind != "f":
        return n.x
    return _COMPOSED[n.op](g, n.x)


@converts("_copy", "BlockGrad", "MakeLoss", "make_loss", "Cast", "amp_cast")
@converts("LinearRegressionOutput", "MAERegressionOutput", "Dropout")
def identity(g: Builder, n: Node) -> Value:
    """Every result is cast to the type that MXNet infers, which is all that Cast needs."""
    if n.op == "Dropout":
        n.only("mode", "training")
    return n.x


@converts("amp_multicast")
def multicast(g: Builder, n: Node) -> list[Value]:
    return n.inputs


@converts("LogisticRegressionOutput")
def logistic_output(g: Builder, n: Node) -> Value:
    return g.op("Sigmoid", n.x)


@converts("add_n")
def add_n(g: Builder, n: Node) -> Value:
    return sum(n.inputs[1:], n.x)


@converts("clip")
def clip(g: Builder, n: Node) -> Value:
    bounds = [n.real("a_min", -math.inf), n.real("a_max", math.inf)]
    return g.op("Clip", n.x, *(None if math.isinf(bound) else bound for bound in bounds))


@converts("hard_sigmoid")
def hard_sigmoid(g: Builder, n: Node) -> Value:
    return g.op("HardSigmoid", n.x, alpha=n.real("alpha", 0.2), beta=n.real("beta", 0.5))


@converts("LeakyReLU")
def leaky_relu(g: Builder, n: Node) -> Value:
    x, kind = n.x, n.text("act_type", "leaky")
    if kind in ("leaky", "elu"):
        return g.op("Elu" if kind == "elu" else "LeakyRelu", x, alpha=n.real("slope", 0.25))
    if kind == "selu":
        return g.op("Selu", x)
    if kind == "gelu":
        return x * (g.op("Erf", x / math.sqrt(2)) + 1) * 0.5
    if kind == "prelu":
        slope = n.inputs[1]
        if slope.rank == 1 and x.rank > 2:  # One slope to a channel, not to a column.
            slope = g.reshape(slope, [-1] + [1] * (x.rank - 2))
        return g.op("PRelu", x, slope)
    raise UnsupportedError(f"act_type={kind} is not supported")


@converts("where")
def where(g: Builder, n: Node) -> Value:
    condition, a, b = n.inputs
    mask = g.cast(condition, bool)
    if condition.rank < a.rank:
        mask = g.reshape(mask, [-1] + [1] * (a.rank - 1))
    return g.op("Where", mask, a, b)
