"""A sensor's fixed pattern and hot pixels, learned from a recording with no light. A still scene would hide them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from arf_core.errors import FrameError, SourceError
from arf_core.frame import Array, Frame, Planes
from arf_core.missing import filled

MOST_FRAMES = 256
_HOT = 8.0
"""A pixel is hot if its level, or its noise, is so many times the usual noise away from its neighbours'."""


@dataclass(frozen=True, eq=False)
class Dark:
    patterns: Planes
    """Float32, with a mean of zero: the black level stays."""
    hot: tuple[Array, ...]
    """HxW for each plane."""
    peak: float

    @staticmethod
    def of(frames: Iterable[Frame]) -> "Dark":
        """From the first channel of the first frames. Raises SourceError."""
        own = (frame for frame in frames if frame.channel == 0)
        first, count = next(own, None), 1
        if first is None:
            raise SourceError("the dark recording holds no frame")
        origins = [plane.astype(np.float64) for plane in first.planes]
        sums = [np.zeros((2, *plane.shape)) for plane in origins]
        for frame in itertools.islice(own, MOST_FRAMES - 1):
            if _form(frame.planes, frame.peak) != _form(first.planes, first.peak):
                raise SourceError("the frames of the dark recording differ in size or depth")
            for total, plane, origin in zip(sums, frame.planes, origins, strict=True):
                total += (change := plane - origin), change * change
            count += 1
        parts = [
            _pattern(origin + total / count, (squares - total * total / count) / max(count - 1, 1), count)
            for origin, (total, squares) in zip(origins, sums, strict=True)
        ]
        patterns, hot = zip(*parts, strict=True)
        return Dark(patterns, hot, first.peak)

    def check_fits(self, planes: Planes, peak: float) -> None:
        """Raises FrameError."""
        ours, theirs = _form(self.patterns, self.peak), _form(planes, peak)
        if ours != theirs:
            raise FrameError(f"the dark recording is {ours}, but the source is {theirs}")

    def removed_from(self, planes: Planes, peak: float) -> Planes:
        """As float32. Raises FrameError."""
        self.check_fits(planes, peak)
        even = (
            np.subtract(plane, pattern, dtype=np.float32) for plane, pattern in zip(planes, self.patterns, strict=True)
        )
        return tuple(filled(plane, hot) if hot.any() else plane for plane, hot in zip(even, self.hot, strict=True))


def _form(planes: Planes, peak: float) -> str:
    height, width, *channels = planes[0].shape
    colour = "RGB" if channels else f"YUV with {planes[1].shape[1]}x{len(planes[1])} colour" if planes[1:] else "grey"
    return f"{width}x{height} {colour} up to {peak:g}"


def _pattern(mean: Array, variance: Array, count: int) -> tuple[Array, Array]:
    """What remains of the recording's own noise would become a new fixed pattern, so only what stands out counts."""
    is_missing = ~np.isfinite(mean + variance)
    mean = np.where(is_missing, np.median(mean[~is_missing]), mean).astype(np.float32)
    variance = np.where(is_missing, 0, variance)
    lone = np.abs(mean - cv2.medianBlur(mean, 5))
    noise = max(
        float(variance.mean(where=variance <= np.quantile(variance, 0.99))), float(np.quantile(lone, 0.68)) ** 2
    )
    hot = (lone**2 > _HOT**2 * noise) | (variance > _HOT**2 * noise)
    mean = np.where(hot, cv2.medianBlur(mean, 5), mean)
    mean -= mean.mean(axis=(0, 1), dtype=float).astype(np.float32)
    stripes = mean.mean(axis=0, keepdims=True) + mean.mean(axis=1, keepdims=True)
    broad = stripes + cv2.GaussianBlur(mean - stripes, (0, 0), 6)
    fine = mean - broad
    trust = max(1 - float(variance[~hot].mean()) / count / (float(fine.var()) + 1e-30), 0)
    return np.asarray(broad + trust * fine, np.float32), np.asarray(np.atleast_3d(hot).any(axis=2))
