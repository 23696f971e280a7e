"""Models as deployed programs run them: imported from files, with NumPy in and out."""

import functools
import time
import warnings
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.libraries import Call, seed_gluon_weights
from benchmarks.workloads.architectures import SERVED
from benchmarks.workloads.mxnet_networks import build

mx = import_module("mxnet")
warnings.filterwarnings("ignore", "Cannot decide type")  # `imports` says so of every input.


def export(name: str, prefix: str) -> None:
    """Also as ONNX, and with its input."""
    data = SERVED[name].input().astype("float32")
    network = build(SERVED[name].layers)
    network.initialize()
    network(mx.nd.array(data))
    seed_gluon_weights(network)
    network.hybridize()
    network(mx.nd.array(data))
    network.export(prefix)
    np.save(f"{prefix}.npy", data)
    files = f"{prefix}-symbol.json", f"{prefix}-0000.params"
    mx.onnx.export_model(*files, [data.shape], np.float32, f"{prefix}.onnx")


def quantize(prefix: str) -> None:
    batches = mx.io.NDArrayIter(np.load(f"{prefix}.npy"))
    small = mx.contrib.quantization.quantize_net_v2(
        _imported(prefix), calib_data=batches, calib_mode="naive"
    )
    small.hybridize()
    small(mx.nd.array(np.load(f"{prefix}.npy")))
    small.export(f"{prefix}-int8")


def bind(prefix: str, variant: str = "") -> Call:
    network, data = _imported(prefix + variant), np.load(f"{prefix}.npy")
    return lambda: [network(mx.nd.array(data)).asnumpy()]


def first_call(prefix: str) -> float:
    call = bind(prefix)
    mx.nd.waitall()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def vary_sizes(prefix: str, first: int, count: int) -> None:
    """Each image is of a new size. The largest comes first, as it alone may take more memory."""
    network = _imported(prefix)
    for number in range(first, first + count):
        network(mx.nd.zeros((1, 3, 96 - number // 40, 96 - number % 40))).wait_to_read()


@functools.lru_cache(maxsize=1)
def _imported(prefix: str) -> Any:
    network = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    network.hybridize()
    return network
