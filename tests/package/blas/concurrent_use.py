"""Use MXNet's and NumPy's BLAS from several threads, then in two generations of forked children."""

import os
import signal
import sys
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


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(invert, range(3)))
    # Only on Linux does a BLAS survive a fork after threaded work, and qemu's threads never do.
    if sys.platform == "linux" and not EMULATED:
        assert all(fork(generations) for generations in (2, 1, 1))
