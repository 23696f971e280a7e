"""MXNet's operator namespaces, which are generated at import and so have no static types."""

import importlib
from typing import Any

sym: Any = importlib.import_module("mxnet.symbol")
nd: Any = importlib.import_module("mxnet.ndarray")
