"""The built channel: only tested packages enter it, and it is usable at every moment."""

import asyncio
import json
import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from rattler.index import index_fs

_LEDGER = "builds.json"


class Built(TypedDict):
    files: list[str]
    verified: str


def index(folder: Path) -> None:
    (folder / "noarch").mkdir(parents=True, exist_ok=True)
    try:
        # Forced, because a rebuilt package keeps its name.
        asyncio.run(index_fs(folder, write_zst=False, write_shards=False, force=True))
    except Exception as error:  # py-rattler's errors have no narrower common class.
        raise OSError(f"cannot index {folder}: {error}") from None


class Channel:
    """A channel folder, with a ledger of what each package was built from and how it was tested."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        ledger = json.loads(path.read_bytes()) if (path := folder / _LEDGER).exists() else {}
        self.digests: dict[str, str] = ledger.get("digests", {})
        self.variants: dict[str, Built] = ledger.get("variants", {})

    def holds(self, file: str, digest: str) -> bool:
        path = self.folder / file
        indexed = (path.parent / "repodata.json").exists()
        return self.digests.get(file) == digest and path.exists() and indexed

    def add(self, source: Path, digests: Mapping[str, str], variants: Mapping[str, Built]) -> None:
        """Take these files from `source`, and drop those of the builds that they supersede."""
        self.variants.update(variants)
        used = {file for built in self.variants.values() for file in built["files"]}
        superseded = self.digests.keys() - used
        self.digests = {f: d for f, d in {**self.digests, **digests}.items() if f in used}

        # All slow work happens in a copy made of links, which leaves only renames for the swap.
        draft = self.folder / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        for path in [p for p in self.folder.glob("*/*.conda") if p.parent != draft]:
            file = path.relative_to(self.folder).as_posix()
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            if file not in superseded and file not in digests:
                os.link(path, draft / file)
        for file in digests:
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, draft / file)
        index(draft)
        ledger = {"digests": self.digests, "variants": self.variants}
        (draft / _LEDGER).write_text(json.dumps(ledger, indent=1, sort_keys=True))

        indexes = [path.relative_to(draft).as_posix() for path in draft.glob("*/repodata.json")]
        with _uninterrupted():
            for file in [*digests, *indexes, _LEDGER]:
                (self.folder / file).parent.mkdir(exist_ok=True)
                (draft / file).replace(self.folder / file)
            for file in superseded:
                (self.folder / file).unlink(missing_ok=True)
        shutil.rmtree(draft)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
