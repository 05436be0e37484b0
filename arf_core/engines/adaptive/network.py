"""A network of the adaptive model: its units, their arrays, and the weights that those give for one kind of noise.

Functions that take `xp` run on NumPy, and on JAX for training.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from arf_core.engines.model_file import Model
from arf_core.engines.noise.profile import NoiseProfile, lag_covariances
from arf_core.errors import ModelError
from arf_core.frame import Array
from arf_core.kernels.adaptive import table
from arf_core.kernels.adaptive.fusion import DECISIONS
from arf_core.kernels.adaptive.pyramid import LEVELS
from arf_core.kernels.spectra import BANDS

CONDITIONS, HIDDEN = BANDS + 9, 12
_FORMAT_2_CONDITIONS = BANDS + 5
STILL = "/still"
"""After a count of iterations, it names the network for frames that have no history. That one has no gate."""
IS_CHROMA, IS_HURRIED, HAS_FUTURE = BANDS, CONDITIONS - 2, CONDITIONS - 1
"""Their places among the CONDITIONS."""
LARGEST_SYNTHESIS = 0.6
_LEAST_POWER = 0.01  # of a band, against white noise: an estimate is not to be trusted below it


class Shape(NamedTuple):
    """Of one unit. See `arf_core.kernels.adaptive.bank`."""

    level: int
    """It works on the picture halved so many times."""
    experts: int
    groups: int
    side: int = 4
    shift: int = 0
    """1 moves its cells by a pixel each way."""
    others: int = 0
    """Further experts. The gate's see the history, and a stage's see what fusion took from the new frame."""

    @property
    def energies(self) -> int:
        return self.experts + self.others

    @property
    def pairs(self) -> int:
        """Of opposite taps."""
        return self.side**2 // 2

    @property
    def cost(self) -> int:
        """Roughly, against a unit of eight small experts."""
        return max(self.energies * self.pairs // 64, 1)

    @property
    def is_sound(self) -> bool:
        return (
            0 <= self.level < LEVELS
            and self.experts in range(table.TOGETHER, table.MOST_EXPERTS + 1, table.TOGETHER)
            and self.groups in range(table.TOGETHER, table.MOST_GROUPS + 1, table.TOGETHER)
            and self.side in (4, table.MOST_SIDE)
            and self.shift in (0, 1)
            and self.others in range(0, table.MOST_EXPERTS - self.experts + 1, table.TOGETHER)
        )


class Place(NamedTuple):
    """A unit within its network."""

    name: str
    shape: Shape
    is_stage: bool
    outputs: int
    """The next unit's groups, unless that is coarser; or the gate's decisions."""

    @property
    def adjusted(self) -> dict[str, int]:
        """How many there are of each kind of weight that follows the noise."""
        shape = self.shape
        sizes = {"scales": shape.energies + table.HINTS, "strengths": shape.groups, "bias": shape.groups}
        gains = dict.fromkeys(("resting_gain", "self_gating", "gating_scales"), shape.energies) | {"pull": 1}
        return sizes | (gains if self.is_stage else {}) | {"output_bias": self.outputs}

    @property
    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        shape, count = self.shape, self.shape.energies
        shapes: dict[str, tuple[int, ...]] = {
            "analysis": (2 * count, shape.pairs),
            "floors": (1, count),
            "pooling": (shape.groups, count + table.HINTS),
            "blur": (shape.groups, 9),
            "adjustments": (HIDDEN + 1, sum(self.adjusted.values())),
        }
        if self.outputs:
            shapes["output"] = (self.outputs, shape.groups)
        if self.is_stage:
            shapes |= {"gating": (count, shape.groups), "synthesis": (2 * count, shape.pairs)}
        return shapes


class Layout(NamedTuple):
    gate: tuple[Shape, ...]
    stages: tuple[Shape, ...]

    def places(self) -> Iterator[Place]:
        for kind, shapes in (("gate", self.gate), ("stage", self.stages)):
            for index, (shape, following) in enumerate(itertools.zip_longest(shapes, shapes[1:])):
                if following:
                    outputs = following.groups if following.level <= shape.level else 0
                else:
                    outputs = DECISIONS if kind == "gate" else 0
                yield Place(f"{kind}{index}", shape, kind == "stage", outputs)

    def array_shapes(self) -> dict[str, tuple[int, ...]]:
        own = {f"{place.name}/{part}": shape for place in self.places() for part, shape in place.array_shapes.items()}
        return {"hidden": (CONDITIONS + 1, HIDDEN), **own}

    def as_arrays(self) -> dict[str, Array]:
        return {name: np.array(shapes, np.float32) for name, shapes in self._asdict().items() if shapes}

    @property
    def optional_stages(self) -> int:
        """A first stage at full size adds least. Colour has little fine detail, and leaves it out, as does haste."""
        return int(len(self.stages) > 1 and self.stages[0].level == 0 < self.stages[1].level)

    @property
    def is_sound(self) -> bool:
        gate_steps, steps = (np.diff([shape.level for shape in shapes]) for shapes in self)
        return (
            all(shape.level <= 1 for shape in self.gate[-1:])
            and self.stages[-1].level == 0
            and all(shape.is_sound for shape in self.gate + self.stages)
            and set(gate_steps) <= {0, -1}
            and all(steps >= -1)
        )


def read_network(model: Model, name: str) -> tuple[Layout, dict[str, Array]]:
    """The checked layout and arrays of the network that is named by a count of iterations, and perhaps STILL."""

    def units(kind: str) -> tuple[Shape, ...]:
        rows = model.arrays.get(f"{name}/{kind}", np.empty((0, 0)))
        model.require({f"{name}/{kind}": (max(len(np.atleast_1d(rows)), 1), len(Shape._fields))})
        return tuple(Shape(*row) for row in rows.astype(int).tolist())

    layout = Layout(() if name.endswith(STILL) else units("gate"), units("stages"))
    if not layout.is_sound:
        raise ModelError("this adaptive model is damaged: the shapes of its units make no sense")
    hidden, shapes = model.arrays.get(f"{name}/hidden", np.empty(0)), layout.array_shapes()
    if hidden.shape == (_FORMAT_2_CONDITIONS + 1, HIDDEN):  # it ignores the later conditions, and has no floors
        zeros = {f"{name}/{part}": np.zeros(shape, np.float32) for part, shape in shapes.items() if "floors" in part}
        hidden = np.insert(hidden, [-1] * (CONDITIONS - _FORMAT_2_CONDITIONS), 0, axis=0)
        model = replace(model, arrays=model.arrays | zeros | {f"{name}/hidden": hidden})
    model.require({f"{name}/{part}": shape for part, shape in shapes.items()})
    return layout, {part: model.arrays[f"{name}/{part}"] for part in shapes}


def describe(noise: NoiseProfile, is_chroma: bool, is_hurried: bool, has_future: bool) -> Array:
    """The CONDITIONS."""
    flags = (is_chroma, noise.measured, noise.from_one_frame, 2 * (min(noise.renewal, 1.1) - 1), noise.skew)
    more = (2 * noise.tails, noise.detail / 2, is_hurried, has_future)
    return np.array([*np.log(noise.spectrum + _LEAST_POWER) / 2, *flags, *more], np.float32)


def sums_to_zero(place: Place) -> Array:
    """Which filters are made to, so that they ignore brightness and keep it. The gate's need to see it change."""
    shape = place.shape
    return np.repeat(np.array([place.is_stage, 1, 0], np.float32), (shape.experts, shape.others, shape.energies))


