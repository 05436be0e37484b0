"""What the gate's units and the stages share: from rows of pixels to a row of cells that know their surroundings.

    r = A x                           on every second pixel each way
    e = relu((|r_even| + |r_odd|) / noise - floor)
    h = relu(B * (P e + carry) + b)   a few groups, each blurred over 3x3 cells

An expert is two filters, one even and one odd under a half turn, like the cosine and the sine of one wave. That halves
the work twice over: they share an energy, and see only the sums, or only the differences, of opposite taps.
A plane of 2n pixels has n + 2 cells a side, since one more at each end still touches it. A row of cells is worked in
strips, whose channels lie one after another.
"""

from collections.abc import Callable, Iterator

import numpy as np

from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.lines import (
    CARRY_ROWS,
    HINT_ROWS,
    STRIP,
    Scratch,
    fetch_ahead,
    line_at,
    set_address,
    sources_of,
)
from arf_core.kernels.adaptive.pyramid import repeat_ends, set_short
from arf_core.kernels.adaptive.table import COLUMNS, FEATURE, MOST_PAIRS, SUM, TOGETHER, Unit
from arf_core.kernels.runtime.jit import subroutine
from arf_core.kernels.runtime.planes import Plane, limit, row
from arf_core.kernels.runtime.shorts import ONE, SHORTS, ShortPointer, Shorts, ShortSum
from arf_core.kernels.runtime.vectors import Index, Int, Pointer, cases, clamp, generated, loop

VECTORS = range(0, STRIP, SHORTS)


@subroutine
def first_tap(unit: Unit, cell: int) -> int:
    """The first pixel that a cell sees, along either axis."""
    return 2 * cell - unit.side // 2 - 1 + unit.shift


def weights_at(weights: ShortPointer, first_row: Index, column: Index = 0) -> ShortPointer:
    return weights + (Int(first_row) * COLUMNS + column) * 2


def mix(
    inputs: ShortPointer,
    count: Int,
    matrix: ShortPointer,
    outputs: Int,
    saturating: bool = True,
    start: Callable[[Int, int], Shorts] | None = None,
) -> Iterator[tuple[Int, int, Shorts]]:
    """Yield (output, place in the strip, Σ matrix[input, output] · input) for a strip of `count` channels."""
    for first in loop(outputs, TOGETHER):
        sums = {(n, x): ShortSum(start and start(first + n, x)) for n in range(TOGETHER) for x in VECTORS}
        for channel in loop(count):
            values = {x: inputs.load(channel * STRIP + x) for x in VECTORS}
            for n in range(TOGETHER):
                weight = weights_at(matrix, channel, first).weight(n)
                for x, value in values.items():
                    sums[n, x].add(value * weight, saturating)
        for (n, x), total in sums.items():
            yield first + n, x, total.value


