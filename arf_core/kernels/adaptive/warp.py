"""Carrying history along the motion field, with overlapping tiles so that no seam shows."""

from collections.abc import Callable, Sequence

import numpy as np

from arf_core.kernels.adaptive.motion import vector_at
from arf_core.kernels.adaptive.pyramid import Pyramid, set_short, short_at, shrink
from arf_core.kernels.adaptive.tiles import TILE, TILE_BYTES, nearest, prefetch_part, resample, tile_at, tile_rows
from arf_core.kernels.rows import peek
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, row
from arf_core.kernels.runtime.shorts import ONE, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, generated, loop

_RAMP = [round(ONE * float(np.sin(np.pi / 2 * (x + 0.5) / TILE)) ** 2) for x in range(TILE)]
_BLOCKS = TILE // 4
_WHOLE = 1024  # a lead that moves a blend from one tile wholly to the other
_PERSUASION = 0.035  # more follows the edges of what moves more closely, and the new frame's noise too
MATCH = 4
"""The last place in an exposure."""
_SURVEYED = 2000  # cells: more find a fainter change of exposure, on one thread
_LEAST_SHARED = 0.2  # of the cells' variance: in fine texture, a neighbour says nothing of a cell's level
_SLOPE_DAMPING = 1 / 6  # of a tolerance squared: a picture with less contrast says little about gain


