"""Random noise for training scenes: white, grainy, uneven, counted, lingering, clipped and compressed."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from arf_core.frame import Array
from arf_core.measure.degrade import grain, through_h264, through_jpeg, to_uint8
from arf_core.training.camera import photograph
from arf_core.training.scenes import SIDE, Material, Random, draw_scene, log_uniform

_BURSTS, _LONGEST_BURST = 0.09, 16  # the share of short videos that the simulated camera shoots; it is slow
_COUNTED, _DARK, _SCIENTIFIC = 0.08, 0.16, 0.07  # shares of the grey scenes whose noise is not known


@dataclass(frozen=True)
class Example:
    """Planes, luma first, each TxHxW: float32, or uint8 where the noisy ones were rounded."""

    clean: list[Array]
    noisy: list[Array]
    known_sigma: float | None = None
    """Set where a user would have given it."""
    is_counted: bool = False
    """Photons this rare are counted to be measured, so their light must stay where it fell."""


def draw_example(material: Material, rng: Random, length: int, known_share: float, clean_share: float = 0.0) -> Example:
    """`known_share` of the examples have white noise of a known level. `clean_share` of the graphics have none."""
    is_drawn, is_colour = rng.random() < 0.05 + clean_share / 8, rng.random() < (0.15 if length > 1 else 0.25)
    if 1 < length <= _LONGEST_BURST and not is_drawn and rng.random() < _BURSTS:
        picture = [cv2.resize(plane[0], (SIDE, SIDE)) for plane in draw_scene(material, rng, 1, True)]
        clean, noisy = photograph([np.broadcast_to(plane, (length, SIDE, SIDE)) for plane in picture], rng)
        return Example(clean, noisy) if is_colour else Example(clean[:1], noisy[:1])
    clean = draw_scene(material, rng, length, is_colour, is_drawn)
    if is_drawn and rng.random() < clean_share:
        return Example(clean, clean)
    if rng.random() < known_share:
        return _with_white_noise(clean, rng)
    if clean[-1].shape == (1, SIDE, SIDE) and is_colour and rng.random() < 0.6:
        return Example(*photograph(clean, rng))
    kind = int(np.digitize(1 if is_colour else rng.random(), np.cumsum((_COUNTED, _DARK, _SCIENTIFIC))))
    special = (_with_photons, _in_the_dark, _on_scientific_sensor)
    return special[kind](clean[0], rng) if kind < len(special) else _with_any_noise(clean, rng)


def _with_white_noise(clean: list[Array], rng: Random) -> Example:
    is_video = len(clean[0]) > 1
    sigma = log_uniform(rng, 9, 55) if rng.random() < 0.88 else log_uniform(rng, 1, 80)
    sigma *= 0.6 if len(clean) > 1 else 1
    noisy = [plane + sigma * grain(rng, plane.shape) for plane in clean]
    if is_video and rng.random() < 0.7:
        noisy = [to_uint8(plane) for plane in noisy]
    return Example(clean, noisy, sigma)


def _with_photons(luma: Array, rng: Random) -> Example:
    """So few that they can be counted, and perhaps a little noise from reading them."""
    photons = log_uniform(rng, 0.04, 20)
    per_photon = (luma.mean() + 1) / photons
    counts = rng.poisson(luma / per_photon).astype(np.float32)
    if rng.random() < 0.35:
        counts += log_uniform(rng, 0.05, 1) * grain(rng, luma.shape)
    return Example([luma], [counts * np.float32(per_photon)], is_counted=photons < 0.5 and len(luma) > 4)


def _on_scientific_sensor(luma: Array, rng: Random) -> Example:
    """Faint light on a background. Each pixel has its own amplifier, and a few of those are far noisier."""
    photons, contrast = log_uniform(rng, 4, 300), rng.uniform(0.4, 1)
    light = photons * (1 - contrast + contrast * luma / (luma.mean() + 1))
    by_pixel = np.exp(rng.uniform(0.2, 0.7) * grain(rng, (1, *luma.shape[1:])))
    reading = log_uniform(rng, 0.8, 3) * by_pixel * _banded(grain(rng, luma.shape), 0.6, rng)
    step = np.float32(255 / max(light.max(), 8 * photons**0.5))
    return Example([light * step], [(rng.poisson(light).astype(np.float32) + reading) * step])


def _in_the_dark(luma: Array, rng: Random) -> Example:
    """A tone curve lifts the noise of the shadows, and black clips it. The truth is what many shots average to."""
    gamma, shot_noise = rng.uniform(1, 2.4), log_uniform(rng, 1e-4, 5e-3)
    levels = np.linspace(0, 1, 1024, dtype=np.float32)
    light = np.maximum(levels ** (gamma * rng.uniform(1, 2.5)) * rng.uniform(0.4, 1) - rng.uniform(0, shot_noise), 0)
    spread = np.sqrt(shot_noise * light + (shot_noise * rng.uniform(0.5, 5)) ** 2)
    toe = log_uniform(rng, 0.002, 0.05)

    def shown(signal: Array) -> Array:
        return np.asarray(255 * ((np.clip(signal, 0, 1) + toe) ** (1 / gamma) - toe ** (1 / gamma)), np.float32)

    noise = _blotched(_texture(rng, luma.shape, rng.choice((0, rng.uniform(0.3, 0.7)))), luma, 0.6, rng)
    samples, index = np.quantile(noise[0], np.linspace(0.005, 0.995, 100)), (luma * (1023 / 255)).astype(np.int32)
    pattern = rng.uniform(0, 0.35) * grain(rng, (1, *luma.shape[1:]), rng.choice((0, 0.5)))  # it passes for the scene
    means = [shown(light[:, None] + spread[:, None] * (samples + shift)).mean(axis=1) for shift in (0, 0.3)]
    truth = means[0][index] + (means[1] - means[0])[index] * pattern / np.float32(0.3)
    return Example([truth], [to_uint8(shown(light[index] + spread[index] * (noise + pattern)))])


def _with_any_noise(clean: list[Array], rng: Random) -> Example:
    is_video = len(clean[0]) > 1
    sigma = rng.choice((log_uniform(rng, 0.2, 2), log_uniform(rng, 2, 7), log_uniform(rng, 7, 40)), p=(0.12, 0.3, 0.58))
    level = sigma * _gain_by_brightness(clean[0], rng)
    blur = rng.choice((0, rng.uniform(0.35, 0.9), rng.uniform(0.9, 1.6)), p=(0.42, 0.43, 0.15))
    if rng.random() < (0.5 if len(clean) > 1 else 0.16):  # a camera demosaics, and denoises where it dares
        level, blur = level * _gain_by_detail(clean[0], rng) * log_uniform(rng, 1.2, 8) / sigma, rng.uniform(0.5, 1.3)
    elif rng.random() < 0.12:
        level = level * gain_by_place(rng)
    noisy = [clean[0] + level * _blotched(_texture(rng, clean[0].shape, blur), clean[0], 0.2, rng)]
    chroma_blur, chroma_gain = (blur, 1) if rng.random() < 0.3 else (rng.uniform(blur, 3), log_uniform(rng, 0.3, 1.2))
    for plane in clean[1:]:
        step = level.shape[1] // plane.shape[1]
        noisy.append(plane + level[:, ::step, ::step] * chroma_gain * _texture(rng, plane.shape, chroma_blur))
    if len(clean) == 1 and rng.random() < 0.2:
        _add_overlay(clean[0], noisy[0], rng)

    codec = rng.random()
    if codec < 0.25:
        quality = int(rng.integers(45, 97))
        noisy = [through_jpeg(plane, quality) for plane in noisy]
    elif codec < 0.58 and is_video:
        crf, preset = int(rng.integers(17, 31)), str(rng.choice(("veryfast", "medium")))
        noisy = [through_h264(plane, crf, preset) for plane in noisy]
    return Example(clean, [to_uint8(plane) for plane in noisy])


def gain_by_place(rng: Random) -> Array:
    """Rising away from a point, as after a correction for a lens or for an uneven beam."""
    centre = rng.normal(0, rng.choice((0.1, 1)), (2, 1, 1))
    squares = ((np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j] - centre) ** 2).sum(axis=0)
    gains = 1 + log_uniform(rng, 0.5, 7) * (squares / squares.max()) ** rng.uniform(0.7, 1.5)
    return np.asarray(gains / gains.mean(), np.float32)


def _gain_by_brightness(luma: Array, rng: Random) -> Array:
    """Even; rising as photon noise does; falling as after a logarithm; or humped as after a display curve."""
    kind, brightness = rng.random(), np.arange(256, dtype=np.float32)
    if kind < 0.4:
        curve = np.ones_like(brightness)
    elif kind < 0.85:
        curve = (brightness + log_uniform(rng, 3, 60)) ** (
            rng.uniform(0.2, 0.6) if kind < 0.72 else -rng.uniform(0.1, 0.5)
        )
    else:
        curve = rng.uniform(0.2, 1) + np.exp(-(((brightness - rng.uniform(40, 180)) / rng.uniform(50, 120)) ** 2))
    gains = curve.astype(np.float32)[to_uint8(luma)]
    return np.asarray(gains / gains.mean())


def _gain_by_detail(luma: Array, rng: Random) -> Array:
    """Least where the picture is flat, and uneven besides."""
    scale, excess = log_uniform(rng, 1, 5), rng.uniform(0.3, 1.8)
    patches = np.exp(rng.uniform(0, 0.35) * cv2.resize(rng.standard_normal((5, 5), np.float32), luma.shape[:0:-1]))
    details = np.array([cv2.blur(np.abs(frame - cv2.blur(frame, (7, 7))), (5, 5)) for frame in luma])
    return np.asarray((1 + excess * details / (details + scale)) * patches)


def _texture(rng: Random, shape: tuple[int, ...], blur: float) -> Array:
    """Unit noise."""
    noise = grain(rng, shape, blur)
    if rng.random() < (0.55 if blur else 0.15):  # a second source: finer or coarser
        noise += rng.uniform(0.1, 0.7) * grain(rng, shape, rng.choice((0, rng.uniform(1, 3.5)), p=(0.35, 0.65)))
    if rng.random() < (0.35 if blur else 0.15):  # a camera's own filter makes large specks
        noise *= np.abs(noise) ** rng.uniform(0.1, 0.8)
    elif rng.random() < 0.1 and not blur:  # a few pixels of a scientific sensor are always far noisier
        noise *= 1 + (rng.random(shape[1:]) < log_uniform(rng, 0.002, 0.03)) * rng.exponential(
            rng.uniform(1, 3), shape[1:]
        )
    if rng.random() < 0.15:  # the camera sharpens
        radius, amount = rng.uniform(1, 3), rng.uniform(0.3, 0.8)
        noise -= amount * np.array([cv2.GaussianBlur(frame, (0, 0), radius) for frame in noise])
    if rng.random() < (0.12 if blur else 0.03):  # the detector lags
        lag = rng.uniform(0.1, 0.6)
        for earlier, frame in itertools.pairwise(noise):
            frame[:] = lag * earlier + (1 - lag**2) ** 0.5 * frame
    return _banded(noise / noise.std(), 0.15, rng)


def _banded(noise: Array, chance: float, rng: Random) -> Array:
    """A sensor reads each row at its own moment, with its own error. The camera may be on its side."""
    if rng.random() >= chance:
        return noise
    shape = (*noise.shape[:2], 1) if rng.random() < 0.8 else (len(noise), 1, noise.shape[2])
    return np.asarray(noise + log_uniform(rng, 0.03, 0.2) * grain(rng, shape))


def _blotched(noise: Array, luma: Array, chance: float, rng: Random) -> Array:
    """Unit noise, perhaps coarser in the shadows: a camera's colour matrix and demosaicing treat those differently."""
    if rng.random() >= chance:
        return noise
    low, high = np.percentile(luma[0], (15, 75))
    share = np.clip((high - luma) / (high - low + 1), 0, 1).astype(np.float32) * np.float32(rng.uniform(0.1, 0.45))
    return np.asarray(noise * np.sqrt(1 - share) + grain(rng, luma.shape, rng.uniform(0.6, 1.6)) * np.sqrt(share))


def _add_overlay(clean: Array, noisy: Array, rng: Random) -> None:
    """A border or a collimator's edge, and burned-in text: none of them has the picture's noise."""
    inside = np.zeros((SIDE, SIDE), np.uint8)
    if rng.random() < 0.5:
        cv2.circle(inside, rng.integers(SIDE // 4, SIDE * 3 // 4, 2).tolist(), int(rng.integers(70, 130)), 1, -1)
    else:
        inside[rng.integers(50) : SIDE - rng.integers(50), rng.integers(50) : SIDE - rng.integers(50)] = 1
    text = np.zeros_like(inside)
    for x, y in rng.integers(SIDE, size=(3, 2)).tolist():
        cv2.putText(
            text, f"kV {rng.integers(10**5)}", (x - 40, y), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.7), 255
        )
    shade, ink = rng.choice((0, 16, rng.uniform(0, 60))), rng.uniform(180, 255)
    for plane in (clean, noisy):
        plane[:, inside == 0] = shade
        plane[:, text > 127] = ink
