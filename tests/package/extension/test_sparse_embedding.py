"""The row-sparse gradient of a large table holds just the rows that were read."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, nd


def gradient_of(table, indices, head):
    with autograd.record():
        rows = nd.Embedding(indices, table, *table.shape, sparse_grad=True)
    rows.backward(nd.array(head))
    return table.grad


@pytest.fixture
def table():
    made = nd.zeros((5000, 3))
    made.attach_grad(stype="row_sparse")
    return made


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_repeated_rows_are_summed(table, dtype):
    rng = np.random.default_rng(0)
    for shape in (20, 30), (1, 1), (2, 5):
        indices = rng.choice([0, 4999, *range(100, 400)], shape)
        head, expected = rng.integers(-9, 9, (*shape, 3)), np.zeros(table.shape)
        np.add.at(expected, indices, head)
        found = gradient_of(table, nd.array(indices, dtype=dtype), head)
        assert found.indices.asnumpy().tolist() == np.unique(indices).tolist()
        assert np.array_equal(found.asnumpy(), expected)


def test_a_negative_index_has_no_row(table):
    with pytest.raises(mx.MXNetError, match="out of bound"):
        gradient_of(table, nd.array([3, -1]), np.ones((2, 3))).asnumpy()
