"""Denoising a whole array of pictures at once."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from arf_core.dither import dithered
from arf_core.engines.samples import full_scale
from arf_core.errors import FrameError, SettingsError
from arf_core.frame import Array
from arf_core.kernels.runtime.planes import SAMPLE_TYPES
from arf_core.look_ahead import Denoised, LookAhead
from arf_core.missing import filled, missing_in, restored
from arf_core.settings import LOOK_AHEAD, Settings

_WIDE_PEAK = 65535.0  # of integers with more than 16 bits, which seldom use them


def denoise_stack(
    stack: Array, axes: str = "TYX", dtype: DTypeLike | None = None, *, look_ahead: int = LOOK_AHEAD, **settings: Any
) -> Array:
    """A new array of the same shape, and of the same type unless `dtype` is given. The values keep their scale.

    `axes` has one of tifffile's letters for each dimension. Y and X are the picture, and an S of three is RGB. Only T
    is time, and up to `look_ahead` later frames are used; along every other axis, pictures are cleaned apart.
    `settings` are a Denoiser's. Pixels that are NaN stay so.
    """
    stack, axes = np.asarray(stack), axes.upper()
    result = np.empty(stack.shape, dtype or stack.dtype)
    if len(axes) != stack.ndim or len(set(axes)) < len(axes) or not {"Y", "X"} <= set(axes):
        raise SettingsError(
            f"axes must name each of the {stack.ndim} dimensions once, Y and X among them, not {axes!r}"
        )
    if {stack.dtype.kind, result.dtype.kind} - set("uif"):
        raise FrameError(f"a stack must be of integers or floats, not {stack.dtype} to {result.dtype}")
    if look_ahead < 0:
        raise SettingsError(f"look ahead must be 0 or more, not {look_ahead}")
    is_rgb = "S" in axes and stack.shape[axes.index("S")] == 3
    inner = [axes.index(letter) for letter in "TYXS"[: 3 + is_rgb] if letter in axes]
    order = [*(axis for axis in range(stack.ndim) if axis not in inner), *inner]
    sources, targets = (array.transpose(order) for array in (stack, result))
    peak = settings.pop("peak", None)
    if peak is None and stack.dtype.kind != "f" and stack.itemsize > 2:
        peak = _WIDE_PEAK
    extras = {name: settings.pop(name) for name in ("progress", "threads") if name in settings}
    chosen = Settings(**settings | {"model": os.fspath(settings.get("model", Settings.model))})
    step = LookAhead(chosen, look_ahead if "T" in axes else 0, **extras)
    for place in np.ndindex(sources.shape[: stack.ndim - len(inner)]):
        frames, results = (array[place] if "T" in axes else array[place][None] for array in (sources, targets))
        _denoise_run(step, frames, results, full_scale(stack, peak))
        step.reset()
    return result


def _denoise_run(step: LookAhead, frames: Array, results: Array, peak: float) -> None:
    """Other types than the kernels' own go through float32, about their middle, and only the correction comes back."""
    is_direct = frames.dtype == results.dtype and frames.dtype in SAMPLE_TYPES
    is_in_place = is_direct and results.ndim == 3 and results.strides[-1] == results.itemsize
    missing = [missing_in(frame) for frame in frames]

    def whole(index: int) -> Array:
        holes = missing[index]
        return frames[index] if holes is None else filled(frames[index], holes)

    middle = 0.0 if is_direct or not frames.size else float(np.median(whole(0)[::7, ::7]))

    def given(index: int) -> Array:
        if is_direct:
            return whole(index)
        return np.subtract(whole(index), middle, out=np.empty(frames.shape[1:], np.float32), dtype=np.float64)

    def denoised() -> Iterator[Denoised]:
        for index in range(len(frames)):
            yield from step.push((given(index),), peak, results[index] if is_in_place else None)
        yield from step.flush()

    for index, ((clean,), _) in enumerate(denoised()):
        if not is_direct:
            clean = np.add(whole(index), clean - given(index), dtype=np.float64)
        if (holes := missing[index]) is not None:
            if results.dtype.kind != "f":
                raise FrameError(f"the stack holds NaN or infinity, which {results.dtype} cannot")
            clean = restored(clean, frames[index], holes)
        results[index] = clean if is_direct or results.dtype.kind == "f" else dithered(clean, results.dtype)
