"""Build the recipes under `companions/`, and test them beside the channel's MXNet."""

import hashlib
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from . import channel, matrix, process, tools
from .environments import native_platform
from .errors import FeedstockError

_STEP = ("repack/errors.py", "repack/wheels.py")


def names(root: Path, chosen: Sequence[str]) -> list[str]:
    found = sorted(path.parent.name for path in root.glob("companions/*/recipe.yaml"))
    if not found:
        raise FeedstockError(f"there is no recipe under {root / 'companions'}")
    if unknown := [name for name in chosen if name not in found]:
        raise FeedstockError(f"there is no companion {unknown[0]!r}; there are {', '.join(found)}")
    return list(chosen or found)


def key(name: str) -> str:
    """Its entry in the channel's ledger."""
    return f"noarch/{name}"


def build(root: Path, name: str, built: channel.Channel, mxnet: Sequence[str], work: Path) -> None:
    """Build it if its own files changed, and test it if they or the packages `mxnet` did."""
    digest = _digest(root, name)
    stack = hashlib.sha256("".join(built.digests[file] for file in mxnet).encode())
    verified = f"run with MXNet build {stack.hexdigest()[:8]}"
    entry = built.variants.get(key(name), {"files": [], "verified": ""})
    file = next((file for file in entry["files"] if built.holds(file, digest)), None)
    if file and entry["verified"] == verified:
        process.say(f"{name}: up to date")
        return

    log = process.new_log(built.folder / "logs" / f"{name}.log")
    staging = work / "channel"
    channel.index(staging)
    pins = matrix.pinning_files(root, native_platform())[0]
    (sources,) = yaml.safe_load(pins.read_bytes())["channel_sources"]
    channels = [f"--channel={source}" for source in (built.folder.as_uri(), *sources.split(","))]

    def rattler_build(*arguments: str | Path) -> None:
        command = ["rattler-build", *arguments, "--output-dir", staging, "--log-style", "simple"]
        process.logged(command, log, tools.environ(Path(sys.prefix), NO_COLOR="1"), cwd=work)

    if file:
        (staging / file).parent.mkdir(exist_ok=True)
        shutil.copyfile(built.folder / file, staging / file)
    else:
        process.say(f"{name}: building")
        # Given as options, the channels may not come from the pinning too.
        own = {k: v for k, v in yaml.safe_load(pins.read_bytes()).items() if k != "channel_sources"}
        (variants := work / "variants.yaml").write_text(yaml.safe_dump(own))
        recipe = root / "companions" / name
        rattler_build("build", "--recipe", recipe, "-m", variants, "--test", "skip", *channels)
        (package,) = staging.glob("*/*.conda")
        file = package.relative_to(staging).as_posix()

    process.say(f"{name}: testing")
    rattler_build("test", "--package-file", staging / file, *channels)
    built.add(staging, {file: digest}, {key(name): {"files": [file], "verified": verified}})


def _digest(root: Path, name: str) -> str:
    folder = root / "companions"
    files = [*folder.glob("*"), *(folder / name).rglob("*"), *(root / "recipe" / f for f in _STEP)]
    inputs = {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
    }
    return hashlib.sha256(repr(sorted(inputs.items())).encode()).hexdigest()
