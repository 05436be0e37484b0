"""The gate: units that look at the change since the history, from coarse to fine."""

import numpy as np

from arf_core.kernels.adaptive.bank import blur, emit_outputs, first_tap, sense
from arf_core.kernels.adaptive.lines import (
    STRIP,
    fetch_ahead,
    line_at,
    mirror_line,
    new_scratch,
    sources_of,
    split_change,
    split_line,
)
from arf_core.kernels.adaptive.maps import Pair
from arf_core.kernels.adaptive.pyramid import Pyramid, repeat_ends, shrink
from arf_core.kernels.adaptive.table import Unit
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, mirror, row
from arf_core.kernels.runtime.shorts import ShortPointer
from arf_core.kernels.runtime.vectors import Int, generated, loop


@generated
def _conclude(
    target: ShortPointer, pitch: Int, hidden: ShortPointer, weights: ShortPointer, groups: Int, outputs: Int, width: Int
) -> None:
    for start in loop(width, STRIP):
        emit_outputs(target + start, pitch, hidden + start * groups, weights, groups, outputs)


@Banded
def probe(
    top: int, bottom: int, unit: Unit, level: int, pair: Pair, maps: Plane, carried: Plane, carry: Pyramid
) -> None:
    """The experts see new - old at `level`, and the others see old. Bands are rows of cells.

    The outputs go to `carry`, and their means to its second level if it has one.
    """
    new, old, outputs = pair.new[level], pair.old[level], carry.full
    memory, scratch = new_scratch(unit, new.width, np.int64(0))
    width, loaded = new.width // 2, first_tap(unit, top)
    for cell in range(top, bottom + 2):
        while loaded < first_tap(unit, cell) + unit.side:
            y = mirror(loaded, new.height)
            for source in range(sources_of(unit)):
                even, odd = line_at(scratch, source, loaded)
                if source:
                    split_line(even, odd, row(old, y), width)
                else:
                    split_change(even, odd, row(new, y), row(old, y), pair.exposure, width)
                mirror_line(even, odd, width)
            loaded += 1
        y = cell - 2  # which is the row of cells before this one
        for plane in (new, old):
            fetch_ahead(scratch, plane, loaded, np.int64(2))
        fetch_ahead(scratch, outputs, y * unit.outputs, unit.outputs)
        sense(unit, scratch, maps, carried, cell, top, np.int64(0))
        if y < top:
            continue
        blur(unit, scratch, cell - 1, new.height // 2 + 2, np.int64(1))
        target, stride = row(outputs, y * unit.outputs), outputs.stride_bytes
        _conclude(target, stride // 2, scratch.hidden, unit.table, unit.groups, unit.outputs, width)
        for output in range(unit.outputs):
            repeat_ends(target + output * stride, width)
        shrink(carry, y, unit.outputs, unit.outputs, np.bool_(False))
    keep(memory)
