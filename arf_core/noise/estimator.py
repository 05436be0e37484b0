"""Following a video's noise over time: steady while it is steady, and quick when it changes."""

import math
from dataclasses import replace

import numpy as np

from arf_core.frame import Array
from arf_core.kernels.spectra import BANDS, MEAN
from arf_core.model_file import shipped_model
from arf_core.noise.network import gather_evidence, infer, scatter_places, tile_records
from arf_core.noise.profile import NoiseProfile

_FIRST_ROUNDS = 4
"""Samples of a frame that has no past, where texture is hardest to tell from noise."""
_INTERVAL = 4
_SLOWEST_RATE = 0.15
_JUMP = 1.3
"""A change by this factor is a new scene or exposure, not scatter."""
_TINY = 1e-9


class NoiseEstimator:
    """Owned by one thread."""

    def __init__(self) -> None:
        self._weights = shipped_model("noise").arrays
        self._rng = np.random.default_rng(0)
        self._profiles: list[NoiseProfile] = []
        self._samples = 0  # in the running mean
        self._wait = 0
        self._activity = 0.0

    def update(self, planes: list[Array], earlier: list[Array] | None, unit: float) -> list[NoiseProfile]:
        """Profiles of 2-D `planes`, luma first, in which an 8-bit level is `unit`. `earlier` is the frame before."""
        if earlier is None or not self._profiles:
            self._profiles, self._samples, self._wait = [], 0, 0
            for _ in range(_FIRST_ROUNDS):
                self._absorb(self._sample(planes, None, unit))
            self._samples = 0  # the next frame's evidence is far better
        elif self._is_due(planes[0], earlier[0]):
            sample = self._sample(planes, earlier, unit)
            if _differ(sample[0].sigma, self._profiles[0].sigma):
                self._samples = 0
            self._absorb(sample)
            self._wait = _INTERVAL - 1 if self._samples >= _INTERVAL else 0
        return self._profiles

    def _is_due(self, luma: Array, earlier: Array) -> bool:
        sparse = tuple(slice(None, None, side // 48 + 1) for side in luma.shape)
        activity = float(np.abs(np.subtract(luma[sparse], earlier[sparse], dtype=np.float32)).mean())
        self._wait -= 1
        due, self._activity = self._wait < 0 or _differ(activity, self._activity), activity
        return due

    def _sample(self, planes: list[Array], earlier: list[Array] | None, unit: float) -> list[NoiseProfile]:
        places = scatter_places(self._rng)
        records = [tile_records(plane, earlier[n] if earlier else None, places) for n, plane in enumerate(planes)]
        return [self._profile(records, index, unit) for index in range(len(planes))]

    def _profile(self, planes: list[Array], index: int, unit: float) -> NoiseProfile:
        records, gathered = planes[index], gather_evidence(planes, index)
        if gathered is None:
            return replace(NoiseProfile.white(_TINY), measured=True)
        evidence, quiet, knots = gathered
        curve, spectrum, trust = infer(np, self._weights, evidence)
        sigmas = np.exp(np.clip(curve, -12, 8) / 2) * (math.sqrt(quiet) / unit)
        sigma = math.sqrt(evidence.usable @ (evidence.knots @ sigmas) ** 2 / evidence.usable.sum())
        middle = records[:, 1 : BANDS - 1].sum(axis=1), records[:, BANDS + 1 : MEAN - 1].sum(axis=1)
        renewal = np.minimum(middle[1] / (2 * middle[0] + _TINY * quiet), 1.5) @ trust / trust.sum()
        return NoiseProfile(sigma, knots / unit, sigmas, np.exp(spectrum), float(renewal) if middle[1].any() else 1.0)

    def _absorb(self, sample: list[NoiseProfile]) -> None:
        self._samples += 1
        rate = max(1 / self._samples, _SLOWEST_RATE)
        if rate < 1:
            sample = [_mix(old, new, rate) for old, new in zip(self._profiles, sample, strict=True)]
        self._profiles = sample


def _differ(a: float, b: float) -> bool:
    return max(a, b) > _JUMP * min(a, b)


def _mix(old: NoiseProfile, new: NoiseProfile, rate: float) -> NoiseProfile:
    brightness = old.brightness + rate * (new.brightness - old.brightness)
    before, now = (np.interp(brightness, profile.brightness, profile.sigma_by_brightness) for profile in (old, new))
    return NoiseProfile(
        old.sigma + rate * (new.sigma - old.sigma),
        brightness,
        before + rate * (now - before),
        old.spectrum + rate * (new.spectrum - old.spectrum),
        old.renewal + rate * (new.renewal - old.renewal),
    )
