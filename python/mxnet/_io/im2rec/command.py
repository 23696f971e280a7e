"""The command line. It takes the options of MXNet's tools/im2rec.py."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence

from ..errors import MXNetError
from . import listing, packing


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not os.path.isdir(options.root):
        parser.error(f"{options.root} is not a folder")
    if options.train_ratio + options.test_ratio > 1 + 1e-9:
        parser.error("--train-ratio and --test-ratio add up to more than 1")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            if options.list:
                listing.write_lists(options)
                return 0
            left_out = sum(packing.pack(path, options) for path in _lists(options.prefix))
    except (MXNetError, OSError) as error:
        _say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    if left_out:
        _say(f"error: images that could not be read were left out: {left_out}")
    return int(left_out > 0)


def _say(message: str) -> None:
    print(f"im2rec: {message}", file=sys.stderr)


def _lists(prefix: str) -> list[str]:
    found = _lists_in(prefix, "") if os.path.isdir(prefix) else []
    found = found or _lists_in(*os.path.split(os.path.abspath(prefix)))
    if not found:
        raise FileNotFoundError(f"no list matches {prefix}*.lst; make one with --list")
    return found


def _lists_in(folder: str, start: str) -> list[str]:
    names = sorted(os.listdir(folder))
    lists = [name for name in names if name.startswith(start) and name.lower().endswith(".lst")]
    return [os.path.join(folder, name) for name in lists]


def _within(kind: type, low: int, high: float = float("inf")) -> Callable[[str], object]:
    def number(text: str) -> object:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low} to {high}")
        return value

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "im2rec",
        description="Pack images for MXNet's record iterators. Run it with --list to write "
        "PREFIX.lst, and then without, to turn each PREFIX*.lst into a .rec and an .idx file.",
    )
    parser.add_argument("prefix", help="how the names of the files begin")
    parser.add_argument("root", help="the folder of images")

    add = parser.add_argument_group("listing").add_argument
    add("--list", action="store_true", help="write the list instead of packing")
    add("--recursive", action="store_true", help="look in subfolders, and give each its own label")
    add("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="default: %(default)s")
    add("--no-shuffle", dest="shuffle", action="store_false", help="keep the order of the names")
    add("--chunks", type=_within(int, 1), default=1, help="divide the list into this many")
    add("--train-ratio", type=_within(float, 0, 1), default=1.0, help="share for PREFIX_train.lst")
    add("--test-ratio", type=_within(float, 0, 1), default=0.0, help="share for PREFIX_test.lst")

    add = parser.add_argument_group("packing").add_argument
    add("--pass-through", action="store_true", help="store each file's bytes unchanged")
    add("--center-crop", action="store_true", help="keep the largest central square")
    add("--resize", type=_within(int, 0), default=0, help="scale the shorter side to this")
    add("--color", type=int, choices=[1, 0, -1], default=1, help="colour, grey, or as it is")
    add("--encoding", type=str.lower, choices=[".jpg", ".png"], default=".jpg")
    add("--quality", type=_within(int, 0, 100), default=95, help="for PNG, compression up to 9")
    add("--pack-label", action="store_true", help="store all of a line's labels, not the first")
    add("--num-thread", type=_within(int, 1), default=1, help="images to encode at once")
    return parser
