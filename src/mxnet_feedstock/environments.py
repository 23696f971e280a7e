"""Make conda environments with py-rattler. Also a script: `environments.py PREFIX SPEC...`."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import rattler

# What a machine of each platform offers, for solving from another one.
_FOREIGN_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "5.10", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "13.0"},
    "win": {"__win": "10"},
}


def native_platform() -> str:
    return str(rattler.Platform.current())


def foreign_system(platform: str) -> dict[str, str]:
    return _FOREIGN_SYSTEMS[platform.split("-")[0]]


def solve(
    specs: Sequence[str], channel: Path | None = None, platform: str | None = None
) -> list[rattler.RepoDataRecord]:
    platform = platform or native_platform()
    if platform == native_platform():
        system = [package.into_generic() for package in rattler.VirtualPackage.detect()]
    else:
        system = [
            rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), "0")
            for name, version in foreign_system(platform).items()
        ]
    return asyncio.run(
        rattler.solve(
            [*([channel.as_uri()] if channel else []), "conda-forge"],
            specs,
            # The default gateway would remember a local channel's earlier contents.
            gateway=rattler.Gateway(),
            platforms=[rattler.Platform(platform), rattler.Platform("noarch")],
            virtual_packages=system,
        )
    )


def create(
    prefix: Path, specs: Sequence[str], channel: Path | None = None, platform: str | None = None
) -> None:
    target = rattler.Platform(platform or native_platform())
    try:
        records = solve(specs, channel, platform)
        asyncio.run(rattler.install(records, prefix, platform=target, show_progress=False))
    except Exception as error:  # py-rattler's errors have no narrower common class.
        raise OSError(f"cannot make the environment {prefix}: {error}") from None


def exit_now() -> NoReturn:
    """Succeed without Python's shutdown, which py-rattler's threads now and then abort."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    create(Path(sys.argv[1]), sys.argv[2:])
    exit_now()
