"""`feedstock bump`: move the pins to another release, once its wheels have passed the checks."""

import argparse
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from unittest.mock import patch

import tomlkit
from packaging.version import InvalidVersion, Version
from repack import elf, library, python_package, wheels
from repack.errors import RepackError

from . import bump_plan, process
from .bump_index import Index
from .bump_plan import Plan, Row
from .errors import FeedstockError

_BUILD_NUMBER = r"(?m)^( +build_number: *[\"']?)(\d+)"
_REVIEWED = "native/extension/engine/{}/reviewed_engines.txt"
_BYTE_ORDER_MARK = "\ufeff"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "version",
        nargs="?",
        metavar="VERSION",
        help="the release to pin, which may be yanked or a pre-release (default: newest stable)",
    )


def run(args: argparse.Namespace, root: Path) -> None:
    """Print the summary, and nothing else, on standard output."""
    table_path, recipe_path = root / "recipe/wheels.toml", root / "recipe/recipe.yaml"
    try:
        named = Version(args.version) if args.version is not None else None
        pins = wheels.load(table_path)
        index = Index()
        files = {name: index.wheels(name) for name in sorted({pin.name for pin in pins.values()})}
        if not any(files.values()):
            raise FeedstockError(f"{index} has no wheels of {', '.join(files)}")
        plan = bump_plan.choose(pins, files, named)
    except InvalidVersion as error:
        raise FeedstockError(f"{error}; a version looks like 1.9.1") from error
    except RepackError as error:
        raise FeedstockError(str(error)) from error

    # Bytes, so that line endings survive.
    table, recipe = table_path.read_bytes().decode(), recipe_path.read_bytes().decode()
    old_build = int(_only_match(_BUILD_NUMBER, recipe, "build_number: N")[2])
    new_build = _next_build(plan, old_build)
    texts = {table_path: _new_table(table, plan), recipe_path: _new_recipe(recipe, plan, new_build)}
    engines = {row: _check(row, root / "patches") for row in plan.changed}
    unreviewed = {
        row: engine
        for row, engine in engines.items()
        if engine and engine not in (root / _review_list(row)).read_text().split()
    }
    if texts != {table_path: table, recipe_path: recipe}:
        _write_all(texts)
    print(bump_plan.summary(plan, old_build, new_build))
    for row, engine in unreviewed.items():
        print(
            f"\n**The engine of {row.platform} {row.device} needs review.** It does not build "
            f"until `{_review_list(row)}` lists `{engine}`: see docs/bumping.md."
        )


def _review_list(row: Row) -> str:
    return _REVIEWED.format("windows" if row.platform.startswith("win") else "linux")


def _next_build(plan: Plan, build: int) -> int:
    if any(row.new.version != row.old.version for row in plan.rows):
        return 0
    # Another wheel of the same version needs another file name.
    return build + 1 if plan.changed else build


def _check(row: Row, patches: Path) -> str | None:
    """Return what its review list calls an engine that loads our extension."""
    process.say(f"checking {row.new}")
    try:
        # pip reads only the simple API, which an index with the older JSON API need not serve.
        with patch.dict(os.environ, PIP_FIND_LINKS=row.url):
            path = wheels.fetch(row.new)
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch)
            wheels.unpack(path, tree)
            library.check(tree, row.platform, row.device)
            python_package.apply_patches(tree, patches, row.new.version)
            if (dll := tree / "mxnet" / "libmxnet.dll").exists():
                return wheels.sha256_of(dll)
            engine = tree / "mxnet" / "libmxnet.so"
            return elf.build_id(engine) if engine.exists() else None
    except (RepackError, zipfile.BadZipFile) as error:
        raise FeedstockError(f"cannot use {row.new}: {error}\nNo file was changed.") from error


def _new_table(text: str, plan: Plan) -> str:
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    document = tomlkit.parse(text.removeprefix(mark))
    for row in plan.changed:
        for key in ("version", "tag", "sha256"):
            if getattr(row.new, key) != getattr(row.old, key):
                document[row.platform][row.device][key] = getattr(row.new, key)
    return mark + tomlkit.dumps(document)


def _new_recipe(text: str, plan: Plan, build: int) -> str:
    values = {_BUILD_NUMBER: ("build_number: N", str(build))}
    for row in plan.rows:
        start = f'"{row.platform}.{row.device}": "'
        values[f'({re.escape(start)})([^"]*)'] = (f'{start}VERSION"', row.new.version)
    for pattern, (line, value) in values.items():
        found = _only_match(pattern, text, line)
        text = text[: found.start(2)] + value + text[found.end(2) :]
    return text


def _only_match(pattern: str, recipe: str, line: str) -> re.Match[str]:
    matches = list(re.finditer(pattern, recipe))
    if len(matches) != 1:
        raise FeedstockError(f"recipe.yaml must have one line `{line}`, and has {len(matches)}")
    return matches[0]


def _write_all(texts: Mapping[Path, str]) -> None:
    """Write every draft before replacing any file, so that a full disk changes nothing."""
    with tempfile.TemporaryDirectory(dir=next(iter(texts)).parent) as scratch:
        for path, text in texts.items():
            Path(scratch, path.name).write_bytes(text.encode())
            shutil.copymode(path, Path(scratch, path.name))
        for path in texts:
            Path(scratch, path.name).replace(path)
