"""What a GPU context gets, tried on a CPU context: the stock kernels, and our corrections."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from random_programs.search import Worker

TESTS = Path(__file__).parents[1]
AS_GPU = os.environ | {"MXNET_TEST_AS_GPU": "1"}
# Prints how many operators one training step queues, and those that our code computed.
STEPS = """
import json, sys, mxnet as mx
from mxnet import gluon, nd
from mxnet.gluon import nn

class Transformer(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.drop = nn.Embedding(9, 8), nn.LayerNorm(), nn.Dropout(0.1)
        self.keys, self.gelu = nn.Dense(8, flatten=False), nn.GELU()

    def hybrid_forward(self, F, x):
        x = self.embed(x)
        scores = F.softmax(F.batch_dot(x, self.keys(x), transpose_b=True) / 8**0.5)
        return self.gelu(self.norm(x + self.drop(F.batch_dot(scores, x))))

counts, ours = {}, getattr(getattr(mx, "_conda", None), "engine", None)
resnet = gluon.model_zoo.vision.resnet18_v1(classes=4, thumbnail=True)
models = {"ResNet": (resnet, (2, 3, 8, 8)), "LSTM": (gluon.rnn.LSTM(4, 2), (3, 2, 5))}
mx.profiler.set_config(aggregate_stats=True, profile_symbolic=True, profile_imperative=True)
for name, (net, shape) in (models | {"transformer": (Transformer(), (2, 5))}).items():
    net.initialize()
    net.hybridize()
    x, trainer = nd.ones(shape), gluon.Trainer(net.collect_params(), "adam")
    for state in ("stop", "run"):
        mx.profiler.set_state(state)
        with mx.autograd.record():
            loss = net(x).square().mean()
        loss.backward()
        trainer.step(2)
        nd.waitall()
    mx.profiler.set_state("stop")
    queued = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["operator"]
    counts[name] = sum(each["Count"] for op, each in queued.items() if "Variable" not in op)
print(json.dumps([counts, ours and [op for op, each in ours.operators().items() if each.ours]]))
"""


def test_the_table():
    command = [sys.executable, "-B", "-m", "pytest", "-q", "operators/test_quick.py"]
    subprocess.run(command, cwd=TESTS / "package", env=AS_GPU, check=True)


def test_random_programs(monkeypatch):
    monkeypatch.setenv("MXNET_TEST_AS_GPU", "1")
    with Worker() as worker:
        failures = list(worker.failures(range(200)))
    assert not failures, "\n".join(failures)


def test_a_training_step_queues_no_more_than_the_wheels_and_stays_on_the_device(tmp_path):
    # Without bulks, the profiler sees each operator.
    env = AS_GPU | {"MXNET_EXEC_BULK_EXEC_TRAIN": "0"}
    (ours, on_host), (stock, _) = (
        json.loads(subprocess.check_output([python, "-c", STEPS], env=env, cwd=tmp_path))
        for python in (sys.executable, os.environ["MXNET_TEST_WHEEL_PYTHON"])
    )
    assert all(0 < ours[name] <= stock[name] for name in stock), (ours, stock)
    assert on_host == ["RNN", "_backward_RNN"]  # which stand in for cuDNN's


def test_the_cuda_builds_check_every_operator_that_our_gradients_apply():
    sources = "".join(path.read_text() for path in TESTS.parent.glob("native/extension/ops/*/*.cc"))
    applied = set(re.findall(r'(?:graph\.apply|linear_in_gradient)\(\s*"(\w+)"', sources))
    listed = (TESTS / "package" / "blas" / "gradient_operators.txt").read_text().split()
    assert applied and applied <= set(listed)
