"""Functions, loaders and the profiler let go of what they hold, and mistakes raise."""

import gc
import json
import os
import signal
import sys
import time
import weakref
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
from blas_support import run_python
from mxnet import autograd, gluon, nd
from mxnet._conda.engine import system

forks = pytest.mark.skipif(
    sys.platform != "linux" or (system() == "linux" and "MXNET_TEST_EMULATED" in os.environ),
    reason="it counts descriptors in /proc, and qemu can abort when a forked child starts threads",
)


class Square(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x, y := x * x)
        return y

    def backward(self, head):
        return 2 * head * self.saved_tensors[0]


@pytest.mark.parametrize("goes_back", [False, True])
def test_a_function_that_saves_its_output_is_freed(goes_back):
    x, function = nd.full(2, 3), Square()
    x.attach_grad()
    with autograd.record():
        y = function(x)
    if goes_back:
        y.backward()
    assert x.grad.asnumpy().tolist() == [6 * goes_back] * 2
    alive = weakref.ref(function)
    del function, y
    # The engine's thread for Python lets go just after it has finished.
    deadline = time.monotonic() + 30
    while alive() and time.monotonic() < deadline:
        nd.waitall()
        gc.collect(0)
    assert alive() is None


FORK = """
import os
import mxnet as mx

def fork():
    if not (child := os.fork()):
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""
PYTHON_OPERATORS = """
import sys, time
import mxnet as mx

