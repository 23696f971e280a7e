"""Suites that set deployed models beside their exports in onnxruntime and OpenVINO."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from statistics import median

from benchmarks.contenders import Contender, Work
from benchmarks.report import Speed, microseconds, milliseconds, speed_table, table, times
from benchmarks.setting import Setting
from benchmarks.workloads.architectures import MODELS, OTHER_MODELS, REQUESTS, Network

FASTER = "the faster runtime"
RUNTIMES = {"onnxruntime": "onnxruntime", "OpenVINO": "openvino"}


def inference(setting: Setting) -> Iterator[str]:
    measured = _race(setting, MODELS)
    for name, seconds in measured.items():
        setting.chart.served[name] = {
            each: seconds[FASTER] / seconds[each] for each in (setting.ours[0].name, *RUNTIMES)
        }
    versions = " and ".join(f"{name} {version(package)}" for name, package in RUNTIMES.items())
    title = f"Deployed models, beside {versions} (ms)"
    yield speed_table(title, measured, _speeds(setting), summarized=True)
    yield speed_table(
        "A small request (µs)", _race(setting, REQUESTS), _speeds(setting), microseconds
    )


def others(setting: Setting) -> Iterator[str]:
    measured = _race(setting, OTHER_MODELS)
    yield speed_table("Other deployed models (ms)", measured, _speeds(setting), summarized=True)


def serving(setting: Setting) -> Iterator[str]:
    arena, ours = setting.arena, setting.ours[0]
    releases = [ours, *([setting.earlier] if setting.earlier else [])]
    rows = []
    for name in ("ResNet-18", "ResNet-50", "MobileNetV2", "BERT, 1 sentence"):
        prefix = _exported(setting, name)
        seconds, peaks = zip(*(_start(setting, each, prefix) for each in releases), strict=True)
        rows.append([name, *map(milliseconds, seconds), times(seconds[0] / seconds[-1])])
        rows[-1] += [*(str(peak >> 20) for peak in peaks), times(peaks[0] / peaks[-1])]
    names = [*(each.name for each in releases), "ratio"]
    header = ["", *(f"{each}, {unit}" for unit in ("ms", "MiB") for each in names)]
    yield table("A new process's first call, and its peak memory", header, rows)

    prefix, sizes = _exported(setting, "MobileNetV2"), []
    arena.dismiss([ours])
    for first, count in ((0, 100), (100, 900)):
        arena.ask(ours, "run", "mxnet_serving:vary_sizes", prefix, first, count)
        sizes.append(arena.ask(ours, "peak_bytes") >> 20)
    yield table("Peak memory with changing shapes (MiB)", ["100 shapes", "1,000 shapes"], [sizes])

    prefix, small = _exported(setting, "ResNet-50"), replace(ours, name="int8")
    arena.dismiss([ours])  # It holds the last model of this prefix.
    arena.ask(small, "run", "mxnet_serving:quantize", prefix)
    for contender, variant in ((ours, ""), (small, "-int8")):
        arena.load("int8", {contender: ("mxnet_serving:bind", prefix, variant)})
    measured = {"ResNet-50": arena.race([ours, small], rounds=5, seconds=0.2)}
    arena.dismiss([small])
    yield speed_table("Calibrated int8 (ms)", measured, [Speed(small.name, ours.name)])


def _speeds(setting: Setting) -> list[Speed]:
    return [*(Speed(ours.name, FASTER) for ours in setting.ours), *setting.beside_earlier]


def _exported(setting: Setting, name: str) -> str:
    prefix = str(setting.arena.scratch / "model")
    exporter = replace(setting.ours[0], name="exporter")
    setting.arena.ask(exporter, "run", "mxnet_serving:export", name, prefix)
    setting.arena.dismiss([exporter])
    return prefix


def _start(setting: Setting, contender: Contender, prefix: str) -> tuple[float, int]:
    seconds = []
    for _ in range(3):
        setting.arena.dismiss([contender])
        seconds.append(setting.arena.ask(contender, "run", "mxnet_serving:first_call", prefix))
    return median(seconds), setting.arena.ask(contender, "peak_bytes")


def _race(setting: Setting, models: Mapping[str, Network]) -> dict[str, dict[str, float]]:
    arena, threads, measured = setting.arena, setting.ours[0].threads, {}
    for name in models:
        prefix = _exported(setting, name)
        work: Work = {
            Contender(peer, sys.executable, "numpy", threads): (
                f"runtimes:{module}",
                prefix,
                threads,
            )
            for peer, module in RUNTIMES.items()
        }
        work |= dict.fromkeys(setting.releases, ("mxnet_serving:bind", prefix))
        arena.dismiss(work)
        arena.load(name, work)
        seconds = arena.race(list(work), rounds=3, seconds=0.2)
        arena.dismiss(work)
        measured[name] = seconds | {FASTER: min(seconds[peer] for peer in RUNTIMES)}
    return measured
