"""The Windows adapter leaves the engine's inference, graphs and exceptions working."""

import os
import subprocess
import sys

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd
from mxnet._conda import engine
from mxnet._conda.engine import system
from mxnet._io import native

pytestmark = pytest.mark.skipif(system() != "win32", reason="about the Windows extension")

DESCRIBE_A_GRAPH = """
import mxnet as mx
x, y = mx.sym.var("x"), mx.sym.var("y")
graph = mx.sym.softmax(mx.sym.linalg.gemm2(mx.sym.linalg.potrf(x), y, alpha=2), axis=1)
print(mx._conda.engine.linalg_path())
print(graph.tojson(), graph.infer_type(x="float64"))
print(graph.infer_shape(x=(2, 1, 2, 3, 3), y=(2, 1, 2, 3, 4)), graph.infer_shape_partial())
print((mx.sym.linalg.potrf(x) + mx.sym.var("z", shape=(3, 3))).infer_shape())
"""


def test_graphs_and_their_inference_are_the_stock_ones() -> None:
    ours, stock = (
        subprocess.check_output(
            [sys.executable, "-c", DESCRIBE_A_GRAPH],
            env=os.environ | {"MXNET_STOCK_OPERATORS": switch},
            text=True,
        ).splitlines()
        for switch in "01"
    )
    assert ours[0] in ("AVX2", "SSE2") and stock[0] == "stock (MXNET_STOCK_OPERATORS=1)"
    assert ours[1:] == stock[1:]


def test_our_errors_reach_the_caller() -> None:
    for _ in range(50):
        with pytest.raises(mx.MXNetError, match="softmax: axis 5 is out of range"):
            nd.softmax(nd.ones((2, 3)), axis=5).asnumpy()
        with pytest.raises(mx.MXNetError, match="batch index 1 is not positive definite"):
            nd.linalg.potrf(nd.stack(nd.eye(2), -nd.eye(2))).asnumpy()
    nd.waitall()


def test_the_engines_errors_pass_through_our_code() -> None:
    with pytest.raises(mx.MXNetError, match="inconsistent"):
        nd.FullyConnected(nd.ones((2, 3)), nd.ones((4, 5)), num_hidden=4, no_bias=True)
    # Our wrapper catches this one, and tries each matrix to name the culprit.
    with pytest.raises(mx.MXNetError, match=r"Complex.*batch index 1"):
        mx.np.linalg.eigvals(mx.np.array([[[1, 0], [0, 1]], [[0, -1], [1, 0]]])).asnumpy()


def test_an_operator_that_takes_sparse_arrays_is_ours_for_dense_ones() -> None:
    data, weight = nd.arange(9).reshape(3, 3)[1:], nd.eye(3) * 2
    for storage, counts in {"default": (1, 0), "row_sparse": (0, 1)}.items():
        before = engine.operators()["FullyConnected"]
        result = nd.FullyConnected(data, weight.tostype(storage), num_hidden=3, no_bias=True)
        assert result.asnumpy().tolist() == [[6, 8, 10], [12, 14, 16]]
        after = engine.operators()["FullyConnected"]
        assert (after.ours - before.ours, after.stock - before.stock) == counts


def test_batches_of_large_matrices_share_the_blas() -> None:
    matrices = np.random.default_rng(0).normal(size=(8, 200, 200))
    matrices = matrices @ matrices.transpose(0, 2, 1)
    for _ in range(3):
        found = nd.linalg.syevd(nd.array(matrices, dtype="float64"))[1].asnumpy()
        np.testing.assert_allclose(found, np.linalg.eigvalsh(matrices), atol=1e-8)


def test_plain_tables_take_the_quick_parser() -> None:
    assert native.parse_csv(b"1.5,2e1\n", ",", 2, False).tolist() == [[1.5, 20]]


def test_size_array_fills_all_of_its_result() -> None:
    before = engine.operators()["size_array"].ours
    assert nd.size_array(nd.ones((3, 4))).asscalar() == 12
    assert engine.operators()["size_array"].ours == before + 1
