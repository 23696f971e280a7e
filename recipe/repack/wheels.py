"""Read the table of pinned wheels, and fetch and unpack them."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from .errors import RepackError

# In place of a tag, for a companion that has no wheel.
SOURCE = "source"


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    tag: str
    sha256: str

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.tag})"


def load(path: Path) -> dict[tuple[str, str], Wheel]:
    """The rows of wheels.toml, by conda platform and device."""
    try:
        wheels = {
            (platform, device): Wheel(**{**row, "sha256": row["sha256"].lower()})
            for platform, devices in tomllib.loads(path.read_text(encoding="utf-8-sig")).items()
            for device, row in devices.items()
        }
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise RepackError(
            f"{path}: expected [platform.device] rows of name, version, tag and sha256: {error}"
        ) from error
    for wheel in wheels.values():
        if not re.fullmatch("[0-9a-f]{64}", wheel.sha256):
            raise RepackError(f"{path}: the sha256 of {wheel} is not 64 hexadecimal digits")
    return wheels


def cache_folder() -> Path:
    """Where downloads and tools are kept between runs."""
    default = Path.home() / ".cache" / "mxnet-feedstock"
    return Path(os.environ.get("MXNET_FEEDSTOCK_CACHE") or default).resolve()


def fetch(wheel: Wheel) -> Path:
    """The wheel's file, verified, from the cache or else from pip's configured index."""
    name = f"{wheel.name}-{wheel.version}-{wheel.tag}.{'tar.gz' if wheel.tag == SOURCE else 'whl'}"
    path = cache_folder() / "wheels" / name
    if path.is_file() and sha256_of(path) == wheel.sha256:
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        download = _download(wheel, scratch)
        if (found := sha256_of(download)) != wheel.sha256:
            raise RepackError(
                f"hash mismatch for {wheel}: wheels.toml pins sha256 {wheel.sha256}, "
                f"but the index gave {found}"
            )
        download.replace(path)
    return path


def unpack(path: Path, destination: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        archive.extractall(destination)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(wheel: Wheel, folder: str) -> Path:
    # Builders set PIP_NO_INDEX to keep pip from fetching unpinned dependencies.
    env = {key: value for key, value in os.environ.items() if key != "PIP_NO_INDEX"}
    wanted = f"{wheel.name}=={wheel.version}"
    options = ["--only-binary=:all:", "--platform", wheel.tag, wanted]
    if wheel.tag == SOURCE:
        # pip runs a source's setup.py, so it must check the hash first.
        (listing := Path(folder, "wanted.txt")).write_text(f"{wanted} --hash=sha256:{wheel.sha256}")
        options = ["--no-binary=:all:", "--no-build-isolation", "--requirement", str(listing)]
    result = subprocess.run(
        [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, *options],
        env=env,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        reason = result.stderr.strip().splitlines()[-1].removeprefix("ERROR: ")
        if "Retrying" in result.stderr:
            reason = "the package index cannot be reached; check the network and pip's settings"
        elif "DO NOT MATCH THE HASHES" in result.stderr:
            reason = "hash mismatch between the file and the index's own record of it"
        raise RepackError(f"cannot download {wheel}: {reason}")
    return next(Path(folder).glob("*.tar.gz" if wheel.tag == SOURCE else "*.whl"))