@generated
def _spread(target: ShortPointer, source: ShortPointer, factor: Int, width: Int) -> None:
    """Each value over so many cells, and the ends over the cell beyond them."""
    for times in cases(factor, (1, 2)):
        for x in loop(width, SHORTS):
            target.store(x, source.load(x // times - 1).pick((lane + times - 1) // times for lane in range(SHORTS)))


@generated
def _invert(factors: ShortPointer, ceilings: ShortPointer, weights: ShortPointer, width: Int) -> None:
    """`factors` holds amplitudes at first."""
    top, inverse = table.MOST_ENERGY * FEATURE, 1 / Pointer(weights_at(weights, table.NUMERATOR).untyped.ir)[0]
    for x in loop(width, SHORTS):
        share = clamp(factors.load(x).floats() * inverse, 1 / top, 1)
        factors.store(x, Shorts.rounded(1 / share))
        ceilings.store(x, Shorts.rounded(share * top - 0.499))  # so that the product fits


@subroutine
def _localise(unit: Unit, scratch: Scratch, maps: Plane, carry: Plane, cell: int, is_first: bool) -> None:
    """Bring `scratch.local` up to a row of cells. The maps and the carry may each be half as large."""
    local, y = scratch.local, max(cell - 1, 0)
    factor = 1 if maps.width == scratch.lines.width else 2
    if is_first or y % factor == 0:
        first = limit(y >> factor - 1, maps.height // table.CHANNELS) * table.CHANNELS
        for channel in range(table.SOURCES + unit.hints):
            if channel != 1 or unit.others:
                own = row(local, channel + min(channel, table.SOURCES))
                _spread(own, row(maps, first + channel), factor, local.width)
                if channel < table.SOURCES:
                    _invert(own, own + local.stride_bytes, unit.table, local.width)
        fetch_ahead(scratch, maps, first + table.CHANNELS, table.SOURCES + unit.hints)
    factor = 1 if carry.width == scratch.lines.width else 2
    if carry.address and (is_first or y % factor == 0):
        first = min((y >> factor - 1) * unit.groups, carry.height - unit.groups)
        for group in range(unit.groups):
            _spread(row(local, CARRY_ROWS + group), row(carry, first + group), factor, local.width)
        fetch_ahead(scratch, carry, first + unit.groups, unit.groups)


@generated
def _sense(
    responses: ShortPointer,
    are_kept: Int,
    pooled: ShortPointer,
    local: ShortPointer,
    pitch: Int,
    taps: Pointer,
    ahead: Pointer,
    weights: ShortPointer,
    pairs: Int,
    sources: Int,
    experts: Int,
    others: Int,
    hints: Int,
    groups: Int,
    width: Int,
) -> None:
    count, paired = experts + others, ShortPointer.on_stack(2 * MOST_PAIRS * STRIP)
    pieces = ShortPointer(ahead.ir).load(0, 1).first()
    for start in loop(width, STRIP):
        strip, here = responses + start * (count * 3 + table.HINTS) * are_kept, local + start
        energies = strip + count * (2 * STRIP)
        for piece in loop(pieces):
            for line in range(0, STRIP, 32):
                ShortPointer(ahead.follow(piece + 1).ir).untyped.prefetch(start + line)
        for hint in loop(hints):
            for x in VECTORS:
                energies.store((count + hint) * STRIP + x, here.load(pitch * (hint + HINT_ROWS) + x))
        for source in loop(sources):
            own, size, first = taps + source * pairs * 4, experts + (others - experts) * source, source * experts
            factors = {x: here.load(pitch * source * 2 + x) for x in VECTORS}
            ceilings = {x: here.load(pitch * (source * 2 + 1) + x) for x in VECTORS}
            for pair in loop(pairs):
                near, far = (ShortPointer(own.follow(tap).ir) + start for tap in (pair, pairs * 2 - pair - 1))
                for tapped in (near, far):
                    tapped.untyped.prefetch(2 * STRIP, 1)
                for x in VECTORS:
                    a, b = near.load(x), far.load(x)
                    paired.store(pair * STRIP + x, a + b)
                    paired.store((pair + MOST_PAIRS) * STRIP + x, a - b)
            bank = weights_at(weights, source * (2 * MOST_PAIRS) + table.ANALYSIS)
            for n, x, even in mix(paired, pairs, bank, size, False):
                strip.store((first + n) * STRIP + x, even)
            for n, x, odd in mix(paired + MOST_PAIRS * STRIP, pairs, weights_at(bank, MOST_PAIRS), size, False):
                at, scale = (first + n) * STRIP + x, weights_at(weights, table.SCALES).weight(first + n)
                strip.store(count * STRIP + at, odd)
                energy = (abs(strip.load(at)).plus(abs(odd)) * scale).at_most(ceilings[x])
                floor = weights_at(weights, table.FLOORS).weight(first + n)
                energies.store(at, energy.times_whole(factors[x]).excess_over(floor))

        def carried(group: Int, x: int, here: ShortPointer = here) -> Shorts:
            return here.load(pitch * (group + CARRY_ROWS) + x)

        for group, x, total in mix(energies, count + hints, weights_at(weights, table.POOLING), groups, start=carried):
            pooled.store(group * pitch + start + x, total)


@subroutine
def sense(unit: Unit, scratch: Scratch, maps: Plane, carry: Plane, cell: int, first: int, keeps: int) -> None:
    """Make r, e and the groups of a row of cells, whose lines are in the ring. Rows come in order, from `first`.

    Unless it `keeps` r and e, each strip overwrites the last, in the nearest cache.
    """
    top, left, width = first_tap(unit, cell), first_tap(unit, np.int64(0)), scratch.pooled.width
    tap = 0
    for source in range(sources_of(unit)):
        for y in range(top, top + unit.side):
            even, odd = line_at(scratch, source, y)
            for x in range(left, left + unit.side):
                set_address(scratch.taps, tap, even + (odd - even) * (x & 1) + (x & ~1))
                tap += 1
    _localise(unit, scratch, maps, carry, cell, cell == first)
    pooled, stride = row(scratch.pooled, cell % 3 * unit.groups), scratch.pooled.stride_bytes
    _sense(
        row(scratch.responses, cell % 2 * keeps),
        keeps,
        pooled,
        scratch.local.address,
        stride // 2,
        scratch.taps,
        scratch.ahead,
        unit.table,
        unit.side * unit.side // 2,
        sources_of(unit),
        unit.experts,
        unit.others,
        unit.hints,
        unit.groups,
        width,
    )
    set_short(scratch.ahead, 0, 0)
    for group in range(unit.groups):
        repeat_ends(pooled + group * stride, width)


@generated
def _blur(
    hidden: ShortPointer,
    above: ShortPointer,
    middle: ShortPointer,
    below: ShortPointer,
    pitch: Int,
    weights: ShortPointer,
    groups: Int,
    width: Int,
) -> None:
    for group in loop(groups):
        taps = [weights_at(weights, table.BLUR + tap).weight(group) for tap in range(9)]
        bias, rows = (
            weights_at(weights, table.BIAS).weight(group),
            [line + group * pitch for line in (above, middle, below)],
        )
        for start in loop(width, STRIP):
            for x in VECTORS:
                terms = [rows[tap // 3].load(start + x + (tap % 3 - 1)) * taps[tap] for tap in range(9)]
                total = sum(terms[1:], terms[0]).plus(bias).clip(0, ONE * SUM // FEATURE)
                hidden.store(start * groups + group * STRIP + x, total.times_whole(FEATURE // SUM))


@subroutine
def blur(unit: Unit, scratch: Scratch, cell: int, cells: int, first: int) -> None:
    """Make h of a row of cells, from its column `first` on. A blur's absolute weights sum to less than 1."""
    pooled, groups = scratch.pooled, unit.groups
    above, below = row(pooled, max(cell - 1, 0) % 3 * groups), row(pooled, min(cell + 1, cells - 1) % 3 * groups)
    rows = above + 2 * first, row(pooled, cell % 3 * groups) + 2 * first, below + 2 * first
    _blur(scratch.hidden, *rows, pooled.stride_bytes // 2, unit.table, groups, pooled.width - 2 * first)


def emit_outputs(
    target: ShortPointer, pitch: Int, hidden: ShortPointer, weights: ShortPointer, groups: Int, outputs: Int
) -> None:
    """Of one strip, into rows."""
    biases, matrix = (weights_at(weights, first) for first in (table.OUTPUT_BIAS, table.OUTPUT))
    for output, x, total in mix(hidden, groups, matrix, outputs, start=lambda output, _: biases.weight(output)):
        target.store(output * pitch + x, total)
