"""A unit in floats, on a batch of square crops, and its gradient. XLA takes four times as long for the same.

The arithmetic is that of `arf_core.kernels.adaptive.bank` and `stage`.
"""
