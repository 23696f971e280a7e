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


@pytest.mark.parametrize("reshape", [mx.nd.reshape, mx.nd.Reshape])
def test_reshape_to_another_size(reshape):
    x = mx.nd.ones((2, 3, 4))
    for shape in (5, (0, 0), (5, -1), (-2, 2), (-3, 5)):
        with pytest.raises(ValueError, match="cannot reshape"):
            reshape(x, shape)
    assert reshape(x, (-4, 1, -1, -3)).shape == (1, 2, 12)
    assert reshape(data=x, shape=(6, 0), reverse=True).shape == (6, 4)
