"""`./feedstock build` and `./feedstock list`."""

import argparse
import hashlib
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
from repack import python_package, wheels
from tabulate import tabulate

from . import (
    builders,
    channel,
    companions,
    fingerprint,
    foreign,
    matrix,
    paths,
    pip_wheel,
    process,
    tools,
)
from .environments import native_platform
from .errors import FeedstockError
from .matrix import Variant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "--platform, --blas and --cuda can be repeated. `list` shows their values."
    parser.add_argument("--platform", action="append", help="default: this machine's")
    parser.add_argument("--blas", action="append", help="default: all that the platform has")
    parser.add_argument("--cuda", action="append", metavar="VERSION", help="default: none")
    parser.add_argument("--nccl", action=argparse.BooleanOptionalAction, help="default: both")
    parser.add_argument("--all", action="store_true", help="every platform and CUDA version")
    parser.add_argument("--tool", choices=builders.NAMES, default=builders.NAMES[0], type=str.lower)
    parser.add_argument(
        "--companions", nargs="*", metavar="NAME", help="also those under companions/, or all"
    )
    parser.add_argument("--wheel", action="store_true", help="also a wheel for pip, on linux-64")


def run(args: argparse.Namespace, root: Path) -> None:
    offered = matrix.all_variants(root)
    variants = matrix.select(
        offered,
        args.platform or ([] if args.all else [native_platform()]),
        args.blas or [],
        args.cuda or ([] if args.all else [matrix.NO_CUDA]),
        args.nccl,
    )
    names = [] if args.companions is None else companions.names(root, args.companions)
    if args.wheel and native_platform() != "linux-64":
        raise FeedstockError("only linux-64 has a wheel")
    if names or args.wheel:
        # Their tests ask for plain `mxnet`, as users do.
        default = matrix.select(offered, [native_platform()], cuda=[matrix.NO_CUDA])[0]
        variants = list(dict.fromkeys([default, *variants]))
    built = build(root, variants, args.tool)
    for name in names:
        with _workspace(built.folder) as work:
            built = channel.Channel(built.folder)
            companions.build(root, name, built, built.variants[_key(default)]["files"], work)
    _summarise(built, variants, names)
    if args.wheel:
        with _workspace(built.folder) as work:
            wheel = pip_wheel.build(root, default, built.folder, work)
        print(f"\nOr with pip:\n  pip install {shlex.quote(str(wheel))}")


def build(
    root: Path, variants: Sequence[Variant], tool: str = builders.NAMES[0]
) -> channel.Channel:
    jobs: dict[tuple[str, str], list[Variant]] = {}
    for variant in variants:
        jobs.setdefault((variant.platform, variant.device), []).append(variant)
        builders.check(tool, variant)
    folder = paths.channel(root)
    for (platform, device), members in jobs.items():
        job = _Job(root, members, tool)
        # Without the lock, so that tests can run while other variants build.
        if not job.unverified(channel.Channel(folder)):
            process.say(f"{platform} {device}: up to date")
            continue
        with _workspace(folder) as work:
            # The compiler cache needs the same path for each device, and conda would cut a bare
            # platform's name out of the channel's address.
            _build_job(root, job, channel.Channel(folder), work / f"{platform}-job")
    return channel.Channel(folder)


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """An empty folder for this channel's one running build."""
    # Not inside the checkout, whose path may have spaces that compilers' scripts cannot take.
    work = tools.cache() / "work" / hashlib.sha256(bytes(folder)).hexdigest()[:8]
    work.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(work.with_suffix(".lock")).acquire(blocking=False)
    except filelock.Timeout:
        raise FeedstockError(f"another build is writing to {folder}") from None
    with lock:
        shutil.rmtree(work, ignore_errors=True)
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _key(variant: Variant) -> str:
    return f"{variant.platform}/{variant.name}"


