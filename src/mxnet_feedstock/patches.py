"""`./feedstock patches`: the patches of one series as git commits, and back."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from repack import python_package, wheels
from repack.errors import RepackError

from . import paths
from .errors import FeedstockError

# The last line of a commit's message names its file under patches/.
_TRAILER = re.compile(r"\n+Patch: (.*)\s*\Z")
_NAME = re.compile(r"([0-9.]+/)?([0-9]{4})-[\w-]+\.patch")
# Short, so that most patches fit every series.
_CONTEXTS = (2, 1)


@dataclass(frozen=True)
class _Patch:
    name: str
    commit: str
    header: str
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["import", "export"])
    parser.add_argument("--series", help="as in 1.7 (default: the newest)")


def run(args: argparse.Namespace, root: Path) -> None:
    pins = wheels.load(root / "recipe" / "wheels.toml").items()
    by_series = {
        python_package.series_of(wheel.version): wheel
        for (_, device), wheel in reversed(pins)
        if device == "cpu"
    }
    series = args.series or max(by_series, key=lambda name: list(map(int, name.split("."))))
    if series not in by_series:
        raise FeedstockError(f"there is no series {series!r}; choose from {', '.join(by_series)}")
    repository = paths.channel(root) / "patches" / series
    if args.action == "import":
        _import(root / "patches", by_series[series], repository)
        print(repository)
    else:
        _export(root / "patches", by_series.pop(series), list(by_series.values()), repository)


def _git(folder: Path, *arguments: str, text: str = "") -> str:
    command = ["git", "-c", "user.name=feedstock", "-c", "user.email=", *arguments]
    environment = python_package.git_environment() | {"GIT_DIR": ".git"}
    result = subprocess.run(
        command, cwd=folder, env=environment, input=text.encode(), capture_output=True
    )
    if result.returncode:
        raise FeedstockError(f"git {arguments[0]} failed in {folder}: {result.stderr.decode()}")
    return result.stdout.decode()


def _import(patches: Path, wheel: wheels.Wheel, repository: Path) -> None:
    if (repository / ".git").exists() and (
        _git(repository, "status", "--porcelain") or not _git(repository, "tag", "--points-at")
    ):
        raise FeedstockError(f"{repository} has work that is not exported; export it, or delete it")
    repository.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=repository.parent) as scratch:
        tree = Path(scratch, "tree")
        python_package.unpack_sources(wheels.fetch(wheel), tree)
        _git(tree, "init", "--quiet", "--initial-branch=patches")
        _commit(tree, str(wheel))
        _git(tree, "branch", "wheel")
        for patch in python_package.series(patches, wheel.version):
            name, text = patch.relative_to(patches).as_posix(), patch.read_text(encoding="utf-8")
            python_package.apply_patch(tree, name, text, wheel.version)
            _commit(tree, f"{_header(text)}\n\nPatch: {name}")
        _git(tree, "tag", "exported")
        shutil.rmtree(repository, ignore_errors=True)
        tree.rename(repository)


def _commit(tree: Path, message: str) -> None:
    _git(tree, "add", "--all")
    _git(tree, "commit", "--quiet", "--cleanup=whitespace", "--file=-", text=message)


def _header(patch: str) -> str:
    return re.split(r"(?m)^--- (?:a/|/dev/null)", patch)[0].strip()


def _export(patches: Path, own: wheels.Wheel, others: list[wheels.Wheel], repository: Path) -> None:
    if not (repository / ".git").exists():
        raise FeedstockError(f"there is no {repository}; run `./feedstock patches import` first")
    if _git(repository, "status", "--porcelain"):
        raise FeedstockError(f"{repository} has changes that are not committed")
    found = _read_commits(patches, repository)
    for wheel in others:
        _fit(found, patches, wheel, repository)
    # Nothing is written until every series is known to apply.
    for path in python_package.series(patches, own.version):
        if path.relative_to(patches).as_posix() not in found:
            path.unlink()
    for name, patch in found.items():
        if not (path := patches / name).exists() or path.read_text(encoding="utf-8") != patch.text:
            path.write_text(patch.text, encoding="utf-8", newline="\n")
            print(f"wrote patches/{name}")
    _git(repository, "tag", "--force", "exported")


def _read_commits(patches: Path, repository: Path) -> dict[str, _Patch]:
    found: dict[str, _Patch] = {}
    number, last = 0, ""
    for commit in _git(repository, "rev-list", "--reverse", "wheel..HEAD").split():
        message = _git(repository, "log", "-1", "--format=%B", commit).strip()
        header = _TRAILER.sub("", message)
        subject, _, reason = header.partition("\n\n")
        slug = "-".join(re.findall(r"[a-z0-9]+", subject.lower())[:6])
        named = _TRAILER.search(message)
        name = named[1].strip() if named else f"{number + 1:04}-{slug}.patch"
        parts = _NAME.fullmatch(name)
        for holds, problem in [
            (not re.match("(fixup|squash|amend)!", subject), "is not squashed yet"),
            (reason, "needs a second paragraph that says what breaks without it"),
            (parts and parts[1] in (None, f"{repository.name}/"), f"cannot be named {name}"),
            (os.path.basename(name) > last, f"would be {name}, which sorts before {last}"),
        ]:
            if not holds:
                raise FeedstockError(f"the commit {subject!r} {problem}")
        last = os.path.basename(name)
        number = int(last[:4])
        kept = (patches / name).read_text(encoding="utf-8") if (patches / name).exists() else ""
        patch = _Patch(name, commit, header, kept)
        # An edit of one patch would otherwise change the line numbers in the later ones.
        is_current = _header(kept) == header and _gives(repository, kept, commit)
        found[name] = patch if is_current else _written(repository, patch, _CONTEXTS[0])
    return found


def _gives(repository: Path, text: str, commit: str) -> bool:
    try:
        _git(repository, "read-tree", f"{commit}^")
        _git(repository, "apply", "--cached", "--whitespace=nowarn", "-", text=text)
        return not _git(repository, "diff", "--cached", "--name-only", commit)
    except FeedstockError:
        return False
    finally:
        _git(repository, "read-tree", "--reset", "HEAD")


def _written(repository: Path, patch: _Patch, context: int) -> _Patch:
    diff = _git(repository, "show", "--format=", "--no-renames", f"-U{context}", patch.commit)
    diff = re.sub(r"(?m)^(diff --git|index|new file mode|deleted file mode) .*\n", "", diff)
    return replace(patch, text=f"{patch.header}\n\n{diff}")


def _fit(found: dict[str, _Patch], patches: Path, wheel: wheels.Wheel, repository: Path) -> None:
    """Apply another series, and shorten the context of the shared patches that need it."""
    names = [name for name in found if "/" not in name]
    for path in python_package.series(patches, wheel.version):
        names += [path.relative_to(patches).as_posix()] * (path.parent != patches)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        python_package.unpack_sources(wheels.fetch(wheel), tree)
        for name in sorted(names, key=os.path.basename):
            text = found[name].text if name in found else (patches / name).read_text("utf-8")
            try:
                python_package.apply_patch(tree, name, text, wheel.version)
            except RepackError:
                if name not in found:
                    raise
                found[name] = _written(repository, found[name], _CONTEXTS[1])
                python_package.apply_patch(tree, name, found[name].text, wheel.version)
