"""Planes of 16-bit integers at four sizes: halving them, doubling them, and filling their borders."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arf_core.kernels.runtime.jit import subroutine
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, limit, row
from arf_core.kernels.runtime.shorts import SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, generated, loop

LEVELS = 4
BORDER = 24
"""Hidden rows above and below a plane that is read along motion."""
PIXEL_LIMIT = 8191
"""Pixels lie within this of zero, which leaves a filter room for its sums."""
_END = 32  # samples repeated beside a row
_QUARTER = 1 << 13


class Pyramid(NamedTuple):
    """Each level is the 2x2 mean of the one before. The coarser ones may be absent."""

    full: Plane
    half: Plane
    quarter: Plane
    eighth: Plane


@generated
def short_at(line: ShortPointer, x: Int) -> Int:
    return line.load(x, 1).first()


@generated
def set_short(line: ShortPointer, x: Int, value: Int) -> None:
    line.store(x, Shorts.splat(value, 1))


@generated
def repeat_ends(line: ShortPointer, width: Int) -> None:
    line.store(-_END, line.load(0, 1).pick([0] * _END))
    line.store(width, line.load(width - 1, 1).pick([0] * _END))


@generated
def _copy_with_ends(target: ShortPointer, source: ShortPointer, width: Int) -> None:
    for x in loop(width + _END, SHORTS, -_END):
        target.store(x, source.load(x))


@subroutine
def extend(plane: Plane, y: int) -> None:
    """Repeat the edges that row `y` holds into the plane's border."""
    repeat_ends(row(plane, y), plane.width)
    if y == 0 or y == plane.height - 1:
        for step in range(1, BORDER + 1):
            _copy_with_ends(row(plane, y + step if y else -step), row(plane, y), plane.width)


@Banded
def extend_rows(top: int, bottom: int, plane: Plane) -> None:
    for y in range(top, bottom):
        extend(plane, y)


@generated
def _halve(target: ShortPointer, upper: ShortPointer, lower: ShortPointer, width: Int) -> None:
    for x in loop(width, SHORTS):
        even, odd = ((upper.load(x * 2, 2 * SHORTS) + lower.load(x * 2, 2 * SHORTS)) * _QUARTER).phases()
        target.store(x, even + odd)


@subroutine
def shrink(pyramid: Pyramid, y: int, channels: int, used: int, with_borders: bool) -> None:
    """Make the coarser rows that row `y` of the finest level completes. Each is `channels` rows of its plane, of which
    the first are `used`.
    """
    for level in range(LEVELS):
        plane = pyramid[level]
        if with_borders:
            extend(plane, y)
        if y % 2 == 0 or level == LEVELS - 1 or not pyramid[level + 1].address:
            return
        coarser, y = pyramid[level + 1], y // 2
        for channel in range(used):
            upper = row(plane, 2 * y * channels + channel)
            _halve(row(coarser, y * channels + channel), upper, upper + channels * plane.stride_bytes, coarser.width)


def differences(exposure: ShortPointer, lanes: int = SHORTS) -> Callable[[Shorts, Shorts], Shorts]:
    """Of a frame and its history, which `exposure`'s gain and offset bring up to date. Call it before a loop."""
    gain, offset = exposure.weight(0, lanes), exposure.weight(1, lanes)
    return lambda new, old: new - offset - (old + old * gain)


NO_EXPOSURE = np.zeros(4, np.int16)


@generated
def _stretch(
    target: ShortPointer,
    new: ShortPointer,
    old: ShortPointer,
    new_beside: ShortPointer,
    old_beside: ShortPointer,
    exposure: ShortPointer,
    width: Int,
) -> None:
    difference = differences(exposure)
    for x in loop(width, SHORTS):
        near, far = (difference(a.load(x), b.load(x)) for a, b in ((new, old), (new_beside, old_beside)))
        target.store(x, near + (far - near) * _QUARTER)


@subroutine
def stretch_difference(target: int, new: Plane, old: Plane, exposure: int, y: int) -> None:
    """Row `y` of the planes' difference, made twice as tall, bilinearly."""
    near, far = y // 2, limit(y // 2 + 2 * (y % 2) - 1, new.height)
    _stretch(target, row(new, near), row(old, near), row(new, far), row(old, far), exposure, new.width)
    repeat_ends(target, new.width)


def doubled(stretched: ShortPointer, x: Int) -> tuple[Shorts, Shorts]:
    """The even and the odd columns of such a row, made twice as wide."""
    middle = stretched.load(x)
    even, odd = (middle + (stretched.load(x + side) - middle) * _QUARTER for side in (-1, 1))
    return even, odd
