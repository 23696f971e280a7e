"""`mx.np` and `npx` under `npx.set_np()` against onnxruntime: each converter, and networks."""

import json

import mxnet as mx
import numpy as np
import pytest
from mxnet._onnx.exporter.registry import CONVERTERS
from mxnet.gluon import nn, rnn

F, NPX = mx.sym.np, mx.sym.npx
X = (2, 3, 4)
UNIT = np.random.default_rng(1).uniform(0.1, 0.9, X).astype(np.float32)
HALVES = np.arange(-12, 12, dtype=np.float32).reshape(X) / 2
WHOLE = (HALVES * 2).astype(np.int32)
SPECIAL = np.float32([0, 1.5, np.inf, -np.inf, np.nan])
CASES = []


@pytest.fixture(autouse=True)
def numpy_mode():
    mx.npx.set_np()
    yield
    mx.npx.reset_np()


def case(function, *inputs):
    CASES.append(pytest.param(function, inputs, id=f"line{function.__code__.co_firstlineno}"))


def each(names, *inputs, **options):
    """Functions of `mx.np`, as the outputs of one graph."""

    def call(*operands):
        return [getattr(F, name)(*operands, **options) for name in names.split()]

    CASES.append(pytest.param(call, inputs, id=f"{names.split()[0]}{options or ''}"))


each("abs ceil fix floor negative sign square trunc logical_not around copy", HALVES)
each("abs negative sign square logical_not around", WHOLE)
each("cos cosh sin sinh tan tanh arccos arcsin arcsinh arctan arctanh exp expm1", UNIT)
each("log log2 log10 log1p reciprocal sqrt", UNIT)
each("arccosh", UNIT + 1)
each("isnan isinf isposinf isneginf isfinite around", SPECIAL)
each("around", UNIT * 100, decimals=1)
each("around", UNIT * 100, decimals=-1)
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
each(f"add subtract multiply true_divide mod maximum minimum {COMPARISONS}", HALVES, [2, -1, 3, 1])
each(f"add subtract multiply true_divide mod {COMPARISONS}", WHOLE, np.int32([2, -1, 3, 5]))
each("add subtract multiply true_divide", WHOLE, UNIT)
each("multiply", HALVES > 0, UNIT)
each("power", UNIT, (4,))
for data in (UNIT, WHOLE * 2 + 1):
    case(lambda x: [x + 2, x - 2, 2 - x, x * 3, x / 2, 2 / x, x % 3, 7 % x, x**2], data)
    case(lambda x: [x + 0.5, 0.5 - x, x * 1.5, F.maximum(x, 0.5), F.minimum(x, 1)], data)
    case(lambda x: [x < 0.5, x <= 1, x > -1.5, x >= 0.5, x == 1.5, x != 1], data)
case(lambda x: [2**x, x**0.5, F.clip(x, 0.3, None), NPX.relu(x - 0.5), NPX.sigmoid(x)], UNIT)
case(lambda c, x, y: F.where(c, x, y), HALVES[0] > -3, X, (4,))
case(lambda x: [F.where(x > 0, x, -2), F.where(x > 0, 3, x), F.where(x, 1, 2)], HALVES)
for axis in (None, -1, (0, 2), ()):
    each("sum prod max min mean all any", HALVES, axis=axis)
for axis in (None, 1):
    each("sum mean var std", X, axis=axis, keepdims=True)
    each("argmax argmin cumsum sort argsort flip", X, axis=axis)
each("var std", X, axis=(0, -1), ddof=1)
each("sum max mean cumsum", WHOLE, axis=1)
each("all any", HALVES > 0, axis=1)
each("argmax sum", (5,), axis=0)
case(lambda x: [(y := x.sum()) * x, F.exp(y), y.reshape(1), y.mean(), F.expand_dims(y, 0)], UNIT)
case(lambda x: [x + 1, F.stack([x, x]), F.tile(x, 2), F.broadcast_to(x, (2, 2))], ())
case(lambda x: [F.linalg.norm(x), F.linalg.norm(x, axis=(1, 2), keepdims=True)], X)
case(lambda x: [F.linalg.norm(x, ord=p, axis=1) for p in (None, 0, 1, 2, 3, "inf")], HALVES)
for left, right in [(X, (4, 5)), (X, (2, 4, 5)), ((3,), X), (X, (4,)), ((4,), (4,))]:
    each("dot matmul", left, right)
