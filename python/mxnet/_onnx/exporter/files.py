"""The model to export, read with the meaning of shapes that it was written for.

In `mx.nd` an unknown size is 0 and a scalar has shape (1,). In `mx.np` they are -1 and ().
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from mxnet.base import MXNetError
from mxnet.ndarray import load as load_arrays
from mxnet.symbol import Symbol, load_json
from mxnet.symbol import load as load_symbol
from mxnet.util import is_np_shape, np_array, np_shape
from numpy.typing import NDArray

# The mark that MXNet saves under `set_np`, or an operator that only `mx.np` and `npx` have.
_NUMPY_GRAPH = re.compile(rb'"is_np_shape"\s*:|"op"\s*:\s*"_np(?!_cumsum)')


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _arrays(path: str) -> Any:
    """MXNet reads a file only in the mode that it was saved in, which need not be the graph's."""
    try:
        return load_arrays(path) or {}
    except MXNetError:
        with suppress(MXNetError), np_shape(not is_np_shape()):
            return {name: array.asnumpy() for name, array in dict(load_arrays(path)).items()}
        raise


def _weights(params: Any, used: set[str]) -> dict[str, NDArray[Any]]:
    params = _arrays(os.fspath(params)) if _is_path(params) else params
    groups = params if isinstance(params, list | tuple) else [params]
    if not all(isinstance(group, Mapping) for group in groups):
        raise ValueError("params must be named arrays or a file")
    weights = {}
    for group in groups:
        for key, array in group.items():
            name = key.removeprefix("arg:").removeprefix("aux:")
            if name in used:
                weights[name] = array if isinstance(array, np.ndarray) else array.asnumpy()
    return weights


@contextmanager
def loaded(sym: Any, params: Any) -> Iterator[tuple[Any, dict[str, NDArray[Any]]]]:
    """The symbol and its weights. Inside the block, MXNet infers shapes as the symbol expects."""
    for path in filter(_is_path, (sym, params)):
        if not os.path.isfile(path):
            raise ValueError(f"Symbol and params files provided are invalid: no file {path}")
    if not (_is_path(sym) or isinstance(sym, Symbol)):
        raise ValueError("sym must be a Symbol or a file")
    text = Path(sym).read_bytes() if _is_path(sym) else sym.tojson(remove_amp_cast=False).encode()
    with np_array(False), np_shape(bool(_NUMPY_GRAPH.search(text))):
        symbol = load_symbol(os.fspath(sym)) if _is_path(sym) else load_json(text.decode())
        yield symbol, _weights(params, set(symbol.list_inputs()))
