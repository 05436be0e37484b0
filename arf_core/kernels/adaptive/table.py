"""How a unit's weights lie in memory, and the fixed-point units of what they multiply.

A table has ROWS x COLUMNS weights, each an int16 held twice. A matrix has one row an input, and one column an output.
"""

from typing import NamedTuple

import numpy as np

MOST_SIDE, MOST_EXPERTS, MOST_GROUPS = 6, 24, 16
HINTS = 2
TOGETHER = 4
"""Outputs that are computed at once. Every count of outputs is a multiple of it."""
MOST_PAIRS = 20
"""Of opposite taps, rounded up to such a multiple."""
COLUMNS = 24

_HEIGHTS = (
    4 * MOST_PAIRS,
    1,
    1,
    MOST_EXPERTS + HINTS,
    9,
    1,
    MOST_GROUPS,
    1,
    1,
    2 * MOST_EXPERTS,
    MOST_GROUPS,
    1,
    1,
    1,
)
(
    ANALYSIS,  # the even and the odd filters that see the first source, and the second: MOST_PAIRS rows each
    SCALES,  # an expert's responses to its energy
    FLOORS,  # taken off the energies
    POOLING,  # energies and hints to groups
    BLUR,
    BIAS,
    GATING,  # groups to gains
    SELF_GATING,  # an expert's own energy to its gain
    RESTING_GAIN,
    SYNTHESIS,  # one row a filter, the even ones first
    OUTPUT,  # groups to the next unit's carry, or to the gate's decisions
    OUTPUT_BIAS,
    PULL,
    NUMERATOR,  # one float32: divided by the noise's amplitude, it is the whole number that makes energies of responses
    ROWS,
) = np.cumsum((0, *_HEIGHTS)).tolist()

FEATURE = 1024
"""An energy, a hint or a group of 1."""
SUM = 256
"""A weighted sum of 1. Those weights therefore reach ±LARGEST_WEIGHT."""
LARGEST_WEIGHT = FEATURE // SUM
MOST_ENERGY = 30

SOURCES = 2
CHANNELS = SOURCES + HINTS
"""A plane of maps has so many rows for each row of blocks: the noise's amplitude in each source, and then the hints."""
TYPICAL_AMPLITUDE = 8000
"""Of a single frame where it is noisiest. Twice that still fits when maps are halved."""


class Unit(NamedTuple):
    """A bank of filters on every second pixel each way. See `arf_core.kernels.adaptive.bank`."""

    table: int
    side: int
    shift: int
    experts: int
    others: int
    """Further experts, which see a second source."""
    groups: int
    hints: int
    """A brightness plane lacks the last."""
    outputs: int
