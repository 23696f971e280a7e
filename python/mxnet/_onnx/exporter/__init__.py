"""MXNet symbols to ONNX. Importing the converter modules registers their operators."""

from . import (
    attention,
    convolution,
    detection,
    elementwise,
    layers,
    numpy_math,
    numpy_shapes,
    recurrent,
    reductions,
    sampling,
    shapes,
)

__all__ = [
    "attention",
    "convolution",
    "detection",
    "elementwise",
    "layers",
    "numpy_math",
    "numpy_shapes",
    "recurrent",
    "reductions",
    "sampling",
    "shapes",
]
