"""Find a model's files, and read or write weights in the format that a name implies."""

import re
from pathlib import Path
from types import ModuleType

from mxnet._io.atomic import replacing

from . import ConversionError, npz, params, safetensors
from .weights import Weights

FORMATS = {".params": params, ".safetensors": safetensors, ".npz": npz}
_SYMBOL_ENDING = "-symbol.json"


def format_of(path: Path) -> ModuleType:
    if path.suffix.lower() not in FORMATS:
        raise ConversionError(f"{path} is no file of weights: those end in {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def read(path: Path) -> Weights:
    reader = format_of(path)
    try:
        weights: Weights = reader.read(path)
    except (ConversionError, OSError):
        raise
    # What a damaged file raises is each reader's own affair.
    except Exception as error:
        raise ConversionError(f"cannot read {path}") from error
    return weights


def write(weights: Weights, path: Path) -> None:
    with replacing(path) as draft:
        format_of(path).write(weights, draft)


def find_symbol(source: Path) -> Path:
    """`source` is a model's prefix or either of its files."""
    symbol = source
    if source.suffix.lower() != ".json":
        symbol = Path(_prefix(source) + _SYMBOL_ENDING)
    if not symbol.is_file():
        raise ConversionError(
            f"there is no {symbol}: ONNX needs the graph that export() or save_checkpoint() writes"
        )
    return symbol


def find_weights(source: Path, epoch: int | None) -> Path:
    """`source` itself, or the weights of the model that it names. By default, the last epoch's."""
    if source.suffix.lower() in FORMATS:
        if epoch is not None:
            raise ConversionError(f"--epoch has no meaning for {source}; give the model's prefix")
        return source
    prefix = Path(_prefix(source) + "-")
    saved = {
        int(match[1]): path
        for path in prefix.parent.iterdir()
        if (match := re.fullmatch(re.escape(prefix.name) + r"([0-9]{4,})\.params", path.name))
    }
    if not saved:
        raise ConversionError(
            f"{source} does not end in {', '.join(FORMATS)}, and there is no {prefix}NNNN.params"
        )
    if epoch is not None and epoch not in saved:
        raise ConversionError(f"{source} has no epoch {epoch}, only {sorted(saved)}")
    return saved[max(saved) if epoch is None else epoch]


def _prefix(source: Path) -> str:
    weights = "|".join(map(re.escape, FORMATS))
    return re.sub(rf"((-symbol)?\.json|(-[0-9]{{4,}})?({weights}))$", "", str(source), flags=re.I)
