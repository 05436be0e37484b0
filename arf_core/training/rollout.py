"""Playing a scene through the real engine, to collect what its network was given.

Training on these, with ever newer weights, teaches the model its own long histories and the true faults of the
motion search and the noise estimate, with no gradient through either.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from arf_core.engines.adaptive.engine import Inputs
from arf_core.engines.adaptive.temporal import LEAST_SIGMA
from arf_core.engines.adaptive.two_ways import TwoWays
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.frame import Array
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT
from arf_core.settings import LOOK_AHEAD, Settings
from arf_core.training.crops import Crops, Snapshot
from arf_core.training.noises import Example
from arf_core.training.scenes import Random

CROP = 64
EARLIER = 2  # fusions before a crop's own that the gradient goes through
_COUNTED_CAUTION = 3.0  # how many times more it counts, when light leaks from bright parts to dark ones
_LARGE = 1920 * 1080
_LEAST_ERROR = (0.4, 0.03)
"""In 8-bit levels squared, and against the noise. A cleaner plane counts for less, or flat pictures would turn waxy."""


class Manner(NamedTuple):
    """In which a scene is played."""

    temporal: bool = True
    looks_ahead: bool = False
    as_large: bool = False
    """Large frames get a quicker search for motion, whose faults a network must know too."""


LIVE = Manner()


class Rehearsal:
    """Plays examples through one network."""

    def __init__(self, model: Model, iterations: int) -> None:
        self._model, self._iterations = model, iterations
        self._engines: dict[object, TwoWays[FrameJob]] = {}

    def play(self, example: Example, manner: Manner = LIVE) -> Iterator[tuple[list[Array], list[Inputs]]]:
        """Yield each frame's result and its network's inputs, which hold until the next frame."""
        form = (manner.as_large, *((plane.shape[1:], plane.dtype) for plane in example.noisy))
        if form not in self._engines:
            self._engines[form] = both = TwoWays[FrameJob](self._model, self._iterations, LOOK_AHEAD, lambda job: job)
            both.forwards.pixels = both.backwards.pixels = _LARGE if manner.as_large else None
        both, settings = self._engines[form], Settings(sigma=example.known_sigma, temporal=manner.temporal)
        engine, frames = both.forwards, map(list, zip(*example.noisy, strict=True))
        engine.forget()
        jobs = [FrameJob(planes, [*map(np.empty_like, planes)], settings, (0, 255), threads=1) for planes in frames]
        for job in jobs:
            if manner.looks_ahead:
                yield from ((done.targets, engine.inputs) for done, *_ in both.push(job, 1))
            else:
                engine.denoise(job)
                yield job.targets, engine.inputs
        yield from ((done.targets, engine.inputs) for done, *_ in both.flush())


def collect(rehearsal: Rehearsal, example: Example, manner: Manner, rng: Random) -> Iterator[Crops]:
    """Crops of some frames: of those with a history, if the `manner` is temporal.

    Each is scaled so that its plane's error is 1: their loss is then the plane's PSNR.
    """
    length = len(example.clean[0])
    unseen: Sequence[Snapshot | None] = [None] * len(example.clean)
    seen = [unseen] * (EARLIER + 1) * manner.temporal  # the latest frame first
    for time, (results, inputs) in enumerate(rehearsal.play(example, manner)):
        snapshots = [Snapshot(each) for each in inputs]
        seen = [snapshots, *seen][: len(seen)]
        # Few of each scene, or the model would know a scene by its noise profile and learn it by heart.
        if rng.random() > 4 / length**0.55 or (manner.temporal and not inputs[0].old):
            continue
        for plane, (given, result) in enumerate(zip(inputs, results, strict=True)):
            clean, scale = example.clean[plane][time], given.track.scale
            assert scale
            least = _LEAST_ERROR[0] + _LEAST_ERROR[1] * (given.track.typical_sigma[0] / scale.gain) ** 2
            factor = float(np.mean((result - clean) ** 2) + least) ** -0.5
            for _ in range(3 if length == 1 else 1):
                y, x = 8 * rng.integers(np.subtract(clean.shape, CROP) // 8 + 1)
                pixels = np.s_[y : y + CROP, x : x + CROP]
                target = clean[pixels] - np.float32(scale.middle)
                is_folded = np.abs(target).max() * scale.gain > PIXEL_LIMIT
                if given.track.largest_sigma > LEAST_SIGMA and not is_folded:
                    crop = snapshots[plane].crop(np.array([y, x]), CROP, factor, [each[plane] for each in seen[1:]])
                    probes = np.zeros((2, CROP, CROP), np.float32)
                    if example.is_counted and time > 3:
                        shades = (target - cv2.GaussianBlur(target, (0, 0), 12)) * factor
                        probes[0] = shades * (_COUNTED_CAUTION / (np.mean(shades**2) + 0.3)) ** 0.5
                    yield crop._replace(clean=target * factor, probes=probes)
