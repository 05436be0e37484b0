"""One thread's working rows for a unit, and how lines of pixels get into them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT, differences, set_short, short_at
from arf_core.kernels.adaptive.table import Unit
from arf_core.kernels.runtime.jit import subroutine
from arf_core.kernels.runtime.planes import Plane, new_rows, row
from arf_core.kernels.runtime.shorts import SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, Pointer, generated, loop

STRIP = 2 * SHORTS
_RING = 8  # lines kept of each source: a filter's height, and the two that wait for their correction
_MOST_AHEAD = 63
HINT_ROWS, CARRY_ROWS = 2 * table.SOURCES, 2 * table.SOURCES + table.HINTS  # where they begin in `Scratch.local`
_MIRRORED = 3  # samples of each phase that filters reach beyond a line's ends


class Scratch(NamedTuple):
    """One thread's rings of rows."""

    lines: Plane
    """Of each of two sources, as even columns and odd columns."""
    pooled: Plane
    """Three rows of cells, with a row a group."""
    responses: Plane
    """Two rows of cells, with the even r, the odd r, e and the hints of each strip."""
    local: Plane
    """Spread over a row of cells: the factors and ceilings of each source's energies, the hints, and the carry."""
    taps: int
    """Room for the addresses of both sources' taps."""
    hidden: int
    """One row of cells, with the h of each strip."""
    spare: Plane
    ahead: int
    """Addresses to fetch behind the arithmetic, after their count. Rows are too short for the CPU to foresee them."""


@subroutine
def new_scratch(unit: Unit, width: int, spare_rows: int) -> tuple[NDArray[np.uint8], Scratch]:
    cells, channels = width // 2 + 2, 3 * (unit.experts + unit.others) + table.HINTS
    lines, pooled, local = 2 * _RING * sources_of(unit), 3 * unit.groups, CARRY_ROWS + unit.groups
    memory, rows = new_rows(lines + pooled + 2 * channels + local + spare_rows + 4 + unit.groups, 2 * cells)
    stride, kind, rest = rows.stride_bytes, rows.sample_type, lines + pooled + 2 * channels + local
    return memory, Scratch(
        Plane(rows.address, stride, lines, cells - 2, kind),
        Plane(row(rows, lines), stride, pooled, cells, kind),
        Plane(row(rows, lines + pooled), channels * stride, np.int64(2), cells, kind),  # type: ignore[arg-type]
        Plane(row(rows, rest - local), stride, local, cells, kind),
        row(rows, rest + spare_rows),
        row(rows, rest + spare_rows + 4),
        Plane(row(rows, rest), stride, spare_rows, cells, kind),
        row(rows, rest + spare_rows + 2),
    )


@subroutine
def sources_of(unit: Unit) -> int:
    return 2 if unit.others else 1


@subroutine
def fetch_ahead(scratch: Scratch, plane: Plane, first: int, rows: int) -> None:
    """Have the next `sense` fetch these rows, in pieces as long as its own. They need not exist."""
    if plane.address and rows:
        count = short_at(scratch.ahead, 0)
        end = row(plane, first + rows - 1) + 2 * plane.width
        for address in range(row(plane, first), end, 2 * (scratch.pooled.width + STRIP // 2)):
            count = min(count + 1, _MOST_AHEAD)
            set_address(scratch.ahead, count, address)
        set_short(scratch.ahead, 0, count)


@subroutine
def line_at(scratch: Scratch, source: int, y: int) -> tuple[int, int]:
    even = row(scratch.lines, 2 * (source * _RING + y % _RING))
    return even, even + scratch.lines.stride_bytes


def store_phases(even: ShortPointer, odd: ShortPointer, x: Int, phases: tuple[Shorts, Shorts]) -> None:
    for line, values in zip((even, odd), phases, strict=True):
        line.store(x, values.clip(-PIXEL_LIMIT, PIXEL_LIMIT))


@generated
def split_line(even: ShortPointer, odd: ShortPointer, source: ShortPointer, width: Int) -> None:
    for x in loop(width, SHORTS):
        store_phases(even, odd, x, source.load(x * 2, 2 * SHORTS).phases())


@generated
def split_change(
    even: ShortPointer, odd: ShortPointer, new: ShortPointer, old: ShortPointer, exposure: ShortPointer, width: Int
) -> None:
    difference = differences(exposure, 2 * SHORTS)
    for x in loop(width, SHORTS):
        change = difference(new.load(x * 2, 2 * SHORTS), old.load(x * 2, 2 * SHORTS))
        store_phases(even, odd, x, change.phases())


@subroutine
def mirror_line(even: int, odd: int, width: int) -> None:
    for step in range(_MIRRORED):
        for line, other in ((even, odd), (odd, even)):
            set_short(line, -1 - step, short_at(other, step))
            set_short(line, width + step, short_at(other, width - 1 - step))


@generated
def set_address(addresses: Pointer, index: Int, address: Int) -> None:
    addresses.lead(index, address)
