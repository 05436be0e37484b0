"""The experts' two filter banks and their penalty, one row at a time, in floats.

    r_f = J_f * x,    φ_f = r_f / (1 + p · (r_f² + Σ_k B_kf E_k)),    E_k = Σ_f A_kf r_f²,    x ← x - Σ_f S_f * φ_f

p is the noise's precision. E lets experts share what they see of an edge; the classic model has none.
Weights are one float32 array: J[row, column, f], S[f, column, row], and then, if present, A[k, f], B[k, f] and the
stage's pull. Both banks are correlations. Rows are passed as tables of addresses.
"""

from arf_core.kernels.convolution import convolve
from arf_core.kernels.vectors import Int, Pointer, Vec, dot, fma, generated

EXPERTS, SIDE, GROUPS = 13, 5, 2
BANK = EXPERTS * SIDE * SIDE
POOLING = GROUPS * EXPERTS
WEIGHTS = 2 * BANK + 2 * POOLING + 1
AHEAD = 3
"""Addresses that follow the SIDE rows of totals: rows that will soon be needed, to fetch behind the arithmetic."""


def pooled_energies(responses: list[Vec], pooling: Pointer) -> tuple[list[Vec], list[Vec]]:
    """E_k, and each expert's r_f² + Σ_k B_kf E_k."""
    squares = [r * r for r in responses]
    shares = [[pooling[k * EXPERTS + f] for f in range(EXPERTS)] for k in range(GROUPS)]
    groups = [dot(squares[::2], own[::2]) + dot(squares[1::2], own[1::2]) for own in shares]  # two short chains
    sharing = pooling + POOLING
    return groups, [dot(groups, [sharing[k * EXPERTS + f] for k in range(GROUPS)], squares[f]) for f in range(EXPERTS)]


@generated
def analyse(responses: Pointer, rows: Pointer, filters: Pointer, width: Int) -> None:
    """Five rows give one row of r for each expert."""
    for x, sums in convolve(rows, SIDE, range(SIDE), filters, EXPERTS, width):
        for f, response in enumerate(sums):
            responses.follow(f).store(x, response)


@generated
def respond_alone(responses: Pointer, rows: Pointer, filters: Pointer, precision: Vec, width: Int) -> None:
    for x, sums in convolve(rows, SIDE, range(SIDE), filters, EXPERTS, width):
        for f, r in enumerate(sums):
            responses.follow(f).store(x, r / fma(r * r, precision, 1))


@generated
def respond_pooled(responses: Pointer, rows: Pointer, weights: Pointer, precision: Pointer, width: Int) -> None:
    for x, sums in convolve(rows, SIDE, range(SIDE), weights, EXPERTS, width):
        _, energies = pooled_energies(sums, weights + 2 * BANK)
        local = precision.load(x)
        for f, (r, energy) in enumerate(zip(sums, energies, strict=True)):
            responses.follow(f).store(x, r / fma(energy, local, 1))


def add_to_totals(totals: Pointer, x: Int, sums: list[Vec], scale: Vec | float) -> None:
    for tap, value in enumerate(sums):
        total = totals.follow(tap)
        total.store(x, fma(value, scale, total.load(x)))
    for index in range(SIDE, SIDE + AHEAD):
        totals.follow(index).prefetch(x)


@generated
def synthesise(totals: Pointer, responses: Pointer, filters: Pointer, width: Int) -> None:
    """One row of each expert is subtracted from the five rows that it reaches."""
    for x, sums in convolve(responses, EXPERTS, range(SIDE), filters, SIDE, width):
        add_to_totals(totals, x, sums, -1)
