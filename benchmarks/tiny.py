"""A suite for the everyday operators' two ends: 16 values, and inputs larger than the caches."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from benchmarks.everyday import CELLS, SIZE, load_cell
from benchmarks.report import Speed, microseconds, milliseconds, speed_table, table, times
from benchmarks.setting import Setting
from benchmarks.workloads.operands import Size

SMALL = Size(batch=1, length=2, width=8, heads=2)
LARGE = SIZE._replace(batch=256)
SCALED = ("tanh", "add row", "sum last", "softmax", "layer norm", "transpose last")


def tiny(setting: Setting) -> Iterator[str]:
    yield _sums(setting)
    yield _beside_stock(setting)
    yield _ten_times(setting)


def _sums(setting: Setting) -> str:
    contenders = [setting.torch, setting.wheel, *setting.releases]
    measured = {}
    for title, count in (("waiting for each", 1), ("waiting once for 100", 100)):
        work = {c: (f"{c.library}_operators:bind_sums", count) for c in contenders}
        setting.arena.load("a + b", work)
        seconds = setting.arena.race(contenders, rounds=20, seconds=0.015)
        measured[title] = {name: time / count for name, time in seconds.items()}
    speeds = setting.speeds(setting.wheel)
    return speed_table("`a + b` on 16 values (microseconds)", measured, speeds, microseconds)


def _beside_stock(setting: Setting) -> str:
    ours = setting.ours[0]
    stock = replace(ours, name="stock", stock_operators=True)
    measured = {}
    for cell in CELLS:
        load_cell(setting.arena, cell, SMALL, [stock, ours])
        measured[cell] = setting.arena.race([stock, ours], rounds=40, seconds=0.005)
    title = "16 values, beside MXNET_BATCHED_LINALG=0 (microseconds)"
    return speed_table(title, measured, [Speed(ours.name, stock.name)], microseconds, True)


def _ten_times(setting: Setting) -> str:
    arena, ours = setting.arena, setting.ours[0]
    sizes = [LARGE, LARGE._replace(batch=10 * LARGE.batch)]

    def seconds(operator: str, size: Size) -> float:
        arena.ask(ours, "load", None, "mxnet_operators:bind", operator, size, False)
        return arena.race([ours], rounds=2, seconds=0.1)[ours.name]

    rows = []
    for operator in SCALED:
        short, long = (seconds(operator, size) for size in sizes)
        rows.append([operator, milliseconds(short), milliseconds(long), times(long / short)])
    arena.dismiss([ours])  # Frees the last input.
    header = ["", *(f"{4 * prod(size[:3]) >> 20} MiB" for size in sizes), "ratio"]
    return table(f"Ten times the input, on {ours.name} (ms)", header, rows)