class Double(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        time.sleep(pause)
        self.assign(out_data[0], req[0], in_data[0] * 2)

@mx.operator.register("double")
class DoubleProp(mx.operator.CustomOpProp):
    def create_operator(self, *arguments):
        return Double()

class Doubling(mx.autograd.Function):
    def forward(self, x):
        return x * 2
    def backward(self, head):
        time.sleep(pause)
        return head * 2

x = mx.nd.ones(3)
x.attach_grad()
"""
FORK_BESIDE_THEM = """
# First it is still running at the fork, and then the engine is letting go of it.
for pause in [0.2] + [0] * 30:
    if sys.argv[1] == "CustomOp":
        result = mx.nd.Custom(x, op_type="double")
    else:
        with mx.autograd.record():
            y = Doubling()(x)
        y.backward()
        del y
        result = x.grad
    if not pause:
        mx.nd.waitall()
    fork()
    assert result.asnumpy().tolist() == [2, 2, 2]
"""
LEAVE_THEM_QUEUED = """
pause = 0.2
for _ in range(3):
    x = mx.nd.Custom(x, op_type="double")
"""
AFTER_A_FAILURE = """
failed = mx.nd.linalg.potrf(-mx.nd.ones((300, 300)))
fork()
for wait in (mx.nd.waitall, failed.asnumpy):
    try:
        wait()
    except mx.MXNetError as error:
        print(error)
"""


@forks
@pytest.mark.parametrize("kind", ["CustomOp", "Function"])
def test_a_fork_lets_operators_in_python_finish(kind):
    done = run_python("-c", FORK + PYTHON_OPERATORS + FORK_BESIDE_THEM, kind)
    assert done.returncode == 0, done.stderr


def test_a_program_ends_while_operators_in_python_are_queued():
    done = run_python("-c", PYTHON_OPERATORS + LEAVE_THEM_QUEUED)
    assert done.returncode == 0, done.stderr


@forks
@pytest.mark.skipif(system() != "linux", reason="only Linux's engine lets us change its waits")
def test_a_failure_is_reported_after_a_fork():
    done = run_python("-c", FORK + AFTER_A_FAILURE)
    assert done.stdout.count("not positive definite") == 2, done.stderr


class Samples(gluon.data.Dataset):
    """The first sample does what a file says, once."""

    def __init__(self, order):
        self.order = order

    def __len__(self):
        return 16

    def __getitem__(self, index):
        if index == 0 and self.order.exists():
            action = self.order.read_text()
            self.order.unlink()
            if action == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            raise KeyError("bad sample")
        return np.float32([index])


@forks
@pytest.mark.parametrize(("action", "error"), [("raise", KeyError), ("die", RuntimeError)])
def test_a_loader_reports_a_failure_and_serves_the_next_pass(tmp_path, action, error):
    (order := tmp_path / "order").write_text(action)
    loader = gluon.data.DataLoader(Samples(order), 2, num_workers=2, timeout=600)
    with pytest.raises(error, match=r"bad sample|code -9"):
        list(loader)
    assert nd.concat(*loader, dim=0).asnumpy().ravel().tolist() == list(range(16))


@forks
def test_a_loader_replaces_workers_that_died_while_idle(tmp_path):
    loader = gluon.data.DataLoader(Samples(tmp_path / "none"), 2, num_workers=2, timeout=600)
    list(loader)
    for worker in list(loader._worker_pool._pool):
        worker.kill()
        worker.join()
    assert len(list(loader)) == 8


@forks
def test_passes_that_are_left_early_hold_no_descriptors(tmp_path):
    loader = gluon.data.DataLoader(Samples(tmp_path / "none"), 2, num_workers=2)

    def descriptors_after(passes):
        for _ in range(passes):
            next(iter(loader))
        list(loader)
        folders = (Path(f"/proc/{worker.pid}/fd") for worker in loader._worker_pool._pool)
        return sum(len(list(folder.iterdir())) for folder in folders)

    assert descriptors_after(2) + 20 > descriptors_after(30)


PROFILE = """
import sys, mxnet as mx
for number, path in enumerate(sys.argv[2:]):
    if number != 2:
        mx.profiler.set_config(profile_all=True, filename=path, continuous_dump=sys.argv[1])
    mx.profiler.set_state("run")
    (mx.nd.sqrt, mx.nd.tanh, mx.nd.cos)[number](mx.nd.ones(9)).wait_to_read()
    mx.nd.waitall()
    mx.profiler.dump()
"""


@pytest.mark.parametrize("is_continuous", [False, True])
def test_the_profiler_runs_again_after_a_dump(tmp_path, is_continuous):
    paths = [tmp_path / "first", tmp_path / "second", tmp_path / "second"]
    done = run_python("-c", PROFILE, is_continuous, *paths)
    assert done.returncode == 0, done.stderr
    for path, name in zip(paths, ("sqrt", "cos"), strict=False):
        assert name in {event["name"] for event in json.loads(path.read_bytes())["traceEvents"]}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: nd.split_v2(x, -2),
        lambda x: mx.sym.split_v2(mx.sym.var("x"), -2),
        lambda x: mx.np.split(x.as_np_ndarray(), -2),
        lambda x: mx.np.dsplit(x.as_np_ndarray(), -2),
        lambda x: nd.contrib.ModulatedDeformableConvolution(
            x, x, x, x, kernel=(1, 1), num_filter=4, no_bias=True, im2col_step=0
        ),
    ],
)
def test_counts_below_one_are_refused(mistake):
    with pytest.raises(ValueError, match=r"sections|im2col_step"):
        mistake(nd.ones((4, 4, 4, 4)))


def test_head_gradients_that_a_second_derivative_would_miss_are_refused():
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = nd.sin(x)
        for head in (x, y):
            with pytest.raises(mx.MXNetError, match="detach"):
                autograd.grad(y, x, head, create_graph=True)
        (slope,) = autograd.grad(y, [x], x.detach(), create_graph=True)
    slope.backward()
    np.testing.assert_allclose(x.grad.asnumpy(), -np.sin(1), rtol=1e-6)


def test_an_output_that_is_listed_twice_passes_both_gradients():
    x, heads = nd.ones(2), [nd.ones(2), nd.full(2, 10)]
    x.attach_grad()
    for given, expected in ((heads, 33), (None, 6)):
        with autograd.record():
            y = 3 * x
        autograd.backward([y, y], given)
        assert x.grad.asnumpy().tolist() == [expected] * 2
    executor = mx.sym.Group([3 * mx.sym.var("x")] * 2).simple_bind(mx.cpu(), x=(2,))
    executor.forward(True)
    executor.backward(heads)
    assert executor.grad_arrays[0].asnumpy().tolist() == [33] * 2


@pytest.mark.parametrize("weights", [None, [1, 3]])
def test_an_average_has_a_gradient_outside_numpy_mode(weights):
    x, head = mx.np.ones((3, 2)), mx.np.ones(3)
    x.attach_grad()
    with autograd.record():
        y = mx.np.average(x, 1, weights and mx.np.array(weights))
    y.backward(head)
    assert (x.grad.tolist(), head.tolist()) == (
        [[0.25, 0.75] if weights else [0.5] * 2] * 3,
        [1] * 3,
    )
