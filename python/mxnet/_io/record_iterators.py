"""Checks around the engine's image record iterators, which trust their files."""

import itertools
import os
import re
import struct
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mxnet.recordio as recordio
from mxnet.io import MXDataIter

from .._compat.scalars import to_text
from .._conda import engine
from . import image_checks, image_headers, image_lists, images, locations, record_files
from .errors import DataError, MXNetError, about_file, reason

# Reading them all beforehand would take as long as a pass on a slow disk.
_RECORDS_CHECKED_FIRST = 256
_SECONDS_TO_FIND_A_CULPRIT = 10
_HOW_TO_REPACK = (
    "Pack the images again with im2rec, without --pass-through, which stores them as JPEG or PNG; "
    "or read the file with gluon.data.vision.ImageRecordDataset, which can use Pillow"
)


class RecordIter(MXDataIter):  # type: ignore[misc]
    """An `MXDataIter` whose errors name the file, and the record if it can be found."""

    paths: list[str]

    def next(self) -> Any:
        try:
            return super().next()
        except MXNetError as error:
            raise _explained(error, self.paths) from None

    def iter_next(self) -> Any:
        with _explaining(self.paths):
            return super().iter_next()

    def reset(self) -> None:
        with _explaining(self.paths):
            super().reset()


def create(make: Callable[..., Any], options: dict[str, Any]) -> Any:
    uri = str(options.get("path_imgrec", ""))
    if not uri or not locations.is_local(uri):
        return make(**options)
    paths = locations.files(locations.split_options(uri)[0])
    with about_file(uri):
        for path in paths:
            record_files.check_ends(path)
        if not any(map(os.path.getsize, paths)):
            raise DataError(f"{uri} has no records")
        for name, image in itertools.islice(_images(paths), _how_many_to_check(make)):
            _check(name, image, decode=False)
            if engine.system() != "linux":
                _check_for_stock_engine(name, image, options)
    # The engine reads both lists as it starts, and stops silently at what it does not expect.
    with tempfile.TemporaryDirectory() as folder:
        for option, lines in _plain_lists(make.__name__, options, paths):
            options = options | {option: os.path.join(folder, option).replace(os.sep, "/")}
            with open(options[option], "w") as file:
                file.writelines(lines)
        with _explaining(paths):
            iterator = make(**options)
    iterator.__class__, iterator.paths = RecordIter, paths
    return iterator


def _how_many_to_check(make: Callable[..., Any]) -> int | None:
    """None for all: the old iterators end the process at any error, and only Linux has our checks
    in the engine."""
    is_enough = engine.system() == "linux" and not make.__name__.endswith("_v1")
    return _RECORDS_CHECKED_FIRST if is_enough else None


def _check_for_stock_engine(name: str, image: bytes, options: dict[str, Any]) -> None:
    """Refuse what native/extension/io corrects on Linux."""
    if not (header := image_headers.read(image)):
        return
    is_turned = header.format == "JPEG" and engine.system() == "darwin"
    needs_turning = 1 < header.orientation <= 8 and not is_turned
    if header.truncated or needs_turning or (header.edits and header.format == "TIFF"):
        problem = "is truncated, stored sideways, or has transparency"
        raise DataError(f"{name} {problem}, which this engine misreads. {_HOW_TO_REPACK}")
    crops = str(options.get("random_resized_crop")).lower() in ("true", "1")
    if crops or int(options.get("max_crop_size", -1)) != -1:
        sides, resized = (header.height, header.width), int(options.get("resize", -1))
        scaled = (side * resized // min(sides) if resized > 0 else side for side in sides)
        size = [side + 2 * int(options.get("pad", 0)) for side in scaled]
        if size == list(map(int, re.findall("[0-9]+", to_text(options["data_shape"]))))[1:]:
            raise DataError(
                f"{name} has the size of data_shape, and this engine corrupts its resized crops. "
                f"Pass resize={min(sides) + 1}"
            )


def _plain_lists(
    kind: str, options: dict[str, Any], paths: list[str]
) -> Iterator[tuple[str, list[str]]]:
    index, labels = (str(options.get(name, "")) for name in ("path_imgidx", "path_imglist"))
    if index and locations.is_local(index) and "Det" not in kind and "_v1" not in kind:
        with about_file(index):
            only = paths[0] if len(paths) == 1 else ""
            entries = record_files.read_index(locations.local_path(index), str, only)
        yield "path_imgidx", [f"{key}\t{offset}\n" for key, (_, offset) in enumerate(entries)]
    if labels and locations.is_local(labels):
        width = max(0, int(options.get("label_width", -1 if "Det" in kind else 1)))
        with about_file(labels):
            lines = [
                "\t".join(map(str, [entry.key, *entry.labels, "image\n"]))
                for path in locations.files(labels)
                if os.path.getsize(path)
                for entry in image_lists.read(path, label_width=width)
            ]
        yield "path_imglist", lines


def _images(paths: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        for number, (record, _) in enumerate(record_files.records(path)):
            name = f"record {number} of {path}"
            try:
                header, image = recordio.unpack(record)
            except (ValueError, struct.error):
                raise DataError(f"{name} is not an image with a label. {_HOW_TO_REPACK}") from None
            yield f"{name} (index {header.id})", image


def _check(name: str, image: bytes, decode: bool) -> None:
    header = image_checks.inspect(name, image)
    if header is None or image_checks.suits_engine(header):
        if header and header.format in ("JPEG", "PNG") and not decode:
            return
        try:
            images.by_engine(header.as_stored(image) if header else image).wait_to_read()
            return
        except MXNetError:
            pass
    kind = image_checks.describe(image)
    raise DataError(
        f"{name} cannot be decoded by a record iterator: it is {kind}. {_HOW_TO_REPACK}"
    )


@contextmanager
def _explaining(paths: list[str]) -> Iterator[None]:
    try:
        yield
    except MXNetError as error:
        raise _explained(error, paths) from None


def _explained(error: Exception, paths: list[str]) -> Exception:
    files = paths[0] + (" and the other files" if paths[1:] else "")
    # Otherwise the engine has refused the options, and read no image.
    if not any("next" in frame.name for frame in traceback.extract_tb(error.__traceback__)):
        return type(error)(f"{error}\n(while reading {files})")
    deadline = time.monotonic() + _SECONDS_TO_FIND_A_CULPRIT
    try:
        # Headers first, since they are a hundred times quicker to check.
        for decode in (False, True):
            for name, image in _images(paths):
                if time.monotonic() > deadline:
                    raise TimeoutError
                _check(name, image, decode)
    except DataError as culprit:
        return culprit
    except OSError:
        pass
    return DataError(f"{files}: {reason(error)}")
