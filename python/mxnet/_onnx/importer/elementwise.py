"""Operators that treat each element alone."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .. import UnsupportedError
from .engine import sym
from .reductions import magnitude
from .registry import Node, converts, in_float32
from .sizes import zeros
from .tensors import reshaped, stored

_UNARY = {
    **{name: name.lower() for name in ("Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor")},
    **{name: name.lower() for name in ("Reciprocal", "Relu", "Sigmoid", "Sign", "Sin", "Sinh")},
    **{name: name.lower() for name in ("Softsign", "Sqrt", "Tan", "Tanh")},
    **{f"A{name}": f"arc{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    "Neg": "negative",
    "Not": "logical_not",
}
_BINARY = {
    **{name: name.lower() for name in ("Add", "Sub", "Mul", "Div", "Equal", "Greater")},
    **{name: f"logical_{name.lower()}" for name in ("And", "Or", "Xor")},
    **{"Less": "lesser", "LessOrEqual": "lesser_equal", "GreaterOrEqual": "greater_equal"},
    **{"Max": "maximum", "Min": "minimum", "Sum": "add", "Mean": "add"},
}


def _softplus(x: Any) -> Any:
    """oneDNN's `softrelu` loses the small results of negative numbers."""
    return sym.log1p(sym.exp(sym.minimum(x, 40))) + sym.maximum(x - 40, 0)


def _round_to_even(x: Any) -> Any:
    nearest = sym.round(x)
    return sym.where(sym.abs(nearest - x) == 0.5, sym.round(x / 2) * 2, nearest)


def _selu(n: Node) -> Any:
    curve = sym.LeakyReLU(n.x, act_type="elu", slope=n.get("alpha", 1.6732632423543772))
    return curve * n.get("gamma", 1.0507009873554805)


def _gelu(n: Node) -> Any:
    if n.get("approximate") == "tanh":
        return n.x * (sym.tanh((n.x + n.x**3 * 0.044715) * math.sqrt(2 / math.pi)) + 1) / 2
    return n.x * (sym.erf(n.x / math.sqrt(2)) + 1) / 2


_FORMULAS: dict[str, Callable[[Node], Any]] = {
    "Abs": lambda n: magnitude(n, n.x),
    "Softplus": lambda n: _softplus(n.x),
    "Mish": lambda n: n.x * sym.tanh(_softplus(n.x)),
    "Swish": lambda n: n.x * sym.sigmoid(n.x * n.get("alpha", 1)),
    "HardSwish": lambda n: n.x * sym.hard_sigmoid(n.x, alpha=1 / 6, beta=0.5),
    "HardSigmoid": lambda n: sym.hard_sigmoid(n.x, n.get("alpha", 0.2), n.get("beta", 0.5)),
    "LeakyRelu": lambda n: sym.LeakyReLU(n.x, slope=n.get("alpha", 0.01)),
    "Elu": lambda n: sym.LeakyReLU(n.x, act_type="elu", slope=n.get("alpha", 1)),
    "ThresholdedRelu": lambda n: sym.where(n.x > n.get("alpha", 1), n.x, sym.zeros_like(n.x)),
    "PRelu": lambda n: sym.relu(n.x) + sym.broadcast_mul(sym.minimum(n.x, 0), n[1].symbol),
    "IsNaN": lambda n: n.x != n.x,
    "Round": lambda n: _round_to_even(n.x),
    "Selu": _selu,
    "Gelu": _gelu,
}


@converts(*_UNARY)
def unary(n: Node) -> Any:
    return getattr(sym, _UNARY[n.op])(n.x)


@converts("Identity")
def identity(n: Node) -> Any:
    return n.x


@converts(*_FORMULAS)
@in_float32
def formula(n: Node) -> Any:
    return _FORMULAS[n.op](n)


@converts(*_BINARY)
def binary(n: Node) -> Any:
    operands = [tensor.symbol for tensor in n.given]
    if n.get("broadcast") and n.get("axis") is not None:  # Before opset 7.
        operands[1] = reshaped(operands[1], [-2] + [1] * (n[0].rank - n.axis(0) - n[1].rank))
    result = functools.reduce(getattr(sym, "broadcast_" + _BINARY[n.op]), operands)
    return result / len(operands) if n.op == "Mean" else result


