"""Averaging a frame with its history, in blocks of 4x4 pixels.

A plane's variance is the share of one frame's noise that is left in it, as a fraction.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from arf_core.kernels.adaptive.maps import (
    FIRST_AMPLITUDE,
    REMAINING,
    SECOND_AMPLITUDE,
    Pair,
    amplitude,
    finish_maps,
    root_of,
)
from arf_core.kernels.adaptive.pyramid import (
    Pyramid,
    differences,
    doubled,
    extend,
    shrink,
    stretch_difference,
)
from arf_core.kernels.adaptive.table import CHANNELS, FEATURE, SUM
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, new_rows, row
from arf_core.kernels.runtime.shorts import ONE, SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, Vec, clamp, generated, loop

OLD_ERROR, NEW_ERROR, AMPLITUDE_CHANGE, LIFT, DECISIONS = range(5)
"""The gate's outputs. The lift is the share of a broad change that history takes over before it is weighed."""
Clip = Callable[[Any, float, Any], Any]
"""Functions that take one run on vectors here, and on JAX arrays in training."""
_DISTRUST = 0.03  # taken off history's share, so that it reaches zero: a hundredth of a black letter would show
_USUAL_ERROR = 0.02  # of history, against the noise, when the gate says 0
_LEAST_CHANGE = 0.05  # of the noise's variance: where history was dropped, new - fused is mere rounding
_STEPS, _SHARES, _LIFTS, _FUSE_ROWS = range(4)


class Fusion(NamedTuple):
    """Where a pair's average goes."""

    fused: Pyramid
    variance: Plane
    maps: Pyramid
    """The stages'. Their hints are the noise that remains and, in a colour plane, the edges of the brightness."""
    most_share: float


def history_share(decisions: Sequence[Any], new: Any, old: Any, most_share: Any, clip: Clip) -> Any:
    """Kalman's, given two variances, with each side's error added to its noise."""
    total, new_error = new + old, clip(decisions[NEW_ERROR] * decisions[NEW_ERROR], 0, 1)
    odds = clip(decisions[OLD_ERROR], -3, 3) * 0.25 + 1
    for _ in range(4):  # (1 + z/4)^16 is like exp(4z): the odds of a change grow that fast with its energy
        odds = odds * odds
    share = (new + total * new_error) / (total * (odds * _USUAL_ERROR + new_error + 1))
    return clip(share * (1 + _DISTRUST) - _DISTRUST, 0, most_share)


def fused_variance(share: Any, new: Any, old: Any) -> Any:
    return share * share * old + (1 - share) * (1 - share) * new


def credible(change: Any, limit: Any, clip: Callable[[Any, Any, Any], Any]) -> Any:
    """The part of a pixel's change that may be noise: all up to `limit`, and none beyond twice that.

    Whatever a gate has learned, it cannot then paint a ghost.
    """
    near = clip(change, -limit, limit)
    return near + near - clip(change, -limit - limit, limit + limit)


def amplitude_factor(decisions: Sequence[Any], clip: Clip) -> Any:
    return clip(decisions[AMPLITUDE_CHANGE] + 1, 0.25, 2)


def change_variance(fused: Any, clip: Clip) -> Any:
    """Of new - fused, given the fused frame's."""
    return clip(1 - fused, _LEAST_CHANGE, 1)


