"""Whole Gluon models: exported, run by onnxruntime, and imported again."""

import mxnet as mx
import numpy as np
import pytest
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision


def traced(net, feed):
    """The symbol and parameters of a network whose every parameter affects its result."""
    net.initialize(mx.init.Xavier(magnitude=2, factor_type="in", rnd_type="gaussian"))
    symbol = net(*map(mx.sym.var, feed))
    symbol = mx.sym.Group(symbol) if isinstance(symbol, list | tuple) else symbol
    net(*(mx.nd.array(array, dtype=array.dtype) for array in feed.values()))
    params = {name: parameter.data() for name, parameter in net.collect_params().items()}
    for name, array in params.items():
        if not name.endswith("weight"):  # They start as all zeros or all ones.
            array += mx.nd.random.uniform(-0.1, 0.1, array.shape)
    return symbol, params


def check_both_ways(bridge, net, *feeds, dynamic_shapes=None):
    symbol, params = traced(net, feeds[0])
    bridge.export(symbol, params, feeds[0])
    outputs = bridge.check_export(symbol, params, feeds[0])
    bridge.check_import(feeds[0])
    if dynamic_shapes:
        bridge.export(symbol, params, feeds[0], dynamic=True, dynamic_input_shapes=dynamic_shapes)
        for feed in feeds:
            bridge.check_export(symbol, params, feed)
        bridge.check_import(*feeds)
    return outputs


def narrow_vgg():
    return vision.VGG([1, 1, 2, 2, 2], [8, 16, 16, 32, 32], classes=10, batch_norm=True)


ZOO = {
    "alexnet": (vision.alexnet, 64),
    "densenet": (lambda: vision.DenseNet(16, 8, [2, 3, 2, 2]), 224),
    "inception": (vision.inception_v3, 299),
    "mobilenet": (vision.mobilenet0_25, 64),
    "mobilenet_v2": (vision.mobilenet_v2_0_25, 64),
    "resnet_v1": (vision.resnet18_v1, 32),
    "resnet_v2": (vision.resnet18_v2, 32),
    "squeezenet": (vision.squeezenet1_1, 224),
    "vgg": (narrow_vgg, 32),
}


@pytest.mark.parametrize("family", ZOO)
def test_model_zoo(bridge, family):
    make, side = ZOO[family]
    images = bridge.data((2, 3, side, side)) * np.float32([0.5, 4]).reshape(2, 1, 1, 1)
    net = make()
    for name, parameter in net.collect_params().items():
        if name.endswith("weight"):
            parameter.init = None  # Some families ask for weights so small that the signal dies.
    (scores,) = check_both_ways(bridge, net, {"data": images})
    # The comparison would miss an error if the input hardly reached the output.
    assert np.abs(scores[0] - scores[1]).max() > 0.01 * np.abs(scores).max()


def test_convolutional_with_any_batch_and_image_size(bridge):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3, padding=1), nn.BatchNorm(scale=False), nn.PReLU())
    net.add(nn.MaxPool2D(3, 2, ceil_mode=True), nn.Conv2DTranspose(3, 2, 2), nn.InstanceNorm())
    net.add(nn.Swish(), nn.AvgPool2D(3, 2, 1, ceil_mode=True), nn.GlobalMaxPool2D(), nn.Dense(3))
    feeds = [{"data": bridge.data(shape)} for shape in ((2, 3, 9, 9), (5, 3, 12, 17))]
    check_both_ways(bridge, net, *feeds, dynamic_shapes=[(None, 3, None, None)])


class WithStates(nn.HybridBlock):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def hybrid_forward(self, F, x, *states):
        output, states = self.layer(x, list(states))
        return [output, *states]


LAYERS = {"rnn": rnn.RNN, "lstm": rnn.LSTM, "gru": rnn.GRU}


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize(("layers", "both"), [(1, False), (2, False), (1, True), (3, True)])
def test_fused_recurrent_layer(bridge, kind, layers, both):
    net = LAYERS[kind](6, layers, layout="NTC", bidirectional=both, input_size=4)
    feeds = [{"data": bridge.data(shape)} for shape in ((2, 5, 4), (3, 7, 4))]
    check_both_ways(bridge, net, *feeds, dynamic_shapes=[(None, None, 4)])


@pytest.mark.parametrize("kind", LAYERS)
def test_fused_recurrent_layer_with_states(bridge, kind):
    net = WithStates(LAYERS[kind](6, 2, bidirectional=True, input_size=4))
    states = ["h", "c"] if kind == "lstm" else ["h"]
    feeds = [
        {"data": bridge.data((steps, batch, 4))} | {s: bridge.data((4, batch, 6)) for s in states}
        for steps, batch in ((5, 2), (3, 1))
    ]
    shapes = [("steps", "batch", 4)] + [(4, "batch", 6)] * len(states)
    check_both_ways(bridge, net, *feeds, dynamic_shapes=shapes)


