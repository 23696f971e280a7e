"""A model's inputs: what the user said of them, and example values."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mxnet.base import MXNetError
from numpy.typing import NDArray

from . import ConversionError
from .params import TYPE_NAMES

# Not 1, which broadcasts and so would hide a size that cannot really vary.
_DEFAULT_EXAMPLE_SIZE = 2
_SIZE = re.compile(r"(?:(?P<name>[A-Za-z_]\w*)(?::|$))?(?P<example>[1-9][0-9]*)?")
_WEIGHT_ENDINGS = ("weight", "bias", "gamma", "beta", "_mean", "_var")
_LOSS_LAYERS = ("SoftmaxOutput", "RegressionOutput", "SVMOutput")


@dataclass(frozen=True)
class Input:
    example: NDArray[Any]
    declared: tuple[int | str, ...]

    def fits(self) -> bool:
        return len(self.declared) == self.example.ndim and all(
            isinstance(size, str) or size == real
            for size, real in zip(self.declared, self.example.shape, strict=True)
        )


def describe(
    symbol: Any,
    weights: Mapping[str, NDArray[Any]],
    shapes: Sequence[str],
    dtypes: Sequence[str],
    examples: Mapping[str, NDArray[Any]],
) -> dict[str, Input]:
    """Each input in the symbol's order, from the texts of --shape and --dtype."""
    graph = json.loads(symbol.tojson())
    read = _read_at_inference(graph)
    names = [n for n in dict.fromkeys(symbol.list_inputs()) if n in read and n not in weights]
    named = {*examples, *(text.rpartition("=")[0] for text in shapes)}
    if absent := [name for name in names if name.endswith(_WEIGHT_ENDINGS) and name not in named]:
        raise ConversionError(
            f"the weights have no {_listed(absent)}: use the file that was saved with the graph, "
            "not that of save_parameters()"
        )
    sizes = {name: _parse_shape(text) for name, text in _by_name("--shape", shapes, names).items()}
    if len(dtypes) == 1 and "=" not in dtypes[0]:
        dtypes = [dtypes[0]] * len(names)
    types = _inferred_types(symbol, weights)
    types |= {name: _parse_type(text) for name, text in _by_name("--dtype", dtypes, names).items()}
    if missing := [name for name in names if name not in sizes and name not in examples]:
        raise ConversionError(
            f"there is no shape for {_listed(missing)}: "
            f"add one like --shape {missing[0]}=1,3,224,224"
        )
    inputs = {}
    for name in names:
        if name in examples:
            example = np.asarray(examples[name], types.get(name))
        else:
            values = _made_up_values(graph, name, sizes[name][0])
            example = np.asarray(values, types.get(name, np.float32))
        inputs[name] = Input(example, sizes[name][1] if name in sizes else example.shape)
        if not inputs[name].fits():
            raise ConversionError(
                f"the example of {name} has the shape {example.shape}, unlike --shape"
            )
    return inputs


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def _read_at_inference(graph: Any) -> Collection[str]:
    """All but the labels of a Module's loss layers."""
    read = {head[0] for head in graph["heads"]}
    for node in graph["nodes"]:
        entries = node["inputs"][:1] if node["op"].endswith(_LOSS_LAYERS) else node["inputs"]
        read.update(entry[0] for entry in entries)
    return {graph["nodes"][index]["name"] for index in read}


def _by_name(option: str, texts: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """A text without a name is for the next input that no text names."""
    pairs = [(name.strip(), value) for name, _, value in (text.rpartition("=") for text in texts)]
    unnamed = (name for name in names if name not in dict(pairs))
    found = {}
    for (name, value), text in zip(pairs, texts, strict=True):
        name = name or next(unnamed, "")
        if name not in names:
            raise ConversionError(f"{option} {text} fits no input; the model has {_listed(names)}")
        if name in found:
            raise ConversionError(f"{option} is given twice for {name}")
        found[name] = value.strip()
    return found


def _parse_shape(text: str) -> tuple[tuple[int, ...], tuple[int | str, ...]]:
    """The example's shape, and the same with names for the sizes that vary."""
    separator = "x" if re.fullmatch("[0-9x]+", text) else ","
    shape, declared = [], []
    for part in text.strip("()[], ").split(separator):
        size = _SIZE.fullmatch(part.strip())
        if not size or not size[0]:
            raise ConversionError(
                f"cannot read the shape {text!r}: each size is a positive number, "
                "a name such as batch, or both, as in height:224"
            )
        shape.append(int(size["example"] or _DEFAULT_EXAMPLE_SIZE))
        declared.append(size["name"] or shape[-1])
    return tuple(shape), tuple(declared)


def _parse_type(text: str) -> np.dtype[Any]:
    if text.lower() not in TYPE_NAMES:
        raise ConversionError(f"there is no type {text!r}; choose from {', '.join(TYPE_NAMES)}")
    return np.dtype(text.lower())


def _inferred_types(symbol: Any, weights: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """The types that the weights force, such as float16 for the input of a float16 network."""
    names = symbol.list_arguments()
    try:
        inferred = symbol.infer_type_partial(
            **{n: weights[n].dtype for n in weights.keys() & names}
        )[0]
    except MXNetError:  # Some operators, such as Embedding, must be told their input's type.
        return {}
    return {name: dtype for name, dtype in zip(names, inferred or (), strict=False) if dtype}


def _made_up_values(graph: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    generator = np.random.default_rng(list(name.encode()))
    for node in graph["nodes"]:
        is_embedding = node["op"] in ("Embedding", "_npx_embedding")
        if is_embedding and graph["nodes"][node["inputs"][0][0]]["name"] == name:
            return generator.integers(int(node["attrs"]["input_dim"]), size=shape)
    # These round down to 1, so they also serve as indices and as lengths.
    return generator.uniform(1, 1.99, shape)
