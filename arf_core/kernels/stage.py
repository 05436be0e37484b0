"""One step of an Active Random Field, fused so that a band of rows goes through the cache once."""

from collections.abc import Callable

import numpy as np

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.experts import AHEAD, BANK, EXPERTS, SIDE, respond_alone, respond_pooled, synthesise
from arf_core.kernels.jit import LANES, PAIRED_PRODUCT, kernel, subroutine
from arf_core.kernels.paired import (
    DIFFERENCE_PAIRS,
    SYNTHESIS_AT,
    pair_differences,
    quantise,
    respond_paired,
    synthesise_paired,
)
from arf_core.kernels.planes import Floats, Plane, keep, limit, mirror, new_rows, row
from arf_core.kernels.rows import (
    fill_row,
    mirror_ends,
    read_row,
    repeat_ends,
    shrink_row,
    stretch_rows,
    widen,
    write_row,
)
from arf_core.kernels.vectors import Int, Pointer, Vec, cases, generated, lerp, loop

# Scratch rows: four rings of SIDE, the experts' responses, and two for enlarging maps.
_LINES, _TOTALS, _ACROSS, _DOWN = np.arange(4) * SIDE
_ROWS = 4 * SIDE + EXPERTS + 2
# The table of addresses: totals and rows to fetch, responses, inputs.
_RESPONSES, _INPUTS = SIDE + AHEAD, SIDE + AHEAD + EXPERTS


@subroutine
def _ring(scratch: Plane, first: int, y: int) -> int:
    return row(scratch, first + y % SIDE)


@generated
def _add_doubled(target: Pointer, stretched: Pointer, width: Int) -> None:
    for x in loop(width, LANES):
        target.store(x, target.load(x) + widen(stretched, x, 2))


@generated
def _widen_row(target: Pointer, stretched: Pointer, factor: Int, width: Int) -> None:
    for times in cases(factor, (1, 2, 4)):
        for x in loop(width, LANES):
            target.store(x, stretched.load(x) if times == 1 else widen(stretched, x, times))


@generated
def _add(total: Pointer, source: Pointer, width: Int) -> None:
    for x in loop(width, LANES):
        total.store(x, total.load(x) + source.load(x))


@generated
def _add_pull(total: Pointer, source: Pointer, anchor: Pointer, pull: Vec, width: Int) -> None:
    for x in loop(width, LANES):
        total.store(x, total.load(x) + lerp(source.load(x), anchor.load(x), pull))


def _compile(paired: bool) -> Callable[..., None]:
    """Numba drops the branches that `paired` rules out."""

    @kernel
    def stage(
        bands: Bands,
        source: Plane,
        weights: Floats,
        precision: float,
        target: Plane,
        export: Plane,
        low: float,
        high: float,
        precisions: Plane,
        anchor: Plane,
        coarse: Plane,
        coarse_before: Plane,
        half: Plane,
        quarter: Plane,
    ) -> None:
        """Step `source`, of any sample type and mirrored at its borders. All planes after it may be absent.

        The result goes to `target` and to `export` (any type, perhaps smaller, clipped to low..high).
        `half` and `quarter` get `target`'s pyramid; bands must then start at multiples of four.
        `precisions`, at 1, 1/2 or 1/4 size, goes with pooled weights; `precision` is then just their typical value.
        `anchor` draws the result towards itself, by the stage's pull.
        `coarse - coarse_before`, at half size, is added to the source first.
        """
        height, width = source.height, source.width
        memory, scratch = new_rows(np.int64(_ROWS), width)
        stretched, local = row(scratch, np.int64(_ROWS - 2)), row(scratch, np.int64(_ROWS - 1))
        table = np.zeros(_INPUTS + DIFFERENCE_PAIRS, np.int64)
        totals = np.int64(table.ctypes.data)
        responses, inputs = totals + 8 * _RESPONSES, totals + 8 * _INPUTS
        for f in range(EXPERTS):
            table[_RESPONSES + f] = row(scratch, 4 * SIDE + f)
        filters, in_pairs = np.int64(weights.ctypes.data), paired and precisions.address != 0
        if paired:
            banks, scales = quantise(weights, precision)
            bank, scaling = np.int64(banks.ctypes.data), np.int64(scales.ctypes.data)

        top, bottom = claim(bands, np.int64(0))
        while top < bottom:
            for newest in range(top - 4, bottom + 4):
                line, y = _ring(scratch, _LINES, newest), mirror(newest, height)
                read_row(line + 4 * 4, source, y, np.int64(0), width)
                if coarse.address:
                    stretch_rows(stretched, coarse, y, np.int64(2), np.bool_(False))
                    stretch_rows(stretched, coarse_before, y, np.int64(2), np.bool_(True))
                    _add_doubled(line + 4 * 4, stretched, width)
                mirror_ends(line + 4 * 4, width, np.int64(4), np.int64(4))
                if paired and in_pairs:
                    across, down = _ring(scratch, _ACROSS, newest), _ring(scratch, _DOWN, newest)
                    upper, middle = _ring(scratch, _LINES, newest - 2), _ring(scratch, _LINES, newest - 1)
                    pair_differences(across, down, upper, middle, line, scaling, width + 8)
                if newest < top:
                    continue

                y = newest - 2  # the row of responses that is now complete
                for tap in range(SIDE):
                    table[tap] = _ring(scratch, _TOTALS, y + 2 - tap)
                    table[_INPUTS + tap] = _ring(scratch, _LINES, y - 2 + tap)
                table[SIDE], table[SIDE + 1] = row(source, newest + 1), row(anchor, y - 2)
                table[SIDE + 2] = row(target, y - 2) if target.address else row(export, y - 2)
                fill_row(table[0], width, 0.0)
                if precisions.address:
                    factor = width // precisions.width
                    stretch_rows(stretched, precisions, limit(y, height), factor, np.bool_(False))
                    _widen_row(local, stretched, factor, width)
                    repeat_ends(local, width)
                    if paired:
                        for tap in range(2 * SIDE):
                            table[_INPUTS + tap] = _ring(scratch, _ACROSS, y - 2 + tap // 2) + 4 * 2 * (tap % 2)
                        for tap in range(2):
                            table[_INPUTS + 2 * SIDE + tap] = _ring(scratch, _DOWN, y + 2 * tap) + 4 * 2
                        respond_paired(responses, inputs, bank, filters + 8 * BANK, local - 4 * 2, scaling, width + 4)
                        synthesise_paired(totals, responses, bank + SYNTHESIS_AT, scaling, width)
                    else:
                        respond_pooled(responses, inputs, filters, local - 4 * 2, width + 4)
                else:
                    respond_alone(responses, inputs, filters, precision, width + 4)
                if not in_pairs:
                    synthesise(totals, responses, filters + 4 * BANK, width)

                y -= 2  # the row of output that is now complete
                if y < top:
                    continue
                total, line = table[SIDE - 1], _ring(scratch, _LINES, y) + 4 * 4
                if anchor.address:
                    _add_pull(total, line, row(anchor, y), weights[-1], width)
                else:
                    _add(total, line, width)
                if target.address:
                    write_row(target, y, total, low, high)
                shrink_row(target, y, half, quarter)
                if y < export.height:
                    write_row(export, y, total, low, high)
            top, bottom = claim(bands, bottom - top)
        keep(memory), keep(table)
        if paired:
            keep(banks), keep(scales)

    return stage


float_stage = _compile(paired=False)
fast_stage = _compile(paired=True) if PAIRED_PRODUCT else float_stage