class Unrolled(nn.HybridBlock):
    def __init__(self, cell):
        super().__init__()
        self.both = rnn.BidirectionalCell(cell(5), cell(5))
        self.stack = rnn.HybridSequentialRNNCell()
        self.stack.add(rnn.ResidualCell(cell(10)))
        self.stack.add(cell(4))

    def hybrid_forward(self, F, x, lengths=None):
        options = {"layout": "TNC", "merge_outputs": True, "valid_length": lengths}
        x, _ = self.both.unroll(3, x.swapaxes(0, 1), **options)
        output, states = self.stack.unroll(3, x, **options)
        return [output, *states]


@pytest.mark.parametrize("cell", [rnn.RNNCell, rnn.LSTMCell, rnn.GRUCell])
def test_unrolled_cells(bridge, cell):
    feeds = [{"data": bridge.data((batch, 3, 4))} for batch in (3, 5)]
    check_both_ways(bridge, Unrolled(cell), *feeds, dynamic_shapes=[(None, 3, 4)])


def test_unrolled_cells_with_lengths(bridge):
    feeds = [
        {"data": bridge.data((len(lengths), 3, 4)), "lengths": bridge.data(lengths)}
        for lengths in ([3, 1], [2, 3, 1])
    ]
    check_both_ways(bridge, Unrolled(rnn.LSTMCell), *feeds, dynamic_shapes=[(None, 3, 4), (None,)])


class Encoder(nn.HybridBlock):
    """A transformer layer over padded token sequences."""

    def __init__(self, fused):
        super().__init__()
        self.fused = fused
        self.words, self.places = nn.Embedding(20, 12), nn.Embedding(16, 12)
        self.project, self.norm = nn.Dense(36, flatten=False), nn.LayerNorm()
        self.forward_net = nn.HybridSequential()
        self.forward_net.add(nn.Dense(24, flatten=False), nn.GELU(), nn.Dense(12, flatten=False))

    def hybrid_forward(self, F, tokens, lengths):
        places = self.places(F.contrib.arange_like(tokens, axis=1))
        x = F.broadcast_add(self.words(tokens), places.expand_dims(0))
        packed = self.project(x)
        limits = F.broadcast_like(lengths.reshape((-1, 1)), tokens).repeat(3, axis=0)
        limits = F.cast(limits, "int32")
        if self.fused:
            packed = packed.swapaxes(0, 1)
            scores = F.contrib.interleaved_matmul_selfatt_qk(packed, heads=3)
            weights = F.softmax(scores, limits, use_length=True)
            mixed = F.contrib.interleaved_matmul_selfatt_valatt(packed, weights, heads=3)
            mixed = mixed.swapaxes(0, 1)
        else:
            q, k, v = (
                part.reshape((0, 0, 3, -1))
                .transpose((0, 2, 1, 3))
                .reshape((-1, 0, 0), reverse=True)
                for part in F.split(packed, num_outputs=3, axis=-1)
            )
            scores = F.batch_dot(F.contrib.div_sqrt_dim(q), k, transpose_b=True)
            mixed = F.batch_dot(F.softmax(scores, limits, use_length=True), v)
            mixed = mixed.reshape((-4, -1, 3, -2)).transpose((0, 2, 1, 3)).reshape((0, 0, -3))
        return self.forward_net(self.norm(x + mixed))


@pytest.mark.parametrize("fused", [False, True])
def test_attention(bridge, fused):
    feeds = [
        {
            "tokens": bridge.random.integers(0, 20, (len(lengths), max(lengths))).astype(
                np.float32
            ),
            "lengths": bridge.data(lengths),
        }
        for lengths in ([5, 2], [7, 1, 4])
    ]
    check_both_ways(bridge, Encoder(fused), *feeds, dynamic_shapes=[(None, None), (None,)])


def test_float16_network(bridge):
    net = nn.HybridSequential()
    net.add(nn.BatchNorm(), nn.HybridLambda(lambda F, x: 1.5 - x * 0.3), nn.LayerNorm())
    net.cast("float16")
    net.initialize()
    feed = {"data": bridge.data((2, 4, 6)).astype(np.float16)}
    net(mx.nd.array(feed["data"], dtype="float16"))
    symbol, params = net(mx.sym.var("data")), {k: p.data() for k, p in net.collect_params().items()}
    bridge.export(symbol, params, feed)
    bridge.check_export(symbol, params, feed)
    bridge.check_import(feed)
