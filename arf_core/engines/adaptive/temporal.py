"""What every engine with a history does to a frame before its network sees it: motion, noise, repeats and cuts."""

from abc import abstractmethod
from dataclasses import dataclass, field

from arf_core.engines.adaptive.motion import effort_for
from arf_core.engines.adaptive.plan import Moving
from arf_core.engines.adaptive.scaling import scale_for
from arf_core.engines.adaptive.track import Mean, Track
from arf_core.engines.engine import Engine
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.engines.noise.estimator import OLDEST
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.engines.noise.watch import Change
from arf_core.kernels.adaptive import samples
from arf_core.kernels.adaptive.pyramid import LEVELS
from arf_core.kernels.adaptive.samples import Scale
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass
from arf_core.settings import Settings

_CUT_MATCH, _CUT_DROP = 0.52, 0.55
"""A frame begins a new scene if its match with history is below the first, and below the second times its last one."""
_FIRST_MATCH = 0.3
"""Stands for that last match in a scene's second frame. Low, since a false cut there would recur on every frame."""
_LEAP = 3.0  # noise that grows so many times was repeats, or nothing, so far; history then holds one sample at most
_SCALE_INTERVAL = 16  # frames
LEAST_SIGMA = 4  # in pixel values: the kernels' own rounding is as much


@dataclass
class History:
    """It passes from one engine to the next."""

    tracks: list[Track]
    moved: list[Mean]
    """Room for each track's past, moved onto the new frame."""
    past_match: float | None = None
    present_match: float | None = None
    """How well the tracks' means matched theirs. None where they hold nothing."""
    profiles: list[NoiseProfile] = field(default_factory=list)
    frames: int = 0

    @property
    def scales(self) -> list[Scale]:
        """Empty before the first frame."""
        return [track.scale for track in self.tracks if track.scale]


@dataclass
class Future:
    """What the frames after one frame say of it."""

    means: list[Mean] = field(default_factory=list)
    """Their memory is used again for another frame."""
    is_known: bool = False
    """False at the end of a scene."""
    scales: list[Scale] = field(default_factory=list)
    profiles: list[NoiseProfile] = field(default_factory=list)
    frames_seen: int = 0


