"""A suite that sets whole networks beside PyTorch's."""

from collections.abc import Iterator

from benchmarks.report import speed_table, table, times
from benchmarks.setting import Setting
from benchmarks.workloads.architectures import NETWORKS


def networks(setting: Setting) -> Iterator[str]:
    arena, contenders = setting.arena, [setting.torch, *setting.releases]
    measured, peaks = {}, {}
    for name, network in NETWORKS.items():
        if network.trains:
            arena.dismiss(contenders)  # So that the peak is this network's alone.
        work = {c: (f"{c.library}_networks:bind", name) for c in contenders}
        arena.load(name, work, network.is_random)
        measured[name] = arena.race(contenders, rounds=3, seconds=0.2)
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
