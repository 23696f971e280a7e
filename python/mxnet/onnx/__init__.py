"""Export to ONNX."""

from .mx2onnx import export_model, get_operator_support

__all__ = ["export_model", "get_operator_support"]
