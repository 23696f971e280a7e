"""Training through a parameter server, on the loopback interface."""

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


def test_two_workers_end_with_equal_weights(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    cluster = os.environ | {
        "DMLC_PS_ROOT_URI": "127.0.0.1",
        "DMLC_NODE_HOST": "127.0.0.1",
        "DMLC_PS_ROOT_PORT": str(port),
        "DMLC_NUM_SERVER": "1",
        "DMLC_NUM_WORKER": "2",
        "OMP_NUM_THREADS": "1",
    }
    nodes = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER if role == "worker" else "import mxnet"],
            cwd=tmp_path,
            env=cluster | {"DMLC_ROLE": role},
        )
        for role in ("scheduler", "server", "worker", "worker")
    ]
    try:
        assert [node.wait(timeout=120) for node in reversed(nodes)] == [0] * 4
    finally:
        for node in nodes:
            node.kill()
    for step in (0, 39):
        first, second = (np.load(tmp_path / f"weights-{step}-{rank}.npy") for rank in (0, 1))
        np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, [[2, -3]], atol=0.05)
