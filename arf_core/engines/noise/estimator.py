"""Following a video's noise over time: steady while it is steady, and quick when it changes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arf_core.engines.model_file import Model, shipped_model
from arf_core.engines.noise.network import SHAPES, STILL, VIDEO, gather_evidence, infer, scatter_places, tile_records
from arf_core.engines.noise.profile import BAND_SHARES, GRID, KNOTS, NoiseProfile
from arf_core.frame import Array
from arf_core.kernels.spectra import BANDS, KURTOSIS, SKEW

PREFIX = "noise/"
"""Of the estimator's arrays in a model file."""
OLDEST = 12
"""A frame is kept for comparison for about so long: a codec's noise lingers, but unlike texture it does not last."""
_FIRST_ROUNDS = 4
"""Samples of a frame that has no past, where texture is hardest to tell from noise."""
_WAITS = (0, 0, 2, 5, 5, 11, 47)  # frames without a sample after the first, the second and so on
_SLOWEST_RATE = 0.25
JUMP = 1.3
"""A change by this factor is a new scene or exposure, not scatter."""
_SETTLED, _LAG = 5, 1.15  # a mean of more samples that is off by this factor has fallen behind, and is renewed
_GAUSSIAN_KURTOSIS = 2.8  # as the lower tiles read it
_MIDDLE = slice(1, BANDS - 1)
Weights = dict[str, dict[str, Array]]


def estimator_weights(model: Model | None = None) -> Weights:
    """The model's own, or else the default model's."""
    if not (model and any(name.startswith(PREFIX) for name in model.arrays)):
        model = shipped_model("adaptive")
    model.require({f"{PREFIX}{name}/{part}": shape for name in (STILL, VIDEO) for part, shape in SHAPES.items()})
    return {name: {part: model.arrays[f"{PREFIX}{name}/{part}"] for part in SHAPES} for name in (STILL, VIDEO)}


class NoiseEstimator:
    """Owned by one thread."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.profiles: list[NoiseProfile] = []
        """Luma first. The list is replaced, never changed."""
        self.latest: list[NoiseProfile] = []
        """The same, but for a rise that has been seen only once: a cut, or motion that was lost, looks just like it."""
        self.frames_seen = 0
        """Since the noise last jumped: how far the profiles can be trusted."""
        self._rng = np.random.default_rng(0)
        self._samples = 0  # in the running mean
        self._older: list[Array] = []
        self._age = 0  # of `_older`, in frames
        self._wait = 0

    def start(self, planes: Sequence[Array], unit: float, threads: int) -> None:
        """Forget the past, and measure 2-D `planes`, luma first, in which an 8-bit level is `unit`."""
        self._samples = 0
        for _ in range(_FIRST_ROUNDS):
            self._absorb(self._sample([[plane] for plane in planes], 0, None, unit, threads))
        self._restart(self.latest)
        self.profiles = self.latest

    def follow(
        self,
        planes: Sequence[Array],
        earlier: Sequence[Array],
        field: Array | None,
        is_unusual: bool,
        is_drifting: bool,
        unit: float,
        threads: int,
    ) -> bool:
        """Take in the frame after `earlier`, with its motion if that is known. Returns whether it was sampled.

        Most frames need no look. An unusual one gets it at once, and a drift soon.
        """
        if is_drifting:
            self._wait = min(self._wait, OLDEST - 1)
        if not self._older and (self._wait < OLDEST or is_unusual):
            self._older, self._age = [plane.copy() for plane in earlier], 0
        self._age, self._wait, self.frames_seen = self._age + 1, self._wait - 1, self.frames_seen + 1
        if self._wait >= 0 and not is_unusual:
            return False
        sample = self._sample(list(zip(planes, earlier, self._older, strict=True)), self._age, field, unit, threads)
        if self._samples and differ(sample[0].sigma, self.latest[0].sigma):
            self._restart(sample)  # which straddles the jump
            if sample[0].sigma < self.profiles[0].sigma:
                self.profiles = sample
        else:
            if self._samples > _SETTLED and differ(sample[0].sigma, self.latest[0].sigma, _LAG):
                self._samples = 1
            self._absorb(sample)
            self.profiles = self.latest
            self._wait = _WAITS[min(self._samples, len(_WAITS)) - 1]
        if self._age >= OLDEST:
            self._older = []
        return True

    def _restart(self, latest: list[NoiseProfile]) -> None:
        """These serve for one frame only: the next tells far more."""
        self.latest, self._samples, self._older, self._wait = latest, 0, [], 0
        self.frames_seen = int(not latest[0].from_one_frame)

    def _sample(
        self, planes: Sequence[Sequence[Array]], age: int, field: Array | None, unit: float, threads: int
    ) -> list[NoiseProfile]:
        places = scatter_places(self._rng)
        records = tile_records(places, planes, age, field, threads)
        return [self._profile(records, places, index, age, unit) for index in range(len(planes))]

    def _profile(self, planes: list[Array], places: Array, index: int, age: int, unit: float) -> NoiseProfile:
        records, gathered = planes[index], gather_evidence(planes, places, index, age)
        if gathered is None:
            return replace(NoiseProfile.white(0), measured=True, from_one_frame=not age)
        evidence, quiet, brightness = gathered
        surface, spectrum = infer(np, self.weights[VIDEO if age else STILL], evidence)
        factors, usable = np.exp(np.clip(surface, -16, 8) / 2), evidence.usable > 0
        variances = quiet * np.exp(np.clip(evidence.knots[usable] @ surface, -16, 8))
        records, powers, renewal = records[usable], np.exp(spectrum), 1.0
        if age:  # the change of a still tile is twice the noise that is new
            ratios = records[:, BANDS:][:, _MIDDLE].sum(axis=1) / (2 * variances * powers[_MIDDLE].sum())
            renewal = min(_quantile(ratios, 0.4), 1.5)
        return NoiseProfile(
            math.sqrt(variances.mean()) / unit,
            brightness / unit,
            factors[:KNOTS] * (math.sqrt(quiet) / unit),
            powers,
            renewal,
            factors[KNOTS:].reshape(GRID, GRID),
            min(max(_quantile(records[:, SKEW], 0.25), 0), 2),
            math.log(min(max(_quantile(records[:, KURTOSIS], 0.3) / _GAUSSIAN_KURTOSIS, 1), math.e)),
            math.log(min(max(_quantile(records[:, :BANDS] @ BAND_SHARES / variances, 0.5), 1), math.e**5)),
            from_one_frame=not age,
        )

    def _absorb(self, sample: list[NoiseProfile]) -> None:
        self._samples += 1
        rate = max(1 / self._samples, _SLOWEST_RATE)
        self.latest = sample if rate == 1 else [_mix(*pair, rate) for pair in zip(self.latest, sample, strict=True)]


def _quantile(values: Array, share: float) -> float:
    return float(np.sort(values)[int(len(values) * share)])


def differ(a: float, b: float, factor: float = JUMP) -> bool:
    return max(a, b) > factor * min(a, b)


def _mix(old: NoiseProfile, new: NoiseProfile, rate: float) -> NoiseProfile:
    names = ("sigma", "brightness", "spectrum", "renewal", "unevenness", "skew", "tails", "detail")
    mixed = {name: getattr(old, name) + rate * (getattr(new, name) - getattr(old, name)) for name in names}
    before, now = (np.interp(mixed["brightness"], each.brightness, each.sigma_by_brightness) for each in (old, new))
    return replace(new, sigma_by_brightness=before + rate * (now - before), **mixed)