class TemporalEngine(Engine):
    def __init__(self, model: Model, iterations: int) -> None:
        """The count of `iterations` sets the effort that is spent on motion."""
        super().__init__(model)
        self._iterations = iterations
        self.pixels: int | None = None
        """Training sets it, to have small frames searched for motion as large ones are."""
        self._history = History([], [])
        self._moving: list[Moving] = []
        self._ends: list[tuple[Pass, Pass]] = []
        self._fitted: tuple[list[NoiseProfile], Settings | None] = ([], None)

    def reset(self) -> None:
        super().reset()
        self._history, self._moving = History([], []), []

    def forget(self) -> None:
        """Like `reset`, for more frames of the same kind: the memory and the scales stay."""
        super().reset()
        self._history.past_match = self._history.present_match = None

    def inherit(self, other: Engine) -> None:
        super().inherit(other)
        if isinstance(other, TemporalEngine):
            self._history = other._history

    def denoise(self, job: FrameJob) -> list[NoiseProfile]:
        change = self.watch.compare(job)
        if change is not Change.NONE or job.settings != self._fitted[1] or not self._moving:
            self._restore(job, self._take_in(job, change))
        else:
            workers.run([self._export(job, plane) for plane in range(len(job.sources))], job.threads)
        return self._fitted[0]

    @abstractmethod
    def _restore(self, job: FrameJob, moved: list[Mean] | None) -> None:
        """Make each track's `present` and `result` from its new frame and its `moved` past, and export the result."""

    def _begin(self) -> None:
        """Before the first frame on new tracks."""

    def _take_in(
        self, job: FrameJob, change: Change, into: list[Mean] | None = None, future: Future | None = None
    ) -> list[Mean] | None:
        """Ingest a frame, map its noise, and return the past moved onto it, if there is any of the same scene.

        A repeat takes the place of the frame before. The past goes `into` other means only where no result is made.
        """
        history = self._prepare(job)
        luma, moved = history.tracks[0], into or history.moved
        if change is Change.FULL:
            history.past_match, history.frames = history.present_match, history.frames + 1
            for track in history.tracks:
                track.past, track.present = track.present, track.past
        ingested, motion = None, None
        if change is Change.FULL and history.past_match is not None:
            if not self._ends:  # the history is another engine's
                self._adopt(job, history.profiles, history.scales)
            ingested, motion = luma.scale, luma.field
            # A result that rests on one frame's estimate may have lost the very texture that shows the motion.
            has_result = not into and not self.watch.is_guessing
            workers.run([self._ingest(job, 0), *self._moving[0].search(luma.past, has_result)], job.threads)
        scales = future.scales if future and future.is_known else None
        self._adopt(job, self._trusted(self.watch.measure(job, motion), future), scales)
        passes = [self._ingest(job, plane) for plane in range(ingested == luma.scale, len(job.sources))]
        if history.past_match is not None:
            for each, mean in zip(self._moving, moved, strict=True):
                passes += each.align(each.track.past, mean)
        if passes:
            workers.run(passes, job.threads)
        history.present_match = _FIRST_MATCH
        if history.past_match is None:
            return None
        if moved[0].match < min(_CUT_MATCH, _CUT_DROP * history.past_match):
            return None  # what still matches does so by chance, and would show as a ghost
        history.present_match = moved[0].match
        return moved if job.settings.temporal else None

    def _trusted(self, own: list[NoiseProfile], future: Future | None) -> list[NoiseProfile]:
        """The noise as seen from the direction that has watched it for longer.

        If the other found far less, it took repeats for new frames, and its mean is no better than one of them.
        """
        if not future:
            return own
        if min(future.frames_seen, OLDEST) <= self.watch.estimator.frames_seen:
            future.is_known &= own[0].sigma <= _LEAP * future.profiles[0].sigma
            return own
        if future.profiles[0].sigma > _LEAP * own[0].sigma:
            self._history.past_match = None
        return future.profiles

    def _prepare(self, job: FrameJob) -> History:
        if not self._moving:
            if not self._history.tracks:
                luma = Track(job.sources[0].shape, None)
                tracks = [luma, *(Track(plane.shape, luma) for plane in job.sources[1:])]
                self._history = History(tracks, [track.mean("moved") for track in tracks])
            effort = effort_for(self._iterations, self.pixels or job.sources[0].size)
            self._moving, self._fitted = [Moving(track, effort) for track in self._history.tracks], ([], None)
            self._ends = []
            self._begin()
        return self._history

    def _adopt(self, job: FrameJob, profiles: list[NoiseProfile], scales: list[Scale] | None) -> None:
        """Fit the tracks to the noise, and drop their past if that has leapt."""
        history, is_fitted = self._history, self._fitted[0] is profiles and self._fitted[1] == job.settings
        before = history.scales
        if not scales and not (is_fitted and history.frames % _SCALE_INTERVAL):
            sigmas = (float(job.in_samples(plane, each.sigma)) for plane, each in enumerate(profiles))
            scales = list(map(scale_for, job.sources, sigmas, (track.scale for track in history.tracks)))
        scales = scales or before
        if profiles[0].sigma > _LEAP * (history.profiles or profiles)[0].sigma:
            history.past_match = None
        if scales != before and history.past_match is not None:
            workers.run(list(map(_rescaling, history.tracks, before, scales)), job.threads)
        if is_fitted and scales == before:
            return
        for plane, (track, noise, scale) in enumerate(zip(history.tracks, profiles, scales, strict=True)):
            track.scale, brightness = scale, (noise.brightness * job.unit - scales[0].middle) * scales[0].gain
            track.map_noise(noise, job.in_samples(plane, noise.sigma_by_brightness) * scale.gain, brightness)
        self._fitted, history.profiles = (profiles, job.settings), profiles
        self._ends = [_ends(job, plane, *each) for plane, each in enumerate(zip(history.tracks, profiles, strict=True))]

    def _ingest(self, job: FrameJob, plane: int) -> Pass:
        return self._ends[plane][0].on(job.sources[plane])

    def _export(self, job: FrameJob, plane: int) -> Pass:
        return self._ends[plane][1].on(job.targets[plane], job.sources[plane])


def _rescaling(track: Track, before: Scale, now: Scale) -> Pass:
    """Of the past. Parts that were folded come out wrong, and the gate drops them."""
    change, past = Scale((now.middle - before.middle) * before.gain, now.gain / before.gain), track.past.pyramid
    return Pass(samples.ingest, track.height, past[0].size // 8, past[0], change, past, True, step=1 << LEVELS - 1)


def _ends(job: FrameJob, plane: int, track: Track, noise: NoiseProfile) -> tuple[Pass, Pass]:
    """The passes into a track and out of it, for any frame with this noise."""
    is_clean = job.is_clean(plane, noise) or track.largest_sigma < LEAST_SIGMA
    planes, work = (track.new[0], (track.new if is_clean else track.result)[0]), track.new[0].size // 8
    return (
        Pass(samples.ingest, track.height, work, None, track.scale, track.new, False, step=1 << LEVELS - 1),
        Pass(
            samples.export,
            track.shape[0],
            work,
            None,
            None,
            track.scale,
            job.rounding(noise.sigma),
            *planes,
            track.limit,
        ),
    )
