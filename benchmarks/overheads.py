"""Suites for the ends of the range: one small matrix, and batches far larger than the cache."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks.batched import OPERATORS
from benchmarks.cases import Case
from benchmarks.report import microseconds, milliseconds, table, times
from benchmarks.setting import Setting


def single(setting: Setting) -> Iterator[str]:
    ours = setting.ours[0]
    stock = replace(ours, name="stock", stock_operators=True)
    rows = []
    for operator, n in product(OPERATORS, (4, 16, 32)):
        # An occasional round is 10 microseconds quicker; with few rounds only one side gets one.
        seconds = setting.arena.compare(Case(operator, n, members=1), [ours, stock], 60, 0.015)
        ratio = times(seconds[ours.name] / seconds[stock.name])
        rows.append([operator, n, *map(microseconds, seconds.values()), ratio])
    header = ["operator", "n", ours.name, "MXNET_BATCHED_LINALG=0", "time / stock"]
    yield table("A single matrix (microseconds)", header, rows)


def scaling(setting: Setting) -> Iterator[str]:
    arena, ours = setting.arena, setting.ours[0]
    rows = []
    for operator in OPERATORS:
        inputs = arena.save(Case(operator, 16).inputs())
        growth = arena.ask(ours, "prepare_repeated", operator, inputs, [16, 160])
        rounds = [[min(arena.ask(ours, "time", 0.1, call)) for call in (0, 1)] for _ in range(2)]
        short, long = map(min, zip(*rounds, strict=True))
        scratch = [size // 1024 for size in growth]
        rows.append(
            [operator, milliseconds(short), milliseconds(long), times(long / short), *scratch]
        )
    yield table(
        f"Ten times the batch, 16x16 float32, on {ours.name}",
        [
            "operator",
            "64 MiB, ms",
            "640 MiB, ms",
            "ratio",
            "64 MiB, scratch KiB",
            "640 MiB, scratch KiB",
        ],
        rows,
    )
