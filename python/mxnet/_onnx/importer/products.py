"""Matrix products. MXNet's own take only float32 and float64 on the CPU."""

from collections.abc import Callable
from typing import Any

from .engine import sym
from .registry import Node, converts, in_float32
from .tensors import reshaped, stored

_DIGIT = 2**16


def _digits(x: Any) -> list[Any]:
    """An int64 in base 65536, lowest first. Every digit has the number's sign."""
    x, digits = sym.cast(x, dtype="int64"), []
    for _ in range(4):
        higher = x / _DIGIT
        digits.append(sym.cast(x - higher * _DIGIT, dtype="float64"))
        x = higher
    return digits


def _exactly(n: Node, multiply: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Integers are multiplied digit by digit, since float64 holds only 53 bits."""
    if n[0].dtype.kind == "f":
        return multiply(a, b)
    left, right, total = _digits(a), _digits(b), 0
    for place in (3, 2, 1, 0):
        terms = (multiply(left[i], right[place - i]) for i in range(place + 1))
        total = sum((sym.cast(term, dtype="int64") for term in terms), total * _DIGIT)
    return sym.cast(total, dtype=stored(n[0].dtype))


@converts("MatMul")
@in_float32
def matmul(n: Node) -> Any:
    left, right = n[0].rank, n[1].rank

    def multiply(a: Any, b: Any) -> Any:
        if right == 1:
            return sym.sum(sym.broadcast_mul(a, b), axis=-1)
        if left == 1:
            return sym.sum(sym.broadcast_mul(reshaped(a, [-1, 1]), b), axis=-2)
        if right == 2:
            return sym.dot(a, b)
        if n[0].shape[:-2] != n[1].shape[:-2]:
            corners = (
                sym.zeros_like(sym.slice(x, begin=[0] * rank, end=[None] * (rank - 2) + [1, 1]))
                for x, rank in ((a, left), (b, right))
            )
            batch = sym.broadcast_add(*corners)
            a, b = sym.broadcast_add(a, batch), sym.broadcast_add(b, batch)
        return sym.linalg.gemm2(a, b)

    return _exactly(n, multiply, n.x, n[1].symbol)


def _scaled(n: Node, x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    if n[0].dtype.kind == "f" or float(factor).is_integer():
        return x * factor
    return sym.cast(sym.cast(x, dtype="float64") * factor, dtype=stored(n[0].dtype))


@converts("Gemm")
@in_float32
def gemm(n: Node) -> Any:
    n.ignore("broadcast")
    rank = 2 if n[0].known_shape is None else n[0].rank  # Any rank is allowed since opset 29.
    a, flip_a, flip_b = n.x, bool(n.get("transA")), bool(n.get("transB"))
    if rank == 1:
        a, flip_a = reshaped(a, [1, -1]), False
    elif rank > 2 and flip_a:
        a, flip_a = sym.swapaxes(a, rank - 2, rank - 1), False
    result = _exactly(
        n, lambda x, y: sym.dot(x, y, transpose_a=flip_a, transpose_b=flip_b), a, n[1].symbol
    )
    result = _scaled(n, reshaped(result, [-1]) if rank == 1 else result, n.get("alpha", 1))
    if n.get("beta", 1) and n.optional(2):
        return sym.broadcast_add(result, _scaled(n, n[2].symbol, n.get("beta", 1)))
    return result
