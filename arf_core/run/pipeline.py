"""Frames in, results out: the one place where a recipe is carried out."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from arf_core.dither import dithered
from arf_core.frame import Array, Frame, Planes
from arf_core.missing import filled, missing_in, restored
from arf_core.recipe import Recipe
from arf_core.run.finish import finished

if TYPE_CHECKING:  # Numba is imported with the first Denoiser, so that frames can be read meanwhile
    from arf_core.engines.noise import NoiseProfile
    from arf_core.look_ahead import Denoised, LookAhead

WARM_UP_FRAMES = 8
"""After this many frames of history, a result looks like that of playing from the start."""


@dataclass(frozen=True)
class Result:
    noisy: Frame
    """What went into the denoiser. With added noise, its `reference` is the source's own picture."""
    denoised: Frame
    noise: tuple[NoiseProfile, ...]
    recipe: Recipe


class Pipeline:
    """Owned by one thread. `progress` is as for a Denoiser. With `unrounded`, results also have that field.

    With a `look_ahead`, each history holds back up to so many frames, and only `push` and `flush` may be called.
    """

    def __init__(
        self,
        recipe: Recipe,
        progress: Callable[[float], None] = lambda _: None,
        *,
        unrounded: bool = False,
        look_ahead: int = 0,
    ) -> None:
        self._recipe, self._progress, self._unrounded = recipe, progress, unrounded
        self._look_ahead = look_ahead
        self._steps: list[LookAhead] = []
        self._lanes: dict[tuple[int, int], _Lane] = {}  # by channel and field: each has its own history
        self._waiting: deque[_Waiting] = deque()
        self._spare = [self._new_step()]  # steps with no history. A model that cannot be loaded is refused now

    def push(self, frame: Frame) -> list[Result]:
        """The results that are ready, in the order of their frames. A frame that raises FrameError gets none."""
        if self._recipe.added_sigma:
            frame = _add_noise(frame, self._recipe.added_sigma)
        missing = missing_in(frame.planes[0], frame.missing)
        planes = frame.planes if missing is None else (filled(frame.planes[0], missing), *frame.planes[1:])
        if self._recipe.dark:
            planes = self._recipe.dark.removed_from(planes, frame.peak)
        if self._unrounded:
            planes = tuple(plane.astype(np.float32, copy=False) for plane in planes)
        fields = _fields(planes, frame.interlaced)
        if len(fields) == 1 and (odd_rows := self._lanes.get((frame.channel, 1))):
            odd_rows.flush()  # the interlacing has ended, so no later field will release what is held
        waiting = _Waiting(frame, self._recipe, fields, missing)
        for parity, planes in enumerate(fields):
            self._lane(frame.channel, parity).push(planes, waiting)
        self._waiting.append(waiting)
        for parity in range(len(fields)) if frame.ends_history else ():
            self._spare.append(self._lanes.pop((frame.channel, parity)).retire())
        return self._ready()

    def flush(self) -> list[Result]:
        """The results of all the frames that are still held back."""
        for lane in self._lanes.values():
            lane.flush()
        return self._ready()

    def step(self, frame: Frame) -> Result:
        """This frame's result at once, so with no help from later ones. Not to be mixed with `push`."""
        (result,) = self.push(frame) + self.flush()
        return result

    def configure(self, recipe: Recipe) -> None:
        """Between two calls of `step`. The history stays."""
        for step in self._steps:
            step.configure(recipe.settings)
        self._recipe = recipe

    def reset(self) -> None:
        """Between two calls of `step`: forget earlier frames."""
        for step in self._steps:
            step.reset()

    def _new_step(self) -> LookAhead:
        from arf_core.look_ahead import LookAhead

        self._steps.append(LookAhead(self._recipe.settings, self._look_ahead, self._progress))
        return self._steps[-1]

    def _lane(self, channel: int, parity: int) -> _Lane:
        if (channel, parity) not in self._lanes:
            self._lanes[channel, parity] = _Lane(self._spare.pop() if self._spare else self._new_step(), parity)
        return self._lanes[channel, parity]

    def _ready(self) -> list[Result]:
        results = []
        while self._waiting and len(self._waiting[0].fields) == len(self._waiting[0].inputs):
            results.append(self._waiting.popleft().result())
        return results