class _Job:
    """Variants of one platform and device, which enter the channel together."""

    def __init__(self, root: Path, variants: Sequence[Variant], tool: str) -> None:
        self.variants, self.tool = variants, tool
        self.platform, self.device = variants[0].platform, variants[0].device
        self.outputs = matrix.render(root, self.platform, variants)
        self.digests = fingerprint.digests(root, self.platform, self.outputs, tool)
        self.files = {v: [o.file for o in self.outputs if o.belongs_to(v)] for v in variants}

    def stale(self, built: channel.Channel) -> dict[str, str]:
        return {f: digest for f, digest in self.digests.items() if not built.holds(f, digest)}

    def unverified(self, built: channel.Channel) -> list[Variant]:
        stale = self.stale(built)
        return [
            v
            for v in self.variants
            if stale.keys() & self.files[v]
            or _key(v) not in built.variants
            or foreign.can_now_test(self.platform, built.variants[_key(v)]["verified"])
        ]


def _build_job(root: Path, job: _Job, built: channel.Channel, work: Path) -> None:
    platform, device, stale = job.platform, job.device, job.stale(built)
    log = process.new_log(built.folder / "logs" / f"{platform}-{device}.log")
    wheel = wheels.load(root / "recipe" / "wheels.toml")[platform, device]
    process.say(f"{platform} {device}: fetching {wheel}")
    wheel_file = wheels.fetch(wheel)
    # The recipe applies them only after minutes of compiling.
    python_package.unpack_sources(wheel_file, work / "patched")
    python_package.apply_patches(work / "patched", root / "patches", wheel.version)

    staging = work / "channel"
    for file in job.digests.keys() - stale.keys():
        (staging / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(built.folder / file, staging / file)
    channel.index(staging)
    pending = list(stale)

    def report() -> None:
        for file in [file for file in pending if (staging / file).exists()]:
            pending.remove(file)
            process.say(f"  built {Path(file).stem}")

    if stale:
        process.say(f"{platform} {device}: building {len(stale)} packages with {job.tool}")
        builders.run(job.tool, root, job.variants, work, log, report)

    results: dict[str, channel.Built] = {}
    for variant in job.unverified(built):
        verified = "run"
        if platform != native_platform():
            package = next(o for o in job.outputs if o.name == "mxnet" and o.belongs_to(variant))
            verified = foreign.verify(root, variant, package, staging, wheel_file, log)
        elif variant.cuda != matrix.NO_CUDA:
            verified = "run (GPU tests only with a GPU)"
        results[_key(variant)] = {"files": job.files[variant], "verified": verified}
    built.add(staging, stale, results)


def _summarise(built: channel.Channel, variants: Sequence[Variant], names: Sequence[str]) -> None:
    rows = {}
    for key in [*map(_key, variants), *map(companions.key, names)]:
        entry = built.variants[key]
        for file in entry["files"]:
            path = built.folder / file
            name, version, build_string = path.stem.rsplit("-", 2)
            size = f"{path.stat().st_size / 1e6:.2f} MB"
            tests = entry["verified"] if name in ("mxnet", *names) else ""
            rows[file] = [path.parent.name, name, version, build_string, size, tests]
    _print_table(["subdir", "package", "version", "build", "size", "tests"], list(rows.values()))
    print("\nInstall with conda, mamba or micromamba:")
    channels = f"--override-channels -c {shlex.quote(built.folder.as_uri())} -c conda-forge"
    for variant in variants:
        remark = "" if variant.platform == native_platform() else f"  # on {variant.platform}"
        print(f'  conda install {channels} "mxnet={variant.version}={variant.name}_h*"{remark}')
    if names:
        print(f"  conda install {channels} {' '.join(names)}")


def list_variants(args: argparse.Namespace, root: Path) -> None:
    _print_table(
        ["platform", "blas", "cuda", "nccl", "version", "build"],
        [
            [v.platform, v.blas, v.cuda.lower(), "yes" if v.nccl else "no", v.version, v.name]
            for v in matrix.all_variants(root)
        ],
    )


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    print(tabulate(rows, header, disable_numparse=True))