@generated
def _weigh(
    shares: ShortPointer,
    lifts: ShortPointer,
    variance: ShortPointer,
    maps: ShortPointer,
    decided: ShortPointer,
    pitch: Int,
    new_variance: ShortPointer,
    old_variance: ShortPointer,
    sigma: ShortPointer,
    most_share: Vec,
    width: Int,
) -> None:
    """Two short loops are faster than one long one, whose chain of dependent operations nothing could overlap."""

    def inputs(x: Int) -> tuple[list[Vec], Vec, Vec]:
        decisions = [decided.load(pitch * n + x).floats() * (1 / SUM) for n in range(DECISIONS)]
        return decisions, new_variance.load(x).floats(), old_variance.load(x).floats()

    for x in loop(width, SHORTS):
        shares.store(x, Shorts.rounded(history_share(*inputs(x), most_share, clamp) * ONE))
        lifts.store(x, decided.load(pitch * LIFT + x).clip(0, SUM - 1).times_whole(ONE // (SUM - 1)))
    for x in loop(width, SHORTS):
        decisions, *variances = inputs(x)
        remaining = fused_variance(shares.load(x).floats() * (1 / ONE), *variances)
        variance.store(x, Shorts.rounded(remaining))
        root, change = root_of(remaining * (1 / ONE)), change_variance(remaining * (1 / ONE), clamp)
        maps.store(pitch * FIRST_AMPLITUDE + x, amplitude(sigma, x, root * amplitude_factor(decisions, clamp)))
        maps.store(pitch * SECOND_AMPLITUDE + x, amplitude(sigma, x, root_of(change)))
        maps.store(pitch * REMAINING + x, Shorts.rounded(root * FEATURE))


@generated
def _average(
    fused: ShortPointer,
    new: ShortPointer,
    old: ShortPointer,
    pitch: Int,
    steps: ShortPointer,
    shares: ShortPointer,
    lifts: ShortPointer,
    exposure: ShortPointer,
    limit: ShortPointer,
    width: Int,
) -> None:
    """Two rows of pixels. `steps` is their change, and `width` their count, in blocks."""
    most, difference = limit.weight(0), differences(exposure)
    for down, across in itertools.product((2, 3), (Int(-1), width * 4, width * 4 + 31)):
        fused.untyped.prefetch(pitch * down + across)  # the next rows' borders
    for x in loop(width, SHORTS):
        share, lift = shares.load(x), lifts.load(x)
        even, odd = (step * lift for step in doubled(steps, x))
        for part in range(4):
            pixels = range(part * SHORTS, (part + 1) * SHORTS)
            own_share = share.pick(pixel // 4 for pixel in pixels)
            own_lift = even.pick((pixel // 4 + pixel // 2 % 2 * SHORTS for pixel in pixels), odd)
            for at in (x * 4 + pixels[0], x * 4 + pixels[0] + pitch):
                values = new.load(at)
                change = difference(values, old.load(at)) - own_lift
                fused.store(at, values - credible(change, most, Shorts.clip) * own_share)
                for plane in (new, old, fused) if pixels[0] % 32 == 0 else ():
                    plane.untyped.prefetch(at + pitch * 2)


@Banded
def fuse(top: int, bottom: int, pair: Pair, decisions: Plane, fusion: Fusion) -> None:
    """Obey the gate's `decisions`. Without them, there is no history. Bands are rows of blocks."""
    width, stride = fusion.variance.width, fusion.variance.stride_bytes
    memory, scratch = new_rows(np.int64(_FUSE_ROWS + DECISIONS), 2 * width)
    steps, shares, lifts = (
        row(scratch, np.int64(_STEPS)),
        row(scratch, np.int64(_SHARES)),
        row(scratch, np.int64(_LIFTS)),
    )
    for y in range(top, bottom):
        _weigh(
            shares,
            lifts,
            row(fusion.variance, y),
            row(fusion.maps.full, y * CHANNELS),
            row(decisions, y * DECISIONS) if decisions.address else row(scratch, np.int64(_FUSE_ROWS)),
            stride // 2,
            row(pair.new_variance, y),
            row(pair.old_variance, y),
            row(pair.sigma, y),
            fusion.most_share if decisions.address else 0.0,
            width,
        )
        extend(fusion.variance, y)
        finish_maps(fusion.maps, y, pair.hints)
        for line in range(4 * y, 4 * y + 4):
            if line % 2 == 0:
                stretch_difference(steps, pair.new.quarter, pair.old.quarter, pair.exposure, line // 2)
                planes = row(fusion.fused.full, line), row(pair.new.full, line), row(pair.old.full, line)
                pitch = pair.new.full.stride_bytes // 2
                _average(*planes, pitch, steps, shares, lifts, pair.exposure, pair.limit, width)
            shrink(fusion.fused, line, np.int64(1), np.int64(1), np.bool_(True))
    keep(memory)
