"""Operators that only move values: reshaping, reordering, slicing, joining, repeating, padding."""

import numpy as np

from operators import ALL_TYPES, ARRAYS_ONLY, UNREGISTERED, Bad, Row, Sample, real

BOX, IMAGE, WIDE = real(2, 3, 4), real(2, 16, 3, 4), real(3, 170, 131)
SIZES = ("float32", "float64", "float16", "int8", "int64")


def moved(name, reference, samples, **more):
    return Row(name, reference, samples, **{"types": SIZES, "ours": True} | more)


def like_numpy(name, samples, **more):
    return moved(f"np.{name}", getattr(np, name.split()[0]), samples, **more)


def same(x):
    return x


RESHAPING = [
    Row("nd.identity", same, [BOX], types=ALL_TYPES),
    Row("nd._internal._copyto", same, [BOX], call=lambda F, x: x.copy(), no_symbol=ARRAYS_ONLY),
    Row("np.copy", same, [BOX], call=lambda F, x: F.np.copy(x)),
    Row("nd.BlockGrad", same, [BOX], gradient=lambda heads, x: [0 * x]),
    Row(
        "nd._internal._identity_with_attr_like_rhs",
        lambda x, like: x,
        [(BOX, real(2, 3, 4, seed=1))],
    ),
    Row("nd.flatten", lambda x: x.reshape(len(x), -1), [BOX]),
    Row(
        "nd.reshape",
        lambda x, shape: x.reshape(shape),
        [Sample(BOX, shape=(4, -1))],
        bad=[Bad(Sample(BOX, shape=(5, 5)), "cannot reshape")],
    ),
    Row("np.reshape", np.reshape, [(BOX, (4, -1))]),
    Row(
        "np.reshape by its older name",
        np.reshape,
        [(BOX, (4, 6))],
        call=lambda F, x, shape: (F.np._op if hasattr(F, "Symbol") else F.nd.np._op).reshape(
            x, shape
        ),
    ),
    Row(
        "npx.reshape",
        lambda x, newshape: x.reshape(2, 12),
        [Sample(BOX, newshape=(-2, -5))],
        bad=[Bad(Sample(BOX, newshape=(-6, -1, 0, -4)), "cannot hold a 0")],
    ),
    Row("nd.reshape_like", lambda x, like: x.reshape(like.shape), [(BOX, real(6, 4))]),
    Row("nd.expand_dims", np.expand_dims, [Sample(BOX, axis=-2)]),
    Row("nd.squeeze", np.squeeze, [Sample(real(2, 1, 3), axis=1)]),
    Row("np.squeeze", np.squeeze, [Sample(real(2, 1, 3), axis=1), real(1, 1)]),
    *(
        Row(
            f"np.atleast_{n}d",
            getattr(np, f"atleast_{n}d"),
            [real(3), real(), (real(2, 3), real(2))],
        )
        for n in (1, 2, 3)
    ),
]


