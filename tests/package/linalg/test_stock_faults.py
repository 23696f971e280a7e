"""Gradient requests, aliased outputs and empty arrays, over every linear-algebra operator."""

import mxnet as mx
import numpy as np
import pytest
from linalg_cases import ALL, EMULATED, over
from operators.harness.row import rows_of
from operators.harness.runner import running

EMPTY_SIZES = [((0,), 3, 2), ((2,), 0, 2), ((2,), 3, 0), ((2, 0), 3, 2)]
TAKE_OUT = [c for c in ALL if not c.is_numpy or c.name in ("np.matmul", "np.dot", "np.einsum")]


def test_gradient_requests_and_overlapping_outputs():
    """Every build runs these of the operator table's checks, which the quick part leaves out."""
    checks = ["write", "add", "null", "overlap"]
    with running() as runner:
        errors = runner.errors("linalg", rows_of("linalg"), checks)
    assert not errors, "\n".join(errors)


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
