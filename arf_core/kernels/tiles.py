"""16x16 tiles, one 16-lane vector a row: comparing them, and reading them at fractional positions."""

from collections.abc import Iterator

import numpy as np

from arf_core.kernels.jit import subroutine
from arf_core.kernels.planes import Floats, Plane, row
from arf_core.kernels.vectors import Int, Pointer, Vec, cases, dot, generated

TILE = 16
PHASES = 32
REACH = 12
"""How far a tile may start outside its plane: with the taps, that stays within the plane's border."""


def interpolation_table(taps: int) -> Floats:
    """PHASES x `taps`, flat, for 4 or 6 taps.

    A Lanczos filter that is made exact on ramps, since history is resampled again every frame.
    """
    middle = taps // 2
    offsets = np.arange(1 - middle, 1 + middle) - np.arange(PHASES)[:, None] / PHASES
    weights = np.sinc(offsets) * np.sinc(offsets / middle)
    weights /= weights.sum(axis=1, keepdims=True)
    shift = (weights * offsets).sum(axis=1)
    weights[:, middle - 1] += shift
    weights[:, middle] -= shift
    return np.asarray(weights, np.float32).ravel()


def tile_rows(start: Pointer, stride_bytes: Int, first: int = 0, stop: int = TILE) -> Iterator[Pointer]:
    pitch = stride_bytes // 4
    return (start + pitch * y for y in range(first, stop))


@subroutine
def nearest(value: float) -> int:
    return int(np.floor(value + 0.5))


@subroutine
def tile_at(plane: Plane, y: int, x: int) -> int:
    """The address of the tile whose corner is (y, x), or of the nearest that may be read."""
    y, x = min(max(y, -REACH), plane.height + REACH - TILE), min(max(x, -REACH), plane.width + REACH - TILE)
    return row(plane, y) + 4 * x


@generated
def mismatch(a: Pointer, a_stride: Int, b: Pointer, b_stride: Int) -> Vec:
    """The sum of squared differences between two tiles, forgiving most of a change in brightness."""
    pairs = zip(tile_rows(a, a_stride), tile_rows(b, b_stride), strict=True)
    differences = [left.load(0, TILE) - right.load(0, TILE) for left, right in pairs]
    squares = _tree_sum([dot(differences[start::4], differences[start::4]) for start in range(4)]).total()
    drift = _tree_sum(differences).total()
    return squares - drift * drift * (0.75 / TILE**2)


def _tree_sum(values: list[Vec]) -> Vec:
    return _tree_sum(values[::2]) + _tree_sum(values[1::2]) if len(values) > 1 else values[0]


@generated
def prefetch_part(strip: Pointer, tile: Int) -> None:
    """One tile's worth of a strip of rows, in the order of memory.

    A strip that is walked tile by tile arrives at half the rate, so each is fetched while the one before is walked.
    """
    for line in range(TILE + 1):
        strip.prefetch((tile * (TILE + 1) + line) * TILE)


@generated
def _resample(
    target: Pointer, step: Int, source: Pointer, stride: Int, across: Pointer, down: Pointer, taps: Int
) -> None:
    for count in cases(taps, (4, 6)):
        offsets = range(1 - count // 2, 1 + count // 2)
        horizontal, vertical = ([own[tap].pick([0] * TILE) for tap in range(count)] for own in (across, down))
        rows, targets = [], tile_rows(target, step)
        for line in tile_rows(source, stride, offsets[0], TILE + offsets[-1]):
            rows.append(dot([line.load(offset, TILE) for offset in offsets], horizontal))
            if len(rows) >= count:
                next(targets).store(0, dot(rows[-count:], vertical))


@subroutine
def resample(target: int, stride_bytes: int, plane: Plane, y: float, x: float, table: tuple[int, int]) -> None:
    """The tile at a fractional corner. `table` is the address of an `interpolation_table`, and its taps."""
    down, across, (address, taps) = nearest(y * PHASES), nearest(x * PHASES), table
    source = tile_at(plane, down // PHASES, across // PHASES)
    horizontal, vertical = address + 4 * taps * (across % PHASES), address + 4 * taps * (down % PHASES)
    _resample(target, stride_bytes, source, plane.stride_bytes, horizontal, vertical, taps)
