"""What is known of one plane's noise."""

from dataclasses import dataclass, field

import numpy as np

from arf_core.frame import Array
from arf_core.kernels.adaptive.tiles import TILE
from arf_core.kernels.spectra import BANDS

KNOTS, GRID = 9, 5
"""Of the curve over brightness, and a side of the grid over the picture."""
BAND_EDGES = (3.2, 5.7, 9.0, 13.0)
"""Radii that part the bands, in the frequencies of a tile's DCT: 16 is the finest along one axis."""
_FULL_RANGE = np.linspace(0, 255, KNOTS)
_WHITE, _EVEN = np.ones(BANDS), np.ones((GRID, GRID))


def band_masks(frequencies: Array) -> Array:
    """BANDS x N x N: which band each pair of `frequencies` belongs to."""
    bands = np.digitize(np.hypot(frequencies[:, None], frequencies), BAND_EDGES)
    return np.array([bands == band for band in range(BANDS)], np.float32)


BAND_SHARES = band_masks(np.arange(TILE)).mean(axis=(1, 2))
"""Each band's share of white noise."""


def tents(places: Array, count: int) -> Array:
    """The weights, along a new last axis, that interpolate `count` even knots linearly at `places` from 0 to 1."""
    return np.asarray(np.maximum(1 - np.abs(places[..., None] * (count - 1) - np.arange(count)), 0), np.float32)


def lag_covariances(level: int, side: int) -> Array:
    """BANDS x taps x taps: of unit noise in each band, in a square of pixels that were halved `level` times."""
    frequencies = np.fft.fftfreq(64)
    power = band_masks(np.abs(frequencies) * 2 * TILE).astype(np.float64)
    for finer in range(level):
        pair_mean = np.cos(np.pi * frequencies * 2**finer) ** 2
        power *= np.outer(pair_mean, pair_mean)
    down, across = ((axis[:, None] - axis) * 2**level for axis in np.indices((side, side)).reshape(2, -1))
    return np.asarray(np.fft.ifft2(power).real[:, down, across])


@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """Levels are in 8-bit steps at any depth."""

    sigma: float
    """Over the whole picture."""
    brightness: Array
    """Rising, over the range that the picture uses."""
    sigma_by_brightness: Array
    spectrum: Array = field(default_factory=lambda: _WHITE)
    """Power in each band, coarse to fine, against white noise of the same σ."""
    renewal: float = 1.0
    """The share that is new in each frame: below 1 after a codec or a camera's own filter."""
    unevenness: Array = field(default_factory=lambda: _EVEN)
    """Factors of σ on a grid that reaches the picture's corners, as after a lens correction."""
    skew: float = 0.0
    """From 0 for symmetric noise to 2 for rare photons."""
    tails: float = 0.0
    """The log of its kurtosis over a Gaussian's, up to 1: a camera's own filter leaves a few large specks."""
    detail: float = 0.0
    """The log of a typical tile's variance over the noise's, up to 5: how much there is to lose."""
    measured: bool = True
    from_one_frame: bool = False
    """Then some of it may be texture."""

    @staticmethod
    def white(sigma: float) -> "NoiseProfile":
        return NoiseProfile(sigma, _FULL_RANGE, np.full(KNOTS, sigma), measured=False)
