"""The evidence about noise: energy by frequency band in sampled tiles, and in their change since earlier frames."""

import numpy as np

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.jit import kernel, subroutine
from arf_core.kernels.planes import Floats, Plane, keep, mirror, new_rows, row
from arf_core.kernels.rows import mirror_ends, read_row
from arf_core.kernels.tiles import TILE, mismatch, tile_rows
from arf_core.kernels.vectors import Int, Pointer, Sum, Vec, clamp, dot, emit, generated, loop

BANDS = 5
MEAN, TIES, COLUMNS = range(3 * BANDS, 3 * BANDS + 3)
"""A tile's record: BANDS energies each of itself and of two changes, its mean, and its share of clipped pixels."""
_SEARCH = 8
_WINDOW = TILE + 2 * _SEARCH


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
def _mean_and_ties(result: Pointer, tile: Pointer, stride: Int) -> None:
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
    for index, lanes in enumerate((total, ties)):
        result.store(index, lanes.total() * (1 / TILE**2))


@subroutine
def _copy_window(scratch: Plane, first: int, plane: Plane, top: int, left: int, size: int) -> None:
    count = min(size, plane.width)
    for y in range(size):
        read_row(row(scratch, first + y), plane, mirror(top + y, plane.height), left, count)
        mirror_ends(row(scratch, first + y), count, np.int64(0), size - count)


@subroutine
def _best_match(scratch: Plane, expected: tuple[int, int], hint: tuple[int, int]) -> tuple[int, int]:
    """The corner, in the window that lies below the tile in `scratch`, that matches the tile best."""
    best, best_y, best_x = np.inf, _SEARCH, _SEARCH
    for turn, (step, reach) in enumerate(((1, 0), (1, 0), (3, 9), (1, 1), (1, 1))):
        centre_y, centre_x = expected if turn == 0 else hint if turn == 1 else (best_y, best_x)
        for y in range(centre_y - reach, centre_y + reach + 1, step):
            for x in range(centre_x - reach, centre_x + reach + 1, step):
                if 0 <= y <= 2 * _SEARCH and 0 <= x <= 2 * _SEARCH:
                    cost = mismatch(
                        scratch.address, scratch.stride_bytes, row(scratch, TILE + y) + 4 * x, scratch.stride_bytes
                    )
                    cost *= 0.8 if turn == 0 else 1  # or noise alone would pick a match, and so hide part of itself
                    if cost < best:
                        best, best_y, best_x = cost, y, x
    return best_y, best_x


@subroutine
def _sample_row(
    frames: tuple[Plane, Plane, Plane], age: int, places: Floats, tables: int, scratch: Plane, record: int
) -> None:
    new, tile, stride = frames[0], scratch.address, scratch.stride_bytes
    moves = np.zeros((2, 2), np.int64)  # of the tile before, to each of the two earlier frames
    for n in range(len(places)):
        top = int(places[n, 0] * max(new.height - TILE, 0) + 0.5)
        left = int(places[n, 1] * max(new.width - TILE, 0) + 0.5)
        _copy_window(scratch, np.int64(0), new, top, left, np.int64(TILE))
        _mean_and_ties(record + 4 * (n * COLUMNS + MEAN), tile, stride)
        for kind, old in enumerate(frames):
            if not old.address:
                continue
            if kind:
                y, x = (top, left) if kind == 1 else (top + age * moves[0, 0], left + age * moves[0, 1])
                up = max(min(y - _SEARCH, old.height - _WINDOW), 0)
                before = max(min(x - _SEARCH, old.width - _WINDOW), 0)
                _copy_window(scratch, np.int64(TILE), old, up, before, np.int64(_WINDOW))
                hint = (top + moves[kind - 1, 0] - up, left + moves[kind - 1, 1] - before)
                y, x = _best_match(scratch, (y - up, x - before), hint)
                moves[kind - 1, 0], moves[kind - 1, 1] = up + y - top, before + x - left
                _unexplained_change(tile + 4 * TILE, tile, row(scratch, TILE + y) + 4 * x, stride)
            _band_energies(record + 4 * (n * COLUMNS + kind * BANDS), tile + 4 * TILE * min(kind, 1), stride, tables)


@kernel
def sample_tiles(
    bands: Bands, new: Plane, last: Plane, older: Plane, age: int, places: Floats, basis: Floats, records: Plane
) -> None:
    """Fill the zeroed `records` for `places`: rows x columns x (y, x), from 0 to 1. Bands are rows of both.

    `last` is the frame before and `older` the one `age` frames back; either may be absent. A change is taken against
    the best whole-pixel match, since interpolation would smooth the noise.
    """
    memory, scratch = new_rows(np.int64(TILE + _WINDOW), np.int64(_WINDOW))
    tables = np.concatenate((basis, np.zeros(TILE * TILE, np.float32)))
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for y in range(top, bottom):
            _sample_row((new, last, older), age, places[y], np.int64(tables.ctypes.data), scratch, row(records, y))
        top, bottom = claim(bands, bottom - top)
    keep(memory), keep(tables)
