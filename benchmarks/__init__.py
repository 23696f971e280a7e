"""Measures our packages beside the wheel, PyTorch, JAX and NumPy."""
