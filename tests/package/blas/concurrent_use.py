"""Use MXNet's and NumPy's BLAS from several threads, then in two generations of forked children."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from mxnet import nd

EMULATED = "MXNET_TEST_EMULATED" in os.environ
# Large enough for the BLAS's threads and, natively, for the tasks in MKL's inverse.
SIZE = 130 if EMULATED else 300


def invert(seed):
    matrix = np.random.default_rng(seed).random((SIZE, SIZE)) + SIZE * np.eye(SIZE)
    a = nd.array(matrix, dtype="float64")
    return np.allclose(nd.dot(nd.linalg.inverse(a), a).asnumpy() @ matrix, matrix)


def fork(generations):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if invert(0) and (generations == 1 or fork(generations - 1)) else 1)
    return os.waitpid(child, 0)[1] == 0 and invert(1)


def await_end(thread_ids):
    """A thread takes a lock of MKL's as it ends, which can be after `join` has returned."""
    while any(os.path.exists(f"/proc/self/task/{thread_id}") for thread_id in thread_ids):
        time.sleep(0.001)


if __name__ == "__main__":
    thread_ids = []
    with ThreadPoolExecutor(
        3, initializer=lambda: thread_ids.append(threading.get_native_id())
    ) as pool:
        assert all(pool.map(invert, range(3)))
    # Only on Linux does a BLAS survive a fork after threaded work, and qemu's threads never do.
    if sys.platform == "linux" and not EMULATED:
        await_end(thread_ids)
        assert all(fork(generations) for generations in (2, 1, 1))
