"""Both banks on two rows at once, with six products for every ten: Winograd's F(2, 5), down the columns.

Six lines are mixed into six others, each of those is filtered along its length alone, and the results are mixed into
two rows of responses. The second bank is the transpose of that. Rows are passed as tables of addresses.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arf_core.kernels.classic.experts import BANK, EXPERTS, SIDE
from arf_core.kernels.runtime.jit import LANES, REGISTERS
from arf_core.kernels.runtime.vectors import Int, Pointer, Sum, Vec, dot, fma, generated, loop

LINES = SIDE + 1
WEIGHTS = 2 * LINES * SIDE * EXPERTS
_POINTS = (0, 1, -1, 2, -2)  # at which the filters' polynomials are taken, besides infinity
_OF_TAPS = np.vstack([np.vander(_POINTS, increasing=True) / [[4], [-6], [-6], [24], [24]], np.eye(SIDE)[-1]])
_OF_LINES = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_BLOCK = 2 * LANES
_VECTORS = range(0, _BLOCK, LANES)


def _mixed(matrix: NDArray[Any], values: Sequence[Vec]) -> list[Vec]:
    return [dot([values[n] for n in np.flatnonzero(row).tolist()], row[row != 0].tolist()) for row in matrix]


@generated
def transform_weights(target: Pointer, weights: Pointer) -> None:
    """To J[line, column, f], and then S[line, f, column]."""
    for f in loop(EXPERTS):
        for column in loop(SIDE):
            there, back = column * EXPERTS + f, f * SIDE + column
            analysis = [weights[there + tap * SIDE * EXPERTS] for tap in range(SIDE)]
            synthesis = [weights[back * SIDE + BANK + tap] for tap in reversed(range(SIDE))]
            for start, taps in ((there, analysis), (back + WEIGHTS // 2, synthesis)):
                for line, value in enumerate(_mixed(_OF_TAPS, taps)):
                    target.store(start + line * SIDE * EXPERTS, value)


@generated
def mix_lines(mixed: Pointer, lines: Pointer, width: Int) -> None:
    targets, sources = ([table.follow(n) for n in range(LINES)] for table in (mixed, lines))
    for x in loop(width, LANES):
        for target, value in zip(targets, _mixed(_OF_LINES, [each.load(x) for each in sources]), strict=True):
            target.store(x, value)


def _products(
    values: Pointer, step: int, inputs: int, weights: Pointer, outputs: int
) -> Iterator[tuple[int, int, Vec]]:
    """Yield (output, place in the block, Σ weights[input, output] · values[input · step + place])."""
    for group in np.array_split(range(outputs), -(-outputs // (REGISTERS // 2 - 2))):
        sums = {(int(output), x): Sum() for output in group for x in _VECTORS}
        for n in range(inputs):
            for (output, x), total in sums.items():
                total.add_product(values.load(n * step + x), weights[n * outputs + output].pick([0] * LANES))
        for (output, x), total in sums.items():
            yield output, x, total.value


@generated
def respond(removed: Pointer, mixed: Pointer, weights: Pointer, precision: Vec, width: Int) -> None:
    """From the mixed lines to what is taken off them, which lies SIDE - 1 columns to the right of its place."""
    responses = Pointer.on_stack(LINES * EXPERTS * _BLOCK)
    waiting = Pointer.on_stack(LINES * SIDE * LANES)  # of each sum of columns, from the vector before
    for start in loop(width, _BLOCK):
        for line in loop(LINES):
            pixels, own = mixed.follow(line) + start, responses + line * (EXPERTS * _BLOCK)
            bank = weights + line * (SIDE * EXPERTS)
            for f, x, total in _products(pixels, 1, SIDE, bank, EXPERTS):
                own.store(f * _BLOCK + x, total)
        for at in loop(EXPERTS * _BLOCK, LANES):
            places = [at + n * EXPERTS * _BLOCK for n in range(LINES)]
            a, b, c, d, e, g = map(responses.load, places)
            upper, lower = (r / fma(r * r, precision, 1) for r in (a + (b + c) + (d + e), fma(d - e, 2, b - c + g)))
            spread = (upper, upper + lower, upper - lower, fma(lower, 2, upper), fma(lower, -2, upper), lower)
            for place, value in zip(places, spread, strict=True):
                responses.store(place, value)
        for line in loop(LINES):
            own, bank = responses + line * (EXPERTS * _BLOCK), weights + line * (SIDE * EXPERTS) + WEIGHTS // 2
            columns = {(n, x): total for n, x, total in _products(own, _BLOCK, EXPERTS, bank, SIDE)}
            for x in _VECTORS:
                total = columns[0, x]
                for column in range(1, SIDE):
                    slot = (line * SIDE + column) * LANES
                    delayed = waiting.load(slot).pick(range(LANES - 1, 2 * LANES - 1), total)
                    waiting.store(slot, total)
                    total = delayed + columns[column, x]
                removed.follow(line).store(start + x, total)


@generated
def subtract(totals: Pointer, removed: Pointer, width: Int) -> None:
    targets, sources = ([table.follow(n) for n in range(LINES)] for table in (totals, removed))
    for x in loop(width, LANES):
        for target, value in zip(
            targets, _mixed(_OF_LINES.T, [each.load(x + SIDE - 1) for each in sources]), strict=True
        ):
            target.store(x, target.load(x) - value)
