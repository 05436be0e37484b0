"""One plane of a video in the adaptive engine: its history, its working memory, and how its noise is mapped."""

import functools
from dataclasses import dataclass

import numpy as np

from arf_core.engines.adaptive.motion import still_field
from arf_core.engines.buffers import Buffers
from arf_core.engines.noise.profile import NoiseProfile, tents
from arf_core.frame import Array
from arf_core.kernels.adaptive import table, warp
from arf_core.kernels.adaptive.maps import CURVE_SIZE
from arf_core.kernels.adaptive.pyramid import BORDER, LEVELS, PIXEL_LIMIT, Pyramid
from arf_core.kernels.adaptive.samples import Scale
from arf_core.kernels.adaptive.tiles import COARSENESS, TILE
from arf_core.kernels.runtime.passes import Packed
from arf_core.kernels.runtime.shorts import ONE

_LEAST_SIDE = 64  # the coarsest level still has more pixels than a filter reaches beyond it
_CURVE_LEVELS = np.linspace(-PIXEL_LIMIT, PIXEL_LIMIT, CURVE_SIZE)
_CREDIBLE = 4.5  # times the largest σ: a change that may still be noise. Rare photons and specks get more
_SPARED = ((2.5, 3.5), (0, 0.12))
"""By `detail`. Where a picture dwarfs its noise, part of what is measured is the shimmer of its own texture."""
HEADROOM = 1.15  # above the largest σ, so that the weights need not be fitted anew for each small change


@dataclass(frozen=True, eq=False)
class Mean:
    """An average of noisy frames."""

    pyramid: list[Array]
    variance: Array
    exposure: Array
    """Where it has been moved onto another frame: see `arf_core.kernels.adaptive.warp.survey`."""

    @functools.cached_property
    def packed(self) -> Packed:
        """The pyramid."""
        return Packed(Pyramid, *self.pyramid)

    @property
    def match(self) -> float:
        """The share of that frame that is like it."""
        return float(self.exposure[warp.MATCH]) / ONE


class Track:
    """It outlives an engine, so that changing the model or the iterations keeps the history."""

    def __init__(self, shape: tuple[int, ...], luma: "Track | None") -> None:
        self.luma, self.shape = luma, shape
        self.height, self.width = (max(-(-side // TILE) * TILE, _LEAST_SIDE) for side in shape)
        ratios = (round(theirs / ours) for theirs, ours in zip((luma or self).shape, shape, strict=True))
        self.halvings = tuple(min(max(ratio, 1).bit_length() - 1, 2) for ratio in ratios)
        """From the luma's size to this one: down, and across."""
        self._buffers = Buffers(np.int16, BORDER)
        self.new, self.result = self.pyramid("new"), self.pyramid("result")
        self.past, self.present = self.mean("one"), self.mean("other")
        """Of the frames before this one, and with it."""
        self.field = still_field(self.new[0])
        self.scale: Scale | None = None
        self.sigma, self.gains = self.plane("sigma", 2), self.plane("gains", 2)
        self.curve = np.zeros(CURVE_SIZE, np.int16)
        self.largest_sigma = 0.0
        """In pixel values. `sigma` is a fraction of it."""
        self.typical_sigma, self.motion_variance, self.tolerance = (np.ones(1, np.float32) for _ in range(3))
        """Where kernels read them."""
        self.limit = np.zeros(4, np.int16)
        """The largest credible change, and the share of the noise that is spared; each twice."""
        self._unevenness = np.empty(0)

    def plane(self, name: str, level: int, channels: int = 1) -> Array:
        return self._buffers.get(name, channels * (self.height >> level), self.width >> level)

    def pyramid(self, name: str) -> list[Array]:
        return [self.plane(name, level) for level in range(LEVELS)]

    def maps(self, name: str) -> list[Array]:
        """For units at half size, a quarter and an eighth. Those at full size use the first."""
        return [self.plane(f"{name} maps", level + 1, table.CHANNELS) for level in range(1, LEVELS)]

    def mean(self, name: str) -> Mean:
        exposure = self._buffers.get(f"{name} exposure", 1, warp.MATCH + 1)[0]
        return Mean(self.pyramid(name), self.plane(f"{name} variance", 2), exposure)

    def map_noise(self, noise: NoiseProfile, sigmas: Array, brightness: Array) -> None:
        """`sigmas` and `brightness` are the profile's curve, in this plane's pixel values and in the luma's."""
        most_uneven = float(noise.unevenness.max())
        sigmas = np.maximum(sigmas * most_uneven, 1)
        largest = float(sigmas.max())
        if not largest <= self.largest_sigma <= largest * HEADROOM**2 or not noise.measured:
            self.largest_sigma = largest * HEADROOM
        typical = float(np.median(sigmas)) / most_uneven * float(noise.unevenness.mean())
        if not self.luma:  # where light is scarce, a cell's brightness is mostly its own noise
            spread = float(brightness[-1] - brightness[0]) ** 2 / 12
            brightness = brightness.mean() + (brightness - brightness.mean()) * (1 + typical**2 / 16 / (spread + 1e-9))
        self.curve[:] = np.interp(_CURVE_LEVELS, brightness, sigmas * (ONE / self.largest_sigma))
        if noise.unevenness is not self._unevenness:
            self._unevenness = noise.unevenness
            _spread_out(noise.unevenness * (ONE / most_uneven), self.gains)
        self.limit[2:] = ONE * np.interp(noise.detail, *_SPARED) * (not noise.from_one_frame)
        self.limit[:2] = min(_CREDIBLE * (1 + noise.skew**2 + 4 * noise.tails) * self.largest_sigma, 2 * PIXEL_LIMIT)
        self.typical_sigma[0] = typical
        self.motion_variance[0] = max(typical / 2**COARSENESS, 1) ** 2 * noise.spectrum[1:4].mean()
        self.tolerance[0] = max(typical, 32) * 0.3 * (1 + np.sqrt(noise.spectrum[0]))


def _spread_out(grid: Array, target: Array) -> None:
    """Bilinearly, from corner to corner."""
    down, across = (tents(np.linspace(0, 1, side), count) for side, count in zip(target.shape, grid.shape, strict=True))
    # A few rows at a time, or BLAS would wake its own threads, which then spin on the kernels' cores.
    target[:] = (down.reshape(-1, 4, len(grid)) @ (0.9999 * grid.astype(np.float32) @ across.T)).reshape(target.shape)
