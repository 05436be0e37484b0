"""Fitting the adaptive model, one network at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp

from arf_core.engines.adaptive.network import IS_CHROMA, STILL, Layout, read_network
from arf_core.engines.model_file import Model
from arf_core.errors import TrainingError
from arf_core.frame import Array
from arf_core.kernels.runtime.batches import BATCH
from arf_core.training.adaptive_model import excess, restore
from arf_core.training.crops import Crops, stacked
from arf_core.training.fit import fit, rim_weights
from arf_core.training.layouts import LAYOUTS, fresh_parameters
from arf_core.training.movers import draw_mover, with_mover
from arf_core.training.noises import Example, draw_example
from arf_core.training.progress import Keep, Parameters, Report
from arf_core.training.rollout import CROP, EARLIER, Manner, Rehearsal, collect
from arf_core.training.scenes import Material, Random

STEPS, PEAK_RATE = 30_000, 0.005
POOL, REUSE = 12_000, 14
"""Crops kept; and how often each is used, on average, in one of four mirrorings."""
_LOOKING_AHEAD, _AS_LARGE = 0.28, 0.35  # shares of the scenes that move
_LENGTHS = {False: {4: 0.17, 8: 0.33, 16: 0.4, 40: 0.1}, True: {1: 0.93, 3: 0.07}}
"""Frames in a scene, and their shares: for a network with a gate, and for one without."""
_WITH_MOVERS, _MOVERS = 0.35, 1500  # the share of crops that get one; and how many are kept
_CAUTION = {1: 0.72, 2: 0.72, 3: 0.65, 4: 0.55}  # by iterations: a larger network keeps as much of a mover for less
_CAUTION_BY_GATE = 0.15  # where only the gate can keep a mover, which lets in all the noise around it
_RESTRAINT = 0.05
Draw = Callable[[int], Example]
"""Makes an example of so many frames."""


def with_network(arrays: Parameters, name: str, layout: Layout, parameters: Parameters) -> Parameters:
    """A model's arrays, with one network replaced."""
    others = {
        key: each for key, each in arrays.items() if not key.startswith(f"{name}/") or key.startswith(name + STILL)
    }
    return others | {f"{name}/{part}": array for part, array in (layout.as_arrays() | parameters).items()}


class _Pool:
    """Recent crops, renewed by playing new scenes with the newest weights."""

    def __init__(self, draw: Draw, rng: Random, least: int, layout: Layout, iterations: int) -> None:
        self._draw, self._rng, self._least, self._is_still = draw, rng, least, not layout.gate
        self._caution = _CAUTION[iterations] if any(shape.others for shape in layout.stages) else _CAUTION_BY_GATE
        self._crops: list[Crops] = []
        self._movers: list[tuple[Array, Array]] = []
        self._owed = 0.0
        self.rehearsal: Rehearsal

    def batch(self) -> Crops:
        rng, lengths = self._rng, _LENGTHS[self._is_still]
        self._owed += BATCH / REUSE
        while self._owed > 0 or len(self._crops) < self._least:
            example = self._draw(int(rng.choice(list(lengths), p=list(lengths.values()))))
            manner = Manner(False) if self._is_still else Manner(True, *rng.random(2) < (_LOOKING_AHEAD, _AS_LARGE))
            new = list(collect(self.rehearsal, example, manner, rng))
            self._crops = self._crops[len(new) - POOL :] + new
            self._owed = max(self._owed - len(new), -100)
        chosen = [self._crops[n] for n in rng.integers(len(self._crops), size=BATCH)]
        return stacked(chosen if self._is_still else [*map(self._perhaps_crossed, chosen)], *rng.choice((1, -1), 2))

    def _perhaps_crossed(self, crops: Crops) -> Crops:
        rng = self._rng
        if rng.random() > _WITH_MOVERS or crops.conditions[IS_CHROMA] or crops.probes.any():
            return crops
        if len(self._movers) < _MOVERS or rng.random() < 0.1:
            self._movers = [*self._movers[-_MOVERS:], draw_mover(rng, EARLIER + 2, CROP)]
        return with_mover(crops, *self._movers[rng.integers(len(self._movers))], self._caution, rng)


def _loss(results: jax.Array, crops: Crops) -> jax.Array:
    error, probes = (results - crops.clean).reshape(CROP**2, -1), crops.probes.reshape(2, CROP**2, -1)
    mean = jnp.asarray(rim_weights(CROP))
    # Half-way between a frame's error and each crop's log error, so that smooth parts get their due.
    return jnp.mean(3 * jnp.log(mean @ error**2 + 2) + ((mean @ (error * probes)) ** 2).sum(axis=0))


def _first_weights(start: Model, name: str, rng: Random) -> tuple[Layout, Parameters, float]:
    """Its own; or else those of the count before, if this one only adds stages; or else none. Also the pace."""
    if f"{name.removesuffix(STILL)}/levels" in start.arrays:
        raise TrainingError(
            "a network of model format 1 still denoises, but cannot be trained further: leave out --start"
        )
    if f"{name}/stages" in start.arrays:
        return *read_network(start, name), 0.5
    layout, inherited, before = LAYOUTS[name], {}, f"{int(name[0]) - 1}{name[1:]}"
    if f"{before}/hidden" in start.arrays:
        shorter, parameters = read_network(start, before)
        if shorter == (layout.gate, layout.stages[: len(shorter.stages)]):
            inherited = parameters
    return layout, fresh_parameters(layout, rng, inherited), 0.5 if inherited else 1


def train_network(
    draw: Draw,
    start: Model,
    name: str,
    steps: range,
    rng: Random,
    report: Report,
    keep: Callable[[Parameters, int], None],
) -> Parameters:
    """`start`'s arrays, with one network fitted. `keep` is told the step."""
    (layout, parameters, pace), iterations = _first_weights(start, name, rng), int(name.removesuffix(STILL))
    pool = _Pool(draw, rng, min(len(steps), 50) * BATCH, layout, iterations)

    def adopt(parameters: Parameters) -> Parameters:
        arrays = with_network(start.arrays, name, layout, parameters)
        pool.rehearsal = Rehearsal(replace(start, arrays=arrays), iterations)
        return arrays

    def progress(parameters: Parameters, share: float, value: float) -> None:
        keep(adopt(parameters), round(share * steps.stop))
        report(f"adaptive, {iterations} it{'' if layout.gate else ', still'}", share, value)

    def loss(parameters: Any, crops: Crops) -> jax.Array:
        return _loss(restore(parameters, layout, crops), crops) + _RESTRAINT * excess(
            parameters, layout, crops.conditions
        )

    adopt(parameters)
    return adopt(fit(loss, parameters, pool.batch, steps.stop, pace * PEAK_RATE, progress, steps.start, by_soap=True))


def train(
    material: Material, steps: int, rng: Random, report: Report, keep: Keep, start: Model, names: Sequence[str]
) -> Parameters:
    def draw(length: int) -> Example:
        return draw_example(material, rng, length, known_share=0.5 if length == 1 else 0.25)

    for name in names:
        arrays = train_network(draw, start, name, range(steps), rng, report, lambda arrays, _: keep(arrays))
        start = replace(start, arrays=arrays)
    return start.arrays
