"""Other libraries install and behave as they do without us."""

import os
import subprocess

import pytest
from solving import both_solvers, choose, run

from mxnet_feedstock.environments import native_platform

pytestmark = pytest.mark.skipif(native_platform() != "linux-64", reason="about Linux's builds")

TRAIN_BOTH = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import mxnet as mx, numpy as np, torch
images = np.random.default_rng(0).standard_normal((8, 16, 32, 32), "float32")
ours, theirs = mx.gluon.nn.Conv2D(16, 3, use_bias=False), torch.nn.Conv2d(16, 16, 3, bias=False)
ours.initialize(mx.init.Constant(mx.nd.array(theirs.weight.detach().numpy())))
trainer = mx.gluon.Trainer(ours.collect_params(), "sgd", {"learning_rate": 0.5})
optimizer, losses = torch.optim.SGD(theirs.parameters(), 0.5), []
for _ in range(5):
    with mx.autograd.record():
        rows = ours(mx.nd.array(images)).reshape(-1, 300)
        loss = mx.nd.linalg.gemm2(rows, rows, transpose_a=True).diag().sum() / rows.size
    loss.backward()
    trainer.step(1)
    rows = theirs(torch.from_numpy(images)).reshape(-1, 300)
    other = (rows.T @ rows).trace() / rows.numel()
    optimizer.zero_grad()
    other.backward()
    optimizer.step()
    losses.append((loss.asscalar(), other.item()))
np.testing.assert_allclose(*zip(*losses), rtol=1e-3)
assert losses[-1][0] < 0.7 * losses[0][0], losses
"""
FORK_WITH_NUMPY_ALONE = """
import os, signal
import numpy as np
a = np.ones((600, 600))
a @ a
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((a @ a)[0, 0] != 600))
assert os.wait()[1] == 0
"""


def python_of(prefix, *specs):
    result = run("micromamba", "create", prefix, *specs, driver="")
    assert result.returncode == 0, result.stdout + result.stderr

    def call(*words):
        command, env = [prefix / "bin/python", "-I", *words], os.environ | {"OMP_NUM_THREADS": "2"}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return call


@both_solvers
@pytest.mark.parametrize("python", ["python=3.13", "python=3.14"])
def test_pytorch_and_its_mkl_keep_their_versions(solver, python, tmp_path):
    alone = choose(solver, tmp_path, python, "pytorch", driver="")
    assert alone["pytorch"]["build_string"].startswith("cpu_")
    for spec, blas in [("mxnet", ""), ("mxnet=*=*openblas*", "openblas"), ("mxnet=*=*mkl*", "mkl")]:
        beside = choose(solver, tmp_path, python, "pytorch", spec, driver="")
        assert beside["libmxnet-blas"]["build_string"].startswith(blas)
        for name in {"pytorch", "mkl"} & alone.keys():
            assert beside[name]["version"] == alone[name]["version"], (spec, name)


# Each Python's PyTorch brings another MKL.
@pytest.mark.parametrize("python", ["python=3.13", "python=3.14"])
@pytest.mark.parametrize("blas", ["openblas", "mkl"])
def test_both_libraries_train_in_one_process(blas, python, tmp_path):
    call = python_of(tmp_path / "env", python, "pytorch", f"mxnet-base=*=*{blas}*")
    call("-c", TRAIN_BOTH, "mxnet", "torch")
    call("-c", TRAIN_BOTH, "torch", "mxnet")


def test_numpy_alone_survives_a_fork(tmp_path):
    python_of(tmp_path / "env", "mxnet")("-c", FORK_WITH_NUMPY_ALONE)


def test_the_oldest_openmp_runtime_takes_our_settings(tmp_path):
    work = "import mxnet as mx; mx.nd.dot(*[mx.nd.ones((600, 600))] * 2).exp().wait_to_read()"
    assert "OMP:" not in python_of(tmp_path / "env", "mxnet-base", "llvm-openmp=18")("-c", work)


@both_solvers
def test_mxnet_brings_pillow_and_still_installs_on_the_newest_python(solver, tmp_path):
    assert "pillow" in choose(solver, tmp_path, "mxnet", driver="")
    assert "mxnet" in choose(solver, tmp_path, "mxnet", "python=3.15", driver="")
