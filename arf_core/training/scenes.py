"""Clean scenes to train on: real clips, and pictures set in motion, with the events that trip a temporal filter."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from arf_core.errors import TrainingError
from arf_core.frame import Array
from arf_core.kernels.colour import OPPONENT
from arf_core.measure.degrade import grain
from arf_core.measure.footage import items_in, read_rgb
from arf_core.training.graphics import draw_graphic

SIDE, LEAST_SIDE = 192, 64
_MOST_FRAMES = 240
Random = np.random.Generator


@dataclass(frozen=True)
class Material:
    """Clean RGB uint8: pictures HxWx3, and clips TxHxWx3."""

    pictures: list[Array]
    clips: list[Array]

    def grey_pictures(self) -> list[Array]:
        return [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in self.pictures]


def read_material(folders: list[Path]) -> Material:
    """Clips are shrunk, which hides their own noise and compression."""
    material = Material([], [])
    for path in (item for folder in folders for item in items_in(folder)):
        frames = read_rgb(path, _MOST_FRAMES)
        first, second = next(frames), next(frames, None)
        if min(first.shape[:2]) < LEAST_SIDE:
            raise TrainingError(f"{path} is too small to train on: each side must be at least {LEAST_SIDE} pixels")
        if second is None:
            material.pictures.append(first)
            continue
        short = min(first.shape[:2])
        scale = min(max(SIDE / short, min(0.6, 360 / short)), 1)
        size = (round(first.shape[1] * scale), round(first.shape[0] * scale))
        frames = itertools.chain((first, second), frames)
        material.clips.append(np.array([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames]))
    if not material.pictures:
        material.pictures.extend(frame for clip in material.clips for frame in clip[::10])
    return material


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_crops(pictures: list[Array], count: int, each: int, side: int, rng: Random) -> Array:
    """`each` square float32 crops from each of `count` grey pictures."""
    crops = []
    for index in rng.integers(len(pictures), size=count):
        picture = pictures[index][:, :: rng.choice((1, -1))]  # never turned: upright pictures are not isotropic
        for y, x in rng.integers(np.subtract(picture.shape, side - 1), size=(each, 2)):
            crops.append(picture[y : y + side, x : x + side])
    return np.array(crops, np.float32)


def draw_scene(material: Material, rng: Random, length: int, colour: bool, is_drawn: bool = False) -> list[Array]:
    """Planes, each `length` x H x W float32 from 0 to 255: luma, and with `colour` two chroma planes."""
    frames = _drawn_shot(rng, length, colour) if is_drawn else _shot(material, rng, length, colour)
    while length > 2 and not is_drawn and rng.random() < 0.1:  # cuts
        start = int(rng.integers(1, length))
        frames[start:] = _shot(material, rng, length - start, colour)
    if not colour:
        return [frames]
    luma, *chroma = np.einsum("pc,thwc->pthw", OPPONENT.astype(np.float32), frames)
    if length > 1 and not is_drawn and rng.random() < 0.2:  # colour may change where brightness does not
        for plane in chroma:
            _add_mover(plane, np.full((SIDE, SIDE), rng.normal(0, 25), np.float32), rng)
    if rng.random() < (0.5 if length > 1 else 0.2):
        chroma = [
            np.array([cv2.resize(f, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for f in c]) for c in chroma
        ]
    return [luma, *(plane + 128 for plane in chroma)]


def _drawn_shot(rng: Random, length: int, colour: bool) -> Array:
    """A graphic that scrolls by whole pixels, and perhaps a piece of another that crosses it."""
    canvas, piece = (draw_graphic(rng, side) for side in (2 * SIDE, SIDE))
    canvas, piece = (each if colour else cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (canvas, piece))
    speed = rng.integers(-14, 15, 2) * (rng.random(2) < 0.5)
    corners = np.abs((rng.integers(SIDE, size=2) + speed * np.arange(length)[:, None]) % (2 * SIDE) - SIDE)
    frames = np.array([canvas[y : y + SIDE, x : x + SIDE] for y, x in corners], np.float32)
    if length > 1 and rng.random() < 0.6:
        _add_mover(frames, piece, rng)
    return np.asarray(frames.round().clip(0, 255))


def _shot(material: Material, rng: Random, length: int, colour: bool) -> Array:
    if material.clips and rng.random() < (0.5 if length > 1 else 0.1):
        frames = _cut_from(material.clips[rng.integers(len(material.clips))], rng, length, colour)
    elif length == 1:
        frames = _cut_from(_picture(material, rng, True)[None], rng, 1, colour)
    else:
        ground = _picture(material, rng, colour)
        frames = _animate(_roughen(ground, rng) if rng.random() < 0.5 else ground, rng, length, rng.random() < 0.5)
        for _ in range(rng.choice((0, 0, 1, 2))):
            _add_mover(frames, _picture(material, rng, colour), rng)
    if length > 1 and rng.random() < 0.12:  # X-rays and reflections add layers that move apart
        layer = cv2.GaussianBlur(_picture(material, rng, colour), (0, 0), log_uniform(rng, 0.5, 5))
        frames += (_animate(layer, rng, length, False) - frames) * log_uniform(rng, 0.08, 0.5)
    frames = np.ascontiguousarray(np.rot90(frames, int(rng.integers(4)), (1, 2))[:, :: rng.choice((1, -1))])
    look = rng.random()
    if look < 0.2:  # many pixels to a detail, as in a modern camera
        side = int(SIDE / log_uniform(rng, 1.3, 4))
        frames = np.array([cv2.resize(f[:side, :side], (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for f in frames])
        frames *= rng.uniform(0.4, 1.1)
    elif look < 0.37:  # soft optics and low contrast, as in X-ray
        blur, contrast = log_uniform(rng, 0.6, 5), rng.uniform(0.2, 1)
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), blur) for frame in frames]) * contrast
        frames += rng.uniform(0, 255 * (1 - contrast))
    if length > 1 and rng.random() < 0.15:  # flicker, flashes and fades
        gains = np.exp(rng.normal(0, 0.02, length) + (rng.random(length) < 0.1) * rng.normal(0, 0.4, length))
        gains *= np.exp(rng.normal(0, 0.01) * np.arange(length))
        frames *= gains.reshape(-1, *[1] * (frames.ndim - 1))
    return np.asarray(np.clip(frames, 0, 255), np.float32)


def _picture(material: Material, rng: Random, colour: bool) -> Array:
    picture = material.pictures[rng.integers(len(material.pictures))]
    if rng.random() < 0.15:  # dense, fine texture, which is easily taken for noise
        picture = cv2.resize(picture, None, fx=0.62, fy=0.62, interpolation=cv2.INTER_AREA)
    return picture if colour else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _roughen(picture: Array, rng: Random) -> Array:
    """Plaster, sand or cloth: in one frame it looks like noise, but it moves with the scene."""
    blur = rng.choice((0, rng.uniform(0.3, 1.2)))
    texture = log_uniform(rng, 1.5, 35) * grain(rng, (1, *picture.shape[:2]), blur)[0]
    if rng.random() < 0.25:  # with little else
        picture = 128 + (picture - picture.mean(dtype=np.float32)) * np.float32(rng.uniform(0, 0.3))
    if rng.random() < 0.4:
        texture *= cv2.resize(rng.random((3, 3), np.float32), picture.shape[1::-1]) > 0.3
    return np.asarray(picture + texture.reshape(*texture.shape, *[1] * (picture.ndim - 2)))


def _cut_from(clip: Array, rng: Random, length: int, colour: bool) -> Array:
    """Played to and fro, with some frames dropped."""
    order = rng.integers(2 * len(clip)) + np.cumsum(1 + (rng.random(length) < 0.03) * rng.integers(1, 4, length))
    order = np.abs((order + len(clip) - 1) % max(2 * len(clip) - 2, 1) - len(clip) + 1)
    y, x = (rng.integers(max(side - SIDE, 0) + 1) for side in clip.shape[1:3])
    frames = [clip[index, y : y + SIDE, x : x + SIDE] for index in order]
    frames = frames if colour else [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    short = (SIDE - frames[0].shape[0], SIDE - frames[0].shape[1])
    return np.array([cv2.copyMakeBorder(f, 0, short[0], 0, short[1], cv2.BORDER_REFLECT) for f in frames], np.float32)


def _animate(picture: Array, rng: Random, length: int, still: bool) -> Array:
    """Pan, shake, turn and zoom. A coarse sensor aliases, so that fine texture shimmers and no warp can follow it."""
    speed = 0 if still else log_uniform(rng, 0.1, 10)
    path = np.cumsum(speed * (rng.normal(size=2) + rng.normal(0, 0.25, (length, 2))), axis=0)
    path += [rng.uniform(0, max(side - SIDE, 0)) for side in picture.shape[1::-1]] - path.mean(axis=0)
    turn, zoom = rng.normal(size=2) * min(speed, 2) * (0.15, 0.006) * (rng.random() < 0.6)
    scale, frames, source = rng.uniform(1, 1.25 if rng.random() < 0.5 else 1.9), [], picture.astype(np.float32)
    for time, offset in enumerate(path):
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn * time, scale * (1 + zoom) ** time)
        matrix[:, 2] += offset
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        frames.append(cv2.warpAffine(source, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REFLECT))
    return np.array(frames)


def _add_mover(frames: Array, picture: Array, rng: Random) -> None:
    """A rounded piece of another picture that crosses the scene."""
    size, velocity = rng.uniform(12, 120, 2).tolist(), rng.normal(size=2) * log_uniform(rng, 0.3, 7)
    mask = cv2.ellipse(np.zeros((SIDE, SIDE), np.float32), ((SIDE / 2, SIDE / 2), size, rng.uniform(0, 180)), 1, -1)
    mask = cv2.GaussianBlur(mask, (0, 0), 0.7).reshape(SIDE, SIDE, *[1] * (frames.ndim - 3))
    layers = np.dstack([_animate(picture, rng, 1, True)[0] * mask, mask])
    start = rng.uniform(-SIDE / 3, SIDE / 3, 2) - velocity * len(frames) / 2
    for time, frame in enumerate(frames):
        matrix = np.column_stack([np.eye(2), start + velocity * time])
        moved = cv2.warpAffine(layers, matrix, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
        frame[:] = frame * (1 - moved[..., -1]).reshape(mask.shape) + moved[..., :-1].reshape(frame.shape)
