"""Turning a caller's arrays into planes that the kernels can read, and back."""

import math

import numpy as np

from arf_core.engines.buffers import Buffers
from arf_core.errors import FrameError, SettingsError
from arf_core.frame import MAX_SIDE, Array, Planes
from arf_core.kernels import colour
from arf_core.kernels.rows import Rounding
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass
from arf_core.kernels.runtime.planes import SAMPLE_TYPES

Range = tuple[float, float]
_LARGEST = 1e12  # sums of squares must fit a float32
_GRID_SIDE = 44


def checked_planes(planes: Planes) -> Planes:
    """The same planes, copied only if a kernel cannot read them where they lie."""
    if len(planes) not in (1, 3) or not all(isinstance(plane, np.ndarray) for plane in planes):
        raise FrameError("a frame must be one NumPy array, or three for Y, U and V")
    for plane in planes:
        if plane.ndim != 2 and (plane.shape[2:] != (3,) or len(planes) > 1):
            raise FrameError(f"a frame must be HxW or HxWx3, not of shape {plane.shape}")
        if not plane.size or max(plane.shape) > MAX_SIDE:
            raise FrameError(f"each side of a frame must be from 1 to {MAX_SIDE} pixels; this one is {plane.shape}")
        if plane.dtype != planes[0].dtype:
            raise FrameError(f"the planes of a frame differ in type: {planes[0].dtype} and {plane.dtype}")
    return tuple(map(_readable, planes))


def _readable(plane: Array) -> Array:
    dtype = np.dtype(np.float32) if plane.dtype.kind == "f" else plane.dtype.newbyteorder("=")
    if dtype not in SAMPLE_TYPES:
        raise FrameError(f"a frame must be uint8, uint16, int16 or float, not {plane.dtype}")
    if dtype.kind == "f" and not -_LARGEST < float(plane.min()) <= float(plane.max()) < _LARGEST:
        raise FrameError(f"the frame holds NaN, infinity or a value beyond ±{_LARGEST:g}")
    return plane if plane.dtype == dtype and plane[0].flags.c_contiguous else np.array(plane, dtype, order="C")


def full_scale(plane: Array, peak: float | None) -> float:
    if peak is None:
        return 1.0 if plane.dtype.kind == "f" else 2.0 ** (8 * plane.itemsize) - 1
    if not 0 < peak < math.inf:
        raise SettingsError(f"peak must be above 0, not {peak}")
    return float(peak)


def clip_range(plane: Array, peak: float) -> Range:
    """For integer results."""
    return (0.0, min(peak, full_scale(plane, None))) if plane.dtype.kind == "u" else (-32768.0, 32767.0)


def noise_gain(frame: Planes) -> float:
    """How `split_planes` scales white noise."""
    return colour.NOISE_GAIN if frame[0].ndim == 3 else 1.0


def split_planes(frame: Planes, buffers: Buffers, threads: int) -> list[Array]:
    """2-D planes, brightness first. RGB becomes opponent colours, which hold until `buffers` is next used for that."""
    rgb = frame[0]
    if rgb.ndim == 2:
        return list(frame)
    planes = [buffers.get(f"in {n}", *rgb.shape[:2]) for n in range(3)]
    workers.run([Pass(colour.split, len(rgb), rgb.size // 8, rgb.reshape(len(rgb), -1), *planes)], threads)
    return planes


def join_rgb(planes: list[Array], rgb: Array, rounding: Rounding, threads: int) -> None:
    workers.run([Pass(colour.join, len(rgb), rgb.size // 8, rgb.reshape(len(rgb), -1), *planes, rounding)], threads)


def sparse_grid(plane: Array) -> Array:
    """A view of about 2,000 samples, spread over the plane."""
    return plane[:: len(plane) // _GRID_SIDE + 1, :: plane.shape[1] // _GRID_SIDE + 1]
