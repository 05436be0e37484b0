"""One step of the adaptive model, fused so that a band of rows goes through the cache once.

    g = clip(t - o·e - Q h, 0, 1),    x ← x - Sᵀ(g·r) + pull·(anchor - x)

r, e and h are as in `arf_core.kernels.adaptive.bank`: experts that see an edge keep one another from removing it.
A stage's other experts see new frame - anchor, and put back what averaging with history took from the frame.
"""

import numpy as np

from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.bank import blur, emit_outputs, first_tap, mix, sense, weights_at
from arf_core.kernels.adaptive.lines import (
    STRIP,
    Scratch,
    fetch_ahead,
    line_at,
    mirror_line,
    new_scratch,
    set_address,
    sources_of,
    split_change,
    split_line,
    store_phases,
)
from arf_core.kernels.adaptive.pyramid import NO_EXPOSURE, Pyramid, doubled, repeat_ends, shrink, stretch_difference
from arf_core.kernels.adaptive.table import MOST_PAIRS, SUM, TOGETHER, Unit
from arf_core.kernels.runtime.jit import subroutine
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, mirror, row
from arf_core.kernels.runtime.shorts import ONE, SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, Pointer, cases, generated, loop


@generated
def _split_corrected(
    even: ShortPointer, odd: ShortPointer, source: ShortPointer, correction: ShortPointer, width: Int
) -> None:
    for x in loop(width, SHORTS):
        (a, b), (to_a, to_b) = source.load(x * 2, 2 * SHORTS).phases(), doubled(correction, x)
        store_phases(even, odd, x, (a + to_a, b + to_b))


