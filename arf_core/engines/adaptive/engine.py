"""The adaptive model's engine, which may also be run backwards in time to give a frame its future."""

from typing import NamedTuple

import numpy as np

from arf_core.engines.adaptive import network
from arf_core.engines.adaptive.network import STILL
from arf_core.engines.adaptive.plan import Plan
from arf_core.engines.adaptive.tables import Network
from arf_core.engines.adaptive.temporal import Future, TemporalEngine
from arf_core.engines.adaptive.track import Mean, Track
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.frame import Array
from arf_core.kernels.runtime import workers

MOST_SHARE = 0.98


class Inputs(NamedTuple):
    """All that the network was given for one plane. It holds until the next frame."""

    track: Track
    new: Mean
    old: Mean | None
    conditions: Array
    live: "Inputs | None" = None
    """Where `old` is the future: the fusion with the past, which made `new`."""


class AdaptiveEngine(TemporalEngine):
    def __init__(self, model: Model, iterations: int) -> None:
        super().__init__(model, iterations)
        self._model, self._name = model, str(iterations)
        self._networks: dict[str, Network] = {}
        self.network = self._first_of(self._name, self._name + STILL)
        self._first_of(self._name + STILL, self._name)  # a damaged one is refused now
        self.inputs: list[Inputs] = []
        """Of the last frame that was denoised: what training learns from."""
        self._plans: dict[bool, list[Plan]] = {}
        self._both: list[Mean] = []
        self._futures = 0

    def filters(self) -> list[Array]:
        return [
            network.whole_filters(np, banks.analysis).reshape(-1, place.shape.side, place.shape.side)
            for place, banks in zip(self.network.places, self.network.banks, strict=True)
            if place.is_stage
        ]

    def look_back(self, job: FrameJob, future: Future | None, most_share: float) -> None:
        """Take in the frame before the last one, and fill in its `future`. Nothing is denoised."""
        change, history = self.watch.compare(job), self._prepare(job)
        if future and not future.means:
            self._futures += 1
            future.means = [track.mean(f"future {self._futures}") for track in history.tracks]
        moved = self._take_in(job, change, future.means if future else history.moved)
        passes = []
        for plane, (plan, track) in enumerate(zip(self._plans_for(True), history.tracks, strict=True)):
            passes.append(self._moving[plane].map_noise)
            passes += plan.fuse(plan.frame, moved[plane] if moved else None, track.present, most_share)
        workers.run(passes, job.threads)
        if future:
            future.is_known, future.scales = bool(moved), history.scales
            future.profiles, future.frames_seen = self._fitted[0], self.watch.estimator.frames_seen

    def denoise_with(self, job: FrameJob, future: Future) -> list[NoiseProfile]:
        moved = self._take_in(job, self.watch.compare(job), future=future)
        self._restore(job, moved, future.means if future.is_known else None)
        return self._fitted[0]

    def _begin(self) -> None:
        self._plans, self._both = {}, []

    def _first_of(self, *names: str) -> Network:
        """That the model has."""
        name = next((name for name in names if f"{name}/hidden" in self._model.arrays), names[0])
        if name not in self._networks:
            self._networks[name] = Network(*network.read_network(self._model, name))
        return self._networks[name]

    def _plan(self, track: Track, has_history: bool) -> Plan:
        if not has_history:
            return Plan(track, self._first_of(self._name + STILL, self._name), is_hurried=False)
        is_hurried = self._moving[0].effort.is_hurried and self.network.knows_haste
        # In a large frame, colour is smooth enough for the quickest network.
        return Plan(track, self._first_of("1", self._name) if is_hurried and track.luma else self.network, is_hurried)

    def _plans_for(self, has_history: bool, has_future: bool = False) -> list[Plan]:
        """Fitted to the noise."""
        if has_history not in self._plans:
            self._plans[has_history] = [self._plan(track, has_history) for track in self._history.tracks]
        for plan, noise in zip(self._plans[has_history], self._fitted[0], strict=True):
            plan.fit(noise, has_future)
        return self._plans[has_history]

    def _restore(self, job: FrameJob, moved: list[Mean] | None, future: list[Mean] | None = None) -> None:
        passes, self.inputs, tracks = [], [], self._history.tracks
        plans = self._plans_for(bool(moved or future), bool(future))
        if future and not self._both:
            self._both = [track.mean("both") for track in tracks]
        for plane, (plan, track) in enumerate(zip(plans, tracks, strict=True)):
            given, fused = Inputs(track, plan.frame, moved[plane] if moved else None, plan.conditions), track.present
            passes += [self._moving[plane].map_noise, *plan.fuse(given.new, given.old, fused, MOST_SHARE)]
            if future:
                given, fused = Inputs(track, fused, future[plane], plan.conditions, given), self._both[plane]
                passes += plan.fuse(given.new, given.old, fused, MOST_SHARE)
            passes += [*plan.restore(fused), self._export(job, plane)]
            self.inputs.append(given)
        workers.run(passes, job.threads)
