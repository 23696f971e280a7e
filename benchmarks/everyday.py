"""A suite that sets everyday operators beside PyTorch's."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import Arena, Contender
from benchmarks.report import speed_table
from benchmarks.setting import Setting
from benchmarks.workloads.operands import BACKWARD, FORWARD, Size

SIZE = Size(batch=16, length=128, width=512, heads=8)
OTHER_SIZES = (Size(5, 77, 200, heads=4), Size(12, 300, 1000, heads=10))
CELLS = {name: (name, False) for name in FORWARD} | {
    f"{name}, both passes": (name, True) for name in BACKWARD
}


def everyday(setting: Setting) -> Iterator[str]:
    yield _grid(setting, SIZE)


def resized(setting: Setting) -> Iterator[str]:
    # The stock norm of so many values is too inaccurate to pass the check.
    return (_grid(replace(setting, earlier=None), size) for size in OTHER_SIZES)


def _grid(setting: Setting, size: Size) -> str:
    contenders = [setting.torch, *setting.releases]
    measured = {}
    for cell in CELLS:
        load_cell(setting.arena, cell, size, contenders)
        measured[cell] = setting.arena.race(contenders, rounds=3)
    title = f"Everyday operators on {size.batch}x{size.length}x{size.width} values (ms)"
    return speed_table(title, measured, setting.speeds(setting.torch), summarized=True)


def load_cell(arena: Arena, cell: str, size: Size, contenders: list[Contender]) -> None:
    operator, backward = CELLS[cell]
    work = {c: (f"{c.library}_operators:bind", operator, size, backward) for c in contenders}
    arena.load(cell, work, is_random=operator == "dropout")
