"""The code of docs/migrating.md runs as printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
import safetensors.torch
import torch

GUIDE = Path(__file__).parents[3] / "docs/migrating.md"


def test_the_guide(converted):
    mx.random.seed(0)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                subprocess.run([sys.executable, *shlex.split(line)[1:]], check=True)
    assert names["expected"].std() > 1e-3
    assert "resnetv1" in np.load("resnet.npz").files[0][:8]

    # What its table says of other layers, with statistics that training has changed.
    x = np.random.default_rng(0).normal(size=(5, 2, 2)).astype("f")
    for ours, theirs in [
        (mx.gluon.rnn.LSTM(3, 2, bidirectional=True), torch.nn.LSTM(2, 3, 2, bidirectional=True)),
        (mx.gluon.rnn.GRU(3), torch.nn.GRU(2, 3)),
        (mx.gluon.rnn.RNN(3), torch.nn.RNN(2, 3, nonlinearity="relu")),
        (mx.gluon.nn.BatchNorm(), torch.nn.BatchNorm1d(2).eval()),
    ]:
        ours.initialize()
        ours(mx.nd.array(x))
        for parameter in ours.collect_params().values():
            parameter.set_data(mx.nd.random.uniform(0.1, 0.6, parameter.shape))
        ours.save_parameters("layer.params")
        converted("layer.params layer.safetensors --overwrite")
        weights = safetensors.torch.load_file("layer.safetensors")
        theirs.load_state_dict({names["torch_name"](name): w for name, w in weights.items()})
        result = theirs(torch.from_numpy(x))
        result = result[0] if isinstance(result, tuple) else result
        np.testing.assert_allclose(result.detach(), ours(mx.nd.array(x)).asnumpy(), atol=1e-5)
