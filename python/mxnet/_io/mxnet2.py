"""The files of MXNet 2: arrays in a NumPy archive, and graphs with newer names and keywords."""

import ctypes
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import _LIB
from . import locations
from .errors import DataError, MXNetError

_VERSION = re.compile(r'"mxnet_version"\s*:\s*\[\s*"int"\s*,\s*2\d{4}\s*\]')
# New keywords that change nothing at these values.
_NEUTRAL = {"None", "False", "0"}
_CHANGED = {"GroupNorm": "its parameters are for each channel there, and for each group here"}


def _start(uri: str, size: int = -1) -> bytes:
    """Missing and remote files are left to the engine."""
    if not locations.is_local(uri):
        return b""
    try:
        with open(locations.local_path(uri), "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def is_archive(uri: str) -> bool:
    return _start(uri, 2) == b"PK"


def arrays(uri: str, make: Callable[..., Any]) -> list[Any] | dict[str, Any]:
    try:
        with np.load(locations.local_path(uri), allow_pickle=False) as archive:
            found = {name: archive[name] for name in archive.files}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise DataError(f"cannot load {uri}: {error}") from None
    for name, values in found.items():
        if name.endswith("/format") or not isinstance(values, np.ndarray):
            raise DataError(f"cannot load {uri}: {name} belongs to no dense array")
        if values.dtype.kind not in "fiub":
            raise DataError(f"cannot load {uri}: MXNet has no type {values.dtype}, as in {name}")
    made = {name: make(values, dtype=values.dtype.type) for name, values in found.items()}
    is_list = list(made) == [f"arr_{number}" for number in range(len(made))]
    return list(made.values()) if is_list else made


def graph_in(uri: str) -> str | None:
    """The text of a file's graph, if MXNet 2 saved it."""
    text = _start(uri).decode(errors="replace")
    return text if _VERSION.search(text) else None


def for_our_engine(text: str) -> str:
    """Takes any graph whose text has been checked."""
    if not _VERSION.search(text):
        return text
    graph = json.JSONDecoder(strict=False).raw_decode(text.lstrip())[0]
    _rewrite(graph)
    return json.dumps(graph, ensure_ascii=False)


def _rewrite(graph: Any) -> None:
    from ..operator import get_operator_arguments

    graph.get("attrs", {})["mxnet_version"] = ["int", 10901]
    for node in (each for each in graph["nodes"] if each["op"] != "null"):
        name = node["op"]
        refusal = f"MXNet 2 saved this graph, and its operator {name} (in {node['name']})"
        known = [each for each in (name, name.replace("_npi_", "_np_", 1)) if _exists(each)]
        if not known or name in _CHANGED or node.get("subgraphs"):
            reason = _CHANGED.get(name, "it differs there" if known else "it is new")
            raise MXNetError(f"{refusal} cannot be loaded: {reason}")
        node["op"], keywords = known[0], node.get("attrs", {})
        for key in keywords.keys() - set(get_operator_arguments(known[0]).names):
            if not key.startswith("__") and (value := keywords.pop(key)) not in _NEUTRAL:
                raise MXNetError(f"{refusal} has the new keyword {key}={value}")


def _exists(name: str) -> bool:
    return bool(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(ctypes.c_void_p())) == 0)
