"""NumPy's functions and operators on MXNet's arrays, and the array exchange protocols."""

import gc
import operator

import mxnet as mx
import numpy as np
import pytest

MATRIX = np.array([[2, 1], [1, 3]], "float32")
ARRAYS = pytest.mark.parametrize("array", [mx.nd.array, mx.np.array], ids=["nd", "np"])
numpy_2 = pytest.mark.skipif(np.__version__ < "2.1", reason="the keyword is new in NumPy 2.1")


def test_division_is_differentiable():
    x = mx.np.array([1, 2])
    x.attach_grad()
    with mx.autograd.record():
        y = np.divide(4, x)
    y.backward()
    assert x.grad.asnumpy().tolist() == [-4, -1]


def test_numpy_fallback_is_refused_while_recording():
    with mx.autograd.record(), pytest.raises(ValueError, match="logaddexp"):
        np.logaddexp(mx.np.ones(1), 1)


@pytest.mark.parametrize(
    "call",
    [np.linalg.qr, np.linalg.slogdet, lambda x: np.meshgrid(x[0], x[1]), np.linalg.eigh],
)
def test_several_results_come_in_numpys_container(call):
    ours, expected = call(mx.np.array(MATRIX)), call(MATRIX)
    assert type(ours) is type(expected)
    for part, expected_part in zip(ours, expected, strict=True):
        np.testing.assert_allclose(abs(np.asarray(part)), abs(expected_part), rtol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.percentile(x, x[0], method="lower"),
        lambda x: np.stack([x, x], casting="same_kind"),
        lambda x: np.argmax(x, axis=0, keepdims=True),
        lambda x: np.divide(x, np.array([1, 2])),
        lambda x: np.fmax(x, 2, out=x),
        pytest.param(lambda x: np.reshape(x, shape=(4,), copy=None), marks=numpy_2),
        pytest.param(lambda x: np.clip(x, max=2), marks=numpy_2),
        pytest.param(lambda x: np.var(x, axis=0, correction=1), marks=numpy_2),
        pytest.param(lambda x: np.sort(x, stable=True), marks=numpy_2),
    ],
)
def test_keywords_and_operands_that_mxnet_lacks(call):
    result = call(mx.np.array(MATRIX))
    assert isinstance(result, mx.np.ndarray)
    np.testing.assert_allclose(result.asnumpy(), call(MATRIX.copy()))


@ARRAYS
@pytest.mark.parametrize("scalar", [np.float32(2), np.float64(2), np.int64(2)], ids=repr)
def test_numpy_scalar_on_the_left(array, scalar):
    for name in ("add", "sub", "mul", "truediv", "mod", "pow", "lt", "ge", "eq"):
        apply, x = getattr(operator, name), array(MATRIX)
        result = apply(scalar, x)
        assert type(result) is type(x), name
        np.testing.assert_allclose(result.asnumpy(), apply(2, MATRIX), rtol=1e-6, err_msg=name)


def test_numpy_scalar_does_not_widen_a_fallback():
    result = np.float64(5) // mx.np.array([2, 4])
    assert (result.asnumpy().tolist(), result.dtype) == ([2, 1], np.float32)


@ARRAYS
def test_asarray(array):
    np.testing.assert_array_equal(np.asarray(array(MATRIX)), MATRIX, strict=True)
    assert np.array([array(MATRIX)] * 3, dtype="int8").shape == (3, 2, 2)
    with pytest.raises(ValueError, match="copied"):
        array(MATRIX).__array__(copy=False)


@ARRAYS
@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64", "bool"])
def test_dlpack_both_ways(array, dtype):
    expected = MATRIX.astype(dtype)
    exported = np.from_dlpack(array(expected, dtype=dtype))
    imported = mx.nd.from_dlpack(expected.copy())
    gc.collect()
    np.testing.assert_array_equal(exported, expected, strict=True)
    np.testing.assert_array_equal(imported.asnumpy(), expected, strict=True)


def test_dlpack_shares_memory():
    source = np.zeros(2)
    x = mx.nd.from_dlpack(source)
    x += 1
    assert np.shares_memory(np.from_dlpack(x), source)
    assert source.tolist() == [1, 1]
    assert not np.shares_memory(np.from_dlpack(x.copy()), source)


def test_dlpack_copies_what_it_cannot_share():
    source = np.arange(6.0).reshape(2, 3)
    for view in (source.T, source[:, ::2], source[:1, None, :2]):
        np.testing.assert_array_equal(mx.nd.from_dlpack(view).asnumpy(), view)
    source.flags.writeable = False
    mx.nd.from_dlpack(source)[:] = 0
    mx.nd.waitall()
    assert source.sum() == 15


def test_dlpack_exports_a_convolutions_output():
    ones = mx.nd.ones((16, 16, 3, 3))
    y = mx.nd.Convolution(ones, ones, kernel=(3, 3), num_filter=16, no_bias=True)
    np.testing.assert_array_equal(np.from_dlpack(y), np.full((16, 16, 1, 1), 144))


def test_dlpack_refusals():
    with pytest.raises(BufferError, match="csr"):
        np.from_dlpack(mx.nd.ones((1, 1)).tostype("csr"))
    with pytest.raises(BufferError, match="device"):
        mx.nd.ones(1).__dlpack__(dl_device=(2, 0))