def depth_to_space(x, block_size):
    n, c, h, w = x.shape
    blocks = x.reshape(n, block_size, block_size, c // block_size**2, h, w)
    return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(n, -1, h * block_size, w * block_size)


def space_to_depth(x, block_size):
    n, c, h, w = x.shape
    blocks = x.reshape(n, c, h // block_size, block_size, w // block_size, block_size)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(n, -1, h // block_size, w // block_size)


REORDERING = [
    moved(
        "nd.transpose",
        np.transpose,
        [
            Sample(BOX, axes=(1, 0, 2)),
            real(7, 9),
            Sample(real(2, 3, 2, 5, 6), axes=(3, 0, 4, 2, 1)),
        ],
        large=[Sample(WIDE, axes=axes) for axes in ((0, 2, 1), (1, 2, 0), (1, 0, 2))],
        bad=[Bad(Sample(BOX, axes=(0, 0, 1)), "axes repeats")],
    ),
    like_numpy("transpose", [Sample(BOX, axes=(-1, 0, 1)), BOX, real()]),
    moved(
        "nd.swapaxes", lambda x, dim1, dim2: x.swapaxes(dim1, dim2), [Sample(BOX, dim1=0, dim2=-1)]
    ),
    like_numpy("moveaxis", [(BOX, (0, 1), (-1, 0))]),
    moved(
        "nd.flip",
        np.flip,
        [Sample(BOX, axis=1), Sample(BOX, axis=(0, -1))],
        large=[Sample(WIDE, axis=2)],
        bad=[Bad(Sample(BOX, axis=-4), "axis -4")],
    ),
    like_numpy("flip", [Sample(BOX, axis=-1), Sample(BOX, axis=(0, -2)), BOX, real()]),
    like_numpy(
        "rot90",
        [Sample(BOX, k=k, axes=(2, 0)) for k in (1, 2, -1, 4)],
        bad=[Bad(Sample(BOX, axes=(0, 3)), "axes 3")],
    ),
    like_numpy("roll", [Sample(BOX, shift=(-7, 1), axis=(1, -1)), Sample(BOX, shift=29)]),
    moved(
        "nd.depth_to_space",
        depth_to_space,
        [Sample(real(2, 8, 2, 3), block_size=2)],
        large=[Sample(IMAGE, block_size=2)],
    ),
    moved("nd.space_to_depth", space_to_depth, [Sample(real(2, 2, 4, 6), block_size=2)]),
]


def ranges(begin, end, step=()):
    return tuple(map(slice, begin, end, step or [None] * len(begin)))


def assigned(x, value, **bounds):
    x = x.copy()
    x[ranges(**bounds)] = value
    return x


def crop(x, h_w, offset):
    return x[..., offset[0] :, offset[1] :][..., : h_w[0], : h_w[1]]


STEPPED = {"begin": (None, -1, 1), "end": (None, None, 9), "step": (1, -2, 2)}
SLICING = [
    moved(
        "nd.slice",
        lambda x, **bounds: x[ranges(**bounds)],
        [Sample(BOX, **STEPPED), Sample(BOX, begin=(1,), end=(2,))],
        large=[Sample(IMAGE, begin=(0, 0), end=(2, 8)), Sample(WIDE, begin=(0, 1), end=(3, -1))],
    ),
    moved(
        "nd.slice_axis",
        lambda x, axis, begin, end: x[(slice(None),) * (axis % x.ndim) + (slice(begin, end),)],
        [Sample(BOX, axis=-1, begin=-3, end=3)],
    ),
    moved(
        "nd.slice_like",
        lambda x, like, axes: x[: len(like), :, : like.shape[2]],
        [Sample(BOX, real(1, 2, 2), axes=(0, -1))],
    ),
    moved(
        "nd._internal._slice_assign",
        assigned,
        [Sample(BOX, real(2, 2, 2), **STEPPED)],
        no_gradient=UNREGISTERED,
    ),
    moved(
        "nd._internal._slice_assign_scalar",
        lambda x, scalar, **bounds: assigned(x, scalar, **bounds),
        [Sample(BOX, scalar=5.0, **STEPPED), Sample(BOX, scalar=5.0, begin=(2,), end=(1,))],
        no_gradient=UNREGISTERED,
    ),
    Row("nd.Crop", crop, [Sample(real(1, 2, 4, 5), h_w=(2, 3), offset=(1, 2))], types=("float32",)),
]


def split_evenly(x, num_outputs, axis, squeeze_axis=False):
    return [part.squeeze(axis) if squeeze_axis else part for part in np.split(x, num_outputs, axis)]


def concat(*parts, dim):
    return np.concatenate(parts, dim)


def join_and_reuse(join):
    """The sum shows if the join has changed what a graph knows of its input's shape."""
    return lambda F, x: [join(F.np, [x, x]), x + x.sum(axis=0)]


class Plain:
    np = np


PAIR = [real(2, 3), real(2, 3, seed=1)]
REUSED = {
    "dstack": lambda module, parts: module.dstack(parts),
    "hstack": lambda module, parts: module.hstack(parts),
    "concatenate": lambda module, parts: module.concatenate(parts, axis=None),
}
JOINING = [
    moved(
        "nd.concat",
        concat,
        [Sample(BOX, real(2, 1, 4), dim=1), Sample(*PAIR, real(2, 1), dim=-1)],
        large=[Sample(WIDE, real(3, 170, 2), dim=2), Sample(IMAGE, real(2, 5, 3, 4), dim=1)],
    ),
    Row(
        "nd.concat of channel blocks", concat, [Sample(real(1, 16, 2, 2), real(1, 32, 2, 2), dim=1)]
    ),
    moved("nd._internal._rnn_param_concat", concat, [Sample(real(4), real(3), dim=0)]),
    moved(
        "nd.stack",
        lambda *parts, axis: np.stack(parts, axis),
        [Sample(*PAIR, axis=-1), Sample(*PAIR, axis=0)],
        large=[Sample(*(real(90, 100, seed=seed) for seed in range(6)), axis=1)],
        bad=[Bad(Sample(real(2, 3), real(1, 3), axis=0), "cannot stack")],
    ),
    like_numpy(
        "concatenate", [Sample([BOX, real(2, 3, 1)], axis=-1), Sample([BOX, real(3)], axis=None)]
    ),
    like_numpy("stack", [Sample(PAIR, axis=1), Sample([real(), real(seed=1)])]),
    like_numpy("vstack", [Sample([real(2, 3), real(3)])]),
    like_numpy("hstack", [Sample([real(2, 3), real(2, 1)]), Sample([real(3), real()])]),
    like_numpy("column_stack", [Sample([real(2, 3), real(2)])]),
    like_numpy("dstack", [Sample([real(2, 3), BOX]), Sample([real(3), real(3, seed=1)])]),
    *(
        Row(
            f"np.{name} beside another reader",
            lambda x, join=join: join_and_reuse(join)(Plain, x),
            [real(2, 3)],
            call=join_and_reuse(join),
            skip={"mistakes": "the plain row has them"},
        )
        for name, join in REUSED.items()
    ),
    moved(
        "nd.split",
        split_evenly,
        [
            Sample(BOX, num_outputs=2, axis=-1),
            Sample(BOX, num_outputs=3, axis=1, squeeze_axis=True),
        ],
        large=[Sample(WIDE, num_outputs=2, axis=1)],
    ),
    moved("nd.split_v2", np.split, [Sample(BOX, (1, 3), axis=2)]),
    like_numpy("split", [Sample(BOX, 2, axis=-1), Sample(BOX, [1, 1], axis=1)]),
    like_numpy("array_split", [Sample(BOX, 3, axis=2)]),
    like_numpy("hsplit", [(BOX, [2]), (real(4), 2)]),
    like_numpy("dsplit", [(BOX, 2)]),
]

COLUMN = real(2, 1, 3)
REPEATING = [
    moved(
        "nd.broadcast_to",
        np.broadcast_to,
        [Sample(COLUMN, shape=(2, 4, 3))],
        large=[Sample(real(3, 170, 1), shape=WIDE.shape)],
    ),
    moved(
        "nd.broadcast_axis",
        lambda x, axis, size: x.repeat(size, axis),
        [Sample(COLUMN, axis=-2, size=4)],
    ),
    moved(
        "nd.broadcast_like",
        lambda x, like: np.broadcast_to(x, like.shape),
        [(COLUMN, real(2, 4, 3))],
    ),
    like_numpy("broadcast_to", [(COLUMN, (2, 2, 4, 3)), (real(), (5,))]),
    moved(
        "nd.tile",
        np.tile,
        [Sample(real(2, 3), reps=(2, 1, 3)), Sample(COLUMN, reps=(2,))],
        large=[Sample(real(3, 170, 1), reps=(1, 2, 67))],
        bad=[Bad(Sample(COLUMN, reps=(-2, 1)), "reps must not be negative")],
    ),
    moved(
        "nd.repeat",
        np.repeat,
        [Sample(BOX, repeats=2, axis=-2), Sample(BOX, repeats=5)],
        large=[Sample(WIDE, repeats=2, axis=2)],
    ),
    like_numpy(
        "repeat",
        [Sample(BOX, repeats=3, axis=0), Sample(BOX, repeats=0, axis=1)],
    ),
]


def pad(x, mode, pad_width, constant_value=0):
    value = {"constant_values": constant_value} if mode == "constant" else {}
    return np.pad(x, np.reshape(pad_width, (-1, 2)), mode, **value)


PLANES, BORDER, UNEVEN = real(1, 2, 3, 4), (0, 0, 0, 0, 1, 2, 3, 0), ((1, 0), (4, 7))
PADDING = [
    moved(
        "nd.pad",
        pad,
        [
            Sample(PLANES, mode="constant", pad_width=BORDER, constant_value=2.0),
            Sample(PLANES, mode="reflect", pad_width=BORDER),
            Sample(real(1, 1, 2, 3, 2), mode="edge", pad_width=(*BORDER, 1, 1)),
        ],
        types=SIZES[:3],
        large=[Sample(WIDE[None], mode=mode, pad_width=BORDER) for mode in ("constant", "reflect")],
    ),
    like_numpy(
        "pad",
        [
            Sample(real(2, 3), UNEVEN, mode="reflect"),
            Sample(real(2, 3), UNEVEN, mode="symmetric"),
            Sample(real(3), (1, 2), mode="edge"),
            Sample(real(2, 3), UNEVEN, constant_values=3.0),
            Sample(real(2, 3), ((1, 2),)),
            Sample(real(2, 3), (1, 2)),
        ],
        bad=[Bad(Sample(real(0, 3), UNEVEN, mode="reflect"), "empty axis")],
    ),
    like_numpy(
        "pad with extremes",
        [Sample(real(2, 3), UNEVEN, mode=mode) for mode in ("maximum", "minimum")],
        no_gradient="the engine refuses it in these modes",
        ours=False,
    ),
]

ROWS = RESHAPING + REORDERING + SLICING + JOINING + REPEATING + PADDING
