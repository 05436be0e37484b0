"""The evidence about noise: energy by frequency band in sampled tiles, and in their change since the last frame."""

import numpy as np

from arf_core.kernels.jit import kernel, subroutine
from arf_core.kernels.planes import Floats, Plane, keep, mirror, new_rows, row
from arf_core.kernels.rows import mirror_ends, read_row
from arf_core.kernels.tiles import TILE, mismatch, tile_rows
from arf_core.kernels.vectors import Int, Pointer, Sum, Vec, clamp, dot, emit, generated, loop

BANDS = 5
MEAN, TIES, COLUMNS = range(2 * BANDS, 2 * BANDS + 3)
"""A tile's record: BANDS energies of itself, BANDS of its change, its mean, and its share of clipped pixels."""
_SEARCH = 8


def dct_matrix(size: int) -> Floats:
    """Orthonormal, one frequency a row."""
    cosines = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return np.asarray(cosines / np.linalg.norm(cosines, axis=1, keepdims=True), np.float32)


@generated
def _unexplained_change(change: Pointer, tile: Pointer, match: Pointer, stride: Int) -> None:
    """tile - match, less what a sub-pixel shift explains. The slopes are of their sum, whose noise is independent."""
    pairs = [
        (a.load(0, TILE), b.load(0, TILE))
        for a, b in zip(tile_rows(tile, stride), tile_rows(match, stride), strict=True)
    ]
    sums, rows = [a + b for a, b in pairs], [a - b for a, b in pairs]
    before, after = ([min(max(index + step, 0), TILE - 1) for index in range(TILE)] for step in (-1, 1))
    down = [sums[b] - sums[a] for a, b in zip(before, after, strict=True)]
    for slopes in (down, [line.pick(after) - line.pick(before) for line in sums]):
        shift = dot(rows, slopes).total() / (dot(slopes, slopes).total() + 1e-30)
        rows = [line - slope * shift for line, slope in zip(rows, slopes, strict=True)]
    for line, target in zip(rows, tile_rows(change, stride), strict=True):
        target.store(0, line)


@generated
def _band_energies(record: Pointer, tile: Pointer, stride: Int, basis: Pointer) -> None:
    """`basis` is the DCT matrix transposed, BANDS masks, and room for a tile."""
    masks, scratch = basis + TILE * TILE, basis + (1 + BANDS) * TILE * TILE
    rows = [line.load(0, TILE) - tile[0] for line in tile_rows(tile, stride)]
    for u in loop(TILE):
        scratch.store(u * TILE, dot(rows, [basis[u + y * TILE] for y in range(TILE)]))
    sums = [Sum(TILE) for _ in range(BANDS)]
    for u in loop(TILE):
        line = dot([basis.load(x * TILE, TILE) for x in range(TILE)], [scratch[u * TILE + x] for x in range(TILE)])
        for band, total in enumerate(sums):
            total.add_product(line * line, masks.load((u + band * TILE) * TILE, TILE))
    for band, total in enumerate(sums):
        record.store(band, total.value.total())


@generated
def _mean_and_ties(tile: Pointer, stride: Int) -> tuple[Vec, Vec]:
    rows = [line.load(0, TILE) for line in tile_rows(tile, stride)]
    low = high = total = rows[0]
    for line in rows[1:]:
        low, high, total = clamp(low, -np.inf, line), clamp(high, line, np.inf), total + line
    for turn in (8, 4, 2, 1):
        order = [lane ^ turn for lane in range(TILE)]
        low, high = clamp(low, -np.inf, low.pick(order)), clamp(high, high.pick(order), np.inf)
    ties = Vec.full(0, TILE)
    for line in rows:
        extreme = emit().or_(*(emit().fcmp_ordered("==", line.ir, end.ir) for end in (low, high)))
        ties = ties + Vec(emit().uitofp(extreme, ties.ir.type))
    return total.total() * (1 / TILE**2), ties.total() * (1 / TILE**2)


@subroutine
def _copy_window(scratch: Plane, first: int, plane: Plane, top: int, left: int, size: int) -> None:
    count = min(size, plane.width)
    for y in range(size):
        read_row(row(scratch, first + y), plane, mirror(top + y, plane.height), left, count)
        mirror_ends(row(scratch, first + y), count, np.int64(0), size - count)


@kernel
def sample_tiles(new: Plane, old: Plane, places: Floats, basis: Floats, records: Floats) -> None:
    """One record for each (y, x) in `places`, flat, from 0 to 1. `old` may be absent.

    The change is taken against the best whole-pixel match, since interpolation would smooth the noise.
    """
    size = TILE + 2 * _SEARCH
    memory, scratch = new_rows(TILE + size, size)
    own_basis = np.concatenate((basis, np.zeros(TILE * TILE, np.float32)))
    tile, stride, tables = scratch.address, scratch.stride_bytes, np.int64(own_basis.ctypes.data)
    for n in range(len(places) // 2):
        top = int(places[2 * n] * max(new.height - TILE, 0) + 0.5)
        left = int(places[2 * n + 1] * max(new.width - TILE, 0) + 0.5)
        _copy_window(scratch, np.int64(0), new, top, left, np.int64(TILE))
        records[n * COLUMNS + MEAN], records[n * COLUMNS + TIES] = _mean_and_ties(tile, stride)
        if old.address:
            up, before = max(min(top - _SEARCH, old.height - size), 0), max(min(left - _SEARCH, old.width - size), 0)
            _copy_window(scratch, np.int64(TILE), old, up, before, np.int64(size))
            best, best_y, best_x = np.inf, top - up, left - before
            for step, reach in ((1, 0), (3, 9), (1, 1), (1, 1)):
                centre_y, centre_x = best_y, best_x
                for y in range(centre_y - reach, centre_y + reach + 1, step):
                    for x in range(centre_x - reach, centre_x + reach + 1, step):
                        if 0 <= y <= 2 * _SEARCH and 0 <= x <= 2 * _SEARCH:
                            cost = mismatch(tile, stride, row(scratch, TILE + y) + 4 * x, stride)
                            if cost < 0.8 * best or (cost < best and (best_y, best_x) != (top - up, left - before)):
                                best, best_y, best_x = cost, y, x
            _unexplained_change(tile + 4 * TILE, tile, row(scratch, TILE + best_y) + 4 * best_x, stride)
        for kind in range(2):  # the change lies beside the tile, and stays zero without `old`
            record = np.int64(records.ctypes.data) + 4 * (n * COLUMNS + kind * BANDS)
            _band_energies(record, tile + 4 * TILE * kind, stride, tables)
    keep(memory), keep(own_basis)
