"""Suites that set everyday operators beside PyTorch's."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import Arena, Contender
from benchmarks.report import speed_table
from benchmarks.setting import Setting
from benchmarks.workloads import operands
from benchmarks.workloads.operands import Size

SIZE = Size(batch=16, length=128, width=512, heads=8)
OTHER_SIZES = (Size(5, 77, 200, heads=4), Size(12, 300, 1000, heads=10))
SIZE_OF_OTHERS = Size(10, 150, 600, heads=6)
_BOTH = ", both passes"
CELLS = operands.FORWARD + [name + _BOTH for name in operands.BACKWARD]
OTHER_CELLS = operands.OTHERS_FORWARD + [name + _BOTH for name in operands.OTHERS_BACKWARD]


def everyday(setting: Setting) -> Iterator[str]:
    yield _grid(setting, SIZE)


def resized(setting: Setting) -> Iterator[str]:
    # The stock norm of so many values is too inaccurate to pass the check.
    return (_grid(replace(setting, earlier=None), size) for size in OTHER_SIZES)


def others(setting: Setting) -> Iterator[str]:
    yield _grid(replace(setting, earlier=None), SIZE_OF_OTHERS, OTHER_CELLS, "Other")


def _grid(setting: Setting, size: Size, cells: list[str] = CELLS, kind: str = "Everyday") -> str:
    contenders = [setting.torch, *setting.releases]
    measured = {}
    for cell in cells:
        load_cell(setting.arena, cell, size, contenders)
        measured[cell] = setting.arena.race(contenders, rounds=3)
    title = f"{kind} operators on {size.batch}x{size.length}x{size.width} values (ms)"
    return speed_table(title, measured, setting.speeds(setting.torch), summarized=True)


def load_cell(arena: Arena, cell: str, size: Size, contenders: list[Contender]) -> None:
    operator, backward = cell.removesuffix(_BOTH), cell.endswith(_BOTH)
    work = {c: (f"{c.library}_operators:bind", operator, size, backward) for c in contenders}
    arena.load(cell, work, is_random=operator == "dropout")
