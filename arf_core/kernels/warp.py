"""Carrying history along the motion field, with overlapping tiles so that no seam shows."""

import numpy as np
from llvmlite import ir

from arf_core.kernels.jit import subroutine
from arf_core.kernels.planes import Floats, Plane, limit, row
from arf_core.kernels.tiles import TILE, nearest, prefetch_part, resample, tile_rows
from arf_core.kernels.vectors import FLOAT, Int, Pointer, Vec, generated, lerp

_AREA_BYTES = 4 * TILE * TILE
_RAMP = [float(np.sin(np.pi / 2 * (x + 0.5) / TILE) ** 2) for x in range(TILE)]


@generated
def _overlap(target: Pointer, stride_bytes: Int, corners: Pointer) -> None:
    ramp = Vec(ir.VectorType(FLOAT, TILE)(_RAMP))
    for y, line in enumerate(tile_rows(target, stride_bytes)):
        a, b, c, d = ((corners + TILE * TILE * corner).load(y * TILE, TILE) for corner in range(4))
        line.store(0, lerp(lerp(a, b, ramp), lerp(c, d, ramp), _RAMP[y]))


@subroutine
def warp_strip(
    target: Plane, source: Plane, field: Floats, tolerance: float, i: int, table: tuple[int, int], scratch: int
) -> None:
    """Tile row `i` of `target`. `scratch` has room for four tiles.

    A tile whose corner vectors lie within `tolerance` pixels of their mean moves as one, at a quarter of the cost.
    """
    next_source = row(source, (i + 1) * TILE + 3 + int(field[i + 1, field.shape[1] // 2, 0]))
    for j in range(target.width // TILE):
        prefetch_part(next_source, j), prefetch_part(row(target, (i + 1) * TILE), j)
        mean_y = (field[i, j, 0] + field[i, j + 1, 0] + field[i + 1, j, 0] + field[i + 1, j + 1, 0]) / 4
        mean_x = (field[i, j, 1] + field[i, j + 1, 1] + field[i + 1, j, 1] + field[i + 1, j + 1, 1]) / 4
        spread = 0.0
        for corner in range(4):
            up, left = i + corner // 2, j + corner % 2
            spread = max(spread, abs(field[up, left, 0] - mean_y), abs(field[up, left, 1] - mean_x))
        tile = row(target, i * TILE) + 4 * TILE * j
        if spread < tolerance:
            resample(tile, target.stride_bytes, source, i * TILE + mean_y, j * TILE + mean_x, table)
            continue
        for corner in range(4):
            dy, dx = field[i + corner // 2, j + corner % 2, 0], field[i + corner // 2, j + corner % 2, 1]
            resample(
                scratch + corner * _AREA_BYTES,
                np.int64(4 * TILE),
                source,
                i * TILE + np.float64(dy),
                j * TILE + np.float64(dx),
                table,
            )
        _overlap(tile, target.stride_bytes, scratch)


@generated
def _copy_cells(target: Pointer, source: Pointer) -> None:
    target.store(0, source.load(0, 4))


@subroutine
def warp_cells(target: int, source: Plane, field: Floats, y: int) -> None:
    """Row `y` of a quarter-size map, four cells at a time from where their nearest vector points."""
    for j in range(field.shape[1]):
        line = row(source, limit(y + nearest(field[(y + 2) // 4, j, 0] / 4), source.height))
        start = limit(4 * j + 2 + nearest(field[(y + 2) // 4, j, 1] / 4), source.width + 5) - 4
        _copy_cells(target + 4 * (4 * j - 2), line + 4 * start)
