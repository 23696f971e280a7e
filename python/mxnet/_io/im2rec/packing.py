"""Turn a list of images into a .rec and an .idx file."""

import os
import sys
import time
import warnings
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import mxnet.recordio as recordio

from .. import atomic, image_checks, image_lists
from ..errors import DataError, FileError
from ..image_lists import Entry
from . import recoding


def pack(path: str, options: Namespace) -> int:
    """Returns how many images could not be read."""
    if not options.pass_through:
        recoding.require_library()
    if not os.path.getsize(path):
        warnings.warn(f"{path} is empty", stacklevel=1)
        return 0
    entries = image_lists.read(path, options.root, unique=False)
    _check_entries(path, entries, options)
    stem = os.path.splitext(path)[0]
    progress = _Progress(stem + ".rec", len(entries))
    try:
        with (
            atomic.together(),
            atomic.replacing(stem + ".idx") as idx,
            atomic.replacing(stem + ".rec") as rec,
            closing(recordio.MXIndexedRecordIO(idx, rec, "w")) as writer,
        ):
            for entry, record in _in_order(entries, options):
                if isinstance(error := record.exception(), DataError | OSError):
                    progress.left_out(error)
                else:
                    writer.write_idx(entry.key, record.result())
                    progress.packed()
            if not writer.keys:
                raise DataError(f"none of the images in {path} could be read from {options.root}")
    except FileError as error:  # which names a draft
        raise FileError(error.errno, error.strerror, stem + ".rec") from None
    return progress.failures


def _check_entries(path: str, entries: list[Entry], options: Namespace) -> None:
    keys = {entry.key for entry in entries}
    if min(keys) < 0:
        raise DataError(f"{path} has the negative index {min(keys)}")
    if len(keys) < len(entries):
        raise DataError(
            f"{path} repeats an index, which would hide an image; number its lines anew"
        )
    if not options.pack_label and any(entry.labels[1:] for entry in entries):
        raise DataError(f"{path} has several labels on a line; pass --pack-label to store them")


def _in_order(entries: list[Entry], options: Namespace) -> Iterator[tuple[Entry, Future[bytes]]]:
    """Unlike `map`, this keeps the threads only a few images ahead of the disk."""
    with ThreadPoolExecutor(options.num_thread) as threads:
        started: deque[tuple[Entry, Future[bytes]]] = deque()
        for entry in entries:
            started.append((entry, threads.submit(_record, entry, options)))
            if len(started) > 4 * options.num_thread:
                yield started.popleft()
        yield from started


def _record(entry: Entry, options: Namespace) -> bytes:
    path = os.path.join(options.root, entry.path)
    with open(path, "rb") as file:
        data = file.read()
    if not options.pass_through:
        data = recoding.recode(path, data, options)
    elif not image_checks.inspect(path, data):
        notice = f"record iterators cannot decode files {image_checks.describe(data)}"
        warnings.warn(f"{notice}; without --pass-through, images are converted", stacklevel=1)
    label = entry.labels if entry.labels[1:] else entry.labels[0]
    return bytes(recordio.pack(recordio.IRHeader(0, label, entry.key, 0), data))


class _Progress:
    """One line that is rewritten on a terminal, and a line every ten seconds in a log."""

    def __init__(self, name: str, total: int) -> None:
        self._name, self._total = name, total
        self._done = self.failures = 0
        self._terminal = sys.stderr.isatty()
        self._start = self._shown = time.monotonic()
        self._show()

    def packed(self) -> None:
        self._done += 1
        waited = time.monotonic() - self._shown
        if self._done == self._total or waited > (0.1 if self._terminal else 10):
            self._show()

    def left_out(self, error: BaseException) -> None:
        self.failures += 1
        print("\n" * self._terminal + f"im2rec: left out: {error}", file=sys.stderr)
        self.packed()

    def _show(self) -> None:
        self._shown = time.monotonic()
        line = f"{self._name}: {self._done}/{self._total} images, {self._shown - self._start:.0f} s"
        rewritten = self._terminal and self._done < self._total
        print(line, end="\r" if rewritten else "\n", file=sys.stderr, flush=True)
