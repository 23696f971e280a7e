"""The build step of every companion: fetch its pinned wheel or source, patch it and install it."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from repack import wheels
from repack.errors import LOG_MARKER, RepackError

TREE = Path("unpacked")
# pip would record a file's path, and `pip freeze` show it.
_BY_NAME = ["--no-deps", "--no-index", "--find-links=."]


def apply_patches() -> None:
    for patch in sorted(Path("patches").glob("*.patch")):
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
    apply_patches()
    subprocess.run([sys.executable, "-m", "wheel", "pack", TREE], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", *_BY_NAME, wheel.name], check=True)


def compile_and_install(source: wheels.Wheel) -> None:
    shutil.unpack_archive(wheels.fetch(source), filter="data")
    Path(f"{source.name}-{source.version}").rename(TREE)
    apply_patches()
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", f"./{TREE}"], check=True)
    # One build serves every Python, and `pip check` must see that.
    retag = ["wheel", "tags", "--remove", "--python-tag=py3", "--abi-tag=none"]
    subprocess.run([sys.executable, "-m", *retag, *Path().glob("*.whl")], check=True)
    subprocess.run([*pip, "install", *_BY_NAME, source.name], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sha256", required=True)
    parser.add_argument("--source", action="store_true")
    args = parser.parse_args()
    tag = wheels.SOURCE if args.source else "any"
    pin = wheels.Wheel(os.environ["PKG_NAME"], os.environ["PKG_VERSION"], tag, args.sha256.lower())
    try:
        (compile_and_install if args.source else install)(pin)
    except RepackError as error:
        sys.exit(f"{LOG_MARKER}{error}")


if __name__ == "__main__":
    main()
