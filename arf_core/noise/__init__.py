"""Measuring noise: its level by plane, brightness and scale."""

from arf_core.buffers import Buffers
from arf_core.frame import Planes
from arf_core.noise.estimator import NoiseEstimator
from arf_core.noise.profile import NoiseProfile
from arf_core.samples import checked_planes, noise_gain, split_planes

__all__ = ["NoiseEstimator", "NoiseProfile", "measure_noise"]


def measure_noise(planes: Planes, peak: float) -> NoiseProfile:
    """The noise in the brightness of one picture, taken on its own: a few milliseconds at any size."""
    frame = checked_planes(planes)
    luma = split_planes(frame, Buffers(), "in")[:1]
    return NoiseEstimator().update(luma, None, peak / 255)[0].scaled(1 / noise_gain(frame))
