"""Block motion: where each part of the new frame lay in the last clean one.

A field is a float plane that holds (dy, dx) for every tile corner, each matched on the tile that is centred there.
`variance` is the address of a float: the noise's, at full size, in the coarse units of `mismatch`.
"""

import numpy as np

from arf_core.kernels.adaptive.tiles import (
    COARSENESS,
    TILE,
    TILE_BYTES,
    mismatch,
    nearest,
    prefetch_part,
    resample,
    tile_at,
    tile_rows,
    total,
)
from arf_core.kernels.rows import peek, poke
from arf_core.kernels.runtime.jit import LANES, subroutine
from arf_core.kernels.runtime.passes import Banded
from arf_core.kernels.runtime.planes import Plane, keep, limit, row
from arf_core.kernels.runtime.shorts import ShortPointer, sum_of_products
from arf_core.kernels.runtime.vectors import Int, Pointer, Vec, clamp, generated, loop

EQUATIONS = 5
"""Rows for each row of nodes: Hyy, Hyx, Hxx, by and bx."""
_STEP_PENALTY = 4.5  # in noise variances; less follows fine motion sooner, and noise too
_WIDE_SEARCH = 10  # pixels of the coarsest level
_POOR_MATCH = 105  # step penalties; noise alone costs about half of that
_LOST = 0.6  # of a tile's mismatch with itself, one pixel aside; a better match is found by stepping
_STIFFNESS = 19.0  # in noise variances; more steadies flat parts, and smears the edges of what moves
_EDGE_PIXELS = 0.4  # a tie between neighbours gives way where their vectors differ by more
_INERTIA = 0.05  # of one tie; keeps a node's equations solvable


