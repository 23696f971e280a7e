"""Gradient requests, aliased outputs and empty arrays, over every linear-algebra operator."""

import mxnet as mx
import numpy as np
import pytest
from linalg_cases import ALL, DIFFERENTIABLE, EMULATED, assert_close, needs_our_operators, over

pytestmark = needs_our_operators

EMPTY_SIZES = [((0,), 3, 2), ((2,), 0, 2), ((2,), 3, 0), ((2, 0), 3, 2)]
TAKE_OUT = [c for c in ALL if not c.is_numpy or c.name in ("np.matmul", "np.dot", "np.einsum")]


@over(DIFFERENTIABLE)
def test_gradient_requests(case):
    arrays = case.make((2,), 5, 3)
    count = len(arrays)
    written = case.gradients(arrays, ["write"] * count, initial=np.nan)
    for requests in (["add"] * count, ["add", "null", "write"], ["null", "add", "add"]):
        requests = requests[:count]
        if requests == ["null"]:
            continue
        got = case.gradients(arrays, requests, initial=10)
        for request, actual, gradient in zip(requests, got, written, strict=True):
            expected = {"write": gradient, "add": gradient + 10, "null": 0 * gradient + 10}
            assert_close(actual, expected[request], requests)


@pytest.mark.parametrize("shift", [1] if EMULATED else [-1, 0, 1])
@over(TAKE_OUT)
def test_output_may_overlap_any_input(case, shift):
    arrays = case.make((3,), 6, 6)
    for shared, array in enumerate(arrays):
        inputs = case.to_mxnet(arrays)
        outputs = case(*inputs)
        memory = mx.nd.zeros(array.size + outputs[0].size + 2, dtype="float64")

        def view(start, like, memory=memory):
            part = memory[start : start + like.size].reshape(like.shape)
            return part.as_np_ndarray() if case.is_numpy else part

        inputs[shared] = view(1, array)
        inputs[shared][:] = array
        outputs[0] = view(1 + shift, outputs[0])
        case(*inputs, out=outputs if len(outputs) > 1 else outputs[0])
        case.check(outputs, arrays)


@pytest.mark.parametrize("size", EMPTY_SIZES[:2] if EMULATED else EMPTY_SIZES, ids=str)
@over([case for case in ALL if case.name != "np.linalg.tensorinv"])  # NumPy's refuses them too
def test_empty_arrays_follow_numpy(case, size):
    arrays = case.make(*size)
    with mx.np_shape():
        inputs = case.to_mxnet(arrays)
        results = case(*inputs)
        if case in TAKE_OUT:
            results = case.to_mxnet([np.full(result.shape, np.nan) for result in results])
            case(*inputs, out=results if len(results) > 1 else results[0])
        case.check(results, arrays)
        if case.differentiable:
            gradients = case.gradients(arrays, ["write"] * len(arrays), initial=np.nan)
            assert all(np.isfinite(gradient).all() for gradient in gradients)
    mx.nd.waitall()


def test_negative_order_norm_of_nothing_is_infinite():
    with mx.np_shape():
        norms = mx.np.linalg.norm(mx.np.zeros((2, 0)), ord=-2, axis=1)
        assert norms.asnumpy().tolist() == [np.inf, np.inf]
