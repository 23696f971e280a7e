"""ONNX export and import. `onnx` is optional, so only functions import it."""

from types import ModuleType


class UnsupportedError(NotImplementedError, AttributeError):
    """A model that cannot be converted faithfully. The wheel raised either base class."""


def require_onnx() -> ModuleType:
    """The `onnx` module, or an ImportError that says how to get it."""
    try:
        import onnx
        import onnx.reference
    except ImportError as error:
        raise ImportError(
            "ONNX export and import need the package onnx, 1.14 or newer: "
            f"install it with conda or pip ({error})"
        ) from error
    module: ModuleType = onnx
    return module
