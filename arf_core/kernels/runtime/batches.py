"""Arrays for training's kernels, in which every element is a vector with one lane for each crop of a batch."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence

from arf_core.kernels.runtime.vectors import Index, Int, Pointer, Sum, Vec, blocks, emit, loop

BATCH = 16
Element = Callable[[Int, Int], Vec]


class Grid:
    """Of so many `sizes`, in C's order."""

    def __init__(self, start: Pointer, sizes: Sequence[Index]) -> None:
        self._start, self._sizes = start, sizes

    @property
    def end(self) -> Pointer:
        return self._start + functools.reduce(operator.mul, self._sizes, Int(BATCH))

    def part(self, *indices: Index) -> Grid:
        """Like indexing an array by fewer indices than it has axes."""
        offset = Int(0)
        for size, index in itertools.zip_longest(self._sizes, indices, fillvalue=0):
            offset = offset * size + index
        return Grid(self._start + offset * BATCH, self._sizes[len(indices) :])

    def after(self, first: Index) -> Grid:
        """Like `array[first:]`."""
        return Grid(self.part(first)._start, self._sizes)

    def __getitem__(self, indices: Index | tuple[Index, ...]) -> Vec:
        return self._at(indices).load(0, BATCH)

    def __setitem__(self, indices: Index | tuple[Index, ...], value: Vec) -> None:
        self._at(indices).store(0, value)

    def _at(self, indices: Index | tuple[Index, ...]) -> Pointer:
        return self.part(*indices if isinstance(indices, tuple) else (indices,))._start


def where_less(a: Vec, b: Vec, value: Vec, other: Vec | None = None) -> Vec:
    """`value` where a < b, and elsewhere `other` or zero."""
    return Vec(emit().select(emit().fcmp_ordered("<", a.ir, b.ir), value.ir, (other or Vec.full(0, BATCH)).ir))


def product(left: Element, right: Element, rows: Int, inner: Int, columns: Int) -> Iterator[tuple[Int, Int, Vec]]:
    """Yield (row, column, Σ left(row, n) · right(n, column)). `rows` and `columns` are even."""
    for column, width in blocks(columns, 4, 2):
        for row, height in blocks(rows, 4, 2):
            sums = {place: Sum(BATCH) for place in itertools.product(range(height), range(width))}
            for n in loop(inner):
                lefts, rights = [left(row + i, n) for i in range(height)], [right(n, column + j) for j in range(width)]
                for (i, j), total in sums.items():
                    total.add_product(lefts[i], rights[j])
            for (i, j), total in sums.items():
                yield row + i, column + j, total.value
