"""The build step of every companion: fetch its pinned wheel, patch it and install it."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from repack import wheels
from repack.errors import LOG_MARKER, RepackError

TREE = Path("unpacked")


def apply(patch: Path) -> None:
    result = subprocess.run(
        ["patch", "--strip=1", "--fuzz=0", "--force", "--no-backup-if-mismatch"],
        input=patch.read_bytes().replace(b"\r\n", b"\n"),
        cwd=TREE,
        capture_output=True,
    )
    if result.returncode:
        report = " ".join((result.stdout + result.stderr).decode(errors="replace").split())
        raise RepackError(f"patch {patch.name} does not apply: {report}")


def install(wheel: wheels.Wheel) -> None:
    wheels.unpack(wheels.fetch(wheel), TREE)
    # GluonCV's wheel would install its tests as a top-level package.
    for entry in TREE.iterdir():
        if entry.name not in (wheel.name, f"{wheel.name}-{wheel.version}.dist-info"):
            shutil.rmtree(entry)
    for patch in sorted(Path("patches").glob("*.patch")):
        apply(patch)
    subprocess.run([sys.executable, "-m", "wheel", "pack", TREE], check=True)
    # By name, because pip would record a file's path, and `pip freeze` show it.
    local = ["--no-deps", "--no-index", "--find-links=."]
    subprocess.run([sys.executable, "-m", "pip", "install", *local, wheel.name], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sha256", required=True)
    sha256 = parser.parse_args().sha256.lower()
    try:
        install(wheels.Wheel(os.environ["PKG_NAME"], os.environ["PKG_VERSION"], "any", sha256))
    except RepackError as error:
        sys.exit(f"{LOG_MARKER}{error}")


if __name__ == "__main__":
    main()
