"""One step of the classic model, fused so that a band of rows goes through the cache once."""

import numpy as np

from arf_core.kernels.classic import winograd
from arf_core.kernels.classic.experts import SIDE
from arf_core.kernels.classic.winograd import LINES
from arf_core.kernels.rows import Rounding, fill_row, mirror_ends, read_row, write_row
from arf_core.kernels.runtime.jit import LANES, subroutine
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, mirror, new_rows, row
from arf_core.kernels.runtime.vectors import Int, Pointer, generated, loop

_REACH = SIDE - 1  # of both banks together
_INPUTS, _TOTALS, _MIXED, _REMOVED, _ROWS = np.arange(5) * LINES
"""Where each kind of scratch rows begins, as do their addresses in a table. The first two are rings."""


@subroutine
def _ring(scratch: Plane, first: int, y: int) -> int:
    return row(scratch, first + y % LINES)


@generated
def _add(total: Pointer, source: Pointer, width: Int) -> None:
    for x in loop(width, LANES):
        total.store(x, total.load(x) + source.load(x))


@Banded
def stage(
    top: int, bottom: int, source: Plane, target: Plane, weights: int, precision: float, rounding: Rounding
) -> None:
    """Step `source`, mirrored at its borders. Both planes are of any type. Bands start at even rows."""
    height, width, reach = source.height, source.width, np.int64(_REACH)
    memory, scratch = new_rows(np.int64(_ROWS), 4 * (width + 2 * reach))
    table, banks = np.zeros(_ROWS, np.int64), np.empty(winograd.WEIGHTS, np.float32)
    at, own_weights = np.int64(table.ctypes.data), np.int64(banks.ctypes.data)
    winograd.transform_weights(own_weights, weights)
    for n in range(_MIXED, _ROWS):
        table[n] = row(scratch, n)
    for newest in range(top - reach, bottom + bottom % 2 + reach):
        line = _ring(scratch, _INPUTS, newest) + 4 * reach
        read_row(line, source, mirror(newest, height), np.int64(0), width)
        mirror_ends(line, width, reach, reach)
        fill_row(_ring(scratch, _TOTALS, newest), width, 0.0)
        if newest < top or newest % 2 == 0:
            continue
        oldest = newest - SIDE
        for n in range(LINES):
            for ring in (_INPUTS, _TOTALS):
                table[ring + n] = _ring(scratch, ring, oldest + n)
        winograd.mix_lines(at + 8 * _MIXED, at + 8 * _INPUTS, width + 2 * reach)
        winograd.respond(at + 8 * _REMOVED, at + 8 * _MIXED, own_weights, precision, width + reach)
        winograd.subtract(at + 8 * _TOTALS, at + 8 * _REMOVED, width)
        for y in range(max(oldest, top), min(oldest + 2, bottom)):  # the two rows that are now complete
            _add(_ring(scratch, _TOTALS, y), _ring(scratch, _INPUTS, y) + 4 * reach, width)
            write_row(target, y, _ring(scratch, _TOTALS, y), rounding)
    keep(memory), keep(table), keep(banks)
