"""What every model's engine does: it owns the history of one video, and the estimate of its noise."""

from abc import ABC, abstractmethod

from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.engines.noise.estimator import estimator_weights
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.engines.noise.watch import NoiseWatch
from arf_core.frame import Array


class Engine(ABC):
    """Its frames must all be of one size and type, from one `reset` to the next. Owned by one thread."""

    def __init__(self, model: Model) -> None:
        self.watch = NoiseWatch(estimator_weights(model))

    @abstractmethod
    def denoise(self, job: FrameJob) -> list[NoiseProfile]:
        """Returns the noise of each plane, before strength."""

    @abstractmethod
    def filters(self) -> list[Array]:
        """The analysis filters of each stage, count x side x side."""

    def reset(self) -> None:
        self.watch = NoiseWatch(self.watch.estimator.weights)

    def inherit(self, other: "Engine") -> None:
        """Go on from the frames that `other` has seen, which is then no longer used."""
        other.watch.estimator.weights = self.watch.estimator.weights
        self.watch = other.watch


class SpatialEngine(Engine):
    """Sees one frame at a time, and takes its noise to be white."""

    def denoise(self, job: FrameJob) -> list[NoiseProfile]:
        if job.settings.sigma is None:
            self.watch.compare(job)
            profiles = self.watch.measure(job)
        else:  # at this speed, the watch's copy of the frame would show
            if self.watch.has_seen_frames:
                Engine.reset(self)
            profiles = [NoiseProfile.white(job.settings.sigma)] * len(job.sources)
        self._denoise(job, [profile.sigma for profile in profiles])
        return profiles

    @abstractmethod
    def _denoise(self, job: FrameJob, sigmas: list[float]) -> None: ...
