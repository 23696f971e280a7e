"""MXNet works without docstrings and assertions."""

import subprocess
import sys
from pathlib import Path

MODULES = Path(__file__).parents[2] / "package" / "modules.txt"
PROGRAM = """
import importlib, sys
import mxnet as mx
for name in open(sys.argv[1]).read().split():
    importlib.import_module(name)
net = mx.gluon.nn.Dense(1)
net.initialize(mx.init.One())
net.hybridize()
print(net(mx.nd.ones((1, 3))).asscalar(), mx.np.ones(2).sum().item())
"""


def test_every_module_imports_and_a_network_runs_under_oo():
    command = [sys.executable, "-B", "-OO", "-c", PROGRAM, MODULES]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == ["3.0", "2.0"], result.stderr
