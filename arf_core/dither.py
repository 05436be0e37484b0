"""Rounding that keeps a local mean: a smooth 0.3 comes out as three ones in ten, and not as zero."""

import numpy as np
from numpy.typing import DTypeLike

from arf_core.frame import Array

DITHER_SIDE = 16
_BAND_ROWS = 2 * DITHER_SIDE
"""Rounded at a time, so that their float64 copy stays in the cache."""


def _bayer(side: int) -> Array:
    if side == 1:
        return np.zeros((1, 1))
    return np.block([[4 * _bayer(side // 2) + n for n in pair] for pair in ((0, 2), (3, 1))])


DITHER = np.tile((_bayer(DITHER_SIDE) + 0.5) / DITHER_SIDE**2 - 0.5, 2).astype(np.float32)
"""Added before rounding. It is the same in every frame, and whole numbers stay as they are.

Its rows are doubled, so that a vector can start anywhere in the first half.
"""


def dithered(values: Array, dtype: DTypeLike, corner: tuple[int, int] = (0, 0)) -> Array:
    """HxW or HxWx3 floats as integers that fit `dtype`. The first lies at `corner` of its picture."""
    sides = (_BAND_ROWS, values.shape[1])
    rows, columns = ((start + np.arange(side)) % DITHER_SIDE for start, side in zip(corner, sides, strict=True))
    dither, limits = DITHER[rows][:, columns].astype(float, order="C"), np.iinfo(dtype)
    dither, result = dither if values.ndim == 2 else np.dstack([dither] * 3), np.empty(values.shape, dtype)
    highest = np.nextafter(limits.max + 1.0, 0)
    for top in range(0, len(values), _BAND_ROWS):
        band = values[top : top + _BAND_ROWS]
        band = band + dither[: len(band)]
        result[top : top + _BAND_ROWS] = np.rint(band, out=band).clip(limits.min, highest, out=band)
    return result
