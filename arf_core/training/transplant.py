"""Examples made from a user's recordings: their own frames, and their noise put on scenes that move.

A recording of a wall holds no detail and no motion, and a model that saw only that would learn to erase both.
"""

import cv2
import numpy as np

from arf_core.frame import Array
from arf_core.kernels.colour import OPPONENT
from arf_core.measure.degrade import grain, to_uint8
from arf_core.training.noises import Example, draw_example
from arf_core.training.recordings import Recording
from arf_core.training.rollout import CROP
from arf_core.training.scenes import SIDE, Material, Random, draw_scene, log_uniform

_PAINTINGS, _LEAVES = 40, 700
_LEVELS = 12
_OTHER_NOISE = 0.08
_AS_RECORDED = {False: 0.5, True: 0.15}
"""The share of examples that are the user's frames, for a pair and for a still scene."""


class Transplanter:
    def __init__(self, recordings: list[Recording], rng: Random) -> None:
        self._recordings, self._rng = recordings, rng
        self._curves = [
            [_level_by_brightness(each.clean[0], a - b) for a, b in zip(each.noisy, each.clean, strict=True)]
            for each in recordings
        ]
        own = [frame for each in recordings for frame in each.clean[0][:: 1000 if each.is_still else 12]]
        pictures = [cv2.cvtColor(to_uint8(frame), cv2.COLOR_GRAY2RGB) for frame in own]
        self._material = Material(pictures + [_dead_leaves(rng) for _ in range(_PAINTINGS)], [])

    def draw(self, length: int) -> Example:
        rng = self._rng
        if rng.random() < _OTHER_NOISE:  # so that the model stays usable on other footage
            return draw_example(self._material, rng, length, known_share=0.5)
        index = rng.integers(len(self._recordings))
        noisy, clean = _cut(self._recordings[index], length, rng)
        if rng.random() < _AS_RECORDED[self._recordings[index].is_still]:
            return Example(clean, noisy)
        scene = draw_scene(self._material, rng, len(clean[0]), len(clean) > 1)
        scene = [
            np.array([cv2.resize(frame, like.shape[:0:-1], interpolation=cv2.INTER_AREA) for frame in plane])
            for plane, like in zip(scene, clean, strict=True)
        ]
        strength, results = np.float32(log_uniform(rng, 0.75, 1.3)), []
        for plane, curve, before, after in zip(scene, self._curves[index], clean, noisy, strict=False):
            gains = curve[to_uint8(_at_size(scene[0], plane))] / curve[to_uint8(_at_size(clean[0], plane))]
            results.append(plane + (after - before) * gains * strength)
        return Example(scene, results)


def _at_size(luma: Array, plane: Array) -> Array:
    return luma[:, :: luma.shape[1] // plane.shape[1], :: luma.shape[2] // plane.shape[2]]


def _level_by_brightness(luma: Array, noise: Array) -> Array:
    """σ at each of the 256 levels. Beyond those that the recording shows, it stays as at the nearest."""
    brightness, noise = _at_size(luma, noise)[::4].ravel()[::7], noise[::4].ravel()[::7]
    parts = np.array_split(np.argsort(brightness), _LEVELS)
    curve = np.interp(
        np.arange(256), [brightness[part].mean() for part in parts], [noise[part].std() for part in parts]
    )
    return np.asarray(np.maximum(curve, 0.3 * noise.std() + 1e-6), np.float32)


def _cut(recording: Recording, length: int, rng: Random) -> tuple[list[Array], list[Array]]:
    """Up to `length` frames of one square, noisy and clean. Never turned, since banding has a direction."""
    count, *sides = recording.noisy[0].shape
    first, length = rng.integers(max(count - length, 0) + 1), min(length, count)
    lines = [np.pad(np.arange(side), (0, max(SIDE - side, 0)), "symmetric") for side in sides]
    rows, columns = (line[4 * rng.integers((len(line) - SIDE) // 4 + 1) :][:SIDE] for line in lines)
    flip = rng.choice((1, -1), 2)

    def square(plane: Array) -> Array:
        down, across = (side // own for side, own in zip(sides, plane.shape[1:], strict=True))
        part = plane[first : first + length].take(rows[::down][:: flip[0]] // down, axis=1)
        return np.asarray(part.take(columns[::across][:: flip[1]] // across, axis=2))

    noisy, clean = ([square(plane) for plane in planes] for planes in (recording.noisy, recording.clean))
    planes = len(noisy) if min(noisy[-1].shape[1:]) >= CROP else 1
    return noisy[:planes], clean[:planes]


def _dead_leaves(rng: Random) -> Array:
    """Overlapping shapes of all sizes, each shaded and grained: close to a photograph in its statistics."""
    side = 3 * SIDE
    owners = np.zeros((side, side), np.uint16)
    least = log_uniform(rng, 4, 30)
    for leaf in range(1, _LEAVES):
        radius = min(least / rng.random() ** 0.5, side / 3)
        box = (
            rng.uniform(0, side, 2).tolist(),
            (2 * radius * rng.uniform(0.15, 1, 2) ** 0.5).tolist(),
            rng.uniform(0, 180),
        )
        if rng.random() < 0.6:
            cv2.ellipse(owners, box, leaf, -1)
        else:
            cv2.fillConvexPoly(owners, cv2.boxPoints(box).astype(np.int32), leaf)
    shades = rng.normal(0, (log_uniform(rng, 12, 50), 12, 12), (_LEAVES, 3))
    shades[:, 0] += rng.uniform(70, 180)
    picture = shades.astype(np.float32)[owners]
    for blur, depth in ((1.2, 9), (3, 7), (12, 10)):
        picture[..., 0] += (depth * rng.normal(size=_LEAVES) * rng.random(_LEAVES))[owners] * grain(
            rng, (1, side, side), blur
        )[0]
    soft = cv2.GaussianBlur(picture @ np.linalg.inv(OPPONENT).T, (0, 0), log_uniform(rng, 0.4, 2))
    return to_uint8(cv2.resize(soft, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