each("matmul", (2, 1, 3, 4), (5, 4, 2))
each("dot", (), X)
each("tensordot", X, (3, 4, 2), axes=2)
each("tensordot", X, (4, 5, 2), axes=((0, -1), (2, 0)))
case(lambda a, b: F.einsum("bij, bkj -> bik", a, b), X, (2, 5, 4))
case(lambda x: [x.reshape(-1, 2), F.reshape(x, 24), x.T, x.transpose(1, 0, 2)], X)
case(lambda x: [NPX.reshape(x, s) for s in ((-2, -1), (-5, -4), (-2, -2, -6, 2, -1))], X)
case(lambda x: [NPX.reshape(x, (-1, -2), reverse=True), NPX.batch_flatten(x)], X)
case(lambda x: [x[1], x[:, -1], x[0, 1, 2], x[:, ::-1, 1:3]], X)
case(lambda x: [F.squeeze(x), F.squeeze(x, -1), F.swapaxes(x, 0, 1)], (1, 3, 1))
each("squeeze", (1, 1))
each("moveaxis", X, source=(0, -1), destination=(1, 0))
for shape in ((), (3,), (2, 3), X):
    each("atleast_1d atleast_2d atleast_3d", shape)
for shape in ((3,), (2, 3), X):
    for join in (F.hstack, F.vstack, F.dstack, F.column_stack):
        case(lambda *x, join=join: join(x), shape, shape)
case(lambda *x: [F.concatenate(x, axis) for axis in (0, -1)] + [F.stack(x, -1)], X, X)
case(lambda a, b: F.concatenate([a + 1, b], None), X, (2, 2))
case(lambda x: [*F.split(x, 2), *F.split(x, (1, 3), 2), *F.hsplit(x, 3), *F.dsplit(x, 2)], X)
case(lambda x: list(F.array_split(x, 3)), (8,))
case(lambda x: [F.tile(x, (2, 1)), F.repeat(x, 2), F.repeat(x, 2, 1)], X)
case(lambda x: F.broadcast_to(x, (2, 3, 4)), (3, 1))
case(lambda x: [F.roll(x, 5), F.roll(x, -1, 1), F.roll(x, (1, 2), (0, 2))], X)
case(
    lambda x: [F.pad(x, ((1, 2), (2, 0)), mode) for mode in ("constant", "edge", "reflect")], X[1:]
)
each("tril", X, k=1)
each("tril", (3,))
case(lambda x, i: [F.take(x, i, 1, "wrap"), F.take(x, i, mode="clip")], X, np.int64([[0, 4]]))
case(lambda x: [F.zeros_like(x), F.ones_like(x, "int32"), F.full_like(x, 1.5)], X)
case(lambda: [F.zeros((2, 3)), F.ones((), "int32"), F.full((2,), 1.5), F.arange(1, 7, 2)])
case(lambda: [F.eye(2, 3, 1), F.identity(2), F.linspace(0, 1, 4, endpoint=False)])
case(lambda x: [x.astype("int32"), x.astype("bool"), NPX.softmax(x), NPX.log_softmax(x)], HALVES)
case(lambda x: [NPX.topk(x, k=2), NPX.arange_like(x, axis=1), NPX.shape_array(x)], X)
case(lambda x, i: [NPX.pick(x, i), NPX.one_hot(i, 3)], (3,), np.array(1, np.float32))
case(lambda x, n: NPX.sequence_mask(x, n, True, value=-1e6, axis=1), X, [1, 3])


def build(function, count):
    outputs = function(*(mx.sym.var(f"x{i}").as_np_ndarray() for i in range(count)))
    outputs = outputs if isinstance(outputs, list) else [outputs]
    return mx.sym.Group([output.as_nd_ndarray() for output in outputs])


@pytest.mark.parametrize(("function", "inputs"), CASES)
def test_numbers_match(bridge, function, inputs):
    symbol = build(function, len(inputs))
    feed = {f"x{i}": bridge.data(spec) for i, spec in enumerate(inputs)}
    feed = {name: feed[name] for name in symbol.list_inputs()}
    for dynamic in (False, True):
        bridge.export(symbol, {}, feed, dynamic=dynamic)
        bridge.check_export(symbol, {}, feed)


