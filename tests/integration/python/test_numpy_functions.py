"""Every function that NumPy dispatches to mx.np gives NumPy's answer, however it is called."""

import inspect
import itertools

import mxnet as mx
import numpy as np
import pytest
from mxnet.numpy.multiarray import _NUMPY_ARRAY_FUNCTION_DICT, _NUMPY_ARRAY_UFUNC_DICT

A = np.array([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 5]], "float32")
B = np.array([[0.25, 2, 7], [-3, 0, 2.75], [1.5, 6, -2]], "float32")
WHOLE = np.array([2, 0, 1], "int64")

# Functions that are not listed take one matrix.
OPERANDS = {
    **dict.fromkeys(
        ["append", "dot", "inner", "outer", "solve", "tensordot", "vdot", "broadcast_arrays"],
        (A, B),
    ),
    **dict.fromkeys(["shares_memory", "may_share_memory"], (A, B)),
    **dict.fromkeys(
        ["concatenate", "stack", "vstack", "hstack", "dstack", "column_stack"], ([A, B],)
    ),
    **dict.fromkeys(["split", "array_split", "hsplit", "vsplit", "repeat", "tile"], (B, 3)),
    **dict.fromkeys(["roll", "expand_dims", "pad", "delete", "full_like"], (B, 1)),
    **dict.fromkeys(["cholesky", "eig", "eigh", "eigvals", "eigvalsh"], (A,)),
    **dict.fromkeys(["quantile", "percentile"], (B, np.array([0.3, 0.9], "float32"))),
    **dict.fromkeys(["meshgrid", "polyval"], (A[0], B[0])),
    "bincount": (WHOLE,),
    "broadcast_to": (B, (2, 3, 3)),
    "clip": (B, 0, 2),
    "dsplit": (B[None], 3),
    "einsum": ("ij,jk", A, B),
    "insert": (B, 1, 9),
    "nan_to_num": (np.array([1, np.nan, np.inf, -np.inf], "float32"),),
    "reshape": (B[:2], (3, 2)),
    "resize": (B, (2, 5)),
    "swapaxes": (B, 0, 1),
    "take": (B, WHOLE),
    "tensorinv": (A, 1),
    "tensorsolve": (A, B[0]),
    "unravel_index": (WHOLE, (2, 2)),
    "where": (B > 1, A, B),
}
OPTIONS = {
    "UPLO": ["U"],
    "axes": [(1, 0)],
    "axis": [None, 0, -1, (0, 1)],
    "constant_values": [2, (1, 2)],
    "ddof": [1],
    "decimals": [1, -1],
    "dtype": ["float64"],
    "indexing": ["ij"],
    "initial": [3],
    "k": [1, -1],
    "keepdims": [True],
    "kind": ["stable"],
    "method": ["lower", "nearest", "hazen"],
    "minlength": [5],
    "mode": ["clip", "wrap", "edge", "reflect", "mean"],
    "n": [2],
    "nan": [2],
    "offset": [1],
    "ord": [1, np.inf, "fro"],
    "order": ["F", "K", "A"],
    "posinf": [2],
    "prepend": [0],
    "return_counts": [True],
    "return_index": [True],
    "return_inverse": [True],
    "shape": [(2, 2)],
    "sparse": [True],
    "to_begin": [7],
    "upper": [True],
    "weights": [B[0]],
    "where": [B > 0],
}
SIGN_IS_FREE = {"eig", "eigh"}
# The operator table covers these, which are the engine's to answer.
ENGINE_AXES = {"cumsum": [-1], "flip": [-1], "insert": [0, -1]}


def in_mxnet(value, choices):
    """Move each array to MXNet, or leave it, as the next choice says."""
    if isinstance(value, np.ndarray):
        return mx.np.array(value) if next(choices) else value
    if isinstance(value, (list, tuple)):
        return type(value)(in_mxnet(item, choices) for item in value)
    return value


def compare(name, got, expected):
    if isinstance(expected, (list, tuple)):
        for part, expected_part in zip(got, expected, strict=True):
            compare(name, part, expected_part)
        return
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    if name in SIGN_IS_FREE or name == "eigvals":
        got, expected = np.sort(abs(got), axis=None), np.sort(abs(expected), axis=None)
    if name != "empty_like":
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


def wrong_calls(function, operands, all_options):
    wrong, compared = [], 0
    for options in all_options:
        try:
            with np.errstate(all="ignore"):
                expected = function(*operands, **options)
        except (TypeError, ValueError, IndexError, np.linalg.LinAlgError):
            continue  # not a valid call
        for pattern in [[True]] if options else [[True], [True, False], [False, True]]:
            compared += 1
            moved = in_mxnet(operands, itertools.cycle(pattern))
            keywords = {
                key: in_mxnet(value, itertools.repeat(True)) for key, value in options.items()
            }
            try:
                with np.errstate(all="ignore"):
                    compare(function.__name__, function(*moved, **keywords), expected)
            except Exception as error:
                wrong.append(f"{options} {pattern}: {str(error).strip()[-200:]}")
    assert compared
    return wrong


@pytest.fixture(autouse=True)
def numpy_semantics():
    with mx.util.np_shape(), mx.util.np_array():
        yield


FUNCTIONS = [f for f in _NUMPY_ARRAY_FUNCTION_DICT if not isinstance(f, np.ufunc)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_function(function):
    options = [{}] + [{key: value} for key, values in OPTIONS.items() for value in values]
    options = [o for o in options if o.get("axis") not in ENGINE_AXES.get(function.__name__, [])]
    if function is np.einsum:
        options = [{}, {"optimize": True}, {"order": "F"}]
    assert wrong_calls(function, OPERANDS.get(function.__name__, (B,)), options) == []


@pytest.mark.parametrize("name", _NUMPY_ARRAY_UFUNC_DICT)
def test_ufunc(name):
    ufunc = getattr(np, name)
    takes_floats = any(types.startswith("f") for types in ufunc.types)
    operands = ((A / 7, abs(B) + 1) if takes_floats else (WHOLE, WHOLE + 3))[: ufunc.nin]
    assert wrong_calls(ufunc, operands, [{}, {"dtype": "float64"}, {"order": "F"}]) == []
    if ufunc.nin == 2 and ufunc.signature is None:
        assert wrong_calls(ufunc.outer, operands, [{}]) == []


@pytest.mark.parametrize(
    "function",
    [np.all, np.any, np.sum, np.mean, np.max, np.std, np.cumsum, np.nansum, np.argmax],
)
def test_out_by_position(function):
    before = [0, None] if "dtype" in inspect.signature(function).parameters else [0]
    expected = function(B, 0)
    out = mx.np.zeros(expected.shape, dtype=expected.dtype)
    assert function(mx.np.array(B), *before, out) is out
    compare("", out, expected)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.fill_diagonal(x, 9),
        lambda x: np.copyto(x, A),
        lambda x: np.putmask(x, A > 1, 0),
        lambda x: np.add.at(x, [0, 0], 1),
        lambda x: np.add(x, A, out=x, where=A > 1),
        lambda x: np.take(x, [2, 1, 0], 0, x, "clip"),
    ],
)
def test_writing_in_place(write):
    got, expected = mx.np.array(B), B.copy()
    write(got), write(expected)
    compare("", got, expected)
