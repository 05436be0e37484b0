"""Checks that a user's frames show what training takes them to show. All take TxHxW brightness in 8-bit levels."""

import cv2
import numpy as np

from arf_core.errors import TrainingError
from arf_core.frame import Array

_MOST_SHIFT, _MOST_LAG = 24, 6
_CLEARLY = 0.93
"""A shift counts only if it leaves less than this share of the error."""
_FLAT, _UNRELATED = 3.0, 0.5
_RESTLESS = 5.0


def coarse(frames: Array) -> Array:
    return np.array([cv2.resize(frame, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA) for frame in frames])


def check_pair(noisy: Array, clean: Array, noisy_name: str, clean_name: str) -> None:
    if np.array_equal(noisy, clean):
        raise TrainingError(f"{noisy_name} and {clean_name} hold the same frames, so there is no noise to learn")
    small_noisy, small_clean = coarse(noisy), coarse(clean)
    if min(small_noisy.std(), small_clean.std()) > _FLAT:
        count = len(noisy) - _MOST_LAG
        spans = {
            lag: [slice(at, at + count) for at in (max(lag, 0), max(-lag, 0))]
            for lag in range(-_MOST_LAG, _MOST_LAG + 1)
        }
        errors = {lag: _mismatch(small_noisy[ours], small_clean[theirs]) for lag, (ours, theirs) in spans.items()}
        lag, (across, down) = min(errors, key=errors.__getitem__), _shift(noisy, clean)
        is_late, fault = errors[lag] < min(0.8 * errors[0], _UNRELATED), ""
        if is_late and not ((across or down) and any(_shift(noisy[spans[lag][0]], clean[spans[lag][1]]))):
            fault = f"is {abs(lag)} frame{'s' * (abs(lag) > 1)} {'ahead' if lag > 0 else 'behind'}"
        elif across or down:
            fault = f"is shifted by {across} pixel{'s' * (abs(across) != 1)} across and {down} down"
        elif errors[0] > _UNRELATED:
            fault = "does not show the same scene"
        if fault:
            raise TrainingError(f"the pair is misaligned: against {noisy_name}, {clean_name} {fault}")
        noisy, clean = noisy[:8] / small_noisy.std(), clean[:8] / small_clean.std()
    if np.abs(noisy[:8] - _blurred(noisy[:8], 2)).mean() < 0.97 * np.abs(clean[:8] - _blurred(clean[:8], 2)).mean():
        raise TrainingError(f"{clean_name} is noisier than {noisy_name}: are the two the wrong way round?")


def check_still(frames: Array, name: str) -> None:
    """Noise changes the coarse and the fine in the same proportion everywhere. Motion does not."""
    changes = frames[:: -(-len(frames) // 32)] - frames.mean(axis=0)
    if not (np.abs(changes) > 1e-3).any():
        raise TrainingError(f"every frame of {name} is the same, so there is no noise to learn")
    smooth = _blurred(changes, 2)
    slow, fine = (cv2.blur((part**2).mean(axis=0), (9, 9)) for part in (smooth, changes - smooth))
    usual, worst = np.percentile((slow / (fine + 1e-9))[fine > 0.05 * fine.mean()], (20, 98))
    third = len(frames) // 3
    early, late = frames[:third].mean(axis=0)[None], frames[-third:].mean(axis=0)[None]
    if worst > _RESTLESS * usual or any(_shift(early, late)):
        raise TrainingError(f"something moves in {name}: record a still scene from a fixed camera, or give a pair")


def _blurred(frames: Array, radius: float) -> Array:
    return np.array([cv2.GaussianBlur(frame, (0, 0), radius) for frame in frames])


def _mismatch(a: Array, b: Array) -> float:
    """The share of one that no change of brightness and contrast finds in the other."""
    return float(1 - np.corrcoef(a.ravel(), b.ravel())[0, 1] ** 2)


def _shift(fixed: Array, moved: Array) -> tuple[int, int]:
    """Whole pixels across and down."""
    reach = min(_MOST_SHIFT, min(fixed.shape[1:]) // 6)
    pairs = zip(*(_blurred(frames[:: -(-len(frames) // 8)], 1) for frames in (fixed, moved)), strict=True)
    likeness = np.mean(
        [cv2.matchTemplate(b, a[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED) for a, b in pairs], axis=0
    )
    y, x = np.unravel_index(likeness.argmax(), likeness.shape)
    is_clear = likeness[y, x] > 0.5 and 1 - likeness[y, x] < _CLEARLY * (1 - likeness[reach, reach])
    return (int(x) - reach, int(y) - reach) if is_clear else (0, 0)
