"""A simulated colour camera at high ISO, whose own processing leaves noise that is uneven, specky and coarse."""

import cv2
import numpy as np

from arf_core.frame import Array
from arf_core.kernels.colour import OPPONENT
from arf_core.measure.degrade import to_uint8
from arf_core.training.scenes import Random, log_uniform

_SHOTS = 10
_GAMMA = 2.2


def photograph(planes: list[Array], rng: Random) -> tuple[list[Array], list[Array]]:
    """From the first frame of opponent planes, each TxHxW: the mean of many shots, as the clean picture, and T more.

    Those may pan by whole pixels, and wrap round.
    """
    rgb = (np.dstack([plane[0] for plane in planes]) - (0, 128, 128)) @ np.linalg.inv(OPPONENT).T
    side = int(len(rgb) / rng.uniform(1, 3))  # such a camera has more pixels than its lens has detail
    rgb = cv2.resize(rgb[:side, :side], rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    saturation = rng.uniform(0.3, 1)
    to_sensor = (np.eye(3) + saturation / 3) / (1 + saturation) / rng.uniform((1.5, 1, 1.3), (2.4, 1, 2.2))[:, None]
    light = np.clip(rgb / 255, 0, 1) ** _GAMMA @ to_sensor.T * log_uniform(rng, 0.3, 1)
    light = light ** rng.choice((1, rng.uniform(1, 2)))  # perhaps with deep shadows
    y, x = np.indices(light.shape[:2])
    mosaic = light[y, x, y % 2 + x % 2].astype(np.float32)
    shot_noise = log_uniform(rng, 3e-4, 6e-3)
    level = np.sqrt(shot_noise * mosaic + (shot_noise * rng.uniform(0.5, 2)) ** 2)
    typical = 130 * shot_noise**0.5  # about the noise of mid-grey, in 8-bit levels
    luma_limit, chroma_limit = typical * rng.uniform(0.5, 2.5), typical * rng.uniform(1, 4)
    sharpening, quality = rng.uniform(0, 1.2), int(rng.integers(88, 100))

    is_filtered = rng.random() < 0.6  # or else the file is raw, or nearly
    contrast, chroma_reach = rng.uniform(0, 0.7), int(rng.integers(1, 4))

    def shoot() -> Array:
        raw = (mosaic + level * rng.standard_normal(mosaic.shape, np.float32)) * 32768 + 8192
        colours = cv2.cvtColor(raw.clip(0, 65535).astype(np.uint16), cv2.COLOR_BayerRGGB2RGB_EA).astype(np.float32)
        linear = cv2.transform((colours - 8192) / 32768, np.linalg.inv(to_sensor))
        tones = linear.clip(1e-4, 1) ** (1 / _GAMMA)
        tones += np.float32(contrast) * tones * (1 - tones) * (2 * tones - 1)
        luma, *chroma = cv2.split(cv2.transform(255 * tones, OPPONENT))
        if is_filtered:
            luma = cv2.bilateralFilter(luma, 5, luma_limit, 1.5)
            luma = luma + sharpening * (luma - cv2.GaussianBlur(luma, (0, 0), 1.2))
            for _ in range(chroma_reach):
                chroma = [cv2.bilateralFilter(plane, 5, chroma_limit, 2.5) for plane in chroma]
        picture = to_uint8(cv2.transform(cv2.merge([luma, *chroma]), np.linalg.inv(OPPONENT))[..., ::-1])
        stored = cv2.imdecode(
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR_RGB
        )
        return np.asarray(np.moveaxis(np.asarray(stored) @ OPPONENT.T + (0, 128, 128), -1, 0), np.float32, "C")

    length, speed = len(planes[0]), rng.integers(-4, 5, 2) * (rng.random() < 0.3)
    mean = np.mean([shoot() for _ in range(_SHOTS + length)], axis=0)
    clean, noisy = (
        list(np.stack([np.roll(frame, speed * time, (1, 2)) for time, frame in enumerate(frames)], axis=1))
        for frames in ([mean] * length, [shoot() for _ in range(length)])
    )
    return clean, noisy
