"""A oneDNN primitive sizes its scratch memory for the threads that it is made on.

One that runs on more corrupts the heap, but only some processors' kernels show it. oneDNN's own log
shows on any of them whether a primitive is reused.
"""

import platform

import mxnet as mx
import numpy as np
import pytest
from blas_support import DEVICE, run_python
from mxnet._conda.engine import system

pytestmark = pytest.mark.skipif(
    (system(), platform.machine()) != ("linux", "x86_64"), reason="we choose the team there"
)

# With the naive engine, operators run on this thread.
TEAMS = """
import ctypes, sys
import mxnet as mx
openmp, libc = mx.base._LIB, ctypes.CDLL(None)
net = mx.gluon.nn.HybridLambda(lambda F, x: F.Pooling(x, kernel=(2, 2), pool_type=sys.argv[1]))
x = mx.nd.ones((4, 16, 64, 64))
for threads, request, is_hybrid in [(1, "write", False), (2, "add", True), (3, "write", True)]:
    net.hybridize(is_hybrid)
    x.attach_grad(request)
    for _ in range(2):
        openmp.omp_set_num_threads(threads)
        with mx.autograd.record():
            result = net(x)
        result.backward()
        libc.puts(b"next step")
"""


@pytest.mark.skipif(DEVICE != "cpu", reason="the naive engine needs a driver in a CUDA build")
@pytest.mark.parametrize("kind", ["max", "avg"])
def test_each_size_of_team_makes_its_own_primitives_once(kind):
    done = run_python("-c", TEAMS, kind, MXNET_ENGINE_TYPE="NaiveEngine", DNNL_VERBOSE="2")
    assert done.returncode == 0, done.stderr
    made = [
        sum("create:cache_miss" in line and ",pooling" in line for line in step.splitlines())
        for step in done.stdout.split("next step")[:-1]
    ]
    assert made == [2, 0] * 3


@pytest.mark.parametrize("shape", [(2, 4, 6, 6), (8, 16, 24, 24), (8, 32, 64, 64)])
def test_poolings_gradient_by_every_route(shape):
    rng = np.random.default_rng(0)
    net = mx.gluon.nn.MaxPool2D(2)
    for options in ({"active": False}, {}, {"static_alloc": True, "static_shape": True}):
        for request in ("write", "add", "write"):
            net.hybridize(**options)
            values = rng.permutation(np.prod(shape)).reshape(shape)
            x = mx.nd.array(values)
            x.attach_grad(request)
            with mx.autograd.record():
                result = net(x)
            result.backward()
            maxima = values.reshape(*shape[:2], shape[2] // 2, 2, -1, 2).max((3, 5))
            assert np.array_equal(x.grad.asnumpy(), np.isin(values, maxima))
