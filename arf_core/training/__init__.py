"""Fitting models. Needs the `train` extra."""
