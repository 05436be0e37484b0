"""Watching the frames of a video go by: which are repeats, and when the noise needs another look."""

import enum

import numpy as np

from arf_core.engines.job import FrameJob
from arf_core.engines.noise.estimator import NoiseEstimator, Weights, differ
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.engines.samples import sparse_grid
from arf_core.frame import Array
from arf_core.kernels import rows
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass

_REPEAT = 0.3
"""A frame that changes by less than this share of the usual change, and of σ, brings no new sample of the noise."""
_MOST_REPEATS = 10  # of those in a row that are not exact; after them, the noise is taken to have fallen
_DRIFT = 0.08  # of the usual change: after so much, the noise may have changed too
_RATE = 0.3  # at which the usual change follows


class Change(enum.Enum):
    NONE = "the frame before, exactly"
    SLIGHT = "its noise is that of the frame before: a repeat with a clock on it, or with a frame grabber's noise"
    FULL = "a new frame"


class NoiseWatch:
    """Call `compare` and then `measure` for each frame. Owned by one thread."""

    def __init__(self, weights: Weights) -> None:
        self.estimator = NoiseEstimator(weights)
        self._earlier: list[Array] = []
        self._copying: list[Pass] = []
        self._probes = np.empty(0, np.float32)
        self._change, self._repeats = Change.FULL, 0
        self._usual, self._is_unusual = 0.0, False
        self._usual_when_sampled = 0.0
        self._given = [NoiseProfile.white(0)]
        self._is_following = False

    @property
    def has_seen_frames(self) -> bool:
        return bool(self._earlier)

    @property
    def is_guessing(self) -> bool:
        """Whether the last estimate rests on one frame."""
        return self._is_following and not self.estimator.frames_seen

    def compare(self, job: FrameJob) -> Change:
        probes = sparse_grid(job.sources[0]).astype(np.float32)
        before, self._probes, self._change = self._probes, probes, Change.FULL
        if not self._earlier:
            return self._change
        steps = np.abs(probes - before)
        activity, known = float(steps.sum()) / steps.size, job.settings.sigma
        if not activity and all(map(np.array_equal, job.sources, self._earlier)):
            self._change = Change.NONE
            return self._change
        sigma = self.estimator.latest[0].sigma if known is None and self._is_following else known or 0
        limit = _REPEAT * min(self._usual, sigma * job.unit)
        # A few probes on a clock must not count for much.
        if self._repeats < _MOST_REPEATS and float(np.minimum(steps, 10 * limit).sum()) < limit * steps.size:
            self._change, self._repeats = Change.SLIGHT, self._repeats + 1
            return self._change
        self._is_unusual, self._repeats = differ(activity, self._usual), 0
        self._usual = activity if self._is_unusual else self._usual + _RATE * (activity - self._usual)
        return self._change

    def measure(self, job: FrameJob, field: Array | None = None) -> list[NoiseProfile]:
        """Profiles, luma first. They are the same objects for as long as they hold. `field` is the luma's motion."""
        known = job.settings.sigma
        if known is not None:
            if self._given[0].sigma != known or len(self._given) != len(job.sources):
                self._given = [NoiseProfile.white(known)] * len(job.sources)
        elif not self._is_following:
            self.estimator.start(job.sources, job.unit, job.threads)
        elif self._change is Change.FULL:
            alarms = (self._is_unusual, abs(self._usual - self._usual_when_sampled) > _DRIFT * self._usual)
            if self.estimator.follow(job.sources, self._earlier, field, *alarms, job.unit, job.threads):
                self._usual_when_sampled = self._usual
        self._is_following = known is None
        if self._change is not Change.NONE:
            if not self._earlier:
                self._earlier = [np.empty(plane.shape, plane.dtype) for plane in job.sources]
                self._copying = [Pass(rows.copy, len(each), each.nbytes // 32, None, each) for each in self._earlier]
            workers.run(list(map(Pass.on, self._copying, job.sources)), job.threads)
        return self.estimator.profiles if known is None else self._given
