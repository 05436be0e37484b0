"""Using later frames: a second engine runs backwards through each block of frames before the first one denoises it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from arf_core.engines.adaptive.engine import MOST_SHARE, AdaptiveEngine
from arf_core.engines.adaptive.temporal import Future
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.engines.noise.profile import NoiseProfile
from arf_core.settings import Settings

Held = TypeVar("Held")
_OVERLAP = 4  # the last frame of a block still sees one in so many of the frames that are held
_MOST_SAMPLES, _LEAST_FRAMES = 80_000_000, 7
"""In the frames that are held, unless those are then too few. A sample costs up to 6 bytes."""


class TwoWays(Generic[Held]):
    """Holds up to `frames` + 1 frames, of one size and type. `job_for` makes one ready, perhaps in shared memory."""

    def __init__(self, model: Model, iterations: int, frames: int, job_for: Callable[[Held], FrameJob]) -> None:
        # The way back only gathers evidence, which the gate then weighs again, so at the default a quicker gate serves.
        back = 1 if iterations == Settings.iterations and "1/gate" in model.arrays else iterations
        self.forwards, self.backwards = AdaptiveEngine(model, iterations), AdaptiveEngine(model, back)
        self._frames, self._job_for = frames, job_for
        self._held: list[Held] = []
        self._futures: list[Future] = []
        self._overlap = 0  # later frames that the last block's last frame saw

    def push(self, frame: Held, samples: int) -> Iterator[tuple[Held, FrameJob, list[NoiseProfile]]]:
        """Yields the frames that are now denoised, each while its job's targets hold the result."""
        self._held.append(frame)
        frames = min(self._frames, max(_MOST_SAMPLES // samples, _LEAST_FRAMES))
        return self._denoise(len(self._held) - max(-(-frames // _OVERLAP), 1) if len(self._held) > frames else 0)

    def flush(self) -> Iterator[tuple[Held, FrameJob, list[NoiseProfile]]]:
        return self._denoise(len(self._held))

    def _denoise(self, count: int) -> Iterator[tuple[Held, FrameJob, list[NoiseProfile]]]:
        if not count:
            return
        held, self._held = self._held, self._held[count:]
        self._futures += [Future() for _ in range(count - len(self._futures))]
        self._look_back(held, self._futures[:count], self._overlap)
        self._overlap = len(self._held)
        for frame, future in zip(held[:count], self._futures, strict=False):
            job = self._job_for(frame)
            yield frame, job, self.forwards.denoise_with(job, future)

    def _look_back(self, held: Sequence[Held], futures: Sequence[Future], overlap: int) -> None:
        self.backwards.forget()
        for index in reversed(range(len(held))):
            # The last block ended with a short future. This one's begins as short, or a pulse would show.
            most_share = min(1 - 1 / (overlap / 3 + 1 + index), MOST_SHARE) if overlap else MOST_SHARE
            future = futures[index] if index < len(futures) else None
            self.backwards.look_back(self._job_for(held[index]), future, most_share)
