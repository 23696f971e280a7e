"""MXNet symbols to ONNX. Importing the converter modules registers their operators."""

from . import attention, convolution, detection, elementwise, layers, recurrent, reductions, shapes

__all__ = [
    "attention",
    "convolution",
    "detection",
    "elementwise",
    "layers",
    "recurrent",
    "reductions",
    "shapes",
]