@converts("Pow")
def power(n: Node) -> Any:
    if n[0].dtype.kind == "f" and n[1].constant and n[1].rank == 0:
        return n.x ** float(n[1].values())
    dtype = stored(n[0].dtype) if n[0].dtype.kind == "f" else "float64"
    raised = sym.broadcast_power(*(sym.cast(tensor.symbol, dtype=dtype) for tensor in n.given))
    return sym.cast(raised, dtype=stored(n[0].dtype))


def _integer_remainder(n: Node, a: Any, b: Any) -> Any:
    """MXNet's `mod` goes through float64. Its division does not, but traps on 0 and on -1."""
    a, b = (sym.cast(x, dtype="int64") for x in (a, b))
    b = sym.where(b * (b + 1) == 0, sym.ones_like(b), b)
    rest = sym.broadcast_sub(a, sym.broadcast_mul(sym.broadcast_div(a, b), b))
    if not n.get("fmod"):
        opposite = sym.broadcast_mul(sym.sign(rest), sym.sign(b)) < 0
        rest = rest + sym.broadcast_mul(opposite, b)
    return sym.cast(rest, dtype=stored(n[0].dtype))


@converts("Mod")
def modulo(n: Node) -> Any:
    a, b = n.x, n[1].symbol
    if n[0].dtype.kind != "f":
        return _integer_remainder(n, a, b)
    if n.get("fmod"):
        rest = sym.broadcast_mul(sym.broadcast_mod(sym.abs(a), sym.abs(b)), sym.sign(a))
    else:
        rest = sym.broadcast_mod(a, b)
    return sym.broadcast_div(rest, b != 0)  # NaN for a divisor of 0, where the stock one has 0.


@converts("Clip")
def clip(n: Node) -> Any:
    result = n.x
    for index, key, limit in ((1, "min", sym.broadcast_maximum), (2, "max", sym.broadcast_minimum)):
        if (bound := n.optional(index)) is not None:
            result = limit(result, bound.symbol)
        elif n.get(key) is not None:
            result = limit(result, n.constant(n.get(key)))
    return result


@converts("Cast", "CastLike")
def cast(n: Node) -> Any:
    from onnx import helper

    n.ignore("saturate", "round_mode")  # They concern 8-bit floats, which `stored` refuses.
    dtype = n[1].dtype if n.op == "CastLike" else helper.tensor_dtype_to_np_dtype(n.get("to"))
    return sym.cast(n.x != 0 if dtype.kind == "b" else n.x, dtype=stored(dtype))


@converts("Where")
def where(n: Node) -> Any:
    """MXNet's `where` does not broadcast, and arithmetic would spread an unselected NaN."""
    operands = [sym.cast(n.x, dtype=stored(n[1].dtype)), n[1].symbol, n[2].symbol]
    blank = functools.reduce(sym.broadcast_add, map(sym.zeros_like, operands))
    return sym.where(*(sym.broadcast_add(operand, blank) for operand in operands))


@converts("Dropout")
def dropout(n: Node) -> Any:
    n.ignore("seed", "is_test")
    if n.get("training_mode", False, 2):
        raise UnsupportedError("training_mode is not supported")
    return sym.Dropout(n.x, p=n.get("ratio", 0.5, 1))


@converts("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def random(n: Node) -> Any:
    from onnx import helper

    n.ignore("seed")  # MXNet has one generator, which mx.random.seed sets.
    default = helper.np_dtype_to_tensor_dtype(n[0].dtype) if n.given else 1
    like = n.x if n.given else zeros(n.get("shape"))
    like = sym.cast(like, dtype=stored(helper.tensor_dtype_to_np_dtype(n.get("dtype", default))))
    if "Uniform" in n.op:
        return sym.random.uniform_like(like, low=n.get("low", 0), high=n.get("high", 1))
    return sym.random.normal_like(like, loc=n.get("mean", 0), scale=n.get("scale", 1))


@converts("Multinomial")
def multinomial(n: Node) -> Any:
    n.ignore("seed", "dtype")
    return sym.sample_multinomial(sym.softmax(n.x), shape=[n.get("sample_size", 1)])
