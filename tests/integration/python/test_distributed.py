"""Training through a parameter server, on the loopback interface."""

import contextlib
import os
import socket
import subprocess
import sys

import numpy as np

WORKER = """
import mxnet as mx, numpy as np
store = mx.kv.create("dist_sync")
mx.random.seed(store.rank)  # each worker has its own data and its own first weights
x = mx.nd.random.normal(shape=(32, 2))
y = mx.nd.dot(x, mx.nd.array([[2], [-3]]))
net = mx.gluon.nn.Dense(1, in_units=2, use_bias=False)
net.initialize()
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1}, kvstore=store)
for step in range(40):
    with mx.autograd.record():
        loss = (net(x) - y).square()
    loss.backward()
    trainer.step(64)
    if step in (0, 39):
        np.save(f"weights-{step}-{store.rank}", net.weight.data().asnumpy())
"""


@contextlib.contextmanager
def job(worker, workers, folder):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    cluster = os.environ | {
        "DMLC_PS_ROOT_URI": "127.0.0.1",
        "DMLC_NODE_HOST": "127.0.0.1",
        "DMLC_PS_ROOT_PORT": str(port),
        "DMLC_NUM_SERVER": "1",
        "DMLC_NUM_WORKER": str(workers),
        "OMP_NUM_THREADS": "1",
    }
    nodes = [
        subprocess.Popen(
            [sys.executable, "-c", worker if role == "worker" else "import mxnet"],
            cwd=folder,
            env=cluster | {"DMLC_ROLE": role},
        )
        for role in ("scheduler", "server", *["worker"] * workers)
    ]
    try:
        yield nodes
    finally:
        for node in nodes:
            node.kill()


def test_two_workers_end_with_equal_weights(tmp_path):
    with job(WORKER, 2, tmp_path) as nodes:
        assert [node.wait(timeout=120) for node in reversed(nodes)] == [0] * 4
    for step in (0, 39):
        first, second = (np.load(tmp_path / f"weights-{step}-{rank}.npy") for rank in (0, 1))
        np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, [[2, -3]], atol=0.05)


def test_a_server_finds_a_programs_own_optimizer(tmp_path):
    (tmp_path / "own.py").write_text(
        "import mxnet as mx\nclass Seven(mx.optimizer.Optimizer):\n"
        "    def update(self, index, weight, grad, state): weight[:] = 7\n"
    )
    worker = """import mxnet as mx, own
store, weight = mx.kv.create("dist_sync"), mx.nd.ones(1)
store.set_optimizer(own.Seven())
store.init(0, weight)
store.pushpull(0, weight)
store.pull(0, weight)
assert weight.asscalar() == 7
"""
    with job(worker, 1, tmp_path) as nodes:
        assert [node.wait(timeout=120) for node in reversed(nodes)] == [0] * 3


def test_a_server_ends_rather_than_run_what_it_is_sent(tmp_path):
    worker = r"""import mxnet as mx
mx.kv.create("dist_sync")._send_command_to_servers(0, "cos\nmkdir\n(Vran\ntR.")
"""
    with job(worker, 1, tmp_path) as (_, server, _):
        assert server.wait(timeout=120) == 1
    assert not (tmp_path / "ran").exists()
