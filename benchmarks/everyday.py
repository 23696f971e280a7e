"""A suite that sets everyday operators beside PyTorch's."""

from collections.abc import Iterator

from benchmarks.contenders import Arena, Contender
from benchmarks.report import speed_table
from benchmarks.setting import Setting
from benchmarks.workloads.operands import BACKWARD, FORWARD, Size

SIZE = Size(batch=16, length=128, width=512, heads=8)
CELLS = {name: (name, False) for name in FORWARD} | {
    f"{name}, both passes": (name, True) for name in BACKWARD
}


def everyday(setting: Setting) -> Iterator[str]:
    contenders = [setting.torch, *setting.releases]
    measured = {}
    for cell in CELLS:
        load_cell(setting.arena, cell, SIZE, contenders)
        measured[cell] = setting.arena.race(contenders, rounds=3)
    title = f"Everyday operators on {SIZE.batch}x{SIZE.length}x{SIZE.width} values (ms)"
    yield speed_table(title, measured, setting.speeds(setting.torch), summarized=True)


def load_cell(arena: Arena, cell: str, size: Size, contenders: list[Contender]) -> None:
    operator, backward = CELLS[cell]
    work = {c: (f"{c.library}_operators:bind", operator, size, backward) for c in contenders}
    arena.load(cell, work, is_random=operator == "dropout")