@dataclass
class _Waiting:
    """A frame that has gone in, and those of its fields that have come out, by parity."""

    frame: Frame
    recipe: Recipe
    inputs: list[Planes]
    """What the denoiser was given, by parity."""
    missing: Array | None
    fields: dict[int, Denoised] = field(default_factory=dict)

    def result(self) -> Result:
        planes, noise = self._finished(0), self.fields[0][1]
        if len(self.inputs) == 2:
            planes = tuple(map(_weave, planes, self._finished(1)))
        frame, unrounded = self.frame, None
        if self.missing is not None:
            planes = (restored(planes[0], frame.planes[0], self.missing), *planes[1:])
        if frame.planes[0].dtype.kind == "f":
            planes = tuple(plane.astype(frame.planes[0].dtype, copy=False) for plane in planes)
        elif planes[0].dtype != frame.planes[0].dtype:
            unrounded = tuple(plane.clip(*_limits(frame)) for plane in planes)
            planes = tuple(dithered(plane, frame.planes[0].dtype) for plane in unrounded)
        return Result(frame, replace(frame, planes=planes, unrounded=unrounded), noise, self.recipe)

    def _finished(self, parity: int) -> Planes:
        (planes, noise), recipe = self.fields[parity], self.recipe
        if not (recipe.grain or recipe.sharpen):
            return planes
        sigma = noise[0].sigma if noise else 0.0
        return finished(planes, self.inputs[parity], self.frame.peak, sigma, recipe.grain, recipe.sharpen)


class _Lane:
    """One field of one channel: hands each of its step's results to the frame that it belongs to."""

    def __init__(self, step: LookAhead, parity: int) -> None:
        self._step, self._parity = step, parity
        self._held: deque[_Waiting] = deque()

    def push(self, planes: Planes, waiting: _Waiting) -> None:
        results = self._step.push(planes, waiting.frame.peak)
        self._held.append(waiting)
        self._hand_out(results)

    def flush(self) -> None:
        if self._held:
            self._hand_out(self._step.flush())

    def retire(self) -> LookAhead:
        """Its step, with nothing held and nothing remembered."""
        self.flush()
        self._step.reset()
        return self._step

    def _hand_out(self, results: list[Denoised]) -> None:
        for denoised in results:
            self._held.popleft().fields[self._parity] = denoised


def _fields(planes: Planes, interlaced: bool) -> list[Planes]:
    """Interlaced rows were taken at different times, so the even and the odd ones are two videos."""
    if interlaced and len(planes[-1]) > 1:
        return [tuple(plane[parity::2] for plane in planes) for parity in (0, 1)]
    return [planes]


def _limits(frame: Frame) -> tuple[float, float]:
    """Of an integer frame's values."""
    return (0, frame.peak) if frame.planes[0].dtype.kind == "u" else (-(frame.peak + 1) / 2, frame.peak // 2)


def _weave(even: Array, odd: Array) -> Array:
    woven = np.empty((len(even) + len(odd), *even.shape[1:]), even.dtype)
    woven[0::2], woven[1::2] = even, odd
    return woven


def _add_noise(frame: Frame, sigma: float) -> Frame:
    """The same noise whenever this frame is shown again, and other noise than the demo's."""
    random = np.random.default_rng((1, frame.index))

    def noisy(plane: Array) -> Array:
        values = random.standard_normal(plane.shape, np.float32)
        values *= sigma * frame.peak / 255
        values += plane
        if plane.dtype.kind != "f":
            np.rint(values.clip(*_limits(frame), out=values), out=values)
        values = values.astype(plane.dtype, copy=False)
        return values if frame.missing is None else restored(values, plane, frame.missing)

    return replace(frame, planes=tuple(map(noisy, frame.planes)), reference=frame.reference or frame.planes)
