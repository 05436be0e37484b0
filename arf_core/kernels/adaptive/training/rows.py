"""How a unit's arrays lie in memory, and what both ways do to a row of cells.

Arrays are as `shapes_of` gives them, with a last axis of BATCH, and each group of them lies in one buffer.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from arf_core.kernels.adaptive.table import CHANNELS, FEATURE, HINTS
from arf_core.kernels.runtime.batches import Grid, product
from arf_core.kernels.runtime.vectors import INT64, Index, Int, Pointer, Vec, loop

MOST_HIDDEN = 2**15 // FEATURE


class Sizes(NamedTuple):
    """Numbers, or in a kernel `Int`s."""

    pixels: Any
    cells: Any
    blocks: Any
    carried: Any
    """Those four along a side. The carry is another unit's outputs."""
    side: Any
    pairs: Any
    sources: Any
    experts: Any
    count: Any
    """Of the experts and the others."""
    groups: Any
    outputs: Any
    is_stage: Any


TAPS, TARGETS, BLOCKS, CARRIED, BESIDE = range(5)
"""A unit's tables of indices along a side: of the pixel that each tap of a cell reads; of the one that it writes,
where one beyond the last stands for none; of each cell's block, and its carry; and of the three cells that it blurs."""
FIXED = ("planes", "maps", "carry", "removed", "outputs")
"""These have buffers of their own."""
WEIGHTS = (
    *("analysis", "scales", "floors", "pooling", "blur", "bias", "output", "output_bias"),
    *("gating", "self_gating", "resting_gain", "synthesis"),
)
KEPT = ("responses", "features", "pooled", "hidden", "gains")
"""From the way forth for the way back. Their gradients lie in a buffer like theirs."""
ROWS = ("paired", "taken", "blurred")


def shapes_of(sizes: Sizes) -> dict[str, tuple[Any, ...]]:
    cells, count, groups, gated = sizes.cells, sizes.count, sizes.groups, sizes.count * sizes.is_stage
    return {
        "planes": (sizes.sources, sizes.pixels, sizes.pixels),
        "maps": (CHANNELS, sizes.blocks, sizes.blocks),
        "carry": (sizes.carried, groups, sizes.carried),
        "removed": ((sizes.pixels * sizes.is_stage + 1),) * 2,
        "outputs": (cells, sizes.outputs, cells),
        "analysis": (2, count, sizes.pairs),
        "scales": (count,),
        "floors": (count,),
        "pooling": (count + HINTS, groups),
        "blur": (groups, 3, 3),
        "bias": (groups,),
        "output": (groups, sizes.outputs),
        "output_bias": (sizes.outputs,),
        "gating": (groups, gated),
        "self_gating": (gated,),
        "resting_gain": (gated,),
        "synthesis": (2, gated, sizes.pairs),
        "responses": (cells, 2, count, cells),
        "features": (cells, count + HINTS, cells),
        "pooled": (cells, groups, cells),
        "hidden": (cells, groups, cells),
        "gains": (cells, gated, cells),
        "paired": (2, sizes.pairs, cells),
        "taken": (2, count, cells),
        "blurred": (groups, cells),
    }


def grids(buffers: Pointer, sizes: Sizes) -> dict[str, Grid]:
    """`buffers` holds the addresses of the FIXED, and then of the WEIGHTS, the KEPT and the ROWS."""
    grids, shapes = {}, shapes_of(sizes)
    for index, names in enumerate([*((name,) for name in FIXED), WEIGHTS, KEPT, ROWS]):
        start = buffers.follow(index)
        for name in names:
            grids[name] = Grid(start, shapes[name])
            start = grids[name].end
    return grids


def _whole(numbers: Pointer, index: Index) -> Int:
    return Int(Pointer(numbers.ir, INT64).load(index, 1).scalar())


class Rows:
    """What both ways share."""

    def __init__(self, numbers: Pointer, tables: Pointer) -> None:
        self.sizes = Sizes(*(_whole(numbers, index) for index in range(len(Sizes._fields))))
        self._tables = tables

    def index(self, table: int, cell: Int, count: Index = 1, which: Index = 0) -> Int:
        return _whole(self._tables.follow(table), cell * count + which)

    def opposite_taps(self, table: int, y: Int) -> Iterator[tuple[Int, Int, tuple[Int, Int], tuple[Int, Int]]]:
        """Yield (pair, cell, one tap's pixel, the other's) along a row of cells."""
        side = self.sizes.side
        for down in loop(side // 2):
            upper, lower = (self.index(table, y, side, tap) for tap in (down, side - down - 1))
            for across in loop(side):
                for x in loop(self.sizes.cells):
                    left, right = (self.index(table, x, side, tap) for tap in (across, side - across - 1))
                    yield down * side + across, x, (upper, left), (lower, right)

    def gather(self, paired: Grid, plane: Grid, table: int, y: Int) -> None:
        for pair, x, near, far in self.opposite_taps(table, y):
            a, b = plane[near], plane[far]
            paired[0, pair, x], paired[1, pair, x] = a + b, a - b

    def scatter(self, paired: Grid, plane: Grid, table: int, y: Int) -> None:
        """The transpose of `gather`."""
        for pair, x, near, far in self.opposite_taps(table, y):
            even, odd = paired[0, pair, x], paired[1, pair, x]
            plane[near] += even + odd
            plane[far] += even - odd

    def sources(self) -> Iterator[tuple[Int, Int, Int]]:
        """Yield (source, its first expert, its count of them)."""
        experts, count = self.sizes.experts, self.sizes.count
        for source in loop(self.sizes.sources):
            yield source, source * experts, experts + source * (count - experts * 2)

    def block(self, channel: Index, y: Int, x: Int) -> tuple[Index, ...]:
        return channel, self.index(BLOCKS, y), self.index(BLOCKS, x)

    def carry(self, group: Int, y: Int, x: Int) -> tuple[Index, ...]:
        return self.index(CARRIED, y), group, self.index(CARRIED, x)

    def around(self, group: Int, y: Int, x: Int) -> Iterator[tuple[tuple[Index, ...], tuple[Index, ...]]]:
        """The places of a blur's nine weights, and of the groups that they multiply."""
        rows, columns = ([self.index(BESIDE, cell, 3, n) for n in range(3)] for cell in (y, x))
        return (((group, i, j), (rows[i], group, columns[j])) for i in range(3) for j in range(3))

    def take(self, own: dict[str, Grid], y: Int) -> None:
        for n in loop(self.sizes.count):
            for x in loop(self.sizes.cells):
                for parity in range(2):
                    own["taken"][parity, n, x] = own["gains"][y, n, x] * own["responses"][y, parity, n, x]


def mixed(matrix: Grid, channels: Grid, inputs: Int, outputs: Int, cells: Int) -> Iterator[tuple[Int, Int, Vec]]:
    """Yield (output, cell, value), for a `matrix` with one row an input."""
    return product(lambda output, n: matrix[n, output], lambda n, x: channels[n, x], outputs, inputs, cells)


def unmixed(matrix: Grid, channels: Grid, inputs: Int, outputs: Int, cells: Int) -> Iterator[tuple[Int, Int, Vec]]:
    """Yield (input, cell, value), by the transpose."""
    return product(lambda row, n: matrix[row, n], lambda n, x: channels[n, x], inputs, outputs, cells)
