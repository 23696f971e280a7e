"""Operators that read or write at indices or through masks, or that find indices."""

import numpy as np

from operators import (
    ALL_TYPES,
    ARRAYS_ONLY,
    IN_PLACE,
    UNREGISTERED,
    Bad,
    Row,
    Sample,
    constant,
    indices,
    real,
    row_sparse,
)

BOX, TABLE, LONG = real(2, 3, 4), real(4, 3), real(700, 70)
MANY = indices(np.random.default_rng(0).integers(0, 700, 900))
FLAGS = np.array([True, False, True, True])


def whole(values):
    return values.astype("int64")


def take(a, at, axis=0, mode="clip"):
    return np.take(a, whole(at), axis, mode=mode)


def pick(x, at, axis=-1, keepdims=False, mode="clip"):
    length = x.shape[axis]
    at = whole(at) % length if mode == "wrap" else whole(at).clip(0, length - 1)
    picked = np.take_along_axis(x, np.expand_dims(at, axis), axis)
    return picked if keepdims else picked.squeeze(axis)


def assigned(x, key, values):
    x = x.copy()
    x[key] = values
    return x


def one_hot(at, depth, on_value=1, off_value=0, dtype=None):
    return np.where(whole(at)[..., None] == np.arange(depth), on_value, off_value)


def assign_through_mask(F, x, mask, value):
    x = x.copy()
    x[mask] = value
    return x


PLACES = indices([[1, -2, 0], [-1, 0, 1]])
READING = [
    Row(
        "nd.take",
        take,
        [
            Sample(BOX, indices([[2, -1], [7, 2]]), axis=1, mode="wrap"),
            Sample(TABLE, indices([3.5, -1, 1e6], "float32")),
            Sample(BOX, indices([3, 0], "int64"), axis=-1, mode="raise"),
        ],
        types=ALL_TYPES,
        large=[(LONG, MANY), Sample(LONG.T, MANY, axis=1)],
        bad=[Bad(Sample(TABLE, indices([4]), mode="raise"), "indices must be between")],
        ours=True,
    ),
    Row(
        "np.take",
        np.take,
        [Sample(BOX, indices([2, -1]), axis=1), (BOX, indices([[23]]))],
        bad=[
            Bad(Sample(real(0, 3), indices([0]), axis=0, mode="wrap"), "empty axis"),
            Bad(Sample(TABLE, indices([-5]), axis=0), "indices must be between"),
        ],
    ),
    Row(
        "nd.Embedding",
        lambda at, table, input_dim, output_dim: take(table, at),
        [Sample(indices([[3, 0], [3, -1]], "float32"), TABLE, input_dim=4, output_dim=3)],
        types=ALL_TYPES[:3],
        large=[Sample(MANY, LONG, input_dim=700, output_dim=70)],
        ours=True,
    ),
    Row(
        "nd.contrib.SparseEmbedding",
        lambda at, table, input_dim, output_dim: take(table, at),
        [
            Sample(
                indices([[3, 0], [3, 1]], "float32"), row_sparse(TABLE), input_dim=4, output_dim=3
            )
        ],
        types=("float32",),
    ),
    Row(
        "nd.pick",
        pick,
        [
            Sample(BOX, indices([[0, 5, -1, 2], [1, 1, 0, 2]]), axis=1, keepdims=True, mode="wrap"),
            (TABLE, indices([0, 5, -1, 2], "float32")),
        ],
        types=ALL_TYPES,
        large=[(LONG, indices(np.arange(700) % 70))],
        ours=True,
    ),
    Row("nd.batch_take", pick, [(TABLE, indices([0, 5, -1, 2]))], no_gradient=UNREGISTERED),
    Row(
        "nd.gather_nd",
        lambda x, at: x[tuple(whole(at))],
        [(BOX, PLACES), (TABLE, indices([[-1, 3, 0]], "float32"))],
        types=ALL_TYPES,
        bad=[Bad((TABLE, indices([[4]])), "out of bounds", IndexError)],
        late=(IndexError,),
        ours=True,
    ),
    Row(
        "nd.contrib.boolean_mask",
        lambda x, mask: x[mask != 0],
        [(TABLE, indices(FLAGS))],
        skip={"bound|static|out": "the result's shape depends on the values"},
    ),
    Row(
        "np.ndarray.__getitem__ with a mask",
        lambda x, mask: x[mask],
        [(TABLE, FLAGS), (real(0, 3), FLAGS[:0]), (real(4, 0), FLAGS)],
        call=lambda F, x, mask: x[mask],
        no_symbol=ARRAYS_ONLY,
    ),
]

