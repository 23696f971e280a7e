"""DLPack between MXNet and PyTorch."""

import mxnet as mx
import pytest

torch = pytest.importorskip("torch")


def test_memory_is_shared_both_ways():
    tensor = torch.zeros(2, 3)
    array = mx.nd.from_dlpack(tensor)
    array += 2
    back = torch.from_dlpack(array)
    assert back.data_ptr() == tensor.data_ptr()
    assert tensor.tolist() == [[2] * 3] * 2
    assert torch.from_dlpack(array.__dlpack__(copy=True)).data_ptr() != tensor.data_ptr()


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int64", "bool"])
def test_types_and_strides_survive(dtype):
    tensor = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype)).T
    back = torch.from_dlpack(mx.nd.from_dlpack(tensor).as_np_ndarray())
    assert (back.dtype, back.tolist()) == (tensor.dtype, tensor.tolist())


def test_capsules_and_both_libraries_blas():
    tensor = torch.from_dlpack(mx.nd.full((64, 64), 2).to_dlpack_for_read())
    square = mx.nd.from_dlpack(torch.to_dlpack(tensor @ tensor))
    assert (mx.nd.dot(square, square).asnumpy() == 64 * 256**2).all()