@subroutine
def vector_at(field: Plane, i: int, j: int) -> tuple[float, float]:
    """(dy, dx) of the nearest node. A field has two rows for each row of nodes."""
    line, j = row(field, 2 * limit(i, field.height // 2)), limit(j, field.width)
    return peek(line, j), peek(line + field.stride_bytes, j)


@subroutine
def _vector_between(source: Plane, i: int, j: int, down: float, across: float) -> tuple[float, float]:
    """For a node of a plane that has one sample for so many of `source`'s, down and across."""
    first = vector_at(source, int(i * down), int(j * across))
    second = vector_at(source, int(i * down + 0.5), int(j * across + 0.5))
    return (first[0] + second[0]) * (0.5 / down), (first[1] + second[1]) * (0.5 / across)


@subroutine
def _set_vector(field: Plane, i: int, j: int, dy: float, dx: float) -> None:
    poke(row(field, 2 * i), j, dy)
    poke(row(field, 2 * i + 1), j, dx)


@subroutine
def _corner(node: int, size: int) -> int:
    return max(min(node * TILE - TILE // 2, size - TILE), 0)


@subroutine
def _cost(tile: int, old: Plane, y: int, x: int) -> float:
    return mismatch(tile, tile_at(old, y, x), old.stride_bytes)  # type: ignore[no-any-return]


@Banded
def search(
    top: int,
    bottom: int,
    new: Plane,
    old: Plane,
    guesses: Plane,
    earlier: Plane,
    field: Plane,
    level: int,
    variance: int,
    agreement: float,
) -> None:
    """Whole-pixel vectors for one level of a pyramid. Bands are rows of nodes.

    `guesses` is the field of the next coarser level; without it, poor matches get a wide search. `earlier` is the last
    frame's field at full size. Noise alone makes some vector look best, so each step from a guess is penalised.
    Where the guesses around a node lie within `agreement` pixels of its own, that one is taken as it is.
    """
    trials, penalty = np.zeros((8, 2), np.int64), _STEP_PENALTY * peek(variance, 0) / 4**level
    for i in range(top, bottom):
        best_y = best_x = 0
        for j in range(field.width):
            if guesses.address:
                (guess_y, guess_x), spread = _vector_between(guesses, i, j, 0.5, 0.5), 0.0
                trials[3, 0], trials[3, 1] = nearest(guess_y), nearest(guess_x)
                for corner in range(4):
                    near_y, near_x = vector_at(guesses, i - 1 + corner // 2 * 3 >> 1, j - 1 + corner % 2 * 3 >> 1)
                    trials[4 + corner, 0], trials[4 + corner, 1] = nearest(2 * near_y), nearest(2 * near_x)
                    spread = max(spread, abs(2 * near_y - guess_y), abs(2 * near_x - guess_x))
                if spread < agreement:
                    _set_vector(field, i, j, guess_y, guess_x)
                    best_y, best_x = trials[3, 0], trials[3, 1]
                    continue
            y, x = _corner(i, new.height), _corner(j, new.width)
            tile = row(new, y) + 2 * x
            prefetch_part(row(new, y + TILE), j), prefetch_part(row(old, y + TILE + 3), j)
            last_y, last_x = vector_at(earlier, i << level, j << level)
            trials[1, 0], trials[1, 1] = best_y, best_x
            trials[2, 0], trials[2, 1] = nearest(last_y / (1 << level)), nearest(last_x / (1 << level))

            best = np.inf
            for trial in range(len(trials)):
                dy, dx, seen = trials[trial, 0], trials[trial, 1], False
                for other in range(trial):
                    seen |= (trials[other, 0] == dy) & (trials[other, 1] == dx)
                if not seen:
                    cost = _cost(tile, old, y + dy, x + dx) + 0.1 * penalty * np.sqrt(abs(dy) + abs(dx))
                    if cost < best:
                        best, best_y, best_x = cost, dy, dx
            is_poor = not guesses.address and best > _POOR_MATCH * penalty
            if is_poor and best > _LOST * _cost(tile, new, y + (1 if y == 0 else -1), x + (1 if x == 0 else -1)):
                for dy in range(-_WIDE_SEARCH, _WIDE_SEARCH + 1):
                    for dx in range(-_WIDE_SEARCH, _WIDE_SEARCH + 1):
                        cost = _cost(tile, old, y + dy, x + dx) + 2 * penalty
                        if cost < best:
                            best, best_y, best_x = cost, dy, dx
            for _ in range(3):
                from_y, from_x = best_y, best_x
                best -= penalty
                for side in range(4):
                    dy, dx = from_y + (side == 0) - (side == 1), from_x + (side == 2) - (side == 3)
                    cost = _cost(tile, old, y + dy, x + dx)
                    if cost < best:
                        best, best_y, best_x = cost, dy, dx
                if best_y == from_y and best_x == from_x:
                    break
            _set_vector(field, i, j, best_y, best_x)


@generated
def _gradient_sums(
    new: ShortPointer, moved: ShortPointer, old: ShortPointer, stride_bytes: Int
) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    lines = list(tile_rows(old, stride_bytes, -1, TILE + 1))
    down = [(b.load(0, TILE) - a.load(0, TILE)) >> COARSENESS + 1 for a, b in zip(lines, lines[2:], strict=False)]
    across = [(line.load(1, TILE) - line.load(-1, TILE)) >> COARSENESS + 1 for line in lines[1:-1]]
    change = [
        (line.load(0, TILE) - moved.load(y * TILE, TILE)) >> COARSENESS
        for y, line in enumerate(tile_rows(new, stride_bytes))
    ]
    terms = (down, across, change)
    means = [total(term) * (1 / TILE) for term in terms]
    pairs = ((0, 0), (0, 1), (1, 1), (0, 2), (1, 2))
    yy, yx, xx, ye, xe = (sum_of_products(terms[a], terms[b]) - means[a] * means[b] for a, b in pairs)
    return yy, yx, xx, ye, xe


@Banded
def linearise(top: int, bottom: int, new: Plane, old: Plane, field: Plane, table: Plane, equations: Plane) -> None:
    """Lucas and Kanade's normal equations H v = b for each vector v of `field`."""
    memory = np.empty(TILE_BYTES, np.uint8)
    moved = np.int64(memory.ctypes.data)
    for i in range(top, bottom):
        for j in range(field.width):
            y, x = _corner(i, new.height), _corner(j, new.width)
            dy, dx = vector_at(field, i, j)
            resample(moved, np.int64(2 * TILE), old, y + dy, x + dx, table)
            near = tile_at(old, y + nearest(dy), x + nearest(dx))
            prefetch_part(row(new, y + TILE), j), prefetch_part(row(old, y + TILE + 3), j)
            yy, yx, xx, ye, xe = _gradient_sums(row(new, y) + 2 * x, moved, near, old.stride_bytes)
            for index, value in enumerate((yy, yx, xx, ye + yy * dy + yx * dx, xe + yx * dy + xx * dx)):
                poke(row(equations, EQUATIONS * i + index), j, value)
    keep(memory)


@generated
def _relax_row(
    target: Pointer,
    own: Pointer,
    above: Pointer,
    below: Pointer,
    equations: Pointer,
    pitch: Int,
    stiffness: Vec,
    width: Int,
) -> None:
    for x in loop(width, LANES):
        dy, dx = own.load(x), own.load(x + pitch)
        ties, pull_y, pull_x = Vec.full(_INERTIA), dy * _INERTIA, dx * _INERTIA
        for other in (above, below, own + -1, own + 1):
            other_y, other_x = other.load(x), other.load(x + pitch)
            tie = _EDGE_PIXELS**2 / (
                (other_y - dy) * (other_y - dy) + (other_x - dx) * (other_x - dx) + _EDGE_PIXELS**2
            )
            ties, pull_y, pull_x = ties + tie, pull_y + tie * other_y, pull_x + tie * other_x
        yy, yx, xx, b_y, b_x = (equations.load(x + pitch * index) for index in range(EQUATIONS))
        yy, xx, b_y, b_x = (
            yy + stiffness * ties,
            xx + stiffness * ties,
            b_y + stiffness * pull_y,
            b_x + stiffness * pull_x,
        )
        determinant = clamp(yy * xx - yx * yx, 1e-6, np.inf)
        target.store(x, clamp((xx * b_y - yx * b_x) / determinant, dy - 1, dy + 1))
        target.store(x + pitch, clamp((yy * b_x - yx * b_y) / determinant, dx - 1, dx + 1))


@subroutine
def _repeat_ends(field: Plane, i: int) -> None:
    for line in (row(field, 2 * i), row(field, 2 * i + 1)):
        poke(line, -1, peek(line, 0))
        poke(line, field.width, peek(line, field.width - 1))


@Banded
def relax(top: int, bottom: int, before: Plane, equations: Plane, after: Plane, level: int, variance: int) -> None:
    """Solve each node's equations while it is tied to its neighbours, which decide where the picture is flat."""
    nodes, stiffness = before.height // 2, _STIFFNESS * peek(variance, 0) / 4**level
    for i in range(top, bottom):
        _repeat_ends(before, i)
        above, below = row(before, 2 * limit(i - 1, nodes)), row(before, 2 * limit(i + 1, nodes))
        own, pitch = row(equations, EQUATIONS * i), before.stride_bytes // 4
        _relax_row(row(after, 2 * i), row(before, 2 * i), above, below, own, pitch, stiffness, before.width)


@Banded
def rescale(top: int, bottom: int, source: Plane, target: Plane, down: float, across: float) -> None:
    """The field of a plane that has one sample for so many of `source`'s, down and across."""
    for i in range(top, bottom):
        for j in range(target.width):
            _set_vector(target, i, j, *_vector_between(source, i, j, down, across))