@generated
def _respond(
    patches: ShortPointer,
    responses: ShortPointer,
    hidden_row: ShortPointer,
    pitch: Int,
    carry: ShortPointer,
    carry_pitch: Int,
    weights: ShortPointer,
    pairs: Int,
    experts: Int,
    groups: Int,
    outputs: Int,
    width: Int,
) -> None:
    """`patches` gets a row for the first tap of each of the `pairs`, and then a row for each opposite tap."""
    removed, even = (ShortPointer.on_stack(count * STRIP) for count in (2 * table.MOST_EXPERTS, MOST_PAIRS))
    for start in loop(width, STRIP):
        strip = responses + start * (experts * 3 + table.HINTS)
        hidden = hidden_row + start * groups
        emit_outputs(carry + start, carry_pitch, hidden, weights, groups, outputs)

        def own_gain(n: Int, x: int, energies: ShortPointer = strip + experts * (2 * STRIP)) -> Shorts:
            resting, slope = (weights_at(weights, first).weight(n) for first in (table.RESTING_GAIN, table.SELF_GATING))
            for part in range(3) if x % 32 == 0 else ():  # the next strip's energies, odd and even responses
                energies.untyped.prefetch((n + experts * (3 - part) + table.HINTS) * STRIP + x, 1)
            return resting.plus(energies.load(n * STRIP + x) * slope)

        for n, x, gain in mix(hidden, groups, weights_at(weights, table.GATING), experts, start=own_gain):
            fraction = gain.clip(0, SUM - 1).times_whole(ONE // (SUM - 1))
            for at in (n * STRIP + x, (n + experts) * STRIP + x):
                removed.store(at, strip.load(at) * fraction)
        for pair, x, total in mix(removed, experts, weights_at(weights, table.SYNTHESIS), pairs, False):
            even.store(pair * STRIP + x, total)
        for pair, x, odd in mix(
            removed + experts * STRIP, experts, weights_at(weights, experts + table.SYNTHESIS), pairs, False
        ):
            shared = even.load(pair * STRIP + x)
            patches.store(pair * pitch + start + x, shared + odd)
            patches.store((pair + pairs) * pitch + start + x, shared - odd)


@generated
def _assemble(
    target: ShortPointer,
    even: ShortPointer,
    odd: ShortPointer,
    anchor: ShortPointer,
    taps: Pointer,
    weights: ShortPointer,
    side: Int,
    width: Int,
) -> None:
    pull = weights_at(weights, table.PULL).weight(0)
    for taps_a_side in cases(side, (4, table.MOST_SIDE)):
        count = taps_a_side**2 // 4
        parts = [[ShortPointer(taps.follow(phase * count + n).ir) for n in range(count)] for phase in range(2)]
        for x in loop(width, SHORTS):
            phases = []
            for line, overlapping in zip((even, odd), parts, strict=True):
                value = line.load(x)
                value -= value * pull
                for part in overlapping:
                    value -= part.load(x)
                phases.append(value)
            target.store(
                x * 2, phases[0].interleave(phases[1]) + anchor.load(x * 2, 2 * SHORTS) * pull.pick([0] * 2 * SHORTS)
            )


@subroutine
def _padded_pairs(unit: Unit) -> int:
    return -(-(unit.side**2) // (2 * TOGETHER)) * TOGETHER


@subroutine
def _patches(unit: Unit, scratch: Scratch, cell: int) -> int:
    return row(scratch.spare, 1 + cell % (unit.side // 2) * 2 * _padded_pairs(unit))


@subroutine
def _finish_row(unit: Unit, scratch: Scratch, target: Plane, anchor: Plane, y: int) -> None:
    """Take from a line the patches of all the cells that overlap it."""
    side, origin, count = unit.side, first_tap(unit, np.int64(0)), 0
    for x in range(2):
        for down in range((y - origin) % 2, side, 2):
            for across in range((x - origin) % 2, side, 2):
                tap = down * side + across
                place = tap if 2 * tap < side**2 else _padded_pairs(unit) + side**2 - 1 - tap
                patch = _patches(unit, scratch, (y - origin - down) // 2) + place * scratch.spare.stride_bytes
                set_address(scratch.taps, count, patch + x - origin - across)
                count += 1
    even, odd = line_at(scratch, np.int64(0), y)
    _assemble(row(target, y), even, odd, row(anchor, y), scratch.taps, unit.table, side, scratch.lines.width)


@Banded
def stage(
    top: int,
    bottom: int,
    unit: Unit,
    source: Plane,
    coarse: Plane,
    coarse_before: Plane,
    anchor: Plane,
    new: Plane,
    maps: Plane,
    carried: Plane,
    carry: Plane,
    target: Pyramid,
    with_borders: int,
) -> None:
    """Step `source`, which is mirrored at its borders, into the finest level of `target`.

    `coarse - coarse_before`, at half size, is added to the source first. `carried` comes from the stage before, and
    `carry` goes to the next. Those four may be absent, and so may `new`.
    Bands start at whole rows of `target`'s coarsest level.
    """
    memory, scratch = new_scratch(unit, source.width, 1 + unit.side * _padded_pairs(unit))
    cells, width, origin = source.height // 2 + 2, source.width // 2, first_tap(unit, np.int64(0))
    first, last = max((top - origin - unit.side + 2) // 2, 0), (bottom - 1 - origin) // 2
    loaded, unexposed = first_tap(unit, max(first - 1, 0)), np.int64(NO_EXPOSURE.ctypes.data)
    for cell in range(max(first - 1, 0), last + 2):
        if cell < cells:
            while loaded < first_tap(unit, cell) + unit.side:
                y = mirror(loaded, source.height)
                for which in range(sources_of(unit)):
                    even, odd = line_at(scratch, which, loaded)
                    if which:
                        split_change(even, odd, row(new, y), row(anchor, y), unexposed, width)
                    elif coarse.address:
                        stretch_difference(scratch.spare.address, coarse, coarse_before, unexposed, y)
                        _split_corrected(even, odd, row(source, y), scratch.spare.address, width)
                    else:
                        split_line(even, odd, row(source, y), width)
                    mirror_line(even, odd, width)
                loaded += 1
            for plane, line in ((source, loaded), (new, loaded), (target.full, first_tap(unit, cell))):
                fetch_ahead(scratch, plane, line, np.int64(2))
            fetch_ahead(scratch, anchor, loaded, 2 * (anchor.address != source.address))
            for plane, line in ((coarse, loaded // 2 + 2), (coarse_before, loaded // 2 + 2), (target.half, cell - 1)):
                fetch_ahead(scratch, plane, line, np.int64(1))
            fetch_ahead(scratch, carry, (cell - 1) * unit.outputs, unit.outputs)
            sense(unit, scratch, maps, carried, cell, max(first - 1, 0), np.int64(1))
        ready = cell - 1
        if ready < first:
            continue
        blur(unit, scratch, ready, cells, np.int64(0))
        outputs = unit.outputs if top <= 2 * (ready - 1) < bottom else 0
        _respond(
            _patches(unit, scratch, ready),
            row(scratch.responses, ready % 2),
            scratch.hidden,
            scratch.pooled.stride_bytes // 2,
            row(carry, (ready - 1) * outputs) - 2,
            carry.stride_bytes // 2,
            unit.table,
            _padded_pairs(unit),
            unit.experts + unit.others,
            unit.groups,
            outputs,
            width + 2,
        )
        for output in range(outputs):
            repeat_ends(row(carry, (ready - 1) * outputs + output), width)
        for y in range(max(first_tap(unit, ready), top), min(first_tap(unit, cell), bottom)):
            _finish_row(unit, scratch, target.full, anchor, y)
            shrink(target, y, np.int64(1), np.int64(1), with_borders != 0)
    keep(memory)
