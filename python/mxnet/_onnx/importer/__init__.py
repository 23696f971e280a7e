"""ONNX to MXNet symbols. Importing the converter modules registers their operators."""

from . import convolution, elementwise, layers, products, recurrent, reductions, shapes

__all__ = ["convolution", "elementwise", "layers", "products", "recurrent", "reductions", "shapes"]
