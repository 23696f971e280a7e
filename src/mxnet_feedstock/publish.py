"""`feedstock publish`: add built packages to a channel folder, which conda-index then indexes."""

import argparse
import hashlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from conda_index.index import ChannelIndex
from filelock import FileLock

from . import paths
from .errors import FeedstockError

# conda-index applies this file of a subdir on every run, whoever runs it.
_INSTRUCTIONS = "patch_instructions.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("destination", metavar="DEST", help="the channel's folder")
    parser.add_argument(
        "--skip-existing",
        action="store_true",
        help="where a name is published with other bytes, keep that file and publish the rest",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="FOLDER",
        help="the indexed channel to take packages from (default: build_artifacts/)",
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
        _add((args.source or paths.channel(root)).resolve(), channel, args.skip_existing)


def _add(source: Path, channel: Path, skip_existing: bool) -> None:
    if channel.is_relative_to(source):
        raise FeedstockError(f"DEST must lie outside {source}, where builds replace files")
    built = _verified_packages(source)
    channel.mkdir(parents=True, exist_ok=True)
    with _lock(channel):
        _instructions(channel)  # A typing error there must stop us before anything is copied.
        new = [file for file in built if not (channel / file).exists()]
        clashes = [f for f in built if f not in new and _sha256(channel / f) != built[f]]
        if clashes and not skip_existing:
            raise FeedstockError(
                "\n  ".join(["these are already published with different bytes:", *clashes])
                + "\nNothing was copied. Raise build_number in recipe/recipe.yaml and rebuild, "
                "or pass --skip-existing to publish only the rest."
            )
        _copy_all(source, channel, new)
        _index(channel)
    for file in built:
        state = "added" if file in new else "skipped" if file in clashes else "unchanged"
        print(f"{state:<10}{file}")
    print(f"conda install -c {channel.as_uri()} -c conda-forge mxnet")


def _verified_packages(source: Path) -> dict[str, str]:
    """The sha256 of each SUBDIR/NAME.conda. Published files are final, so none may be damaged."""
    digests = {}
    for path in _packages(source):
        repodata = path.parent / "repodata.json"
        records = _read_json(repodata).get("packages.conda", {}) if repodata.exists() else {}
        digest = _sha256(path)
        if records.get(path.name, {}).get("sha256") != digest:
            raise FeedstockError(f"{path} is not the file that {repodata} lists; build it again")
        digests[path.relative_to(source).as_posix()] = digest
    if not digests:
        raise FeedstockError(f"{source} holds no packages; run `./feedstock build` first")
    return digests


def _copy_all(source: Path, channel: Path, files: list[str]) -> None:
    """Copy everything aside first, so that a full disk or Ctrl-C publishes no partial file."""
    with tempfile.TemporaryDirectory(prefix=".incoming", dir=channel) as scratch:
        drafts = {file: Path(scratch, str(number)) for number, file in enumerate(files)}
        for file, draft in drafts.items():
            shutil.copyfile(source / file, draft)
        for file, draft in drafts.items():
            (channel / file).parent.mkdir(exist_ok=True)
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
    indexer.index(patch_generator=None)  # type: ignore[no-untyped-call]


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


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
