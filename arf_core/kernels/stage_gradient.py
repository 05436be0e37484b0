"""The derivative of a stage, for training: thirty times as fast as XLA's convolutions on a CPU.

A crop and its border are treated as one long row, in which the row above is simply `pitch` samples back. Responses
that wrap round the edge are meaningless, but they only ever meet zeros.
"""

import numpy as np

from arf_core.kernels.experts import AHEAD, BANK, EXPERTS, GROUPS, POOLING, SIDE, analyse, pooled_energies, synthesise
from arf_core.kernels.jit import LANES, REGISTERS, kernel
from arf_core.kernels.planes import Floats, keep, limit, mirror, new_rows, row
from arf_core.kernels.rows import peek, poke
from arf_core.kernels.vectors import Int, Pointer, Sum, dot, fma, generated, loop


@generated
def _through_experts(
    responses: Pointer, slopes: Pointer, precision: Pointer, pooling: Pointer, pooling_sums: Pointer, count: Int
) -> None:
    """In place: r becomes φ, dL/dφ becomes dL/dr, and p becomes dL/dp. `pooling_sums` gathers dL/dA, dL/dB by lane."""
    for x in loop(count, LANES):
        r, p = [responses.follow(f).load(x) for f in range(EXPERTS)], precision.load(x)
        groups, energies = pooled_energies(r, pooling)
        direct, by_denominator = [], []
        for f in range(EXPERTS):
            kept = 1 / fma(energies[f], p, 1)
            responses.follow(f).store(x, r[f] * kept)
            direct.append(slopes.follow(f).load(x) * kept)
            by_denominator.append(direct[f] * (r[f] * kept) * -1)
        precision.store(x, dot(by_denominator, energies))
        by_energy = [slope * p for slope in by_denominator]
        by_group = [dot(by_energy, [pooling[POOLING + k * EXPERTS + f] for f in range(EXPERTS)]) for k in range(GROUPS)]
        for f in range(EXPERTS):
            by_square = dot(by_group, [pooling[k * EXPERTS + f] for k in range(GROUPS)], by_energy[f])
            slopes.follow(f).store(x, fma(by_square, r[f] + r[f], direct[f]))
            for k in range(GROUPS):
                for start, a, b in ((0, by_group[k], r[f] * r[f]), (POOLING, by_energy[f], groups[k])):
                    at = (start + k * EXPERTS + f) * LANES
                    pooling_sums.store(at, fma(a, b, pooling_sums.load(at)))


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
def stage_gradient(source: Floats, weights: Floats, precisions: Floats, slope: Floats) -> tuple[Floats, Floats, Floats]:
    """Given dL/d(-Σ S * φ) of one HxW crop, return dL/dsource, dL/dweights and dL/dprecisions (also HxW)."""
    height, width = source.shape
    pitch = width + 8
    count = -(-(height + 4) * pitch // LANES) * LANES
    memory, scratch = new_rows(2 * EXPERTS + 4, (height + 9) * pitch)
    padded, padded_slope, local, by_padded = (
        row(scratch, 2 * EXPERTS),
        row(scratch, 2 * EXPERTS + 1),
        row(scratch, 2 * EXPERTS + 2),
        row(scratch, 2 * EXPERTS + 3),
    )
    mirrored = np.array([mirror(x - 4, width) for x in range(pitch)])
    for y in range(height + 8):
        line = source[mirror(y - 4, height)]
        for x in range(pitch):
            poke(padded, y * pitch + x, line[mirrored[x]])
    for y in range(height + 4):
        line = precisions[limit(y - 2, height)]
        for x in range(width + 4):
            poke(local, y * pitch + x, line[limit(x - 2, width)])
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

    table = np.zeros(3 * EXPERTS + 3 * SIDE + AHEAD, np.int64)
    for f in range(EXPERTS):
        table[f], table[EXPERTS + f] = row(scratch, f), row(scratch, EXPERTS + f)
        table[2 * EXPERTS + f] = table[EXPERTS + f] - 4 * 4
    for tap in range(SIDE):
        table[3 * EXPERTS + tap] = padded + 4 * tap * pitch
        table[3 * EXPERTS + SIDE + tap] = padded_slope + 4 * tap * pitch
        table[3 * EXPERTS + 2 * SIDE + tap] = by_padded + 4 * (4 - tap) * pitch
    responses = np.int64(table.ctypes.data)
    slopes, shifted_slopes, rows = responses + 8 * EXPERTS, responses + 16 * EXPERTS, responses + 24 * EXPERTS

    by_weights, by_lane = np.zeros_like(weights), np.zeros(2 * POOLING * LANES, np.float32)
    turned, first = np.empty(BANK, np.float32), np.int64(weights.ctypes.data)
    analyse(responses, rows, first, count)
    analyse(slopes, rows + 8 * SIDE, np.int64(filters.ctypes.data), count)
    _through_experts(responses, slopes, local, first + 8 * BANK, np.int64(by_lane.ctypes.data), count)
    synthesise(rows + 16 * SIDE, shifted_slopes, np.int64(spread.ctypes.data), count)
    _correlate(np.int64(by_weights.ctypes.data), slopes, rows, count)
    _correlate(np.int64(turned.ctypes.data), responses, rows + 8 * SIDE, count)
    for tap in range(SIDE):
        for column in range(SIDE):
            for f in range(EXPERTS):
                by_weights[BANK + (f * SIDE + 4 - column) * SIDE + 4 - tap] = turned[
                    (tap * SIDE + column) * EXPERTS + f
                ]
    for index in range(by_lane.size):
        by_weights[2 * BANK + index // LANES] += by_lane[index]

    by_source, by_precisions = np.zeros_like(source), np.zeros_like(source)
    for y in range(height + 8):
        line = by_source[mirror(y - 4, height)]
        for x in range(pitch):
            line[mirrored[x]] += peek(by_padded, y * pitch + x)
    for y in range(height + 4):
        line = by_precisions[limit(y - 2, height)]
        for x in range(width + 4):
            line[limit(x - 2, width)] += peek(local, y * pitch + x)
    keep(memory), keep(table), keep(filters), keep(spread)
    return by_source, by_weights, by_precisions
