"""Suites that set batched operators beside the fastest peer."""

from collections.abc import Iterator
from itertools import product
from statistics import median

from benchmarks.cases import Case
from benchmarks.report import Speed, milliseconds, summary, table, times
from benchmarks.setting import Setting

OPERATORS = ("gemm2", "trsm", "potrf", "inverse")
Times = dict[Case, dict[str, float]]


def _cells(dtype: str, *sizes: int) -> list[Case]:
    return [Case(operator, n, dtype) for operator, n in product(OPERATORS, sizes)]


HEADLINE = {"float32, n = 4, 8, 16, 32": _cells("float32", 4, 8, 16, 32)}
OTHER_SIZES = {
    "float32, other sizes to 32": _cells("float32", 2, 3, 5, 7, 12, 17, 24, 31),
    "float64, sizes to 32": _cells("float64", 2, 4, 7, 13, 21, 32),
    "n = 128 and 512": _cells("float32", 128, 512) + _cells("float64", 128, 512),
}
LARGE_CELLS = _cells("float32", 32, 128, 512) + _cells("float64", 32, 128, 512)
OTHER_OPERATORS = ("gemm2, one column", "trsm, one column", "solve, one column", "syrk", "slogdet")


def headline(setting: Setting) -> Iterator[str]:
    return _grid(setting, HEADLINE)


def sizes(setting: Setting) -> Iterator[str]:
    return _grid(setting, HEADLINE | OTHER_SIZES)


def processes(setting: Setting) -> Iterator[str]:
    """Where memory happens to lie can change a large cell's speed from process to process."""
    first = setting.ours[0]
    contenders = [first, *setting.peers]
    ratios: dict[Case, list[float]] = {case: [] for case in LARGE_CELLS}
    for _ in range(5):
        setting.arena.dismiss(contenders)
        for case, found in ratios.items():
            seconds = setting.arena.compare(case, contenders, rounds=3)
            found.append(_fastest_peer(setting, seconds) / seconds[first.name])
    yield table(
        f"{first.name}: speed / fastest peer, in five processes",
        ["operator", "type", "n", "median", "lowest", "highest"],
        (
            [case.operator, case.dtype, case.n, *(times(of(found)) for of in (median, min, max))]
            for case, found in ratios.items()
        ),
    )


def other_operators(setting: Setting) -> Iterator[str]:
    cases = [Case(operator, n) for operator, n in product(OTHER_OPERATORS, (6, 64))]
    measured = {case: setting.arena.compare(case, setting.everyone, rounds=3) for case in cases}
    yield table(
        "Other operators (ms)", _header(setting), (_row(setting, c, measured) for c in cases)
    )


def likelihood(setting: Setting) -> Iterator[str]:
    contenders = [*setting.releases, setting.wheel, setting.torch]
    seconds = setting.arena.compare(Case("likelihood", 12, members=4096), contenders, seconds=0.15)
    baselines = [setting.torch.name, *(speed.baseline for speed in setting.beside_earlier)]
    yield table(
        "Gaussian likelihood step, 4096 matrices of 12x12",
        ["", "ms", *(f"speed / {baseline}" for baseline in baselines)],
        (
            [name, milliseconds(time), *(times(Speed(name, b).of(seconds)) for b in baselines)]
            for name, time in seconds.items()
        ),
    )


def _grid(setting: Setting, groups: dict[str, list[Case]]) -> Iterator[str]:
    limits = _Limits(setting)
    yield limits.table()
    measured: Times = {}
    first = setting.ours[0].name
    for title, cases in groups.items():
        measured |= {case: setting.arena.compare(case, setting.everyone) for case in cases}
        yield table(
            f"{title} (ms)",
            [*_header(setting), f"{first}: of memory limit", "of FMA limit"],
            ([*_row(setting, c, measured), *limits.shares(c, measured[c][first])] for c in cases),
        )
    ratios = {case: _ratios(setting, seconds) for case, seconds in measured.items()}
    names = [contender.name for contender in (*setting.ours, setting.wheel)]
    yield table(
        "Speed / fastest peer: geometric mean (lowest cell)",
        ["cells", *names, *(speed.title for speed in setting.beside_earlier)],
        (
            [
                title,
                *(summary([ratios[case][name] for case in cases]) for name in names),
                *(summary([s.of(measured[c]) for c in cases]) for s in setting.beside_earlier),
            ]
            for title, cases in groups.items()
        ),
    )
    setting.chart.batched |= {case: r for case, r in ratios.items() if case.dtype == "float32"}


def _fastest_peer(setting: Setting, seconds: dict[str, float]) -> float:
    return min(seconds[peer.name] for peer in setting.peers)


def _ratios(setting: Setting, seconds: dict[str, float]) -> dict[str, float]:
    best = _fastest_peer(setting, seconds)
    return {mxnet.name: best / seconds[mxnet.name] for mxnet in (*setting.ours, setting.wheel)}


def _header(setting: Setting) -> list[str]:
    ratios = [f"{ours.name}: speed / fastest peer" for ours in setting.ours]
    ratios += [speed.title for speed in setting.beside_earlier]
    return ["operator", "type", "n", *(contender.name for contender in setting.everyone), *ratios]


def _row(setting: Setting, case: Case, measured: Times) -> list[object]:
    ratios = _ratios(setting, measured[case])
    return [
        case.operator,
        case.dtype,
        case.n,
        *(milliseconds(measured[case][contender.name]) for contender in setting.everyone),
        *(times(ratios[ours.name]) for ours in setting.ours),
        *(times(speed.of(measured[case])) for speed in setting.beside_earlier),
    ]


class _Limits:
    """The best rates seen on this machine: a sum of batches, and anyone's large product."""

    def __init__(self, setting: Setting) -> None:
        self.bytes_per_second: dict[str, float] = {}
        self.flops_per_second: dict[str, float] = {}
        for dtype in ("float32", "float64"):
            add, gemm = Case("add", 32, dtype), Case("gemm2", 768, dtype, members=2)
            fastest = min(setting.arena.compare(add, [setting.torch]).values())
            self.bytes_per_second[dtype] = add.bytes_moved / fastest
            fastest = min(setting.arena.compare(gemm, setting.ours + setting.peers).values())
            self.flops_per_second[dtype] = gemm.flops / fastest

    def shares(self, case: Case, seconds: float) -> list[str]:
        return [
            f"{case.bytes_moved / seconds / self.bytes_per_second[case.dtype]:.0%}",
            f"{case.flops / seconds / self.flops_per_second[case.dtype]:.0%}",
        ]

    def table(self) -> str:
        return table(
            "Measured limits",
            ["type", "memory, GB/s", "FMA, GFLOP/s"],
            (
                [dtype, f"{rate / 1e9:.0f}", f"{self.flops_per_second[dtype] / 1e9:.0f}"]
                for dtype, rate in self.bytes_per_second.items()
            ),
        )
