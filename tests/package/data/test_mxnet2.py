"""Files in the forms that MXNet 2 saves."""

import json

import mxnet as mx
import numpy as np
import pytest

WEIGHT = np.arange(6, dtype="float32").reshape(2, 3)


def save_arrays(path, *listed, **named):
    with path.open("wb") as file:
        np.savez(file, *listed, **named)
    return str(path)


def save_graph(path, *steps):
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("fc.weight", "data")]
    for op, keywords in steps:
        inputs = [[len(nodes) - 1, 0, 0], *[[0, 0, 0]] * (op == "FullyConnected")]
        nodes.append({"op": op, "name": f"node_{len(nodes)}", "attrs": keywords, "inputs": inputs})
    versions = {"is_np_shape": ["int", 1], "mxnet_version": ["int", 20000]}
    graph = {"nodes": nodes, "arg_nodes": [0, 1], "heads": [[len(nodes) - 1, 0, 0]]}
    path.write_text(json.dumps(graph | {"attrs": versions}))
    return str(path)


def test_parameters_and_lists_load_with_their_types(tmp_path):
    layer = mx.gluon.nn.Dense(2, use_bias=False)
    layer.load_parameters(save_arrays(tmp_path / "a.params", weight=WEIGHT))
    assert (layer.weight.data().asnumpy() == WEIGHT).all()
    (exact,) = mx.nd.load(save_arrays(tmp_path / "b.params", np.array([2**60 + 1])))
    assert exact.asscalar() == 2**60 + 1


@pytest.mark.parametrize("is_numpy", [False, True])
def test_an_exported_model_runs(tmp_path, is_numpy):
    graph = save_graph(
        tmp_path / "a.json",
        ("Pooling", {"kernel": "[2]", "stride": "[2]", "pool_type": "max", "output_size": "None"}),
        ("FullyConnected", {"num_hidden": "2", "no_bias": "1"}),
        ("_npi_sum", {"axis": "[1]"}),
    )
    weights = save_arrays(tmp_path / "a.params", **{"arg:fc.weight": WEIGHT})
    with mx.util.np_shape(is_numpy), mx.util.np_array(is_numpy):
        model = mx.gluon.SymbolBlock.imports(graph, "data", weights)
        x = (mx.np if is_numpy else mx.nd).array([[[0, 1, 2, 3, 4, 5]]])
        assert model(x).asnumpy().tolist() == [(WEIGHT @ [1, 3, 5]).sum()]


@pytest.mark.parametrize(
    "step", [("_npi_new", {}), ("GroupNorm", {}), ("Pooling", {"output_size": "[2]"})]
)
def test_what_cannot_be_had_is_refused_by_name(tmp_path, step):
    with pytest.raises(mx.MXNetError, match=f"MXNet 2.*operator {step[0]}"):
        mx.sym.load(save_graph(tmp_path / "a.json", step))


def test_a_cut_or_pickled_archive_is_named(tmp_path):
    path = tmp_path / "a.params"
    with pytest.raises(mx.MXNetError, match=r"a\.params.*allow_pickle"):
        mx.nd.load(save_arrays(path, x=np.array([{}])))
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(mx.MXNetError, match=r"a\.params"):
        mx.nd.load(str(path))
