"""Load libraries in the given order, use the bridge, and print what the Linux process then holds.

Usage: probe.py BRIDGE STEP..., where a step is `numpy`, `local:PATH`, `global:PATH`, or
`decoy:PATH`: a global library whose code is made unusable, so that any call into it crashes.
"""

import ctypes
import json
import os
import sys
from array import array

SIZE = 256
ROW_MAJOR, NO_TRANS, PROT_READ = 101, 111, 1


def mappings():
    with open("/proc/self/maps") as maps:
        return [row for row in (line.rstrip().split(maxsplit=5) for line in maps) if len(row) == 6]


def forbid_execution(path):
    for addresses, permissions, *_, name in mappings():
        if name == path and "x" in permissions:
            start, end = (int(address, 16) for address in addresses.split("-"))
            span = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
            assert ctypes.CDLL(None).mprotect(*span, PROT_READ) == 0


def use(bridge):
    """GEMM calls the library directly; getrf makes the library call itself."""

    def address(values):
        return ctypes.c_void_p(values.buffer_info()[0])

    ones, product = array("d", [1] * SIZE**2), array("d", [0] * SIZE**2)
    alpha, beta, a, c = ctypes.c_double(1), ctypes.c_double(0), address(ones), address(product)
    shape = ROW_MAJOR, NO_TRANS, NO_TRANS, SIZE, SIZE, SIZE
    bridge.mxblas_cblas_dgemm(*shape, alpha, a, SIZE, a, SIZE, beta, c, SIZE)
    assert set(product) == {SIZE}

    for i in range(SIZE):
        ones[i * (SIZE + 1)] = 2
    pivots, info = array("i", [0] * SIZE), ctypes.c_int()
    n, no_workspace = ctypes.byref(ctypes.c_int(SIZE)), ctypes.byref(ctypes.c_int(0))
    bridge.mxblas_dgetrf_(n, n, a, n, address(pivots), ctypes.byref(info))
    bridge.mxblas_dgetri_(n, a, n, address(pivots), None, no_workspace, ctypes.byref(info))
    assert info.value == 0 and abs(ones[1] + 1 / (SIZE + 1)) < 1e-12


def main(bridge_path, *steps):
    steps = [step.partition(":")[::2] for step in steps]
    for kind, path in steps:
        if kind == "numpy":
            import numpy

            assert (numpy.ones((SIZE, SIZE)) @ numpy.ones((SIZE, SIZE)) == SIZE).all()
        else:
            ctypes.CDLL(path, ctypes.RTLD_LOCAL if kind == "local" else ctypes.RTLD_GLOBAL)
    bridge = ctypes.CDLL(bridge_path)
    for kind, path in steps:
        if kind == "decoy":
            ctypes.CDLL(path).blas_thread_shutdown_()  # Its idle threads spin in its code.
            forbid_execution(path)
    use(bridge)
    bridge.mxblas_path.restype = ctypes.c_char_p
    report = {
        "library": os.fsdecode(bridge.mxblas_path()),
        "threads": bridge.mxblas_threads(),
        "running": len(os.listdir("/proc/self/task")),
        "loaded": sorted({row[5] for row in mappings()}),
    }
    print(json.dumps(report), flush=True)
    os._exit(0)  # A decoy cannot run its finalisers.


if __name__ == "__main__":
    main(*sys.argv[1:])
