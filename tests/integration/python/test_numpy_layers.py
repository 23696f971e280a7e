"""After npx.set_np(), Gluon's blocks give the values and gradients that they give on mx.nd."""

import contextlib

import mxnet as mx
import numpy as np
import pytest
from mxnet.gluon import contrib, loss, nn, rnn
from mxnet.gluon.data.vision import transforms
from mxnet.gluon.model_zoo.vision import mobilenet

ROWS, SERIES, IMAGES, VOLUMES = (2, 4), (2, 4, 6), (2, 4, 6, 6), (2, 4, 4, 4, 4)


def holding(container, *blocks):
    for block in blocks:
        container.add(block)
    return container


class Unrolled(nn.HybridBlock):
    def __init__(self, cell):
        super().__init__()
        self.cell = cell

    def hybrid_forward(self, ops, x, lengths=None):
        lengths = None if lengths is None else lengths * 0 + 3
        return self.cell.unroll(4, x, merge_outputs=True, valid_length=lengths)[0]


def case(block, *args, on, **kwargs):
    return pytest.param(lambda: block(*args, **kwargs), on, id=block.__name__)


def dense_pair(container):
    return holding(container(axis=1), nn.Dense(2), nn.Dense(3))


def without_states(layer):
    return holding(nn.HybridSequential(), layer(3, 2, bidirectional=True))


CELLS = {
    "rnn": lambda: rnn.RNNCell(3),
    "leaky": lambda: rnn.RNNCell(3, activation=nn.LeakyReLU(0.1)),
    "lstm": lambda: rnn.LSTMCell(3),
    "gru": lambda: rnn.GRUCell(3),
    "residual": lambda: rnn.ResidualCell(rnn.GRUCell(6)),
    "zoneout": lambda: rnn.ZoneoutCell(rnn.GRUCell(3), 0.2, 0.2),
    "dropout": lambda: rnn.DropoutCell(0.2),
    "bidirectional": lambda: rnn.BidirectionalCell(rnn.GRUCell(3), rnn.LSTMCell(3)),
    "stack": lambda: holding(rnn.HybridSequentialRNNCell(), rnn.GRUCell(3), rnn.LSTMCell(3)),
    "projected": lambda: contrib.rnn.LSTMPCell(3, 2),
    "variational": lambda: contrib.rnn.VariationalDropoutCell(rnn.GRUCell(3), 0.2, 0.2, 0.2),
}
CASES = [
    case(nn.InstanceNorm, axis=2, on=[IMAGES]),
    case(nn.GroupNorm, 2, on=[IMAGES]),
    case(nn.Lambda, "tanh", on=[ROWS]),
    case(nn.HybridLambda, "tanh", on=[ROWS]),
    case(nn.ReflectionPad2D, 1, on=[IMAGES]),
    case(contrib.nn.SyncBatchNorm, num_devices=1, on=[IMAGES]),
    case(contrib.nn.PixelShuffle1D, 2, on=[SERIES]),
    case(contrib.nn.PixelShuffle2D, 2, on=[IMAGES]),
    case(contrib.nn.PixelShuffle3D, (1, 2, 2), on=[VOLUMES]),
    case(contrib.cnn.DeformableConvolution, 2, (3, 3), on=[IMAGES]),
    case(dense_pair, contrib.nn.Concurrent, on=[ROWS]),
    case(dense_pair, contrib.nn.HybridConcurrent, on=[ROWS]),
    case(mobilenet.LinearBottleneck, 4, 4, 1, 1, on=[IMAGES]),
    case(loss.KLDivLoss, from_logits=False, on=[ROWS, ROWS]),
    case(loss.HuberLoss, on=[ROWS, ROWS, (2, 1)]),
    case(loss.HingeLoss, on=[ROWS, ROWS]),
    case(loss.SquaredHingeLoss, on=[ROWS, ROWS]),
    case(loss.LogisticLoss, on=[ROWS, ROWS]),
    case(loss.PoissonNLLLoss, compute_full=True, on=[ROWS, ROWS]),
    case(loss.SDMLLoss, on=[(3, 4), (3, 4)]),
    case(loss.TripletLoss, on=[ROWS, ROWS, ROWS]),
    case(loss.CosineEmbeddingLoss, on=[ROWS, ROWS, (2,)]),
    case(loss.CTCLoss, on=[(2, 6, 4), (2, 2)]),
    *(case(without_states, layer, on=[SERIES]) for layer in (rnn.RNN, rnn.LSTM, rnn.GRU)),
    *(
        pytest.param(lambda cell=cell: Unrolled(cell()), shapes, id=name)
        for name, cell in CELLS.items()
        for shapes in ([SERIES], [SERIES, (2,)])
    ),
    *(
        pytest.param(lambda cell=cell: Unrolled(cell((6, 6), 2, 3, 3)), [IMAGES], id=cell.__name__)
        for cell in (
            contrib.rnn.Conv1DRNNCell,
            contrib.rnn.Conv1DLSTMCell,
            contrib.rnn.Conv1DGRUCell,
        )
    ),
]


