"""Suites that set whole networks beside PyTorch's."""

from collections.abc import Iterator

from benchmarks.report import speed_table, table, times
from benchmarks.setting import Setting
from benchmarks.workloads.architectures import ALL_NETWORKS, NETWORKS, OTHER_NETWORKS


def networks(setting: Setting) -> Iterator[str]:
    arena, contenders = setting.arena, [setting.torch, *setting.releases]
    measured, peaks = {}, {}
    for name, network in NETWORKS.items():
        if network.trains:
            arena.dismiss(contenders)  # So that the peak is this network's alone.
        measured[name] = _race(setting, name)
        if network.trains:
            peaks[name] = {c.name: arena.ask(c, "peak_bytes") for c in contenders}
        setting.chart.networks[name] = {
            ours.name: measured[name][setting.torch.name] / measured[name][ours.name]
            for ours in setting.ours
        }
    yield speed_table("Networks (ms)", measured, setting.speeds(setting.torch), summarized=True)
    pairs = setting.beside_earlier
    yield table(
        "A training process's peak memory (MiB)",
        ["", *(c.name for c in contenders), *(f"{p.subject} / {p.baseline}" for p in pairs)],
        (
            [
                name,
                *(size >> 20 for size in peak.values()),
                *(times(peak[p.subject] / peak[p.baseline]) for p in pairs),
            ]
            for name, peak in peaks.items()
        ),
    )


def others(setting: Setting) -> Iterator[str]:
    measured = {name: _race(setting, name) for name in OTHER_NETWORKS}
    speeds = setting.speeds(setting.torch)
    yield speed_table("Other networks (ms)", measured, speeds, summarized=True)


def _race(setting: Setting, name: str) -> dict[str, float]:
    contenders = [setting.torch, *setting.releases]
    work = {c: (f"{c.library}_networks:bind", name) for c in contenders}
    setting.arena.load(name, work, ALL_NETWORKS[name].is_random)
    return setting.arena.race(contenders, rounds=3, seconds=0.2)