WRITING = [
    Row(
        "nd.scatter_nd",
        lambda x, at, shape: assigned(np.zeros(shape), tuple(at), x),
        [Sample(real(3, 4), PLACES, shape=(2, 3, 4))],
        types=ALL_TYPES,
        bad=[Bad(Sample(real(1), indices([[-5]]), shape=(4,)), "indices.*out of bounds")],
        ours=True,
    ),
    Row(
        "nd._internal._scatter_set_nd",
        lambda x, new, at, shape: assigned(x, tuple(at), new),
        [Sample(BOX, real(3, 4), PLACES, shape=(2, 3, 4))],
        no_gradient=UNREGISTERED,
        ours=True,
    ),
    Row(
        "nd.contrib.index_copy",
        assigned,
        [(TABLE, indices([3, 1]), real(2, 3))],
        bad=[Bad((TABLE, indices([4]), real(1, 3)), "indices must be between")],
        ours=True,
    ),
    Row(
        "nd.one_hot",
        one_hot,
        [
            Sample(
                indices([[0, 3], [-1, 2]]), depth=3, on_value=4.0, off_value=-1.0, dtype="float32"
            )
        ],
        types=("float32",),
        large=[Sample(MANY, depth=100)],
        ours=True,
    ),
    Row(
        "nd.onehot_encode",
        lambda at, out: one_hot(at, out.shape[1]),
        [(constant([2.0, 0, 1, 1]), TABLE)],
        types=("float32",),
        no_gradient=IN_PLACE,
        no_symbol=IN_PLACE,
        call=lambda F, at, like: F.onehot_encode(at, like.copy()),
    ),
    Row(
        "nd.fill_element_0index",
        lambda x, new, at: assigned(x, (range(len(x)), whole(at)), new),
        [(TABLE, real(4), constant([2.0, 0, 1, 1]))],
        types=("float32",),
        no_gradient=UNREGISTERED,
        no_symbol=ARRAYS_ONLY,
    ),
    Row(
        "np.ndarray.__setitem__ with a mask",
        assigned,
        [(TABLE, FLAGS, real(3, 3)), (TABLE, FLAGS, 2.0)],
        call=assign_through_mask,
        no_gradient=IN_PLACE,
        no_symbol=IN_PLACE,
    ),
    Row(
        "np.insert",
        np.insert,
        [
            Sample(TABLE, indices([3, -4, 3], "int64"), real(3, 1), axis=0),
            Sample(TABLE, 1, 9.0, axis=0),
            Sample(TABLE, -1, real(2, 4), axis=1),
            Sample(TABLE, slice(None, None, -5), real(3)),
            Sample(TABLE, indices([1], "int64"), real(4, 2), axis=-1),
        ],
        no_gradient=UNREGISTERED,
        bad=[Bad(Sample(TABLE, indices([0, 5], "int64"), 1.0, axis=0), "obj holds 5")],
        ours=True,
    ),
    Row(
        "np.delete",
        np.delete,
        [
            Sample(TABLE, indices([3, 0], "int64"), axis=0),
            Sample(TABLE, -1, axis=1),
            (TABLE, slice(1, None, 5)),
        ],
        no_gradient=UNREGISTERED,
        skip={"bound|static|out": "the result's shape depends on the values"},
    ),
]

DYNAMIC = {
    "gradient": False,
    "skip": {"bound|static|out": "the result's shape depends on the values"},
}
REPEATED = constant([[3.0, 0, 1], [3, 1, 3]])


def unique(x, **options):
    """As in NumPy 1, the inverse has one axis."""
    found = np.unique(x, **options)
    return (*found[:2], found[2].ravel(), found[3]) if options.get("return_inverse") else found


FINDING = [
    Row("npx.nonzero", np.argwhere, [REPEATED], returns="int64", **DYNAMIC),
    Row(
        "np.unique",
        unique,
        [
            Sample(
                constant([3.0, 0, 3, 1]), return_index=True, return_inverse=True, return_counts=True
            ),
            Sample(constant([[3.0, 1], [0, 2], [3, 1]]), axis=0),
        ],
        **DYNAMIC,
    ),
    Row(
        "np.bincount",
        np.bincount,
        [Sample(indices([3, 0, 3]), constant([0.5, 1, 2]), minlength=6)],
        **DYNAMIC,
    ),
    Row(
        "nd.histogram",
        np.histogram,
        [(REPEATED, constant([0.0, 0.5, 3])), Sample(REPEATED, bins=3, range=(0.0, 2.5))],
        returns="int64",
    ),
    Row(
        "nd.ravel_multi_index",
        lambda at, shape: np.ravel_multi_index(whole(at), shape),
        [Sample(constant([[1.0, 0], [2, 1]]), shape=(2, 3))],
        bad=[Bad(Sample(constant([[1.0], [3]]), shape=(2, 3)), "data must be between")],
    ),
    Row(
        "nd.unravel_index",
        lambda at, shape: np.stack(np.unravel_index(whole(at), shape)),
        [Sample(constant([5.0, 1]), shape=(2, 3)), Sample(REPEATED, shape=(2, 2))],
        bad=[Bad(Sample(constant([6.0]), shape=(2, 3)), "data must be between")],
    ),
    Row(
        "nd.contrib.index_array",
        lambda x, axes: np.stack(np.indices(x.shape)[list(axes)], -1),
        [Sample(BOX, axes=(2, 0))],
        returns="int64",
    ),
    Row(
        "np.diag_indices_from",
        np.diag_indices_from,
        [real(3, 3)],
        no_symbol=ARRAYS_ONLY,
        returns="int64",
    ),
]

ROWS = READING + WRITING + FINDING
