"""Block motion: where each part of the new frame lay in the last clean one.

A field holds (dy, dx) for every tile corner, rows x columns x 2, each matched on the tile that is centred there.
"""

import numpy as np

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.jit import kernel, subroutine
from arf_core.kernels.planes import Floats, Plane, keep, limit, row
from arf_core.kernels.tiles import PHASES, TILE, mismatch, nearest, prefetch_part, resample, tile_at, tile_rows
from arf_core.kernels.vectors import Int, Pointer, Vec, fma, generated

_WIDE_SEARCH = 9
_POOR_MATCH = 80  # tolls; noise alone costs about half of that


@subroutine
def _corner(node: int, size: int) -> int:
    return max(min(node * TILE - TILE // 2, size - TILE), 0)


@subroutine
def _cost(tile: int, stride_bytes: int, old: Plane, y: int, x: int) -> float:
    return mismatch(tile, stride_bytes, tile_at(old, y, x), old.stride_bytes)  # type: ignore[no-any-return]


@kernel
def search(bands: Bands, new: Plane, old: Plane, guesses: Floats, earlier: Floats, field: Floats, toll: float) -> None:
    """Whole-pixel vectors for one level of a pyramid.

    `guesses` is the field of the next coarser level, or empty, and then poor matches get a wide search. `earlier` is
    this level's field of the last frame. Noise alone makes some vector look best, so each step from a guess
    costs `toll`.
    """
    trials = np.zeros((7, 2), np.int64)
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for i in range(top, bottom):
            best_y = best_x = 0
            for j in range(field.shape[1]):
                y, x = _corner(i, new.height), _corner(j, new.width)
                tile, stride = row(new, y) + 4 * x, new.stride_bytes
                prefetch_part(row(new, y + TILE), j), prefetch_part(row(old, y + TILE + 3), j)
                trials[1, 0], trials[1, 1] = best_y, best_x
                trials[2, 0], trials[2, 1] = nearest(earlier[i, j, 0]), nearest(earlier[i, j, 1])
                for parent in range(4 if guesses.size else 0):
                    up, left = limit(i // 2 + parent // 2, len(guesses)), limit(j // 2 + parent % 2, guesses.shape[1])
                    trials[3 + parent, 0] = int(2 * guesses[up, left, 0])
                    trials[3 + parent, 1] = int(2 * guesses[up, left, 1])

                best = np.inf
                for trial in range(len(trials)):
                    dy, dx, seen = trials[trial, 0], trials[trial, 1], False
                    for other in range(trial):
                        seen |= (trials[other, 0] == dy) & (trials[other, 1] == dx)
                    if not seen:
                        cost = _cost(tile, stride, old, y + dy, x + dx) + 0.1 * toll * np.sqrt(abs(dy) + abs(dx))
                        if cost < best:
                            best, best_y, best_x = cost, dy, dx
                if not guesses.size and best > _POOR_MATCH * toll:
                    for dy in range(-_WIDE_SEARCH, _WIDE_SEARCH + 1, 3):
                        for dx in range(-_WIDE_SEARCH, _WIDE_SEARCH + 1, 3):
                            cost = _cost(tile, stride, old, y + dy, x + dx) + 2 * toll
                            if cost < best:
                                best, best_y, best_x = cost, dy, dx
                for _ in range(3):
                    from_y, from_x = best_y, best_x
                    best -= toll
                    for side in range(4):
                        dy, dx = from_y + (side == 0) - (side == 1), from_x + (side == 2) - (side == 3)
                        cost = _cost(tile, stride, old, y + dy, x + dx)
                        if cost < best:
                            best, best_y, best_x = cost, dy, dx
                    if best_y == from_y and best_x == from_x:
                        break
                field[i, j, 0], field[i, j, 1] = best_y, best_x
        top, bottom = claim(bands, bottom - top)


@generated
def _gradient_sums(
    new: Pointer, stride_bytes: Int, moved: Pointer, old: Pointer, old_stride: Int
) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    lines = list(tile_rows(old, old_stride, -1, TILE + 1))
    products, means = [Vec.full(0, TILE)] * 5, [Vec.full(0, TILE)] * 3
    pairs = ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2))
    for y, line in enumerate(tile_rows(new, stride_bytes)):
        down = (lines[y + 2].load(0, TILE) - lines[y].load(0, TILE)) * 0.5
        across = (lines[y + 1].load(1, TILE) - lines[y + 1].load(-1, TILE)) * 0.5
        terms = (down, across, line.load(0, TILE) - moved.load(y * TILE, TILE))
        products = [fma(terms[a], terms[b], total) for (a, b), total in zip(pairs, products, strict=True)]
        means = [total + term for total, term in zip(means, terms, strict=True)]
    means = [total.total() * (1 / TILE) for total in means]
    yy, yx, xx, ye, xe = (total.total() - means[a] * means[b] for (a, b), total in zip(pairs, products, strict=True))
    return yy, yx, xx, ye, xe


@kernel
def linearise(bands: Bands, new: Plane, old: Plane, field: Floats, table: Floats, evidence: Floats) -> None:
    """Lucas and Kanade's normal equations H v = b for each vector v of `field`, as (Hyy, Hyx, Hxx, by, bx)."""
    memory = np.empty(TILE * TILE, np.float32)
    moved, taps = np.int64(memory.ctypes.data), (np.int64(table.ctypes.data), len(table) // PHASES)
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for i in range(top, bottom):
            for j in range(field.shape[1]):
                y, x, dy, dx = _corner(i, new.height), _corner(j, new.width), field[i, j, 0], field[i, j, 1]
                resample(moved, np.int64(4 * TILE), old, y + dy, x + dx, taps)
                near = tile_at(old, y + nearest(dy), x + nearest(dx))
                prefetch_part(row(new, y + TILE), j), prefetch_part(row(old, y + TILE + 3), j)
                yy, yx, xx, ye, xe = _gradient_sums(
                    row(new, y) + 4 * x, new.stride_bytes, moved, near, old.stride_bytes
                )
                evidence[i, j, 0], evidence[i, j, 1], evidence[i, j, 2] = yy, yx, xx
                evidence[i, j, 3], evidence[i, j, 4] = ye + yy * dy + yx * dx, xe + yx * dy + xx * dx
        top, bottom = claim(bands, bottom - top)
    keep(memory)


@kernel
def relax(field: Floats, evidence: Floats, stiffness: float, edge: float, sweeps: int) -> None:
    """Solve each node's equations while it is tied to its neighbours, which decide where the picture is flat.

    A tie has `stiffness`, and gives way where vectors differ by more than `edge` pixels.
    """
    rows, columns = field.shape[:2]
    for _ in range(sweeps):
        before = field.copy()
        for i in range(rows):
            for j in range(columns):
                dy, dx = before[i, j, 0], before[i, j, 1]
                ties, pull_y, pull_x = 0.05, 0.05 * dy, 0.05 * dx
                for up, left in (
                    (limit(i - 1, rows), j),
                    (limit(i + 1, rows), j),
                    (i, limit(j - 1, columns)),
                    (i, limit(j + 1, columns)),
                ):
                    other_y, other_x = before[up, left, 0], before[up, left, 1]
                    tie = edge**2 / (edge**2 + (other_y - dy) ** 2 + (other_x - dx) ** 2)
                    ties, pull_y, pull_x = ties + tie, pull_y + tie * other_y, pull_x + tie * other_x
                yy, yx, xx = (
                    evidence[i, j, 0] + stiffness * ties,
                    evidence[i, j, 1],
                    evidence[i, j, 2] + stiffness * ties,
                )
                b_y, b_x = evidence[i, j, 3] + stiffness * pull_y, evidence[i, j, 4] + stiffness * pull_x
                determinant = yy * xx - yx * yx
                if determinant > 0:
                    field[i, j, 0] = min(max((xx * b_y - yx * b_x) / determinant, dy - 1), dy + 1)
                    field[i, j, 1] = min(max((yy * b_x - yx * b_y) / determinant, dx - 1), dx + 1)
