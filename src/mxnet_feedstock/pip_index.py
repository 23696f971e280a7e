"""The static index from which pip installs a published channel's wheels."""

from html import escape
from pathlib import Path
from urllib.parse import quote

from repack.wheels import sha256_of

from .errors import FeedstockError

FOLDER = "simple/mxnet"


def record(wheel: Path) -> None:
    """Say that it has passed its tests."""
    wheel.with_suffix(".sha256").write_text(sha256_of(wheel))


def verified_wheels(source: Path) -> list[Path]:
    found = sorted(source.glob("wheels/*.whl"))
    for wheel in found:
        recorded = wheel.with_suffix(".sha256")
        if not recorded.exists() or recorded.read_text() != sha256_of(wheel):
            raise FeedstockError(f"{wheel} is not the file that was tested; build it again")
    return found


def write(channel: Path) -> None:
    folder = channel / FOLDER
    if wheels := sorted(folder.glob("*.whl")):
        _write_page(folder, {w.name: f"{quote(w.name)}#sha256={sha256_of(w)}" for w in wheels})
        _write_page(folder.parent, {folder.name: f"{folder.name}/"})


def _write_page(folder: Path, links: dict[str, str]) -> None:
    lines = [f'<a href="{target}">{escape(name)}</a><br>' for name, target in links.items()]
    draft = folder / ".index.html"
    draft.write_text("\n".join(["<!DOCTYPE html>", "<html><body>", *lines, "</body></html>", ""]))
    draft.replace(folder / "index.html")
