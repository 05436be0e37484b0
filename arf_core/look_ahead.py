"""Denoising a recording, whose later frames are there to be used."""

from collections.abc import Callable, Iterable
from dataclasses import asdict

from arf_core.denoiser import Denoiser
from arf_core.engines import engine_for
from arf_core.engines.adaptive.engine import AdaptiveEngine
from arf_core.engines.adaptive.two_ways import TwoWays
from arf_core.engines.buffers import Buffers
from arf_core.engines.frames import Input
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import load_model
from arf_core.engines.noise import NoiseProfile
from arf_core.frame import Array, Planes
from arf_core.kernels.runtime.workers import THREADS
from arf_core.settings import Settings

Denoised = tuple[Planes, tuple[NoiseProfile, ...]]


class LookAhead:
    """Frames go in one by one, and come out in order, up to `frames` later. Their arrays must not change meanwhile.

    A model that cannot use later frames gives each one back at once. Owned by one thread.
    """

    def __init__(
        self,
        settings: Settings,
        frames: int,
        progress: Callable[[float], None] = lambda _: None,
        threads: int = THREADS,
    ) -> None:
        self._settings, self._frames, self._threads = settings, frames, min(max(threads, 1), THREADS)
        self._model = load_model(settings.model)
        can = frames and settings.temporal and isinstance(engine_for(self._model, settings.iterations), AdaptiveEngine)
        self._live = None if can else Denoiser(**asdict(settings), progress=progress, threads=threads)
        self._both: TwoWays[Input] | None = None
        self._form: object = None
        self._buffers = Buffers()

    def push(self, planes: Planes, peak: float | None = None, into: Array | None = None) -> list[Denoised]:
        """The frames that are now ready. After a FrameError, it is as if this one never came.

        A grey frame's result may be made in `into`, which is like its plane and has contiguous rows.
        """
        if self._live:
            return [(self._live.denoise_planes(planes, peak), self._live.noise)]
        frame, ready = Input.checked(planes, peak, into), []
        if not self._both or frame.form != self._form:
            ready = self.flush()
            self._form, self._buffers = frame.form, Buffers()
            self._both = TwoWays(self._model, self._settings.iterations, self._frames, self._job_for)
        return ready + self._results(self._both.push(frame, sum(plane.size for plane in planes)))

    def flush(self) -> list[Denoised]:
        """All the frames that are held."""
        return self._results(self._both.flush()) if self._both else []

    def configure(self, settings: Settings) -> None:
        """As for a Denoiser. Only where no later frames are used."""
        assert self._live
        self._live.configure(settings)

    def reset(self) -> None:
        """After `flush`: the next frame begins another video."""
        self._both = None
        if self._live:
            self._live.reset()

    def _job_for(self, frame: Input) -> FrameJob:
        return frame.job(self._settings, self._buffers, self._threads, lambda _: None)

    def _results(self, done: Iterable[tuple[Input, FrameJob, list[NoiseProfile]]]) -> list[Denoised]:
        return [(frame.result(job, noise), tuple(noise)) for frame, job, noise in done]
