"""Mistakes that kill the wheel's process. Each must raise, and leave MXNet usable."""

import copy
import ctypes
import gc
import json
import pickle

import mxnet as mx
import numpy as np
import pytest


def doubling():
    return mx.sym.var("x") * 2


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: mx.nd.ones(2), repr),
        (lambda: mx.np.ones(2), repr),
        (doubling, repr),
        (lambda: mx.nd.CachedOp(doubling()), lambda op: op(mx.nd.ones(1))),
        (lambda: doubling().simple_bind(mx.cpu(), x=(1,)), lambda executor: executor.forward()),
        (mx.kv.create, lambda store: store.type),
    ],
)
def test_finalized_objects(make, use):
    thing = make()
    thing.__del__()
    with pytest.raises(ctypes.ArgumentError, match="already been freed"):
        use(thing)
    thing.__del__()


def test_freed_array_as_an_operand():
    x = mx.nd.ones(2)
    x.__del__()
    with pytest.raises(TypeError):
        mx.nd.relu(x)


def test_copy_outlives_its_original():
    executor = copy.copy(doubling().bind(mx.cpu(), {"x": mx.nd.ones(1)}))
    gc.collect(0)
    assert executor.forward()[0].asscalar() == 2


def test_copied_cached_op_outlives_its_original():
    op = copy.copy(mx.nd.CachedOp(doubling()))
    assert op(mx.nd.ones(1)).asscalar() == 2


def test_copied_profiler_object_outlives_its_original():
    task = copy.copy(mx.profiler.Domain("domain").new_task("task"))
    assert task.handle.owner.name == task.name == "task"


@pytest.mark.parametrize("kind", [mx.nd.NDArray, mx.np.ndarray, mx.sym.Symbol])
def test_object_made_from_none(kind):
    with pytest.raises(ctypes.ArgumentError, match="made from None"):
        repr(kind(None))


def test_symbol_made_from_a_name():
    with pytest.raises(TypeError, match=r"mx\.sym\.var"):
        mx.sym.Symbol("data")


def test_closed_record_file(tmp_path):
    records = mx.recordio.MXIndexedRecordIO(str(tmp_path / "idx"), str(tmp_path / "rec"), "w")
    records.close()
    with pytest.raises(ValueError, match="closed"):
        records.write_idx(0, b"late")


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("method", ["__init__", "list_outputs", "infer_shape", "create_operator"])
def test_custom_operator_exception_reaches_the_caller(method, hybridize):
    def fail(*args):
        raise KeyError("my mistake")

    name = f"fails_in_{method}_{hybridize}"
    mx.operator.register(name)(type("Failing", (mx.operator.CustomOpProp,), {method: fail}))
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.Custom(x, op_type=name))
    block.hybridize(hybridize)
    with pytest.raises(mx.MXNetError, match="my mistake"):
        block(mx.nd.ones(1)).wait_to_read()


@pytest.mark.parametrize("module", [mx.sym, mx.sym.np._symbol], ids=["sym", "np"])
def test_truncated_symbols(module, tmp_path):
    text, path = doubling().tojson().strip(), tmp_path / "symbol.json"
    for length in range(len(text)):
        with pytest.raises(mx.MXNetError, match="cut short"):
            module.load_json(text[:length])
    path.write_text(text[: text.index("mxnet_version") + 25])
    with pytest.raises(mx.MXNetError, match=r"symbol\.json"):
        module.load(str(path))
    path.write_text(text)
    assert module.load(str(path)).list_arguments() == ["x"]


@pytest.mark.parametrize("damage", [{"heads": [[9999, 0, 0]]}, {"arg_nodes": [2]}, {"nodes": []}])
def test_symbol_with_missing_nodes(damage):
    with pytest.raises(mx.MXNetError, match="before it is defined"):
        mx.sym.load_json(json.dumps(json.loads(doubling().tojson()) | damage))


def test_symbol_with_a_missing_output():
    graph = json.loads(mx.sym.split(mx.sym.var("x"), 2, name="halves")[1].tojson())
    graph["node_row_ptr"] = [0]  # the engine ignores this table, so people who edit files do too
    assert mx.sym.load_json(json.dumps(graph)).list_outputs() == ["halves_output1"]
    graph["heads"][0][1] = 2
    with pytest.raises(mx.MXNetError, match="halves has no output 2"):
        mx.sym.load_json(json.dumps(graph))


def test_control_flow_symbol_survives_the_checks():
    loop, _ = mx.sym.contrib.foreach(lambda x, state: (x * 2, state), mx.sym.var("x"), [])
    assert pickle.loads(pickle.dumps(loop)).eval(x=mx.nd.ones((1, 1)))[0].asscalar() == 2


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("axes", [3, ([0], [5]), ([0, 0], [0, 1]), (-3, 0)], ids=str)
def test_tensordot_axes(axes, hybridize):
    def product(axes):
        block = mx.gluon.nn.HybridLambda(lambda F, x: F.np.tensordot(x + 1, x, axes))
        block.hybridize(hybridize)
        return block(mx.np.ones((2, 2))).asnumpy()

    with mx.util.np_shape(), mx.util.np_array():
        with pytest.raises(ValueError, match="tensordot"):
            product(axes)
        assert product(2) == product(([0, -1], [1, 0])) == 8


def test_tensordot_axes_in_a_bound_symbol():
    x = mx.sym.var("x").as_np_ndarray()
    with mx.util.np_shape(), pytest.raises(ValueError, match="tensordot"):
        mx.sym.np.tensordot(x, x, 3).simple_bind(mx.cpu(), x=(2, 2))


@pytest.mark.parametrize("array", [mx.nd.array, mx.np.array], ids=["nd", "np"])
def test_assignment_at_a_list_of_indices(array):
    x = array(np.zeros((3, 2)))
    x[[-1, 0], [-2, 1]] = 1
    for row in (3, -4):
        with pytest.raises(IndexError, match=f"index {row} is out of bounds for axis 0"):
            x[[0, row]] = 2
    assert x.asnumpy().tolist() == [[0, 1], [0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: mx.nd.ones(1, dtype="int32") / 0, ZeroDivisionError),
        (lambda: mx.nd.ones(1, dtype="uint8").__itruediv__(0.5), ZeroDivisionError),
        (lambda: mx.np.array_split(mx.np.ones(2), 0), ValueError),
        (lambda: mx.np.inner(mx.np.array(1), mx.np.ones(2)), ValueError),
        (lambda: mx.np.random.randint(0), ValueError),
        (lambda: mx.np.random.choice(mx.np.ones(0)), ValueError),
    ],
)
def test_zero_and_empty_arguments(mistake, error):
    with mx.util.np_shape(), pytest.raises(error):
        mistake()


def test_drawing_nothing_from_nothing():
    with mx.util.np_shape():
        assert mx.np.random.randint(0, 0, size=0).shape == (0,)
        assert mx.np.random.choice(0, size=0).shape == (0,)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: mx.nd.Convolution(x, x, x, kernel=(1, 1), num_filter=1, num_group=0),
        lambda x: mx.nd.GroupNorm(x, x, x, num_groups=0),
        lambda x: mx.gluon.nn.Conv2D(1, 1, groups=0),
        lambda x: mx.gluon.nn.Conv2DTranspose(1, 1, groups=0),
    ],
)
def test_zero_groups(mistake):
    with pytest.raises(ValueError, match="at least 1"):
        mistake(mx.nd.ones((1, 1, 1, 1)))