def whole_filters(xp: ModuleType, halves: Any) -> Any:
    """From the first half of the taps of the even filters, and then of the odd ones, to all the taps, row by row."""
    signs = np.repeat(np.array([1, -1], np.float32), len(halves) // 2)[:, None]
    return xp.concatenate([halves, halves[:, ::-1] * signs], axis=1)


class Banks(NamedTuple):
    analysis: Any
    synthesis: Any
    """Both hold the first half of each filter's taps: all the even filters, and then the odd ones."""
    floors: Any
    blur: Any
    variances: Any
    """BANDS x energies: about that of an expert's summed responses to unit noise in each band."""


@functools.cache
def _covariances(level: int, side: int) -> Array:
    return lag_covariances(level, side).astype(np.float32)


def banks_of(xp: ModuleType, arrays: Mapping[str, Any], place: Place) -> Banks:
    def centred(halves: Any) -> Any:
        return halves - halves.mean(axis=1, keepdims=True) * sums_to_zero(place)[:, None]

    shape, synthesis = place.shape, None
    analysis = centred(arrays[f"{place.name}/analysis"])
    analysis = analysis / xp.sqrt(2 * (analysis * analysis).sum(axis=1, keepdims=True) + 1e-12)
    if place.is_stage:
        synthesis = centred(xp.clip(arrays[f"{place.name}/synthesis"], -LARGEST_SYNTHESIS / 2, LARGEST_SYNTHESIS / 2))
    whole = whole_filters(xp, analysis)
    variances = ((whole @ _covariances(shape.level, shape.side)) * whole).sum(axis=-1)
    blur = arrays[f"{place.name}/blur"]
    blur = blur / (1.001 * xp.abs(blur).sum(axis=1, keepdims=True) + 1e-12)
    return Banks(
        analysis,
        synthesis,
        xp.abs(arrays[f"{place.name}/floors"]),
        blur,
        2 * variances.reshape(BANDS, 2, -1).sum(axis=1),
    )


def hidden_units(xp: ModuleType, arrays: Mapping[str, Any], conditions: Any) -> Any:
    """N x HIDDEN, from N x CONDITIONS. Both factors slow the learning: saturated units jump between kinds of noise."""
    return 0.25 * xp.tanh(0.3 * (conditions @ arrays["hidden"][:-1] + arrays["hidden"][-1]))


def adjust(
    xp: ModuleType, arrays: Mapping[str, Any], place: Place, banks: Banks, hidden: Any, conditions: Any
) -> dict[str, Any]:
    """The weights that follow the noise, each with a row for each of N `conditions`.

    `scales` turn responses into energies; `hint_scales`, `strengths` and `gating_scales` multiply the pooling's last
    inputs, the pooling's outputs and the gating's outputs.
    """
    adjustments, weights, start = arrays[f"{place.name}/adjustments"], {}, 0
    values = hidden @ adjustments[:-1] + adjustments[-1]
    for name, size in place.adjusted.items():
        weights[name], start = values[:, start : start + size], start + size
    for name in weights.keys() & ("scales", "strengths", "gating_scales"):
        weights[name] = xp.exp(xp.clip(weights[name], -4, 3))
    scales, weights["hint_scales"] = weights["scales"][:, : -table.HINTS], weights["scales"][:, -table.HINTS :]
    weights["scales"] = scales / xp.sqrt(xp.exp(2 * conditions[:, :BANDS]) @ banks.variances + 1e-6)
    return weights


def mixing_weights(xp: ModuleType, arrays: Mapping[str, Any], place: Place, adjusted: dict[str, Any]) -> dict[str, Any]:
    """The matrices that multiply energies and groups, each N x inputs x outputs, with their adjustments in them."""
    inputs = xp.concatenate([xp.ones_like(adjusted["scales"]), adjusted["hint_scales"]], axis=1)
    matrices = {"pooling": arrays[f"{place.name}/pooling"].T * inputs[:, :, None] * adjusted["strengths"][:, None]}
    if place.outputs:
        matrices["output"] = arrays[f"{place.name}/output"].T[None]
    if place.is_stage:
        matrices["gating"] = arrays[f"{place.name}/gating"].T * adjusted["gating_scales"][:, None]
        matrices["self_gating"] = adjusted["self_gating"][:, None]
    return matrices
