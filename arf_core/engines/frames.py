"""From a caller's frame to an engine's job, and from the job back to a frame like the caller's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arf_core.engines.buffers import Buffers
from arf_core.engines.job import FrameJob
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.engines.samples import checked_planes, clip_range, full_scale, join_rgb, noise_gain, split_planes
from arf_core.frame import Array, Planes
from arf_core.settings import Settings


@dataclass(frozen=True)
class Input:
    """A frame that has been checked."""

    given: Planes
    planes: Planes
    """The same, as kernels can read them."""
    peak: float
    into: Array | None = None
    """Where the result of a grey frame is to go: like its plane, with contiguous rows."""

    @staticmethod
    def checked(planes: Planes, peak: float | None, into: Array | None = None) -> "Input":
        readable = checked_planes(planes)
        return Input(planes, readable, full_scale(readable[0], peak), into)

    @property
    def form(self) -> object:
        """Frames of one form can share a history."""
        return (self.peak, *((plane.shape, plane.dtype) for plane in self.planes))

    def job(self, settings: Settings, buffers: Buffers, threads: int, progress: Callable[[float], None]) -> FrameJob:
        """That of an RGB frame holds until `buffers` serve another."""
        first, sources = self.planes[0], split_planes(self.planes, buffers, threads)
        if first.ndim == 3:
            targets = [buffers.get(f"out {n}", *first.shape[:2]) for n in range(3)]
        elif self.into is not None:
            targets = [self.into]
        else:
            targets = [np.empty(plane.shape, plane.dtype) for plane in sources]
        unit, gain = self.peak / 255, noise_gain(self.planes)
        return FrameJob(sources, targets, settings, clip_range(first, self.peak), unit * gain, threads, progress)

    def result(self, job: FrameJob, noise: list[NoiseProfile]) -> Planes:
        """New arrays, or `into`."""
        if all(map(job.is_clean, range(len(noise)), noise)):  # not even a round trip through other types may show
            return tuple(plane.copy() for plane in self.given)
        results = job.targets
        if (first := self.planes[0]).ndim == 3:
            results = [np.empty(first.shape, first.dtype)]
            join_rgb(job.targets, results[0], job.rounding(noise[0].sigma), job.threads)
        return tuple(ours.astype(theirs.dtype, copy=False) for ours, theirs in zip(results, self.given, strict=True))
