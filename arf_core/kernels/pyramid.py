"""Whole planes into the working form: float, padded to whole tiles, with borders, and at half and quarter size."""

import numpy as np

from arf_core.kernels.bands import Bands, claim
from arf_core.kernels.jit import kernel
from arf_core.kernels.planes import Plane, mirror, row
from arf_core.kernels.rows import mirror_ends, read_row, repeat_ends, shrink_row

BORDER = 16


@kernel
def ingest(bands: Bands, source: Plane, full: Plane, half: Plane, quarter: Plane) -> None:
    """Mirror `source`, of any type, out to the size of `full`. Bands are rows of `quarter`."""
    top, bottom = claim(bands, np.int64(0))
    while top < bottom:
        for y in range(4 * top, 4 * bottom):
            read_row(row(full, y), source, mirror(y, source.height), np.int64(0), source.width)
            mirror_ends(row(full, y), source.width, np.int64(0), full.width - source.width)
            shrink_row(full, y, half, quarter)
        top, bottom = claim(bands, bottom - top)


@kernel
def extend(plane: Plane) -> None:
    """Repeat the edges BORDER samples outwards, into the plane's hidden margin."""
    for y in range(plane.height):
        repeat_ends(row(plane, y), plane.width)
    for step in range(1, BORDER + 1):
        for edge, outside in ((np.int64(0), -step), (plane.height - 1, plane.height - 1 + step)):
            read_row(row(plane, outside) - 4 * BORDER, plane, edge, np.int64(-BORDER), plane.width + 2 * BORDER)
