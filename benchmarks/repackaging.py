"""Suites that set the packages beside the wheel that they are made from."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

from benchmarks.cases import Case
from benchmarks.contenders import BenchmarkError, Contender
from benchmarks.report import speed_table
from benchmarks.setting import Setting

WORKLOADS = {
    "gemm2, 8 of 512x512": Case("gemm2", 512, members=8),
    "ResNet-18, 1 image": Case("resnet18", 224, members=1),
    "ResNet-18, 8 images": Case("resnet18", 224, members=8),
}


def wheel(setting: Setting) -> Iterator[str]:
    equal = [setting.wheel, *setting.releases]
    default = [replace(contender, threads=None) for contender in equal]
    measured = {
        f"{title}, {label} threads": setting.arena.compare(case, contenders, 3, 0.15)
        for title, case in WORKLOADS.items()
        for label, contenders in (("equal", equal), ("default", default))
    }
    yield speed_table("Beside the wheel (ms)", measured, setting.speeds(setting.wheel))


def import_time(setting: Setting) -> Iterator[str]:
    contenders = [setting.wheel, *setting.releases]
    # The best of five, as the first run also compiles bytecode and fills the file cache.
    rounds = [{c.name: _time_import(c) for c in contenders} for _ in range(5)]
    best = {c.name: min(seconds[c.name] for seconds in rounds) for c in contenders}
    measured = {'python -c "import mxnet"': best}
    yield speed_table("Start-up (ms)", measured, setting.speeds(setting.wheel))


def _time_import(contender: Contender) -> float:
    start = perf_counter()
    command = [contender.python, "-c", "import mxnet"]
    if subprocess.run(command, env=contender.environment(), check=False).returncode != 0:
        raise BenchmarkError(f"{contender.name} ({contender.python}) cannot import mxnet")
    return perf_counter() - start