class Ramp(mx.init.Initializer):
    def _init_weight(self, name, array):
        array[:] = np.sin(np.arange(array.size)).reshape(array.shape) / 3


@contextlib.contextmanager
def numpy_semantics():
    with mx.util.np_shape(), mx.util.np_array():
        yield


def value_and_gradient(make, shapes, module, hybridize):
    block, random = make(), np.random.default_rng(0)
    block.initialize(Ramp())
    block.hybridize(hybridize)
    inputs = [module.array(random.uniform(0, 2, shape), dtype="float32") for shape in shapes]
    inputs[0].attach_grad()
    with mx.autograd.record(train_mode=not isinstance(block, Unrolled)):  # no random masks
        output = block(*inputs)
    output.backward(train_mode=not isinstance(block, Unrolled))
    assert type(output) is type(inputs[0])
    return output.asnumpy().ravel(), inputs[0].grad.asnumpy()


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(("make", "shapes"), CASES)
def test_same_as_legacy(make, shapes, hybridize):
    expected = value_and_gradient(make, shapes, mx.nd, False)
    with numpy_semantics():
        got = value_and_gradient(make, shapes, mx.np, hybridize)
    for ours, legacy in zip(got, expected, strict=True):
        np.testing.assert_allclose(ours, legacy, rtol=1e-3, atol=1e-5)


def test_a_cell_written_for_numpy_inside_ours():
    class Doubling(rnn.HybridRecurrentCell):
        def state_info(self, batch_size=0):
            return []

        def hybrid_forward(self, ops, x, states):
            return ops.np.add(x, x), states

    with numpy_semantics():
        output, _ = rnn.ResidualCell(Doubling()).unroll(
            2, mx.np.ones((1, 2, 1)), merge_outputs=True
        )
        assert output.tolist() == [[[3], [3]]]
        cell = rnn.GRUCell(2)
        cell.initialize()
        assert cell(mx.np.ones((1, 3)), cell.begin_state(1))[0].shape == (1, 2)


@pytest.mark.parametrize("saving", [contextlib.nullcontext, numpy_semantics])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_parameter_dict_round_trip(tmp_path, saving, dtype):
    path = str(tmp_path / "dense.params")
    with saving():
        saved = nn.Dense(2, in_units=3, dtype=dtype, prefix="d_")
        saved.initialize(mx.init.Xavier())
        saved.collect_params().save(path)
    with numpy_semantics():
        loaded = nn.Dense(2, dtype=dtype, prefix="d_")
        for _ in range(2):  # into new parameters, then over their values
            loaded.collect_params().load(path)
            assert isinstance(loaded.weight.data(), mx.np.ndarray)
            assert loaded.weight.data().tolist() == saved.weight.data().asnumpy().tolist()


@pytest.mark.parametrize(
    "transform",
    [
        lambda: transforms.CropResize(1, 0, 2, 2),
        lambda: transforms.Rotate(30.0),
        lambda: transforms.RandomRotation((30, 30.00001)),
    ],
)
def test_transforms(transform):
    image = np.arange(27, dtype="float32").reshape(3, 3, 3)
    expected = transform()(mx.nd.array(image)).asnumpy()
    with numpy_semantics():
        np.testing.assert_allclose(transform()(mx.np.array(image)).asnumpy(), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("metric", "value"),
    [(mx.metric.Accuracy, 0.5), (mx.metric.Loss, 0.5), (lambda: mx.metric.Perplexity(None), 2.5)],
)
def test_metrics(metric, value):
    with numpy_semantics():
        metric = metric()
        metric.update([mx.np.array([0, 1])], [mx.np.array([[0.8, 0.2], [0.8, 0.2]])])
    assert metric.get()[1] == pytest.approx(value)


def test_clip_global_norm():
    with numpy_semantics():
        arrays = [mx.np.array([3]), mx.np.array([[4]])]
        assert mx.gluon.utils.clip_global_norm(arrays, 1) == pytest.approx(5)
        assert [array.item() for array in arrays] == pytest.approx([0.6, 0.8])
