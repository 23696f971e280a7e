"""A suite for what our thread defaults cost beside other work, and what they cost NumPy."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from statistics import fmean

from benchmarks.cases import Case
from benchmarks.report import Speed, milliseconds, speed_table, table, times
from benchmarks.setting import Setting

PRODUCT_SIZES = (256, 1024)
# Ends by itself if the benchmark is killed.
_SPIN = "import os, sys\nparent = int(sys.argv[1])\nwhile os.getppid() == parent: sum(range(9999))"


def busy(setting: Setting) -> Iterator[str]:
    yield _training_step(setting)
    yield _numpy_products(setting)


def _training_step(setting: Setting) -> str:
    arena, cores = setting.arena, len(os.sched_getaffinity(0))
    rows = []
    for release in (*setting.releases, setting.wheel):
        pair = [
            replace(release, name=f"{release.name}, default threads", threads=None),
            replace(release, name=f"{release.name}, one thread", threads=1),
        ]
        arena.load("the small CNN", dict.fromkeys(pair, ("mxnet_networks:bind_digits",)))
        with _busy_processes(cores):
            rounds = arena.take_turns(pair, rounds=3, seconds=0.7)
        arena.dismiss(pair)
        # A median would leave out the very stalls that are looked for.
        default, single = (fmean(chain(*calls)) for calls in rounds.values())
        rows.append([release.name, *map(milliseconds, (default, single)), times(default / single)])
    return table(
        f"A small CNN's training step beside {cores} busy processes (mean, ms)",
        ["", "default threads", "one thread", "time / one thread"],
        rows,
    )


@contextmanager
def _busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            command = [sys.executable, "-c", _SPIN, str(os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def _numpy_products(setting: Setting) -> str:
    measured = {}
    for ours in setting.ours:
        alone = replace(ours, name="NumPy alone", library="numpy", threads=None)
        pair = [alone, replace(alone, name="with `import mxnet`", library="numpy and mxnet")]
        for n in PRODUCT_SIZES:
            case = Case("gemm2", n, "float64", members=1)
            measured[f"{ours.name}, n = {n}"] = setting.arena.compare(case, pair, seconds=0.1)
        setting.arena.dismiss(pair)
    speed = Speed(pair[1].name, alone.name)
    return speed_table("NumPy's matrix product on idle cores (ms)", measured, [speed])
