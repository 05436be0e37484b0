"""The passes that estimate motion: coarse to fine in whole pixels, then to a fraction of one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from arf_core.frame import Array
from arf_core.kernels.adaptive import motion
from arf_core.kernels.adaptive.tiles import TILE, interpolation_table
from arf_core.kernels.runtime.passes import Pass
from arf_core.kernels.runtime.planes import new_plane

_SWEEPS = 2  # pairs of them. More would carry a vector farther into flat parts
TABLES = {taps: interpolation_table(taps) for taps in (4, 6)}


class Effort(NamedTuple):
    agreements: tuple[float, ...]
    """At each level, finest first: see `arf_core.kernels.adaptive.motion.search`. Coarser ones are searched in full."""
    rounds: tuple[int, ...]
    """Of sub-pixel steps at each level, finest first."""
    tolerance: float
    """See `arf_core.kernels.adaptive.warp.warp`."""
    taps: int = 6
    """Of the interpolation."""
    is_hurried: bool = False
    """Then the network leaves out its optional stages."""


_EFFORTS = {
    0: (
        Effort((1,), (1, 1), 0.2),
        Effort((1,), (2, 1), 0.05),
        Effort((1,), (2, 1), 0.05),
        Effort((0.5,), (3, 1), 0.02),
    ),
    600_000: (
        Effort((math.inf, 1), (0, 1, 1), math.inf, 4, True),
        Effort((2.5, 1), (1, 1, 1), 0.2, 6, True),
        Effort((2.5, 1), (1, 1, 1), 0.05),
        Effort((2.5, 1), (2, 1, 1), 0.02),
    ),
}
"""For frames of at least so many pixels, and each count of iterations."""


def effort_for(iterations: int, pixels: int) -> Effort:
    """The larger the frame, the smaller a tile is beside what moves, and the less the fast settings spend."""
    return _EFFORTS[max(least for least in _EFFORTS if least <= pixels)][iterations - 1]


def still_field(plane: Array, rows_a_node: int = 2) -> Array:
    return new_plane((-(-len(plane) // TILE) + 1) * rows_a_node, -(-plane.shape[1] // TILE) + 1)


def estimation(new: Sequence[Array], old: Sequence[Array], field: Array, variance: Array, effort: Effort) -> list[Pass]:
    """From a noisy pyramid to a cleaner one. `field` holds the last frame's motion, and gets this one's.

    See `arf_core.kernels.adaptive.motion`.
    """
    passes, guesses = [], None
    for level in reversed([level for level, plane in enumerate(new) if min(plane.shape) >= TILE]):
        planes, own = (new[level], old[level]), still_field(new[level]) if level else field
        nodes, work = len(own) // 2, new[level].size
        agreement = sum(effort.agreements[level : level + 1], 0.0)
        if agreement < math.inf:
            arguments = (*planes, guesses, field, own, level, variance, agreement)
            passes.append(Pass(motion.search, nodes, work * (4 if guesses is None else 1), *arguments))
        else:
            passes.append(Pass(motion.rescale, nodes, work // 32, guesses, own, 0.5, 0.5))
        equations, spare = still_field(new[level], motion.EQUATIONS), still_field(new[level])
        sweeps = [
            Pass(motion.relax, nodes, work // 64, a, equations, b, level, variance)
            for a, b in ((own, spare), (spare, own))
        ]
        refinement = [Pass(motion.linearise, nodes, work // 2, *planes, own, TABLES[4], equations), *sweeps * _SWEEPS]
        passes += refinement * sum(effort.rounds[level : level + 1])
        guesses = own
    return passes
