"""What the gate sees: the new frame against its warped history, summed over cells of 4x4 pixels.

`cells` holds CHANNELS rows for each row of cells. The features come first, in units of the local noise.
"""

import numpy as np
from llvmlite import ir

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.jit import LANES, kernel
from arf_core.kernels.planes import Floats, Plane, keep, limit, row
from arf_core.kernels.rows import fill_row, repeat_ends, sum_pairs
from arf_core.kernels.tiles import PHASES, TILE, tile_rows
from arf_core.kernels.vectors import FLOAT, INT32, Int, Pointer, Vec, clamp, dot, emit, fma, generated, loop
from arf_core.kernels.warp import warp_cells, warp_strip

TEXTURE, MISMATCH, SIGNED_STEP = 0, 3, 7
OWN_FEATURES = 8
LUMA_SHARE, LUMA_TEXTURE = 8, 9
"""Further features of a chroma plane, which the engine copies from the luma."""
FEATURES = 10
PRECISION, GUARD, VARIANCE, STEP = range(FEATURES, FEATURES + 4)
"""1 / noise variance; a ceiling on the use of history; the history's variance; mean of new frame - history."""
CHANNELS = FEATURES + 4
KNOTS = 9


def _log(value: Vec, floor: float) -> Vec:
    """About log2(value + floor) / 3, read from the float's bits."""
    bits = emit().bitcast(clamp(value + floor, floor, 4096).ir, ir.VectorType(INT32, value.lanes))
    return fma(Vec(emit().sitofp(bits, ir.VectorType(FLOAT, value.lanes))), 2.0**-23 / 3, -127 / 3)


def _noise_level(brightness: Vec, curve: Pointer) -> Vec:
    """`curve` is the first knot's brightness, knots per level, and σ at each knot."""
    place, sigma = (brightness - curve[0]) * curve[1], curve[2]
    for knot in range(KNOTS - 1):
        sigma = fma(clamp(place - knot, 0, 1), curve[3 + knot] - curve[2 + knot], sigma)
    return sigma


def _mean_square(rows: list[Vec]) -> Vec:
    return sum_pairs(sum_pairs(dot(rows, rows))) * (1 / 16)


def _mean(rows: list[Vec]) -> Vec:
    return sum_pairs(sum_pairs(rows[0] + rows[1] + rows[2] + rows[3])) * (1 / 16)


def _roughness(rows: list[Vec]) -> Vec:
    """The variance within each cell, taken about one of its pixels so that brightness costs no precision."""
    corner = rows[1].pick(lane // 4 * 4 + 1 for lane in range(rows[1].lanes))
    centred = [line - corner for line in rows]
    mean = _mean(centred)
    return _mean_square(centred) - mean * mean


@generated
def _describe(
    cells: Pointer,
    cell_stride: Int,
    new: Pointer,
    fused: Pointer,
    stride: Int,
    above: Pointer,
    means: Pointer,
    below: Pointer,
    brightness: Pointer,
    curve: Pointer,
    has_history: Vec,
    width: Int,
) -> None:
    channels = list(tile_rows(cells, cell_stride, 0, CHANNELS))
    for x in loop(width, LANES):
        y, f = ([line.load(x * 4, 4 * LANES) for line in tile_rows(p, stride, 0, 4)] for p in (new, fused))
        sigma = _noise_level(brightness.load(x), curve)
        precision = 1 / (sigma * sigma)
        change = [a - b for a, b in zip(y, f, strict=True)]
        quads = [sum_pairs(change[0] + change[1]), sum_pairs(change[2] + change[3])]
        step = _mean(change)
        energy, shift = _mean_square(change) * precision, clamp(step * (sigma * precision), -64, 64)
        slopes = [below.load(x) - above.load(x), means.load(x + 1) - means.load(x - 1)]
        excess = clamp(energy, 0, 1e6) * (1 / 30)
        values = {
            TEXTURE: _log(_roughness(y) * precision, 0.1),
            1: _log(dot(slopes, slopes) * precision, 0.2),
            2: _log(_roughness(f) * precision, 0.02),
            MISMATCH: _log(energy, 0.1) * 2,
            4: _log(channels[VARIANCE].load(x) * 4, 0.02),
            5: _log(sum_pairs(dot(quads, quads)) * precision * (1 / 16), 0.3),
            6: _log(shift * shift * 16, 0.7),
            SIGNED_STEP: shift * 4 / (clamp(shift, 0, 64) - clamp(shift, -64, 0) + 1),
            PRECISION: precision,
            GUARD: has_history / fma(excess, excess, 1),
            STEP: step,
        }
        for channel, value in values.items():
            channels[channel].store(x, value)


@kernel
def compare(
    bands: Bands,
    new: Plane,
    means: Plane,
    brightness: Plane,
    curve: Floats,
    field: Floats,
    tolerance: float,
    table: Floats,
    old_fused: Plane,
    old_variance: Plane,
    fused: Plane,
    cells: Plane,
) -> None:
    """Warp `old_fused` into `fused`, and fill `cells`. Bands are rows of tiles.

    `means` is `new` at quarter size, and `brightness` the luma's. Without history the old planes are absent, and
    `fused` is `new` itself.
    """
    memory = np.empty(4 * TILE * TILE, np.float32)
    scratch, taps = np.int64(memory.ctypes.data), (np.int64(table.ctypes.data), len(table) // PHASES)
    has_history = old_fused.address != 0
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for i in range(top, bottom):
            if has_history:
                warp_strip(fused, old_fused, field, tolerance, i, taps, scratch)
            for y in range(4 * i, 4 * i + 4):
                first = y * CHANNELS
                if has_history:
                    warp_cells(row(cells, first + VARIANCE), old_variance, field, y)
                else:
                    fill_row(row(cells, first + VARIANCE), cells.width, 1.0)
                above, below = row(means, limit(y - 1, means.height)), row(means, limit(y + 1, means.height))
                _describe(
                    row(cells, first),
                    cells.stride_bytes,
                    row(new, 4 * y),
                    row(fused, 4 * y),
                    new.stride_bytes,
                    above,
                    row(means, y),
                    below,
                    row(brightness, y),
                    np.int64(curve.ctypes.data),
                    np.float32(has_history),
                    cells.width,
                )
                for channel in range(FEATURES):
                    repeat_ends(row(cells, first + channel), cells.width)
        top, bottom = claim(bands, bottom - top)
    keep(memory)
