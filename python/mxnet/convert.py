"""Convert a model to ONNX, or weights between formats: python -m mxnet.convert SOURCE TARGET."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import mxnet

from ._convert import ConversionError, comparison, files, inputs
from ._convert.weights import without_prefixes
from ._io.atomic import replacing
from ._onnx.exporter.files import loaded

_EXAMPLES = """examples:
  %(prog)s net-symbol.json net.onnx --shape batch,3,224,224
  %(prog)s net-0000.params net.safetensors
  %(prog)s net.npz net.params
"""
_ONNX_OPTIONS = ("shape", "dtype", "examples", "weights", "no_check")
_WEIGHTS_OPTIONS = ("strip_prefixes", "set_np")
_ENGINE_TRACE = re.compile(r"Traceback \(most|Stack trace:|\s+File \"|\s+\[bt\]")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m mxnet.convert",
        description="Convert a model to ONNX, or weights between .params, .safetensors and .npz.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("source", type=Path, help="a file of weights, or a model's prefix or -symbol.json")
    add("target", type=Path, help="the file to write, whose ending names the format")
    add("--epoch", type=int, help="which of a model's checkpoints (default: the last)")
    add("--overwrite", action="store_true", help="replace the target if it exists")

    add = parser.add_argument_group("for ONNX").add_argument
    add(
        "--shape",
        action="append",
        default=[],
        metavar="[INPUT=]SIZES",
        help="once for each input. A size that varies is a name, or NAME:EXAMPLE",
    )
    add(
        "--dtype",
        action="append",
        default=[],
        metavar="[INPUT=]TYPE",
        help="default: what the weights imply, or float32",
    )
    add("--examples", type=Path, metavar="FILE", help="real inputs by name, to check with")
    add("--weights", type=Path, metavar="FILE", help="in place of the model's .params file")
    add("--no-check", action="store_true", help="do not compare onnxruntime with MXNet")

    add = parser.add_argument_group("for weights").add_argument
    add("--strip-prefixes", action="store_true", help="drop arg: and aux: from the names")
    add("--set-np", action="store_true", help="the weights are for a program under npx.set_np()")
    return parser


def _refuse_options(args: argparse.Namespace, names: Sequence[str]) -> None:
    for name in names:
        if getattr(args, name):
            raise ConversionError(f"--{name.replace('_', '-')} has no meaning for {args.target}")


def _to_weights(args: argparse.Namespace) -> list[str]:
    _refuse_options(args, _ONNX_OPTIONS)
    source = files.find_weights(args.source, args.epoch)
    weights = files.read(source)
    if args.target.exists() and args.target.samefile(source):
        raise ConversionError(f"{args.target} is the source; name another file")
    if args.strip_prefixes:
        weights.arrays = without_prefixes(weights.arrays)
    weights.np_mode |= args.set_np
    files.write(weights, args.target)
    return [f"Wrote the {len(weights.arrays)} arrays of {source} to {args.target}.", *weights.notes]


def _to_onnx(args: argparse.Namespace) -> list[str]:
    _refuse_options(args, _WEIGHTS_OPTIONS)
    symbol_file = files.find_symbol(args.source)
    weights_file = files.find_weights(args.weights or args.source, args.epoch)
    examples = files.read(args.examples).arrays if args.examples else {}
    # MXNet 1.7 has only the second.
    exporter = vars(mxnet).get("onnx") or import_module("mxnet.contrib.onnx")
    stored = files.read(weights_file)
    with loaded(symbol_file, stored.arrays) as (symbol, weights):
        described = inputs.describe(symbol, weights, args.shape, args.dtype, examples)
        examples = {name: each.example for name, each in described.items()}
        declared = [each.declared for each in described.values()]
        dynamic = any(isinstance(size, str) for shape in declared for size in shape)
        with replacing(args.target) as draft:
            exporter.export_model(
                str(symbol_file),
                weights,
                [array.shape for array in examples.values()],
                [array.dtype for array in examples.values()],
                draft,
                dynamic=dynamic,
                dynamic_input_shapes=declared if dynamic else None,
            )
            if stored.metadata:
                onnx = import_module("onnx")
                model = onnx.load(draft, format="protobuf")
                onnx.helper.set_model_props(model, stored.metadata)
                onnx.save(model, draft, format="protobuf")
            found = [] if args.no_check else [comparison.check(draft, symbol, weights, examples)]
    return [
        f"Wrote {args.target} from {symbol_file} and {weights_file}.",
        *(
            f"Input {n}: {each.example.dtype} {list(each.declared)}"
            for n, each in described.items()
        ),
        *found,
    ]


def _in_one_line(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if not _ENGINE_TRACE.match(line)]
    text = " ".join(filter(None, lines)).replace("MXNetError: ", "") or type(error).__name__
    if isinstance(error, ConversionError) and error.__cause__:
        return f"{text}: {_in_one_line(error.__cause__)}"
    return text


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    converters = {".onnx": _to_onnx, **dict.fromkeys(files.FORMATS, _to_weights)}
    try:
        if args.target.suffix.lower() not in converters:
            raise ConversionError(f"{args.target} must end in one of {', '.join(converters)}")
        if args.target.is_dir():
            raise ConversionError(f"{args.target} is a folder")
        if args.target.is_file() and not args.overwrite:
            raise ConversionError(f"{args.target} exists; pass --overwrite to replace it")
        print(*converters[args.target.suffix.lower()](args), sep="\n")
    # MXNet's errors and the exporter's refusals are RuntimeErrors.
    except (ConversionError, RuntimeError, ValueError, ImportError, OSError, MemoryError) as error:
        print(f"error: {_in_one_line(error)}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
