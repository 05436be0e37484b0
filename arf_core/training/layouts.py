"""The shipped networks' units, and the weights that they start from."""

from collections.abc import Sequence

import numpy as np

from arf_core.engines.adaptive.network import CONDITIONS, HIDDEN, Layout, Place, Shape
from arf_core.frame import Array
from arf_core.kernels.adaptive.table import HINTS
from arf_core.training.progress import Parameters

_GATE = (Shape(2, 8, 8, others=4), Shape(1, 8, 8, others=4))
_COARSE = (Shape(3, 12, 8, 6), Shape(2, 12, 12, 6))
_WIDE = [Shape(level, 16, 16, 6) for level in range(4)]
_SHIFTED = [shape._replace(shift=1) for shape in _WIDE]
_SECOND = (
    Shape(0, 8, 4, shift=1),
    Shape(3, 8, 8, others=8),
    Shape(2, 12, 12, 6, others=12),
    Shape(1, 12, 8, others=8),
    Shape(0, 8, 8, others=4),
)
_THIRD = (*_SECOND, Shape(1, 12, 8, 6, 1), Shape(0, 12, 8, 6, 1))
_FOURTH = (
    Shape(0, 8, 8, shift=1, others=4),
    Shape(3, 12, 12, 6, others=8),
    Shape(2, 12, 16, 6, others=12),
    Shape(1, 16, 16, 6, others=8),
    Shape(0, 12, 12, others=8),
    Shape(1, 12, 12, 6, 1, 4),
    Shape(0, 16, 16, 6, 1, 8),
)
LAYOUTS = {
    "1": Layout(
        (Shape(2, 4, 8, others=4), Shape(1, 4, 4)), (Shape(3, 8, 8), Shape(2, 8, 8), Shape(1, 4, 4), Shape(0, 4, 4))
    ),
    "2": Layout(_GATE, _SECOND),
    "3": Layout(_GATE, _THIRD),
    "4": Layout((Shape(2, 12, 12, others=8), Shape(1, 12, 16, others=8)), _FOURTH),
    "1/still": Layout((), (Shape(3, 8, 8), Shape(2, 8, 8), Shape(1, 8, 8), Shape(0, 8, 4))),
    "2/still": Layout((), (Shape(0, 8, 4, shift=1), *_COARSE, Shape(1, 12, 8, 6), Shape(0, 8, 8))),
    "3/still": Layout((), (Shape(0, 12, 8, 6, 1), *_COARSE, Shape(1, 12, 12, 6), Shape(0, 12, 8, 6))),
    "4/still": Layout((), (_SHIFTED[0], _SHIFTED[1], _WIDE[3], _WIDE[2], _WIDE[1], _WIDE[0], _SHIFTED[0])),
}
_FLOORS = (0.4, 0.8)  # at first: for experts that see the picture, and for those that see a change. Noise gives 0.8
_SLOW, _MIDDLING = [(1, 0), (0, 1), (1.3, 1.3), (1.3, -1.3), (2.2, 0), (0, 2.2)], [(2, 1), (2, -1), (1, 2), (-1, 2)]
_FAST = [(3, 3), (3, -3), (3.2, 1.3), (3.2, -1.3), (1.3, 3.2), (-1.3, 3.2)]
_LINES = [(0, 2.7), (2.7, 0), (2.2, 2.2), (2.2, -2.2)]  # for four experts that look for thin things
_WAVES: dict[int, Sequence[tuple[float, float]]] = {
    0: [],
    4: [(1.5, 1), (-1, 1.5), (3.2, -0.8), (0.8, 3.2)],
    8: [(down, across) for down in (1, 3) for across in (1, -1, 3, -3)],
    12: [*_SLOW, *_FAST],
    16: [*_SLOW, *_FAST, *_MIDDLING],
}
"""Frequencies, down and across, that so many experts share out among them. 4 is the finest."""


def _windowed_waves(shape: Shape, is_stage: bool) -> Array:
    """The first halves of the cosines, and then of the sines."""
    y, x = (np.indices((shape.side, shape.side)) - (shape.side - 1) / 2).reshape(2, -1)
    window = np.sqrt(np.cos(np.pi * y / shape.side) * np.cos(np.pi * x / shape.side))
    others = _LINES if is_stage and shape.others == len(_LINES) else _WAVES[shape.others]
    phases = np.pi / 4 * np.array([*_WAVES[shape.experts], *others]) @ [y, x]
    waves = np.concatenate([np.cos(phases), np.sin(phases)]) * window
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))[:, : shape.pairs]


def _fresh_unit(place: Place, rng: np.random.Generator, activity: float, decides: bool) -> Parameters:
    """Experts begin by removing what is weak, and a stage's others by putting back what is strong."""
    shape, count = place.shape, place.shape.energies
    signs = np.repeat((1, -1), (shape.experts, shape.others))
    analysis = _windowed_waves(shape, place.is_stage) + rng.normal(0, 0.02, (2 * count, shape.pairs))
    pooling = rng.uniform(0, 3 / count, (shape.groups, count)) * rng.choice((1, 1, -0.5), (shape.groups, count))
    if place.is_stage and shape.others:  # each group listens mostly to one source
        pooling *= np.where(np.resize((1, -1), shape.groups)[:, None] == signs, 1.8, 0.2)
    resting = {"bias": 0.0, "resting_gain": np.where(signs > 0, 1, -0.05), "self_gating": 0.1 * signs}
    adjustments = np.zeros(place.array_shapes["adjustments"])
    adjustments[-1] = np.concatenate([np.resize(resting.get(name, 0.0), size) for name, size in place.adjusted.items()])
    output = rng.uniform(0, 0.5 / shape.groups, (place.outputs, shape.groups))
    if decides:  # at first the gate only doubts history; at zero the rest could not move
        output[1:] *= 0.1
        adjustments[-1, -place.outputs :] = (-0.3, 0.1, 0, 0.1)
    arrays = {
        "analysis": analysis,
        "floors": np.where((signs > 0) & place.is_stage, _FLOORS[0], _FLOORS[1])[None],
        "pooling": np.pad(pooling, ((0, 0), (0, HINTS))),
        "blur": np.tile(np.outer((2, 3, 2), (2, 3, 2)).ravel() / 49, (shape.groups, 1)),
        "adjustments": adjustments,
        "output": output,
        "gating": rng.uniform(0, 0.5 / shape.groups, (count, shape.groups)) * signs[:, None],
        "synthesis": analysis * np.tile(signs, 2)[:, None] * activity / 4,
    }
    return {f"{place.name}/{part}": arrays[part] for part in place.array_shapes}


def fresh_parameters(layout: Layout, rng: np.random.Generator, inherited: Parameters) -> Parameters:
    """`inherited` are those of a network that this one continues, whose new stages then do little at first."""
    arrays = {"hidden": rng.normal(0, 1, (CONDITIONS + 1, HIDDEN))}
    activity = 0.03 if inherited else min(3 / len(layout.stages), 0.6)
    for index, place in enumerate(layout.places()):
        arrays |= _fresh_unit(place, rng, activity, index == len(layout.gate) - 1)
    for name, array in inherited.items():  # a unit that was the last gains outputs, whose biases come last
        arrays[name][:, : array.shape[1]] = array
    return {name: array.astype(np.float32) for name, array in arrays.items()}
