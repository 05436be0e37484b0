"""The maps that tell the units how much noise there is in each block of 4x4 pixels, and what else they are told."""

from typing import NamedTuple

import numpy as np

from arf_core.kernels.adaptive.pyramid import (
    PIXEL_LIMIT,
    Pyramid,
    repeat_ends,
    set_short,
    short_at,
    shrink,
)
from arf_core.kernels.adaptive.table import CHANNELS, FEATURE, TYPICAL_AMPLITUDE
from arf_core.kernels.rows import peek
from arf_core.kernels.runtime.jit import subroutine
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, limit, row
from arf_core.kernels.runtime.shorts import ONE, SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, Vec, clamp, generated, llvm_call, loop

CURVE_SIZE = 1024
_CURVE_STEP = 2 * (PIXEL_LIMIT + 1) // CURVE_SIZE
_MOST_EDGE = 8  # in σ
FIRST_AMPLITUDE, SECOND_AMPLITUDE, REMAINING, _GUIDE = range(CHANNELS)


class Pair(NamedTuple):
    """A frame beside its history, in the same place."""

    new: Pyramid
    old: Pyramid
    new_variance: Plane
    """May have one row, with no stride."""
    old_variance: Plane
    exposure: int
    """See `arf_core.kernels.adaptive.warp.survey`."""
    sigma: Plane
    """Of each block, as a fraction of its largest."""
    hints: int
    limit: int
    """The address of `credible`'s limit, twice."""


def root_of(variance: Vec) -> Vec:
    return llvm_call("sqrt", variance)


def amplitude(sigma: ShortPointer, x: Int, factor: Vec) -> Shorts:
    return sigma.load(x) * Shorts.rounded(factor * TYPICAL_AMPLITUDE)


@subroutine
def finish_maps(maps: Pyramid, y: int, hints: int) -> None:
    shrink(maps, y, np.int64(CHANNELS), REMAINING + hints, np.bool_(False))
    for level in range(len(maps)):
        if maps[level].address and (y + 1) % (1 << level) == 0:
            for channel in range(REMAINING + hints):
                repeat_ends(row(maps[level], (y >> level) * CHANNELS + channel), maps[level].width)


@generated
def _describe(
    maps: ShortPointer, pitch: Int, new: ShortPointer, old: ShortPointer, sigma: ShortPointer, width: Int
) -> None:
    for x in loop(width, SHORTS):
        history = old.load(x).floats()
        total = history + new.load(x).floats()
        for channel in (FIRST_AMPLITUDE, SECOND_AMPLITUDE):
            maps.store(pitch * channel + x, amplitude(sigma, x, root_of(total * (1 / ONE))))
        maps.store(pitch * REMAINING + x, Shorts.rounded(root_of(history / total) * FEATURE))


@generated
def _copy(target: ShortPointer, source: ShortPointer, width: Int) -> None:
    for x in loop(width, SHORTS):
        target.store(x, source.load(x))


@Banded
def describe(top: int, bottom: int, pair: Pair, maps: Pyramid, luma_maps: Plane, down: float) -> None:
    """The gate's maps: the noise of new - old, history's part in it, and the noise that remains in the brightness.

    `luma_maps` is as wide as `maps`, and has `down` rows of blocks for each of theirs.
    """
    plane = maps.full
    for y in range(top, bottom):
        first, variances = y * CHANNELS, (row(pair.new_variance, y), row(pair.old_variance, y))
        _describe(row(plane, first), plane.stride_bytes // 2, *variances, row(pair.sigma, y), plane.width)
        if luma_maps.address:
            source = row(luma_maps, limit(int(y * down), luma_maps.height // CHANNELS) * CHANNELS + REMAINING)
            _copy(row(plane, first + _GUIDE), source, plane.width)
        finish_maps(maps, y, pair.hints)


@generated
def _edges(target: ShortPointer, luma: ShortPointer, pitch: Int, factor: Vec, width: Int) -> None:
    """Add half of the mean of each two columns."""
    for x in loop(width, SHORTS):
        total = target.load(x)
        steps = (luma.load(x * 2 + step, 2 * SHORTS) - luma.load(x * 2 - step, 2 * SHORTS) for step in (Int(1), pitch))
        across, down = (abs(step >> 1) for step in steps)
        for size in (across + down).phases():
            total += Shorts.rounded(root_of(clamp(size.floats() * factor, 0, _MOST_EDGE**2)) * (FEATURE / 4))
        target.store(x, total)


@generated
def _clear(target: ShortPointer, width: Int) -> None:
    for x in loop(width, SHORTS):
        target.store(x, Shorts.of([0] * SHORTS))


@Banded
def trace_edges(top: int, bottom: int, luma: Plane, down: float, luma_sigma: int, maps: Plane) -> None:
    """The stages' guide in a colour plane, from the clean brightness at twice the size of its maps.

    `luma_sigma` is a float's address.
    """
    for y in range(top, bottom):
        target = row(maps, y * CHANNELS + _GUIDE)
        _clear(target, maps.width)
        for half in range(2 * y, 2 * y + 2):
            line = row(luma, limit(int(half * down), luma.height))
            _edges(target, line, luma.stride_bytes // 2, 1 / peek(luma_sigma, 0), maps.width)


@generated
def _multiply(target: ShortPointer, factors: ShortPointer, width: Int) -> None:
    for x in loop(width, SHORTS):
        target.store(x, target.load(x) * factors.load(x))


@Banded
def map_noise(
    top: int, bottom: int, luma: Plane, down: int, across: int, curve: int, gains: Plane, sigma: Plane
) -> None:
    """σ of each block: a `curve` of CURVE_SIZE fractions at the brightness, times `gains`."""
    for y in range(top, bottom):
        line, target = row(luma, limit(y * down, luma.height)), row(sigma, y)
        inside = min(luma.width // across, sigma.width)
        for x in range(inside):
            level = (short_at(line, x * across) + PIXEL_LIMIT + 1) // _CURVE_STEP
            set_short(target, x, short_at(curve, limit(level, CURVE_SIZE)))
        for x in range(inside, sigma.width):
            set_short(target, x, short_at(target, inside - 1))
        _multiply(target, row(gains, y), sigma.width)
