"""Suites that set whole networks beside PyTorch's."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import Work
from benchmarks.report import Speed, speed_table, table, times
from benchmarks.setting import Setting
from benchmarks.workloads.architectures import ALL_NETWORKS, NETWORKS, OTHER_NETWORKS, PROGRAMS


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


def programs(setting: Setting) -> Iterator[str]:
    measured = {name: _race(setting, name) for name in PROGRAMS}
    contenders = [setting.torch, *setting.releases]
    # The libraries resize by different rules, so their pixels are not compared.
    for contender in contenders:
        setting.arena.load("photos", {contender: (f"{contender.library}_networks:bind_photos",)})
    measured["decode and transform"] = setting.arena.race(contenders, rounds=3, seconds=0.2)
    speeds = setting.speeds(setting.torch)
    yield speed_table("Whole steps of programs (ms)", measured, speeds, summarized=True)


def compiled(setting: Setting) -> Iterator[str]:
    peer, ours, measured = replace(setting.torch, name="torch.compile"), setting.ours[0], {}
    for name, network in NETWORKS.items():
        work: Work = {
            peer: ("torch_networks:bind", name, True),
            ours: ("mxnet_networks:bind", name),
        }
        setting.arena.load(name, work, network.is_random)
        measured[name] = setting.arena.race([peer, ours], rounds=3, seconds=0.2)
        setting.arena.dismiss([peer])  # It compiles one kind of module only a few times.
    speeds = [Speed(ours.name, peer.name)]
    yield speed_table("Networks beside torch.compile (ms)", measured, speeds, summarized=True)


def _race(setting: Setting, name: str) -> dict[str, float]:
    contenders = [setting.torch, *setting.releases]
    work = {c: (f"{c.library}_networks:bind", name) for c in contenders}
    setting.arena.load(name, work, ALL_NETWORKS[name].is_random)
    return setting.arena.race(contenders, rounds=3, seconds=0.2)
