"""The Python side of the classic stage kernel: how its weights are laid out."""

import functools
from types import ModuleType
from typing import Any

import numpy as np

from arf_core.frame import Array
from arf_core.kernels.classic.experts import EXPERTS, SIDE
from arf_core.kernels.classic.stage import stage
from arf_core.kernels.rows import Rounding
from arf_core.kernels.runtime.passes import Pass
from arf_core.kernels.spectra import dct_matrix

ATOMS = SIDE * SIDE - 1


@functools.cache
def atoms() -> Array:
    """The 24 non-constant 5x5 DCT atoms, 24x25. Any mixture of them sums to zero, and so keeps mean brightness."""
    return np.kron(dct_matrix(SIDE), dct_matrix(SIDE))[1:]


def pack_filters(xp: ModuleType, analysis: Any, synthesis: Any) -> Any:
    """Two banks, each ...x13x25, in the kernel's order. The second is given as a convolution. `xp`: NumPy or JAX's."""
    batch = analysis.shape[:-2]
    turned = xp.swapaxes(synthesis[..., ::-1].reshape(*batch, EXPERTS, SIDE, SIDE), -1, -2)
    return xp.concatenate([xp.swapaxes(analysis, -1, -2).reshape(*batch, -1), turned.reshape(*batch, -1)], axis=-1)


def unpack_analysis(weights: Array) -> Array:
    """Stages x 13 x 5 x 5."""
    return weights[:, : EXPERTS * SIDE * SIDE].reshape(-1, SIDE, SIDE, EXPERTS).transpose(0, 3, 1, 2)


def stage_pass(
    source: Array, target: Array, weights: Array, precision: float, rounding: Rounding | None = None
) -> Pass:
    """See `arf_core.kernels.classic.stage`."""
    return Pass(stage, len(source), 4 * source.size, source, target, weights, precision, rounding or Rounding(), step=2)
