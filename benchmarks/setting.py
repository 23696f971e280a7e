"""What every suite is given."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.contenders import Arena, Contender


@dataclass(frozen=True)
class Setting:
    arena: Arena
    ours: list[Contender]
    wheel: Contender
    torch: Contender
    peers: list[Contender]
    output: Path

    @property
    def everyone(self) -> list[Contender]:
        return [*self.ours, self.wheel, *self.peers]
