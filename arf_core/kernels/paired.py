"""The pooled experts in 16-bit integers, which x86 multiplies and adds two to a lane: twice the rate of floats.

Pixels would not fit 16 bits at any depth, but the filters sum to zero, so they can be put to the 24 differences
between neighbours instead, in steps of a fraction of σ. φ is bounded by a multiple of σ of itself. A difference that
saturates belongs to an edge so strong that the experts ignore it anyway.
"""

import numpy as np
from numpy.typing import NDArray

from arf_core.kernels.convolution import convolve
from arf_core.kernels.experts import BANK, EXPERTS, SIDE, add_to_totals, pooled_energies
from arf_core.kernels.jit import LANES, subroutine
from arf_core.kernels.planes import Floats
from arf_core.kernels.vectors import Int, Pointer, clamp, fma, generated, loop, pack_pairs, rough_reciprocal

DIFFERENCE_PAIRS, EXPERT_PAIRS = 12, (EXPERTS + 1) // 2
SYNTHESIS_AT = 4 * DIFFERENCE_PAIRS * EXPERTS
"""In bytes, within what `quantise` returns."""
_DIFFERENCE_STEPS, _RESPONSE_STEPS = 128, 512  # to one σ
_LIMIT = 32_000


@subroutine
def quantise(weights: Floats, precision: float) -> tuple[NDArray[np.int16], Floats]:
    """The two banks as int16 pairs, and the scales that the functions below need. `precision` is a typical 1/σ²."""
    analysis, analysis_norm = np.empty((2 * DIFFERENCE_PAIRS, EXPERTS), np.float32), 1e-6
    for f in range(EXPERTS):
        above, norm = 0.0, 0.0
        for y in range(SIDE):
            at = y * SIDE * EXPERTS + f
            left, right = weights[at] + weights[at + EXPERTS], weights[at + 3 * EXPERTS] + weights[at + 4 * EXPERTS]
            analysis[4 * y, f], analysis[4 * y + 1, f] = -weights[at], -left
            analysis[4 * y + 2, f], analysis[4 * y + 3, f] = right, weights[at + 4 * EXPERTS]
            above += left + right + weights[at + 2 * EXPERTS]
            if y < SIDE - 1:
                analysis[4 * SIDE + y, f] = -above
        for tap in range(2 * DIFFERENCE_PAIRS):
            norm += abs(analysis[tap, f])
        analysis_norm = max(analysis_norm, norm)
    synthesis_norm = 1e-6
    for y in range(SIDE):
        norm = 0.0
        for tap in range(EXPERTS * SIDE):
            norm += abs(weights[BANK + tap * SIDE + y])
        synthesis_norm = max(synthesis_norm, norm)

    # With absolute weights that sum to _LIMIT, neither a weight nor a sum can overflow.
    first, second = _LIMIT / analysis_norm, _LIMIT / synthesis_norm
    banks = np.zeros(SYNTHESIS_AT // 2 + 2 * EXPERT_PAIRS * SIDE * SIDE, np.int16)
    for f in range(EXPERTS):
        for tap in range(2 * DIFFERENCE_PAIRS):
            banks[(tap // 2 * EXPERTS + f) * 2 + tap % 2] = round(analysis[tap, f] * first)
        for tap in range(SIDE * SIDE):
            weight = weights[BANK + f * SIDE * SIDE + tap]
            banks[SYNTHESIS_AT // 2 + (f // 2 * SIDE * SIDE + tap) * 2 + f % 2] = round(weight * second)
    to_steps, per_response = _DIFFERENCE_STEPS * precision**0.5, _RESPONSE_STEPS * precision**0.5
    per_sum = first * to_steps
    one = per_sum / per_response
    scales = np.empty(5, np.float32)
    scales[0], scales[1], scales[2] = to_steps, one, one / per_sum**2
    scales[3], scales[4] = 1 / (4 * _LIMIT**2 * one), -1 / (second * per_response)  # [3] keeps |φ| under _LIMIT
    return banks, scales


@generated
def pair_differences(
    across: Pointer, down: Pointer, upper: Pointer, middle: Pointer, line: Pointer, scales: Pointer, width: Int
) -> None:
    """At each x: the next two differences along `line`, and the two that lead down to it."""
    scale = scales[0]
    lowest, highest = -_LIMIT / scale, _LIMIT / scale
    for x in loop(width, LANES):
        here = line.load(x)
        along, downwards = (here, line.load(x + 1), line.load(x + 2)), (upper.load(x), middle.load(x), here)
        for target, (a, b, c) in ((across, along), (down, downwards)):
            target.store(x, pack_pairs(*((clamp(step, lowest, highest), scale) for step in (b - a, c - b))))


@generated
def respond_paired(
    responses: Pointer, rows: Pointer, bank: Pointer, pooling: Pointer, precision: Pointer, scales: Pointer, width: Int
) -> None:
    for x, sums in convolve(rows, DIFFERENCE_PAIRS, (0,), bank, EXPERTS, width, paired=True):
        _, energies = pooled_energies(sums, pooling)
        local = clamp(precision.load(x) * scales[2], scales[3], np.inf)
        values = [
            (r, rough_reciprocal(fma(energy, local, scales[1]))) for r, energy in zip(sums, energies, strict=True)
        ]
        for pair in range(EXPERT_PAIRS):
            responses.follow(pair).store(x, pack_pairs(values[2 * pair], values[min(2 * pair + 1, EXPERTS - 1)]))


@generated
def synthesise_paired(totals: Pointer, responses: Pointer, bank: Pointer, scales: Pointer, width: Int) -> None:
    for x, sums in convolve(responses, EXPERT_PAIRS, range(SIDE), bank, SIDE, width, paired=True):
        add_to_totals(totals, x, sums, scales[4])
