"""Markdown tables and the chart."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.cases import Case


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    return f"## {title}\n\n{body}\n"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.2f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def draw_chart(ratios: dict[Case, dict[str, float]], path: Path) -> None:
    """Plots each contender's speed, relative to the fastest peer, in a panel for each operator."""
    operators = list(dict.fromkeys(case.operator for case in ratios))
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, len(operators), sharey=True, squeeze=False)[0]
    for panel, operator in zip(panels, operators, strict=True):
        cases = sorted((case for case in ratios if case.operator == operator), key=lambda c: c.n)
        for name in ratios[cases[0]]:
            panel.plot([c.n for c in cases], [ratios[c][name] for c in cases], ".-", label=name)
        panel.axhline(1, color="black", linewidth=0.8, label="fastest peer")
        panel.set(title=operator, xlabel="n", xscale="log", yscale="log")
        panel.set_xticks([2, 8, 32, 128, 512], ["2", "8", "32", "128", "512"])
        panel.set_yticks([0.1, 0.3, 1, 3, 10, 30], ["0.1x", "0.3x", "1x", "3x", "10x", "30x"])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("speed, float32")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
