"""Arrays on memory that NumPy lends to the engine."""

import ctypes
import gc
import os
import subprocess
import sys
import weakref

import mxnet as mx
import numpy as np
import pytest
from mxnet._compat.exchange import _capsule_tensor

BORROWERS = pytest.mark.parametrize("borrow", ["from_dlpack", "from_numpy"])

FORK_DURING_USE = """
import os, signal, sys
import mxnet as mx, numpy as np
signal.alarm(120)
x = mx.nd.ones((200, 200))
for _ in range(20):
    x = mx.nd.sin(x)  # keeps the sum waiting
total = x * 0 + getattr(mx.nd, sys.argv[1])(np.ones((200, 200), "float32"))
child = os.fork()
if child == 0:
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
assert (total.asnumpy() == 1).all()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")
@pytest.mark.skipif(
    "MXNET_TEST_EMULATED" in os.environ, reason="qemu can abort when a forked child starts threads"
)
@BORROWERS
def test_fork_while_an_operator_holds_the_last_reference(borrow):
    subprocess.run([sys.executable, "-c", FORK_DURING_USE, borrow], check=True)


@BORROWERS
def test_memory_goes_back_after_its_last_view(borrow):
    source = np.arange(6, dtype="float32")
    alive = weakref.ref(source)
    view = getattr(mx.nd, borrow)(source).reshape((2, 3))
    del source
    gc.collect()
    assert alive() is not None
    del view
    gc.collect()
    assert alive() is None


def test_memory_goes_back_with_its_only_array():
    source = np.ones(2)
    alive, array = weakref.ref(source), mx.nd.from_dlpack(source)
    del source, array
    assert alive() is None


def test_byte_offset():
    capsule = np.arange(6, dtype="int32")[3:].__dlpack__()
    tensor = _capsule_tensor(capsule, b"dltensor").contents
    tensor.byte_offset = 3 * ctypes.sizeof(ctypes.c_int32)
    tensor.data -= tensor.byte_offset
    assert mx.nd.from_dlpack(capsule).asnumpy().tolist() == [3, 4, 5]
