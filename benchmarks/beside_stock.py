"""Our operators beside the stock ones, for Windows and macOS. Its Python needs `mxnet`."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np

BATCHES = {4: 4096, 16: 512, 64: 32, 256: 4}
ROUNDS = 2


def best_time(call: Callable[[], Any], wait: Callable[[], None]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.05:
        start = perf_counter()
        call()
        wait()
        times.append(perf_counter() - start)
    return min(times)


def measure() -> dict[str, dict[str, float]]:
    """Seconds, by operator and size."""
    nd = import_module("mxnet.ndarray")

    calls: dict[str, dict[str, Callable[[], Any]]] = {}
    generator = np.random.default_rng(0)
    for n, batch in BATCHES.items():
        values = generator.normal(size=(batch, n, n))
        a, spd = nd.array(values), nd.array(values @ values.transpose(0, 2, 1) / n + np.eye(n))
        lower = nd.linalg.potrf(spd)
        arguments = {"gemm2": (a, spd), "trsm": (lower, a), "syrk": (a,), "potri": (lower,)}
        for name in ("gemm2", "trsm", "syrk", "potrf", "potri", "inverse", "det"):
            call = partial(getattr(nd.linalg, name), *arguments.get(name, (spd,)))
            calls.setdefault(name, {})[f"{batch} of {n}x{n}"] = call
    square = nd.array(generator.normal(size=(1024, 1024)))
    for name in ("exp", "tanh", "sum", "softmax", "transpose"):
        calls[name] = {"1024x1024": partial(getattr(nd, name), square)}
    return {
        name: {size: best_time(call, nd.waitall) for size, call in sizes.items()}
        for name, sizes in calls.items()
    }


def measure_in_new_process(stock: bool) -> Any:
    environment = os.environ | {"MXNET_STOCK_OPERATORS": str(int(stock))}
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    rounds = [[measure_in_new_process(stock) for stock in (False, True)] for _ in range(ROUNDS)]
    print("| operator | float32 | ours (ms) | stock (ms) | speed-up |\n|---|---|---|---|---|")
    for name, sizes in rounds[0][0].items():
        for size in sizes:
            ours, stock = (1e3 * min(each[side][name][size] for each in rounds) for side in (0, 1))
            print(f"| {name} | {size} | {ours:.2f} | {stock:.2f} | {stock / ours:.1f} |")


if __name__ == "__main__":
    if "--measure" in sys.argv:
        print(json.dumps(measure()))
    else:
        main()