def test_every_converter_has_a_case(samplers):
    graphs = [json.loads(build(c.values[0], len(c.values[1])).tojson()) for c in CASES]
    tested = {node["op"] for graph in graphs for node in graph["nodes"]}
    assert {op for op in CONVERTERS if op.startswith("_np")} - tested - samplers == set()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: F.linalg.norm(x, "nuc", (0, 1)), "Frobenius"),
        (lambda x: F.pad(x, ((1, 1), (1, 1)), "symmetric"), "symmetric"),
        (lambda x: x[2:2], "empty"),
    ],
)
def test_refusal_names_the_cause(bridge, function, cause):
    with pytest.raises(NotImplementedError, match=cause):
        bridge.export(build(function, 1), {}, {"x0": bridge.data((3, 3))})


def convolutional():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
    net.add(mx.gluon.model_zoo.vision.BasicBlockV1(4, 1), nn.GlobalAvgPool2D(), nn.Flatten())
    net.add(nn.Dropout(0.5), nn.Dense(3))
    return net


def recurrent():
    net = nn.HybridSequential()
    net.add(nn.Embedding(9, 4), rnn.GRU(5, 2, "NTC", bidirectional=True, input_size=4))
    net.add(nn.HybridLambda(lambda F, x: x[:, -1]), nn.Dense(3))
    return net


class Transformer(nn.HybridBlock):
    """Token 0 is padding."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(9, 8), nn.Embedding(16, 8)
        self.project, self.norm = nn.Dense(24, flatten=False), nn.LayerNorm()
        self.hidden, self.out = nn.Dense(16, "relu", flatten=False), nn.Dense(3)

    def hybrid_forward(self, F, tokens):
        x = self.words(tokens) * 8**0.5 + self.places(F.npx.arange_like(tokens, axis=1))
        q, k, v = (
            F.npx.reshape(part, (-2, -2, 2, -1)).transpose(0, 2, 1, 3)
            for part in F.np.split(self.project(x), 3, axis=-1)
        )
        scores = F.np.matmul(q, F.np.swapaxes(k, 2, 3)) / 2
        real = F.npx.reshape(tokens, (-2, -6, 1, -1)) > 0
        weights = F.npx.softmax(F.np.where(F.np.expand_dims(real, 1), scores, -1e6))
        mixed = F.npx.reshape(F.np.matmul(weights, v).transpose(0, 2, 1, 3), (-2, -2, -5))
        return self.out(self.hidden(self.norm(x + mixed)).mean(axis=1))


@pytest.mark.parametrize(
    ("make", "shapes", "declared"),
    [
        (convolutional, [(2, 3, 8, 8), (3, 3, 6, 10)], (None, 3, None, None)),
        (recurrent, [(2, 5), (3, 7)], (None, None)),
        (Transformer, [(2, 5), (3, 7)], (None, None)),
    ],
)
def test_saved_network_exports_in_either_mode(bridge, tmp_path, make, shapes, declared):
    batches = [bridge.random.integers(0, 9, shape).astype(np.float32) for shape in shapes]
    net = make()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    wanted = [net(mx.np.array(batch)).asnumpy() for batch in batches]
    net.export(str(tmp_path / "net"))
    files = tmp_path / "net-symbol.json", tmp_path / "net-0000.params"

    bridge.export(*files, {"data": batches[0]})
    assert mx.npx.is_np_array()
    bridge.compare(bridge.runtime({"data": batches[0]}), wanted[:1])

    mx.npx.reset_np()
    bridge.export(*files, {"data": batches[0]}, dynamic=True, dynamic_input_shapes=[declared])
    assert not mx.npx.is_np_shape()
    bridge.compare([bridge.runtime({"data": batch})[0] for batch in batches], wanted)
    bridge.check_import(*({"data": batch} for batch in batches))


def test_classic_files_export_under_set_np(bridge, tmp_path):
    mx.npx.reset_np()
    net, data = nn.HybridSequential(), bridge.data((4, 2, 2))
    net.add(rnn.GRU(3, input_size=2))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    wanted = net(mx.nd.array(data)).asnumpy()
    net.export(str(tmp_path / "net"))
    mx.npx.set_np()
    bridge.export(tmp_path / "net-symbol.json", tmp_path / "net-0000.params", {"data": data})
    bridge.compare(bridge.runtime({"data": data}), [wanted])
