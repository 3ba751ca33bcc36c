"""Faber beside JAX, PyTorch and NumPy. docs/performance.md has the method."""
