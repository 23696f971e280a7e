"""What every suite is given."""

from dataclasses import dataclass, field

from benchmarks.chart import Chart
from benchmarks.contenders import Arena, Contender
from benchmarks.report import Speed


@dataclass(frozen=True)
class Setting:
    arena: Arena
    ours: list[Contender]
    earlier: Contender | None
    wheel: Contender
    torch: Contender
    peers: list[Contender]
    chart: Chart = field(default_factory=Chart)

    @property
    def releases(self) -> list[Contender]:
        return [*self.ours, self.earlier] if self.earlier else self.ours

    @property
    def everyone(self) -> list[Contender]:
        return [*self.releases, self.wheel, *self.peers]

    @property
    def beside_earlier(self) -> list[Speed]:
        """One default variant beside the other, if there is an earlier release."""
        return [Speed(self.ours[0].name, self.earlier.name)] if self.earlier else []

    def speeds(self, baseline: Contender) -> list[Speed]:
        return [*(Speed(ours.name, baseline.name) for ours in self.ours), *self.beside_earlier]
