"""Generated pictures and clips for the denoiser's tests."""

import cv2
import numpy as np

from arf_core import Denoiser


def picture(height=128, width=160, seed=0):
    """Overlapping discs and bars on a smooth ground, from 30 to 225."""
    rng = np.random.default_rng(seed)
    canvas = cv2.resize(rng.uniform(60, 190, (4, 4)), (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(height * width // 500):
        x, y, shade = int(rng.integers(width)), int(rng.integers(height)), rng.uniform(30, 225)
        if rng.random() < 0.5:
            cv2.circle(canvas, (x, y), int(rng.integers(3, 16)), shade, -1)
        else:
            cv2.line(canvas, (x, y), (x + int(rng.integers(-30, 30)), y + int(rng.integers(-30, 30))), shade, 2)
    return cv2.GaussianBlur(canvas, (0, 0), 0.7).clip(30, 225).astype(np.float32)


def pan(frames=10, speed=(0.6, 1.7), size=(128, 160), seed=0):
    """Moving by `speed` (down, across) pixels a frame."""
    scene = picture(size[0] + 160, size[1] + 160, seed)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    shifts = (np.array([[1, 0, 80 - speed[1] * t], [0, 1, 80 - speed[0] * t]], float) for t in range(frames))
    return np.array([cv2.warpAffine(scene, shift, size[::-1], flags=flags) for shift in shifts])


def noisy(clean, sigma, seed=1):
    noise = sigma * np.random.default_rng(seed).standard_normal(clean.shape)
    return np.rint(clean + noise).clip(0, 255).astype(np.uint8)


def run(frames, **settings):
    denoise = Denoiser(**settings)
    return np.array([denoise(frame) for frame in frames])


def decibels(result, clean):
    return 10 * np.log10(255**2 / max(np.mean((result.astype(float) - clean) ** 2), 1e-9))
