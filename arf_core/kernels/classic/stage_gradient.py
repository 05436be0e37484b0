"""The derivative of a stage, for training: thirty times as fast as XLA's convolutions on a CPU.

A crop and its border are treated as one long row, in which the row above is simply `pitch` samples back. Responses
that wrap round the edge are meaningless, but they only ever meet zeros.
"""

import numpy as np

from arf_core.kernels.classic.experts import BANK, EXPERTS, SIDE, analyse, synthesise
from arf_core.kernels.rows import peek, poke
from arf_core.kernels.runtime.jit import LANES, REGISTERS, kernel
from arf_core.kernels.runtime.planes import Floats, keep, mirror, new_rows, row
from arf_core.kernels.runtime.vectors import Int, Pointer, Sum, Vec, fma, generated, loop


@generated
def _through_experts(responses: Pointer, slopes: Pointer, precision: Vec, count: Int) -> None:
    """In place: r becomes φ, and dL/dφ becomes dL/dr."""
    for f in loop(EXPERTS):
        own, slope = responses.follow(f), slopes.follow(f)
        for x in loop(count, LANES):
            r = own.load(x)
            kept = 1 / fma(r * r, precision, 1)
            own.store(x, r * kept)
            slope.store(x, slope.load(x) * kept * (kept + kept - 1))


@generated
def _correlate(result: Pointer, experts: Pointer, rows: Pointer, count: Int) -> None:
    """result[row, column, f] = Σ_x experts[f][x] · rows[row][x + column]."""
    together = (REGISTERS - 2) // (SIDE + 1)
    for tap in loop(SIDE):
        pixels = rows.follow(tap)
        for first in range(0, EXPERTS, together):
            chosen = {f: experts.follow(f) for f in range(first, min(first + together, EXPERTS))}
            sums = {(column, f): Sum() for column in range(SIDE) for f in chosen}
            for x in loop(count, LANES):
                for (column, f), total in sums.items():
                    total.add_product(pixels.load(x + column), chosen[f].load(x))
            for (column, f), total in sums.items():
                result.store((tap * SIDE + column) * EXPERTS + f, total.value.total())


@kernel
def stage_gradient(source: Floats, weights: Floats, slope: Floats, precision: float) -> tuple[Floats, Floats]:
    """Given dL/d(-Σ S * φ) of one HxW crop, return dL/dsource and dL/dweights."""
    height, width = source.shape
    pitch = width + 8
    count = -(-(height + 4) * pitch // LANES) * LANES
    memory, scratch = new_rows(2 * EXPERTS + 3, 4 * (height + 9) * pitch)
    padded, padded_slope = row(scratch, 2 * EXPERTS), row(scratch, 2 * EXPERTS + 1)
    by_padded = row(scratch, 2 * EXPERTS + 2)
    mirrored = np.array([mirror(x - 4, width) for x in range(pitch)])
    for y in range(height + 8):
        line = source[mirror(y - 4, height)]
        for x in range(pitch):
            poke(padded, y * pitch + x, line[mirrored[x]])
    for y in range(height):
        for x in range(width):
            poke(padded_slope, (y + 4) * pitch + x + 4, -slope[y, x])

    # Each bank's transpose is the other's form, turned by half a circle.
    filters, spread = np.empty(BANK, np.float32), np.empty(BANK, np.float32)
    for tap in range(SIDE):
        for column in range(SIDE):
            for f in range(EXPERTS):
                as_analysis, as_synthesis = (
                    (tap * SIDE + column) * EXPERTS + f,
                    (f * SIDE + 4 - column) * SIDE + 4 - tap,
                )
                filters[as_analysis], spread[as_synthesis] = weights[BANK + as_synthesis], -weights[as_analysis]

    table = np.zeros(3 * EXPERTS + 3 * SIDE, np.int64)
    for f in range(EXPERTS):
        table[f], table[EXPERTS + f] = row(scratch, f), row(scratch, EXPERTS + f)
        table[2 * EXPERTS + f] = table[EXPERTS + f] - 4 * 4
    for tap in range(SIDE):
        table[3 * EXPERTS + tap] = padded + 4 * tap * pitch
        table[3 * EXPERTS + SIDE + tap] = padded_slope + 4 * tap * pitch
        table[3 * EXPERTS + 2 * SIDE + tap] = by_padded + 4 * (4 - tap) * pitch
    responses = np.int64(table.ctypes.data)
    slopes, shifted_slopes, rows = responses + 8 * EXPERTS, responses + 16 * EXPERTS, responses + 24 * EXPERTS

    by_weights = np.zeros_like(weights)
    turned, first = np.empty(BANK, np.float32), np.int64(weights.ctypes.data)
    analyse(responses, rows, first, count)
    analyse(slopes, rows + 8 * SIDE, np.int64(filters.ctypes.data), count)
    _through_experts(responses, slopes, precision, count)
    synthesise(rows + 16 * SIDE, shifted_slopes, np.int64(spread.ctypes.data), count)
    _correlate(np.int64(by_weights.ctypes.data), slopes, rows, count)
    _correlate(np.int64(turned.ctypes.data), responses, rows + 8 * SIDE, count)
    for tap in range(SIDE):
        for column in range(SIDE):
            for f in range(EXPERTS):
                by_weights[BANK + (f * SIDE + 4 - column) * SIDE + 4 - tap] = turned[
                    (tap * SIDE + column) * EXPERTS + f
                ]

    by_source = np.zeros_like(source)
    for y in range(height + 8):
        line = by_source[mirror(y - 4, height)]
        for x in range(pitch):
            line[mirrored[x]] += peek(by_padded, y * pitch + x)
    keep(memory), keep(table), keep(filters), keep(spread)
    return by_source, by_weights
