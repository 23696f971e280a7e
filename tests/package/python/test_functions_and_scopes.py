"""autograd.Function, name scopes, and small faults of mx.np's arrays and symbols."""

import threading

import mxnet as mx
import numpy as np
import pytest


class Product(mx.autograd.Function):
    def forward(self, a, b):
        self.save_for_backward(a, b)
        return a * b

    def backward(self, head):
        a, b = self.saved_tensors
        return head * b, head * a


class Applying(mx.gluon.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, x):
        return self.function(x)


@pytest.fixture
def numpy_mode():
    with mx.util.np_shape(True), mx.util.np_array(True):
        yield


def gradient_of_second(a, b, request):
    b.attach_grad(request)
    for _ in range(2):
        with mx.autograd.record():
            result = Product()(a, b)
        result.backward()
    return b.grad.asnumpy()


@pytest.mark.parametrize(("kind", "expected"), [("write", 2), ("add", 4)])
@pytest.mark.parametrize("is_first_frozen", [False, True])
def test_function_stores_gradients(kind, expected, is_first_frozen):
    a = mx.nd.full(3, 2)
    if not is_first_frozen:
        a.attach_grad()
    assert gradient_of_second(a, mx.nd.ones(3), kind).tolist() == [expected] * 3


@pytest.mark.usefixtures("numpy_mode")
@pytest.mark.parametrize(("kind", "expected"), [("write", 2), ("add", 4)])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_function_of_numpy_arrays(kind, expected, shape):
    gradient = gradient_of_second(mx.np.ones(shape) * 2, mx.np.ones(shape), kind)
    assert gradient.tolist() == np.full(shape, expected).tolist()


@pytest.mark.usefixtures("numpy_mode")
@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "float32"])
def test_negation_keeps_the_type(dtype, hybrid):
    block, values = Applying(lambda x: -x), np.array([0, 1, 100], dtype)
    block.hybridize(hybrid)
    result = block(mx.np.array(values, dtype)).asnumpy()
    assert (result.dtype, result.tolist()) == (values.dtype, (-values).tolist())


@pytest.mark.usefixtures("numpy_mode")
@pytest.mark.parametrize("row", [-2, -1, 0])
def test_row_of_a_symbol(row):
    block, values = Applying(lambda x: x[row]), np.arange(6.0).reshape(3, 2)
    block.hybridize()
    assert block(mx.np.array(values)).asnumpy().tolist() == values[row].tolist()


def test_name_scope_is_entered_twice():
    parent, inside = mx.gluon.Block(prefix="parent_"), []

    def enter():
        with parent.name_scope():
            inside.append(mx.gluon.Block(prefix="child_").prefix)

    with parent.name_scope():
        enter()
        thread = threading.Thread(target=enter)
        thread.start()
        thread.join()
    assert inside == ["parent_child_"] * 2
    assert mx.gluon.Block(prefix="other_").prefix == "other_"


def test_bfloat16_prints_as_numbers():
    assert "[ 1.5 -2. ]" in str(mx.nd.array([1.5, -2], dtype="bfloat16"))