def _blend(
    target: Sequence[ShortPointer],
    a: ShortPointer,
    b: ShortPointer,
    new: Sequence[ShortPointer],
    ramp: Callable[[int], Shorts],
    trust: Shorts,
) -> None:
    """From tile `a` to `b` along a `ramp`, which gives way to the one that is more like `new` around each block."""
    strips = []
    for top in range(0, TILE, _BLOCKS):
        rows = [(new[y].load(0, TILE), y * TILE) for y in range(top, top + _BLOCKS)]
        terms = [(abs(own - a.load(at, TILE)) - abs(own - b.load(at, TILE))) >> 2 for own, at in rows]
        strips.append(sum(terms[1:], terms[0]) * trust)
    for n, strip in enumerate(strips):
        lead = strip.plus(strip).plus(strips[max(n - 1, 0)]).plus(strips[min(n + 1, len(strips) - 1)])
        for turn in (1, 2):
            lead = lead.plus(lead.pick(lane ^ turn for lane in range(TILE)))
        before, after = (lead.pick(min(max(lane + step, 0), TILE - 1) for lane in range(TILE)) for step in (-4, 4))
        lead = lead.plus(lead).plus(before).plus(after).clip(-_WHOLE, _WHOLE - 1).times_whole((ONE + 1) // _WHOLE)
        for y in range(n * _BLOCKS, (n + 1) * _BLOCKS):
            first = a.load(y * TILE, TILE)
            target[y].store(0, first + (b.load(y * TILE, TILE) - first) * ramp(y).plus(lead).clip(0, ONE))


@generated
def _overlap(target: ShortPointer, new: ShortPointer, stride_bytes: Int, corners: ShortPointer, trust: Int) -> None:
    seen, own_trust = list(tile_rows(new, stride_bytes)), Shorts.splat(trust, TILE)
    for half in loop(2):
        left = corners + half * (2 * TILE * TILE)
        _blend(
            list(tile_rows(left, Int(2 * TILE))), left, left + TILE * TILE, seen, lambda _: Shorts.of(_RAMP), own_trust
        )
    rows = list(tile_rows(target, stride_bytes))
    _blend(rows, corners, corners + 2 * TILE * TILE, seen, lambda y: Shorts.of([_RAMP[y]] * TILE), own_trust)


@generated
def _copy_blocks(target: ShortPointer, source: ShortPointer, stride_bytes: Int) -> None:
    for to, line in zip(*(tile_rows(start, stride_bytes, 0, _BLOCKS) for start in (target, source)), strict=True):
        to.store(0, line.load(0, _BLOCKS))


@Banded
def warp(
    top: int,
    bottom: int,
    fused: Plane,
    variance: Plane,
    field: Plane,
    tolerance: float,
    table: Plane,
    new: Plane,
    sigma: int,
    old: Pyramid,
    old_variance: Plane,
) -> None:
    """Move `fused` into `old`, and its `variance` by whole blocks. Bands are rows of tiles.

    A tile whose corner vectors lie within `tolerance` pixels of their mean moves as one, at a quarter of the cost.
    Any other is a blend of four, which leans to those that match the `new` frame. `sigma` is the address of its noise.
    """
    memory, target = np.empty(4 * TILE_BYTES, np.uint8), old.full
    scratch = np.int64(memory.ctypes.data)
    trust = int(min(_PERSUASION * _WHOLE * ONE / peek(sigma, 0), ONE))
    for i in range(top, bottom):
        down = int(vector_at(field, i + 1, field.width // 2)[0])
        next_source = row(fused, (i + 1) * TILE + 3 + down)
        for j in range(target.width // TILE):
            prefetch_part(next_source, j), prefetch_part(row(target, (i + 1) * TILE), j)
            if j % 4 == 0:  # a strip at half size is a quarter as large
                prefetch_part(row(old.half, i * TILE // 2), j // 4)
            a, b = vector_at(field, i, j), vector_at(field, i, j + 1)
            c, d = vector_at(field, i + 1, j), vector_at(field, i + 1, j + 1)
            mean_y, mean_x, spread = (a[0] + b[0] + c[0] + d[0]) / 4, (a[1] + b[1] + c[1] + d[1]) / 4, 0.0
            for dy, dx in (a, b, c, d):
                spread = max(spread, abs(dy - mean_y), abs(dx - mean_x))
            tile = row(target, i * TILE) + 2 * TILE * j
            is_whole = spread < tolerance
            for corner in range(1 if is_whole else 4):
                dy, dx = (mean_y, mean_x) if is_whole else vector_at(field, i + corner // 2, j + corner % 2)
                to, stride = (tile, target.stride_bytes) if is_whole else (scratch + corner * TILE_BYTES, 2 * TILE)
                resample(to, stride, fused, i * TILE + dy, j * TILE + dx, table)
            if not is_whole:
                _overlap(tile, row(new, i * TILE) + 2 * TILE * j, target.stride_bytes, scratch, trust)
            blocks = tile_at(variance, i * _BLOCKS + nearest(mean_y / 4), j * _BLOCKS + nearest(mean_x / 4))
            _copy_blocks(row(old_variance, i * _BLOCKS) + 2 * _BLOCKS * j, blocks, variance.stride_bytes)
        for line in range(i * TILE, (i + 1) * TILE):
            shrink(old, line, np.int64(1), np.int64(1), np.bool_(False))
    keep(memory)


@Banded
def survey(top: int, bottom: int, new: Plane, old: Plane, tolerance_at: int, exposure: int) -> None:
    """Fit the change of exposure between two coarse planes, over the cells that differ by less than a tolerance.

    `exposure` gets the gain and the offset, each twice, and then the share of such cells. That change is too slight for
    the gate to see in one cell, yet history would lag behind it. The weight is flat near zero: if it had a liking for
    small differences, skewed noise would pass for a change. The gain is found through a neighbouring cell's level, or
    history's own noise would pass for a loss of contrast.
    """
    spacing = 1 + int(np.sqrt(new.height * new.width / _SURVEYED))
    tolerance, gain, offset, matched = float(peek(tolerance_at, 0)), 0.0, 0.0, 0.0
    for _ in range(2):
        count = levels = others = squares = spreads = steps = products = 0.0
        weights = 1e-30
        for y in range(0, new.height, spacing):
            for x in range(0, new.width, spacing):
                level, other = short_at(row(old, y), x), short_at(row(old, y), min(x ^ 2, new.width - 1))
                step = short_at(row(new, y), x) - level
                excess = ((step - gain * level - offset) * (1 / tolerance)) ** 2
                weight = 1 / (1 + excess * excess * excess)
                count, weights, steps = count + 1, weights + weight, steps + weight * step
                levels, others = levels + weight * level, others + weight * other
                squares += weight * level * level
                spreads, products = spreads + weight * level * other, products + weight * step * other
        level_mean, step_mean, matched = levels / weights, steps / weights, weights / count
        shared, own = max(spreads - level_mean * others, 0) / weights, squares / weights - level_mean**2
        trust = shared**2 / (shared**2 + (_LEAST_SHARED * own) ** 2 + 1e-9)
        slope = (products - step_mean * others) / weights / (shared + _SLOPE_DAMPING * tolerance**2)
        gain = min(max(trust * slope, -0.25), 0.25)
        offset = min(max(step_mean - gain * level_mean, -4000), 4000)
        if matched > 0.8:
            break
    for index, value in enumerate((gain * ONE, gain * ONE, offset, offset, matched * ONE)):
        set_short(exposure, index, nearest(value))
