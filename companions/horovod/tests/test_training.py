"""Two ranks on the loopback interface learn what one process does."""

import subprocess
import sys

import numpy as np

TRAIN = """
import horovod.mxnet as hvd, mxnet as mx, numpy as np
hvd.init()
x = mx.nd.array(np.random.default_rng(0).normal(size=(32, 2))[hvd.rank() :: hvd.size()])
net = mx.gluon.nn.Dense(1, in_units=2)
net.initialize(mx.init.Constant(1 + hvd.rank()))
hvd.broadcast_parameters(net.collect_params(), root_rank=0)
trainer = hvd.DistributedTrainer(net.collect_params(), "sgd", {"momentum": 0.9})
for step in range(20):
    with mx.autograd.record():
        loss = (net(x) - x[:, :1] * 2).square()
    loss.backward()
    trainer.step(len(x))
np.save(f"{hvd.size()}-{hvd.rank()}", net.weight.data().asnumpy())
"""


def test_two_ranks_match_one(tmp_path):
    (tmp_path / "train.py").write_text(TRAIN)
    for ranks in (1, 2):
        command = ["horovodrun", "-np", str(ranks), "-H", f"127.0.0.1:{ranks}", "--gloo"]
        command += ["--network-interface", "lo", sys.executable, "train.py"]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    alone = np.load(tmp_path / "1-0.npy")
    assert abs(alone - 1).max() > 0.1
    for rank in (0, 1):
        np.testing.assert_allclose(np.load(tmp_path / f"2-{rank}.npy"), alone, atol=1e-5)
