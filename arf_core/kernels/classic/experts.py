"""The experts' two filter banks, plainly and one row at a time, as the gradient uses them.

    r_f = J_f * x,    φ_f = r_f / (1 + p · r_f²),    x ← x - Σ_f S_f * φ_f

p is the noise's precision. Weights are one float32 array: J[row, column, f], and then S[f, column, row]. Both banks are
correlations. Rows are passed as tables of addresses.
"""

from arf_core.kernels.classic.convolution import convolve
from arf_core.kernels.runtime.vectors import Int, Pointer, generated

EXPERTS, SIDE = 13, 5
BANK = EXPERTS * SIDE * SIDE


@generated
def analyse(responses: Pointer, rows: Pointer, filters: Pointer, width: Int) -> None:
    """Five rows give one row of r for each expert."""
    for x, f, response in convolve(rows, SIDE, range(SIDE), filters, EXPERTS, width):
        responses.follow(f).store(x, response)


@generated
def synthesise(totals: Pointer, responses: Pointer, filters: Pointer, width: Int) -> None:
    """One row of each expert is subtracted from the five rows that it reaches."""
    for x, tap, value in convolve(responses, EXPERTS, range(SIDE), filters, SIDE, width):
        total = totals.follow(tap)
        total.store(x, total.load(x) - value)
