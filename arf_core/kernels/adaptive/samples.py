"""A plane's way into 16-bit integers, and out again.

Eight bits fit with six to spare. Other samples are scaled by their noise, and folded back and forth where they would
not fit: a fold keeps the noise as it is, and only the denoiser's correction is carried back. So no depth is lost.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from arf_core.dither import DITHER, DITHER_SIDE
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT, Pyramid, set_short, short_at, shrink
from arf_core.kernels.rows import Rounding, read_row, write_row
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import UINT8, Plane, keep, mirror, new_rows, row
from arf_core.kernels.runtime.shorts import SHORT, SHORTS, ShortPointer, Shorts
from arf_core.kernels.runtime.vectors import Int, Pointer, Vec, blocks, clamp, emit, fma, generated, llvm_call, loop


class Scale(NamedTuple):
    """pixel = (sample - middle) · gain"""

    middle: float
    gain: float


_SPARE_BITS = 6
BYTE_SCALE = Scale(127.5, float(1 << _SPARE_BITS))
_BYTE_MIDDLE = round(BYTE_SCALE.middle * BYTE_SCALE.gain)
_BYTE_DITHERS = (
    np.tile(np.floor((np.array([0 * DITHER, DITHER]) + 0.5) * BYTE_SCALE.gain), 2).astype(np.int16) + _BYTE_MIDDLE
)
_BYTE = ir.IntType(8)
_PERIOD = 4 * PIXEL_LIMIT


@generated
def _from_bytes(target: ShortPointer, source: Pointer, width: Int) -> None:
    for x, lanes in blocks(width, SHORTS, 1):
        wide = emit().zext(Pointer(source.ir, _BYTE).load(x, lanes).ir, ir.VectorType(SHORT, lanes))
        target.store(x, (Shorts(wide) << _SPARE_BITS) - _BYTE_MIDDLE)


def _corrections(limit: ShortPointer) -> Callable[[Shorts, Shorts], Shorts]:
    """Whatever the stages make of a picture unlike any they know, no pixel moves by more than noise could.

    After that bound, `limit` holds the share of each correction that is left undone. Call this before a loop.
    """
    most, spared = (limit.weight(n, 2 * SHORTS) for n in range(2))

    def correction(result: Shorts, new: Shorts) -> Shorts:
        own_most, own_spared = (each.pick(range(new.lanes)) for each in (most, spared))
        whole = (result - new).clip(-own_most, own_most)
        return whole - whole * own_spared

    return correction


@generated
def _to_bytes(
    target: Pointer,
    result: ShortPointer,
    new: ShortPointer,
    limit: ShortPointer,
    dither: ShortPointer,
    high: Int,
    width: Int,
) -> None:
    correction = _corrections(limit)
    for x, lanes in blocks(width, 2 * SHORTS, 1):
        pixels = new.load(x, lanes)
        value = (pixels + correction(result.load(x, lanes), pixels)).plus(dither.load(x % DITHER_SIDE, lanes))
        value = (value >> _SPARE_BITS).at_most(Shorts.splat(high, lanes)).clip(0, 255)  # which packing does by itself
        narrow = emit().trunc(value.ir, ir.VectorType(_BYTE, lanes))
        Pointer(target.ir, _BYTE).store(x, Vec(narrow))


def _phase(samples: Vec, middle: Vec, gain: Vec) -> Vec:
    """From -½ to ½ of a period of the folding. Within ¼, pixels rise with the samples."""
    turns = (samples - middle) * (gain / _PERIOD)
    return turns - llvm_call("rint", turns)


@generated
def _fold(target: ShortPointer, source: Pointer, middle: Vec, gain: Vec, width: Int) -> None:
    for x in loop(width, SHORTS):
        phase = _phase(source.load(x, SHORTS), middle, gain)
        target.store(x, Shorts.rounded((clamp(phase + phase, -0.5, 0.5) - phase) * _PERIOD))


@generated
def _correct(
    samples: Pointer, result: ShortPointer, new: ShortPointer, limit: ShortPointer, middle: Vec, gain: Vec, width: Int
) -> None:
    correction = _corrections(limit)
    for x in loop(width, SHORTS):
        value = samples.load(x, SHORTS)
        slope = llvm_call("copysign", 1 / gain, 0.25 - llvm_call("fabs", _phase(value, middle, gain)))
        samples.store(x, fma(correction(result.load(x), new.load(x)).floats(), slope, value))


@Banded
def ingest(top: int, bottom: int, source: Plane, scale: Scale, new: Pyramid, with_borders: int) -> None:
    """`source` is mirrored out to the pyramid's size. Bands start at multiples of eight."""
    memory, scratch = new_rows(np.int64(1), 4 * source.width)
    for y in range(top, bottom):
        line, own = row(new.full, y), mirror(y, source.height)
        if source.sample_type == UINT8:
            _from_bytes(line, row(source, own), source.width)
        else:
            read_row(scratch.address, source, own, np.int64(0), source.width)
            _fold(line, scratch.address, scale.middle, scale.gain, source.width)
        for x in range(source.width, new.full.width):
            set_short(line, x, short_at(line, mirror(x, source.width)))
        shrink(new, y, np.int64(1), np.int64(1), with_borders != 0)
    keep(memory)


@Banded
def export(
    top: int,
    bottom: int,
    target: Plane,
    source: Plane,
    scale: Scale,
    rounding: Rounding,
    new: Plane,
    result: Plane,
    limit: int,
) -> None:
    """`result` is what became of `new`, which was ingested from `source`. `target` is of `source`'s type."""
    memory, scratch = new_rows(np.int64(1), 4 * source.width)
    for y in range(top, bottom):
        if source.sample_type == UINT8:
            dither = np.int64(_BYTE_DITHERS[rounding.dithers, y % DITHER_SIDE].ctypes.data)
            _to_bytes(row(target, y), row(result, y), row(new, y), limit, dither, int(rounding.high), target.width)
        else:
            read_row(scratch.address, source, y, np.int64(0), source.width)
            _correct(scratch.address, row(result, y), row(new, y), limit, scale.middle, scale.gain, source.width)
            write_row(target, y, scratch.address, rounding)
    keep(memory)
