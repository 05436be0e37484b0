"""Choosing how a plane's samples become the kernels' 16-bit pixels."""

import math

import numpy as np

from arf_core.engines.samples import sparse_grid
from arf_core.frame import Array
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT
from arf_core.kernels.adaptive.samples import BYTE_SCALE, Scale

_LEAST_STEPS, _MOST_STEPS = 40, 1024  # pixel values to one σ: fewer add rounding to the noise, and more leave no room
_SLACK = 3  # a scale is kept until it is so many times off, since each change rounds the history


def scale_for(source: Array, sigma: float, current: Scale | None) -> Scale:
    """`current` if it still serves. `sigma` is in sample values."""
    if source.dtype == np.uint8:
        return BYTE_SCALE
    probes = sparse_grid(source)
    low, high = float(probes.min()) - 2 * sigma, float(probes.max()) + 2 * sigma
    roomy = 1.4 * PIXEL_LIMIT / (high - low + 1e-30)
    gain = min(max(roomy, _LEAST_STEPS / sigma), _MOST_STEPS / sigma)
    if current and _LEAST_STEPS / _SLACK < sigma * current.gain < _MOST_STEPS * _SLACK:
        is_folded = max(high - current.middle, current.middle - low) * current.gain > PIXEL_LIMIT
        if not is_folded or roomy < gain:
            return current
    middle = (low + high) / 2 if roomy >= gain else float(np.median(probes))
    return Scale(middle, 2 ** (math.floor(4 * math.log2(gain)) / 4))  # so that σ's last digits change no pixel
