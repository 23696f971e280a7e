"""Write .lst files for a folder of images."""

import os
import random
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from .. import atomic, images
from ..errors import DataError

# As in MXNet's script, so that both split a folder alike.
_SHUFFLE_SEED = 100


def write_lists(options: Namespace) -> None:
    lines = _lines(options.root, options.recursive, images.extensions(options.exts))
    if options.shuffle:
        random.Random(_SHUFFLE_SEED).shuffle(lines)
    with atomic.together():
        for suffix, share in _shares(lines, options):
            path = f"{os.path.abspath(options.prefix)}{suffix}.lst"
            with atomic.writing(path, "w", encoding="utf-8", errors="surrogateescape") as file:
                file.writelines(share)
            print(f"{path}: {len(share)} images")


def _lines(root: str, recursive: bool, extensions: list[str]) -> list[str]:
    lines: list[str] = []
    ignored: Counter[str] = Counter()
    label = 0
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(subfolders) if recursive else []
        before = len(lines)
        for path in (os.path.join(folder, name) for name in sorted(names)):
            extension = os.path.splitext(path)[1].lower()
            if extension in extensions and os.path.isfile(path):
                lines.append(f"{len(lines)}\t{label:f}\t{os.path.relpath(path, root)}\n")
            else:
                ignored[extension or "no extension"] += 1
        if recursive and len(lines) > before:
            print(os.path.relpath(folder, root), label)
            label += 1
    if ignored:
        counts = ", ".join(
            f"{count} with {extension}" for extension, count in ignored.most_common()
        )
        warnings.warn(f"files not listed: {counts}; --exts names the ones to list", stacklevel=1)
    if not lines:
        advice = "" if recursive else "; --recursive looks in its subfolders"
        raise DataError(f"{root} has no {' or '.join(extensions)} file{advice}")
    return lines


def _shares(lines: list[str], options: Namespace) -> Iterator[tuple[str, list[str]]]:
    size = -(-len(lines) // options.chunks)
    test_end = int(size * options.test_ratio)
    train_end = test_end + int(size * options.train_ratio)
    validates = options.train_ratio + options.test_ratio < 1
    for number in range(options.chunks):
        chunk, tag = lines[number * size :][:size], f"_{number}" * (options.chunks > 1)
        if options.train_ratio == 1:
            yield tag, chunk
            continue
        # With no validation list, what rounding leaves over must not be lost.
        yield f"{tag}_train", chunk[test_end : train_end if validates else None]
        if options.test_ratio:
            yield f"{tag}_test", chunk[:test_end]
        if validates:
            yield f"{tag}_val", chunk[train_end:]
