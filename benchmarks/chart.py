"""The chart of speeds relative to the peers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.cases import Case


@dataclass
class Chart:
    """Suites enter each contender's relative speed, and the chart shows what has been entered."""

    batched: dict[Case, dict[str, float]] = field(default_factory=dict)
    networks: dict[str, dict[str, float]] = field(default_factory=dict)
    served: dict[str, dict[str, float]] = field(default_factory=dict)

    def draw(self, path: Path) -> None:
        parts: list[tuple[object, Callable[[Any], Any]]] = [
            (
                self.served,
                partial(_draw_bars, self.served, "deployed models", "the faster runtime"),
            ),
            (self.networks, partial(_draw_bars, self.networks, "networks", "eager PyTorch")),
            (self.batched, self._draw_batched),
        ]
        drawers = [draw for ratios, draw in parts if ratios]
        if not drawers:
            return
        figure = Figure(figsize=(10, 3.2 * len(drawers)), layout="constrained")
        rows = figure.subfigures(len(drawers), squeeze=False)[:, 0]
        for draw, row in zip(drawers, rows, strict=True):
            panel = draw(row)
            row.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=4)
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
            figure.savefig(path, metadata={"Date": None, "Creator": None})

    def _draw_batched(self, row: Any) -> Any:
        ratios = self.batched
        operators = list(dict.fromkeys(case.operator for case in ratios))
        panels = row.subplots(1, len(operators), sharey=True, squeeze=False)[0]
        for panel, operator in zip(panels, operators, strict=True):
            cases = sorted((c for c in ratios if c.operator == operator), key=lambda c: c.n)
            for name in ratios[cases[0]]:
                panel.plot([c.n for c in cases], [ratios[c][name] for c in cases], ".-", label=name)
            panel.axhline(1, color="black", linewidth=0.8, label="fastest peer")
            panel.set(title=operator, xlabel="n", xscale="log", yscale="log")
            panel.set_xticks([2, 8, 32, 128, 512], ["2", "8", "32", "128", "512"])
            panel.set_yticks([0.1, 0.3, 1, 3, 10, 30], ["0.1x", "0.3x", "1x", "3x", "10x", "30x"])
            panel.minorticks_off()
            panel.grid(alpha=0.3)
        panels[0].set_ylabel("speed, float32")
        return panels[0]


def _draw_bars(ratios: dict[str, dict[str, float]], heading: str, peer: str, row: Any) -> Any:
    panel = row.subplots()
    names = list(next(iter(ratios.values())))
    width = 0.8 / len(names)
    for number, name in enumerate(names):
        places = [place - 0.4 + (number + 0.5) * width for place in range(len(ratios))]
        bars = panel.bar(places, [r[name] for r in ratios.values()], width, label=name)
        panel.bar_label(bars, fmt="%.1fx", fontsize=8)
    panel.axhline(1, color="black", linewidth=0.8, label=peer)
    labels = [title.replace(", ", ",\n").replace(" (", "\n(") for title in ratios]
    panel.set_xticks(range(len(labels)), labels, fontsize=8)
    panel.set(title=heading, ylabel="speed, float32")
    panel.margins(x=0.01, y=0.12)
    panel.yaxis.set_major_formatter("{x:g}x")
    return panel
