"""A unit in floats, on a batch of square crops, and its gradient.

The arithmetic is that of `arf_core.kernels.adaptive.bank` and `stage`.
"""
