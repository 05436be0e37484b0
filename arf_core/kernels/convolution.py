"""The multiply-add loop that every filter bank runs on, blocked for the target's registers."""

from collections.abc import Iterator, Sequence

from arf_core.kernels.jit import LANES, REGISTERS
from arf_core.kernels.vectors import Index, Int, PairSum, Pointer, Sum, Vec, blocks, loop


def convolve(
    rows: Pointer,
    row_count: Index,
    columns: Sequence[Index],
    weights: Pointer,
    outputs: int,
    width: Int,
    paired: bool = False,
) -> Iterator[tuple[Int, list[Vec]]]:
    """Yield (x, sums) along a row, where sums[o] = Σ weights[r, c, o] · rows[r][x + columns[c]].

    `rows` is a table of addresses. All sums of several vectors stay in registers, so each loaded pixel is used
    `outputs` times and each broadcast weight once a vector. If `paired`, pixels and weights are pairs of int16.
    """
    most_vectors = min(max((REGISTERS - 2) // (outputs + 1), 1), 4)
    for x, size in blocks(width, most_vectors * LANES, LANES):
        offsets = range(0, size, LANES)
        sums = [[PairSum() if paired else Sum() for _ in range(outputs)] for _ in offsets]
        for r in loop(row_count):
            pixels, taps = rows.follow(r) + x, weights + r * (len(columns) * outputs)
            for c, column in enumerate(columns):
                vectors = [(pixels + column).load(offset) for offset in offsets]
                for output in range(outputs):
                    weight = taps[c * outputs + output].pick([0] * LANES)
                    for vector, totals in zip(vectors, sums, strict=True):
                        totals[output].add_product(vector, weight)
        for offset, totals in zip(offsets, sums, strict=True):
            yield x + offset, [total.value for total in totals]
