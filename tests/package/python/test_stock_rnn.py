"""The RNN's options where the engine keeps its stock operator, as on macOS and Windows."""

import os
import subprocess
import sys

import mxnet as mx
import numpy as np
import pytest
from mxnet._corrections import fused_rnn

pytestmark = pytest.mark.skipif(
    mx.runtime.Features().is_enabled("CUDA"), reason="a CUDA build's symbols may be for a GPU"
)
stock_only = pytest.mark.skipif(
    not fused_rnn.is_stock(), reason="test_with_our_operators_off runs it in another process"
)
SERIES = np.sin(np.arange(30, dtype="float32")).reshape(5, 2, 3)
ALMOST_NONE = 1e-9


@pytest.mark.skipif(fused_rnn.is_stock(), reason="they are off in this process")
def test_with_our_operators_off():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    others = ["-k", "not our_operators_off"]
    environment = os.environ | {"MXNET_BATCHED_LINALG": "0"}
    run = subprocess.run(command + others, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "s" not in run.stdout.split()[0]  # none skipped


def trained(function, array=mx.nd.array):
    x = array(SERIES)
    x.attach_grad()
    with mx.autograd.record():
        output = function(x)
    output.backward()
    return np.concatenate([output.asnumpy().ravel(), x.grad.asnumpy().ravel()])


@stock_only
@pytest.mark.parametrize(("hybridize", "numpy"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("kind", [mx.gluon.rnn.LSTM, mx.gluon.rnn.GRU])
def test_dropout_in_a_layer(kind, hybridize, numpy):
    array = mx.np.array if numpy else mx.nd.array
    with mx.util.np_shape(numpy), mx.util.np_array(numpy):
        plain = kind(4, 2, bidirectional=True)
        plain.initialize(mx.init.Normal(0.5))
        rare, often = (
            kind(4, 2, bidirectional=True, dropout=rate, params=plain.params)
            for rate in (ALMOST_NONE, 0.5)
        )
        layer, often = often, mx.gluon.nn.HybridSequential()  # which passes no states
        often.add(layer)
        rare.hybridize(hybridize), often.hybridize(hybridize)
        predicted = often(array(SERIES)).asnumpy()  # this call infers the parameters' shapes
        np.testing.assert_allclose(predicted, plain(array(SERIES)).asnumpy(), atol=1e-5)
        np.testing.assert_allclose(trained(rare, array), trained(plain, array), atol=1e-4)
        assert not np.allclose(trained(often, array), trained(plain, array), atol=1e-3)


def fused(x, **options):
    parameters = mx.nd.array(np.cos(np.arange(12 * (3 + 4 + 2) + 12 * (4 + 4 + 2))))
    state = mx.nd.ones((2, 2, 4))
    return mx.nd.RNN(x, parameters, state, state_size=4, num_layers=2, mode="gru", **options)


@stock_only
def test_dropout_in_the_operator():
    plain = trained(fused)
    np.testing.assert_allclose(trained(lambda x: fused(x, p=ALMOST_NONE)), plain, atol=1e-4)
    assert not np.allclose(trained(lambda x: fused(x, p=0.5)), plain, atol=1e-3)


@stock_only
def test_a_bare_symbol_warns_of_dropout():
    with pytest.warns(RuntimeWarning, match="dropout"):
        mx.sym.RNN(mx.sym.var("x"), state_size=4, num_layers=2, mode="gru", p=0.5)


@stock_only
@pytest.mark.parametrize("hybridize", [False, True])
def test_ignored_options_are_refused(hybridize):
    x = mx.nd.array(SERIES)
    for options, more, name in (
        ({"use_sequence_length": True}, [mx.nd.array([5, 2], dtype="int32")], "sequence_length"),
        ({"state_clip_min": -1, "state_clip_max": 1}, [], "clip"),
    ):
        layer = mx.gluon.rnn.LSTM(4, input_size=3, **options)
        layer.initialize()
        layer.hybridize(hybridize)
        with pytest.raises(mx.MXNetError, match=name):
            layer(x, layer.begin_state(2), *more)
