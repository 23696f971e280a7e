"""Measures our packages beside the wheel, PyTorch, JAX, NumPy and onnxruntime."""
