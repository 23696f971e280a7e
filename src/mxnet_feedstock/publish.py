"""`feedstock publish`: add built packages to a channel folder, which conda-index then indexes."""

import argparse
import hashlib
import io
import json
import shutil
import sqlite3
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from conda_index.index import ChannelIndex
from conda_package_streaming.package_streaming import stream_conda_component
from filelock import FileLock
from repack.wheels import sha256_of

from . import paths, pip_index
from .errors import FeedstockError

# conda-index applies this file of a subdir on every run, whoever runs it.
_INSTRUCTIONS = "patch_instructions.json"
_INSTALLER_FILES = ("info/link.json", "info/run_exports.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("destination", metavar="DEST", help="the channel's folder")
    parser.add_argument(
        "--skip-existing",
        action="store_true",
        help="where a name is published with other contents, keep that file and publish the rest",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--from",
        dest="sources",
        action="append",
        type=Path,
        metavar="FOLDER",
        help="an indexed channel to take packages from, or a folder of such channels; can be "
        "repeated (default: build_artifacts/)",
    )
    action.add_argument(
        "--deprecate",
        metavar="PATTERN",
        help="add nothing; hide published files such as '*-1.9.0-*' from solvers",
    )
    action.add_argument("--restore", metavar="PATTERN", help="add nothing; undo --deprecate")


def run(args: argparse.Namespace, root: Path) -> None:
    if "://" in args.destination or not args.destination:
        raise FeedstockError(f"DEST must be a folder, not {args.destination!r}")
    channel = Path(args.destination).expanduser().resolve()
    if channel.exists() and not channel.is_dir():
        raise FeedstockError(f"{channel} is not a folder")
    if args.deprecate is not None:
        _set_deprecated(channel, args.deprecate, True)
    elif args.restore is not None:
        _set_deprecated(channel, args.restore, False)
    else:
        sources = [source.resolve() for source in args.sources or [paths.channel(root)]]
        _add(sources, channel, args.skip_existing)


def _add(sources: list[Path], channel: Path, skip_existing: bool) -> None:
    for source in sources:
        if channel.is_relative_to(source):
            raise FeedstockError(f"DEST must lie outside {source}, where builds replace files")
    built = [path for source in sources for path in _verified_packages(source)]
    built += [path for source in sources for path in pip_index.verified_wheels(source)]
    channel.mkdir(parents=True, exist_ok=True)
    with _lock(channel):
        _instructions(channel)  # A typing error there must stop us before anything is copied.
        new: dict[str, Path] = {}
        states: dict[str, str] = {}
        for path in built:
            file = f"{pip_index.FOLDER if path.suffix == '.whl' else path.parent.name}/{path.name}"
            if file not in new and not (channel / file).exists():
                new[file], states[file] = path, "added"
            elif _same_package(new.get(file, channel / file), path):
                states.setdefault(file, "unchanged")
            elif file in new:
                raise FeedstockError(
                    f"{new[file]} and {path} have one name but different contents; "
                    "publish the jobs of one commit together. Nothing was copied."
                )
            else:
                states[file] = "skipped"
        clashes = [file for file, state in states.items() if state == "skipped"]
        if clashes and not skip_existing:
            raise FeedstockError(
                "\n  ".join(["these are already published with different bytes:", *clashes])
                + "\nNothing was copied. Raise build_number in recipe/recipe.yaml and rebuild, "
                "or pass --skip-existing to publish only the rest."
            )
        _copy_all(new, channel)
        pip_index.write(channel)
        _index(channel)
    for file, state in states.items():
        print(f"{state:<10}{file}")
    print(f"conda install -c {channel.as_uri()} -c conda-forge mxnet")
    if (channel / pip_index.FOLDER).exists():
        print(f"pip install --extra-index-url {channel.as_uri()}/simple mxnet")


def _verified_packages(source: Path) -> list[Path]:
    """Those of a channel, or of all the channels below a folder. None may be damaged."""
    below = (path.parent.parent for path in sorted(source.rglob("noarch/repodata.json")))
    found = _packages(source) or [path for folder in below for path in _packages(folder)]
    for path in found:
        repodata = path.parent / "repodata.json"
        records = _read_json(repodata).get("packages.conda", {}) if repodata.exists() else {}
        if records.get(path.name, {}).get("sha256") != sha256_of(path):
            raise FeedstockError(f"{path} is not the file that {repodata} lists; build it again")
    if not found:
        raise FeedstockError(
            f"{source} holds no packages; run `./feedstock build`, or unzip the jobs' artifacts"
        )
    return found


def _same_package(one: Path, other: Path) -> bool:
    """Whether they differ at most in when and where they were built."""
    return sha256_of(one) == sha256_of(other) or _substance(one) == _substance(other)


def _substance(package: Path) -> dict[str, object]:
    """All that a solver or an installer takes from a package."""
    if package.suffix == ".whl":
        with zipfile.ZipFile(package) as wheel:
            return {name: hashlib.sha256(wheel.read(name)).digest() for name in wheel.namelist()}
    found: dict[str, object] = {}
    for component in ("info", "pkg"):
        for archive, member in stream_conda_component(package, component=component):
            content: Any = archive.extractfile(member) if member.isfile() else io.BytesIO()
            if member.name == "info/index.json":
                found[member.name] = {**json.load(content), "timestamp": None}
            elif not member.name.startswith("info/") or member.name in _INSTALLER_FILES:
                digest = hashlib.sha256()
                while block := content.read(1 << 20):
                    digest.update(block)
                found[member.name] = digest.digest(), member.linkname, member.mode & 0o100
    return found


def _copy_all(files: dict[str, Path], channel: Path) -> None:
    """Copy everything aside first, so that a full disk or Ctrl-C publishes no partial file."""
    with tempfile.TemporaryDirectory(prefix=".incoming", dir=channel) as scratch:
        drafts = {file: Path(scratch, str(number)) for number, file in enumerate(files)}
        for file, draft in drafts.items():
            shutil.copyfile(files[file], draft)
        for file, draft in drafts.items():
            (channel / file).parent.mkdir(parents=True, exist_ok=True)
            draft.rename(channel / file)


def _set_deprecated(channel: Path, pattern: str, deprecated: bool) -> None:
    files = [path for path in _packages(channel) if pattern and path.match(pattern)]
    if not files:
        raise FeedstockError(f"no file published in {channel} matches {pattern!r}")
    with _lock(channel):
        existing = _instructions(channel)
        for subdir in {path.parent for path in files}:
            instructions = existing.get(subdir, {"patch_instructions_version": 1})
            before = set(instructions.get("remove", []))
            names = {path.name for path in files if path.parent == subdir}
            instructions["remove"] = sorted(before | names if deprecated else before - names)
            draft = subdir / f".{_INSTRUCTIONS}"
            draft.write_text(json.dumps(instructions, indent=2) + "\n", encoding="utf-8")
            draft.replace(subdir / _INSTRUCTIONS)
        _index(channel)
    for path in files:
        print("deprecated" if deprecated else "restored", path.relative_to(channel).as_posix())


def _index(channel: Path) -> None:
    indexer = ChannelIndex(channel, None, threads=1, write_zst=True, write_current_repodata=False)
    try:
        indexer.index(patch_generator=None)  # type: ignore[no-untyped-call]
    except (sqlite3.Error, OSError) as error:
        free = shutil.disk_usage(channel).free / 1e6
        raise FeedstockError(
            f"cannot index {channel}: {error}. Its disk has {free:.1f} MB free; if that is too "
            "little, make room and run the command again. The published packages are whole."
        ) from None


def _lock(channel: Path) -> FileLock:
    return FileLock(channel / ".publish.lock")


def _packages(channel: Path) -> list[Path]:
    return sorted(channel.glob("[!.]*/*.conda"))


def _instructions(channel: Path) -> dict[Path, dict[str, Any]]:
    return {path.parent: _read_json(path) for path in channel.glob(f"*/{_INSTRUCTIONS}")}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_text(encoding="utf-8"))}
    except (ValueError, TypeError) as error:
        raise FeedstockError(f"{path} is not a JSON object: {error}") from error
