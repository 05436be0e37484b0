"""A network's weights in the kernels' fixed point, fitted to the noise of one plane."""

import math

import numpy as np

from arf_core.engines.adaptive import network
from arf_core.engines.adaptive.network import Layout, Place
from arf_core.engines.adaptive.track import HEADROOM
from arf_core.frame import Array
from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT
from arf_core.kernels.adaptive.table import FEATURE, SUM, Unit
from arf_core.kernels.runtime.shorts import ONE

_FRACTION, _WEIGHT = ONE + 1, (ONE + 1) // table.LARGEST_WEIGHT
_MATRICES = {
    "pooling": (table.POOLING, 1),
    "output": (table.OUTPUT, 1),
    "gating": (table.GATING, -1),
    "self_gating": (table.SELF_GATING, -1),
}
_STEPS_A_SIGMA = 48  # of a scaled response: more resolve faint noise better, and the local amplitude worse


class Network:
    """One iteration count's weights, with all that does not depend on the noise worked out. It never changes."""

    def __init__(self, layout: Layout, arrays: dict[str, Array]) -> None:
        self.layout, self.arrays, self.places = layout, arrays, list(layout.places())
        self.knows_haste = bool(layout.gate and arrays["hidden"][network.IS_HURRIED].any())
        """One of model format 2 was not trained for it."""
        self.banks = [network.banks_of(np, arrays, place) for place in self.places]
        # An expert is shrunk where its sum could overflow, and its synthesis makes up for that.
        sizes = (np.abs(each.analysis).sum(axis=1).reshape(2, -1).max(axis=0) for each in self.banks)
        self.shrinkages = [np.minimum(ONE / (2.01 * PIXEL_LIMIT * size + 1), 1) for size in sizes]
        self.tables = np.zeros((len(self.places), table.ROWS, table.COLUMNS, 2), np.int16)
        for place, banks, shrinkage, own in zip(self.places, self.banks, self.shrinkages, self.tables, strict=True):
            factors = np.tile(shrinkage, 2)[:, None]
            for parity, halves in enumerate(np.split(_whole_numbers(place, banks.analysis * factors), 2)):
                for source, bank in enumerate(np.split(halves, [place.shape.experts])):
                    _put(own, table.ANALYSIS + (2 * source + parity) * table.MOST_PAIRS, bank.T)
            _put(own, table.FLOORS, banks.floors * FEATURE)
            _put(own, table.BLUR, banks.blur.T * _FRACTION)
            if place.is_stage:
                _put(own, table.SYNTHESIS, _whole_numbers(place, banks.synthesis / factors))


def _whole_numbers(place: Place, halves: Array) -> Array:
    """Filters that sum to zero still do after rounding."""
    whole = np.rint(halves * _FRACTION)
    whole[:, 0] -= whole.sum(axis=1) * network.sums_to_zero(place)
    return np.asarray(whole)


def _put(target: Array, first_row: int, values: Array) -> None:
    rows, columns = values.shape
    target[first_row : first_row + rows, :columns] = np.rint(np.minimum(np.maximum(values, -ONE), ONE))[..., None]


class Tables:
    """`units` stay valid, since `fit` changes their weights in place."""

    def __init__(self, source: Network, is_chroma: bool) -> None:
        self._network, self._tables = source, source.tables.copy()
        self.hints = hints = table.HINTS - (not is_chroma)
        self.units = [
            Unit(own, shape.side, shape.shift, shape.experts, shape.others, shape.groups, hints, outputs)
            for own, (_, shape, _, outputs) in zip(self._tables, source.places, strict=True)
        ]

    def fit(self, conditions: Array, sigma: float) -> None:
        """`sigma`, in pixel values, is that of the typical amplitude."""
        source, conditions = self._network, conditions[None]
        hidden = network.hidden_units(np, source.arrays, conditions)
        for place, banks, shrinkage, own in zip(
            source.places, source.banks, source.shrinkages, self._tables, strict=True
        ):
            weights = network.adjust(np, source.arrays, place, banks, hidden, conditions)
            scales = weights["scales"] / (shrinkage * sigma)
            # The kernels round this factor, so it is made a whole number at the commonest amplitude.
            factor = math.ceil(FEATURE * HEADROOM / min(_STEPS_A_SIGMA, 1 / float(scales.max())))
            steps = FEATURE * HEADROOM / factor
            _put(own, table.SCALES, scales * (steps * _FRACTION))
            own[table.NUMERATOR, 0].view(np.float32)[:] = FEATURE * table.TYPICAL_AMPLITUDE / steps
            for name, (matrix,) in network.mixing_weights(np, source.arrays, place, weights).items():
                first_row, sign = _MATRICES[name]
                _put(own, first_row, matrix * (sign * _WEIGHT))
            _put(own, table.BIAS, weights["bias"] * SUM)
            _put(own, table.OUTPUT_BIAS, weights["output_bias"] * SUM)
            if place.is_stage:
                _put(own, table.RESTING_GAIN, weights["resting_gain"] * SUM)
                _put(own, table.PULL, weights["pull"] * _FRACTION)
