"""Operators that make arrays or describe them, and mx.np's differences and polynomials."""

import numpy as np

from operators import ALL_TYPES, ARRAYS_ONLY, IN_PLACE, UNREGISTERED, Bad, Row, Sample, real

TABLE = real(4, 3)
LONG = 2**60 + 1  # no double holds it


def made(name, reference, samples, returns="float32", **more):
    return Row(name, reference, samples, types=("float32",), returns=returns, **more)


def like_numpy(name, samples, **more):
    return made(f"np.{name}", getattr(np, name.split()[0]), samples, **more)


def exactly(function):
    return lambda results, *args, **kwargs: (
        results[0].tolist() == function(*args, **kwargs).tolist()
    )


def arange(start, stop, step=1, repeat=1):
    return np.arange(start, stop, step).repeat(repeat)


def arange_like(x, start, step, repeat=1, axis=None):
    values = start + step * (np.arange(x.size if axis is None else x.shape[axis]) // repeat)
    return values.reshape(x.shape if axis is None else -1)


def set_value(F, x, value):
    return F._internal._set_value(value, out=x.copy())


ROWS = [
    made("nd.zeros", np.zeros, [Sample((2, 3))]),
    Row(
        "nd._internal._zeros_without_dtype",
        np.zeros_like,
        [TABLE],
        no_gradient=IN_PLACE,
        no_symbol=IN_PLACE,
        call=lambda F, x: F._internal._zeros_without_dtype(shape=x.shape, out=x.copy()),
    ),
    made("nd.ones", np.ones, [Sample((2, 3))]),
    made("nd.full", np.full, [((2, 3), 1.5)]),
    made("nd.eye", np.eye, [Sample(3, 4, k=-1)]),
    made("nd.arange", arange, [Sample(1.0, 4.0, step=0.5, repeat=2)]),
    made("nd.linspace", np.linspace, [Sample(1.0, 4.0, 5, endpoint=False)]),
    like_numpy("zeros", [Sample((2, 3))]),
    like_numpy("ones", [Sample((2, 3))]),
    like_numpy(
        "full of long integers",
        [Sample((2,), LONG, dtype="int64")],
        returns="int64",
        holds=exactly(np.full),
    ),
    like_numpy("eye", [Sample(3, 4, k=2)]),
    like_numpy("identity", [3]),
    like_numpy("indices", [Sample((2, 3))], returns="int32"),
    like_numpy("arange", [(4.0, 1.0, -0.5)]),
    like_numpy(
        "arange of long integers",
        [Sample(LONG, LONG + 7, 3, dtype="int64")],
        returns="int64",
        holds=exactly(np.arange),
        skip={"mistakes": "each asks for 2^60 values"},
    ),
    like_numpy("logspace", [Sample(0.0, 2.0, 4, endpoint=True, base=3.0)]),
    *(like_numpy(window, [5, 1]) for window in ("hanning", "hamming", "blackman")),
    Row("nd.zeros_like", np.zeros_like, [TABLE], types=ALL_TYPES),
    Row("nd.ones_like", np.ones_like, [TABLE], types=ALL_TYPES),
    Row("np.full_like", np.full_like, [(TABLE, 3.0)], types=ALL_TYPES),
    Row(
        "nd._internal._set_value",
        np.full_like,
        [(TABLE, 3.0)],
        call=set_value,
        no_gradient=IN_PLACE,
        no_symbol=IN_PLACE,
    ),
    Row(
        "nd.contrib.arange_like",
        arange_like,
        [Sample(TABLE, start=1.0, step=0.5, repeat=2), Sample(TABLE, start=0.0, step=2.0, axis=-1)],
    ),
    Row("nd.shape_array", lambda x: np.array(x.shape), [TABLE], returns="int64"),
    Row("nd.size_array", lambda x: np.array([x.size]), [TABLE], returns="int64"),
    Row(
        "np.shares_memory",
        lambda x: (np.array(True), np.array(False)),
        [TABLE],
        call=lambda F, x: [F.nd.np._internal.share_memory(x, y) for y in (x, x + 1)],
        returns="bool",
        no_gradient=UNREGISTERED,
        no_symbol=ARRAYS_ONLY,
        skip={
            "mistakes:*empty*": "empty arrays share nothing",
            "blocked": "each is given a reordered copy",
        },
    ),
    Row(
        "npx.constraint_check",
        lambda x, msg: np.array(True),
        [Sample(np.array([True, True]), msg="broken")],
        returns="bool",
        late=(ValueError,),
        bad=[Bad(Sample(np.array([True, False]), msg="broken"), "broken", ValueError)],
    ),
    Row("np.diff", np.diff, [Sample(TABLE, n=2, axis=0), TABLE]),
    Row(
        "np.ediff1d",
        np.ediff1d,
        [Sample(TABLE, to_end=real(2), to_begin=real(3)), Sample(TABLE, to_end=1.0, to_begin=2.0)],
    ),
    Row("np.polyval", np.polyval, [(real(3), TABLE)]),
]
