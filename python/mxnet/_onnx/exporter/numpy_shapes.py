"""Operators of `mx.np` and `npx` that make or rearrange elements."""

import numpy as np

from .builder import Builder, Size, Value, computable
from .registry import Node, converts, twin
from .shapes import product

# These read their attributes as their twins do.
_TWINS = {
    "_np_copy": "_copy",
    "_np_squeeze": "squeeze",
    "_np_transpose": "transpose",
    "_npi_arange": "_arange",
    "_npi_argmax": "argmax",
    "_npi_argmin": "argmin",
    "_npi_broadcast_to": "broadcast_to",
    "_npi_dsplit": "_split_v2",
    "_npi_hsplit": "_split_v2",
    "_npi_ones": "_ones",
    "_npi_stack": "stack",
    "_npi_zeros": "_zeros",
}


@converts(*_TWINS)
def renamed(g: Builder, n: Node) -> Value | list[Value]:
    return twin(g, n, _TWINS[n.op], n.inputs)


@converts("_np_reshape")
def reshape(g: Builder, n: Node) -> Value:
    return g.reshape(n.x, n.integers("newshape"))


@converts("_npx_reshape")
def reshape_by_codes(g: Builder, n: Node) -> Value:
    """The codes are not those of `mx.nd.reshape`."""
    step = -1 if n.flag("reverse") else 1
    old, pending = g.shape(n.x)[::step], iter(n.integers("newshape")[::step])
    new: list[Size] = []
    for code in pending:
        used = {-4: len(old), -5: 2}.get(code, 1)
        taken, old = old[:used], old[used:]
        if code in (-2, -4):
            new += taken
        elif code == -5:
            new.append(product(taken))
        elif code == -6:
            a, b = next(pending), next(pending)
            new += [taken[0] // b if a == -1 else a, taken[0] // a if b == -1 else b]
        elif code != -3:
            new.append(code)
    return g.reshape(n.x, new[::step])


@converts("_np_moveaxis")
def move_axes(g: Builder, n: Node) -> Value:
    sources, targets = ([a % n.x.rank for a in n.integers(k)] for k in ("source", "destination"))
    moved = dict(zip(targets, sources, strict=True))
    rest = (axis for axis in range(n.x.rank) if axis not in sources)
    return g.transpose(n.x, [moved[a] if a in moved else next(rest) for a in range(n.x.rank)])


def _at_least(g: Builder, x: Value, rank: int) -> Value:
    """NumPy puts new axes in front, except for a third."""
    front = range(min(rank, 2) - x.rank)
    return g.unsqueeze(x, [*front, 2] if x.rank < rank == 3 else front)


@converts("_np_atleast_1d", "_np_atleast_2d", "_np_atleast_3d")
def at_least(g: Builder, n: Node) -> list[Value]:
    return [_at_least(g, x, int(n.op[-2])) for x in n.inputs]


@converts("_npi_concatenate", "_npi_hstack", "_npi_vstack", "_npi_column_stack")
def join(g: Builder, n: Node) -> Value:
    parts = [g.cast(x, n.dtypes[0]) for x in n.inputs]
    if n.op == "_npi_column_stack":
        return g.concat([g.unsqueeze(x, range(x.rank, 2)) for x in parts], 1)
    if n.op != "_npi_concatenate":
        rank, axis = (2, 0) if n.op == "_npi_vstack" else (1, int(n.x.rank > 1))
        return g.concat([_at_least(g, x, rank) for x in parts], axis)
    return g.concat(parts, n.axis(0))


@converts("_npi_flip")
def flip(g: Builder, n: Node) -> Value | list[Value]:
    axes = n.integers("axis") if n.given("axis") else list(range(n.x.rank))
    return twin(g, n, "reverse", n.inputs, axis=axes) if axes else n.x


@converts("_np_roll")
def roll(g: Builder, n: Node) -> Value:
    def along(x: Value, axis: int, length: Size, shift: int) -> Value:
        return g.op(
            "Gather", x, g.op("Mod", g.positions(length) - shift, g.number(length)), axis=axis
        )

    shifts, shape = n.integers("shift"), g.shape(n.x)
    if not n.given("axis"):
        return g.reshape(along(g.reshape(n.x, [-1]), 0, product(shape), sum(shifts)), shape)
    x = n.x
    for axis, shift in np.broadcast(n.integers("axis"), shifts):
        x = along(x, int(axis), shape[axis], int(shift))
    return x


@converts("_npi_pad")
def pad(g: Builder, n: Node) -> Value:
    n.only("mode", "constant", "edge", "reflect")
    n.only("reflect_type", "even")
    widths = np.resize(n.integers("pad_width"), 2 * n.x.rank).tolist()
    x, mode = g.cast(n.x, computable(n.x.dtype)), n.text("mode", "constant")
    fill = [n.real("constant_value")] if mode == "constant" else []
    return g.op("Pad", x, widths[::2] + widths[1::2], *fill, mode=mode)


@converts("_npi_tril")
def lower_triangle(g: Builder, n: Node) -> Value:
    # A vector stands for a square of equal rows.
    rows, columns = g.size(n.x, max(n.x.rank - 2, 0)), g.size(n.x, n.x.rank - 1)
    kept = g.op("LessOrEqual", g.positions(columns), g.positions(rows, 1) + n.integer("k"))
    return g.op("Where", kept, g.cast(n.x, computable(n.x.dtype)), 0)


@converts("_npi_full_like")
def full_like(g: Builder, n: Node) -> Value:
    return g.full(g.op("Shape", n.x), n.real("fill_value"), n.dtypes[0])


@converts("_npi_eye", "_npi_identity")
def eye(g: Builder, n: Node) -> Value:
    rows, columns = n.shapes[0]
    return g.op("Equal", g.positions(columns), g.positions(rows, 1) + n.integer("k"))


@converts("_linspace")
def linspace(g: Builder, n: Node) -> Value:
    return g.const(
        np.linspace(n.real("start"), n.real("stop"), n.shapes[0][0], n.flag("endpoint", True))
    )
