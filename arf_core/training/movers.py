"""Thin things that cross a scene on their own: wires, meshes and specks. A temporal filter is apt to erase them.

They are added to crops as a batch is made, so that no two steps see the same ones on the same scene.
"""

from typing import Any

import cv2
import numpy as np

from arf_core.frame import Array
from arf_core.training.crops import Crops, probe_for

Random = np.random.Generator
_GHOST_COST = 14.0
"""Of leaving all of a mover's contrast behind, where 0.23 is the cost of 1 dB."""
_AHEAD = 2.6  # times the costs, with look-ahead: in its cleaner picture, the noise that a mover brings counts for more
_FOLLOWED = 0.3  # the share of movers
_MARGIN = 16


def _wire(rng: Random, side: int) -> Array:
    along, width = np.arange(side, dtype=np.float32) - side / 2, 0.4 * np.exp(1.7 * rng.random() ** 2)
    centre = side * rng.uniform(0.35, 0.65) + np.clip(rng.normal(0, 0.45), -1, 1) * along
    centre += rng.uniform(0, 8) * np.sin(along / rng.uniform(15, 70) + rng.uniform(0, 7))
    distance = np.arange(side) - centre[:, None]
    wire = np.abs(distance) < 0.5 if rng.random() < 0.5 else np.exp(-0.5 * np.minimum((distance / width) ** 2, 60))
    return np.asarray(wire.T if rng.random() < 0.5 else wire)


def _mesh(rng: Random, side: int) -> Array:
    y, x = np.indices((side, side)) - side * rng.uniform(0.4, 0.6, (2, 1, 1))
    angle, opening, pitch = rng.uniform(0, np.pi), rng.uniform(0.3, 1.2), rng.uniform(4.5, 11)
    width = rng.uniform(0.5, 0.5 + pitch / 20)

    def along(turn: float) -> Array:
        return np.asarray(x * np.cos(angle + turn) + y * np.sin(angle + turn))

    struts = [np.exp(-0.5 * ((along(turn) % pitch - pitch / 2) / width) ** 2) for turn in (opening, -opening)]
    inside = (np.abs(along(0)) < rng.uniform(6, 18)) & (np.abs(along(np.pi / 2)) < rng.uniform(20, 70))
    return np.asarray(np.maximum(*struts) * inside)


def _specks(rng: Random, side: int) -> Array:
    specks = cv2.GaussianBlur((rng.random((side, side)) < 0.002).astype(np.float32), (0, 0), rng.uniform(1, 2))
    return np.asarray(1.5 * specks / max(specks.max(), 1e-6))


_KINDS = ((_wire, 0.57, 1.0, 2.7), (_mesh, 0.4, 0.9, 5.0), (_specks, 0.03, 1.0, 0.6))
"""Each with its share, its contrast, and the cost of losing all its contrast."""


def draw_mover(rng: Random, length: int, side: int) -> tuple[Array, Array]:
    """`length` x `side` x `side` float32, with a contrast of about 1; and the probes of its last frame but one."""
    draw, _, contrast, cost = _KINDS[rng.choice(len(_KINDS), p=[share for _, share, *_ in _KINDS])]
    picture = (contrast * draw(rng, side + 2 * _MARGIN)).astype(np.float32)
    angle = rng.uniform(0, 2 * np.pi)
    path = np.arange(2 - length, 2)[:, None] * rng.uniform(2, 8) * np.array([np.cos(angle), np.sin(angle)]) - _MARGIN
    shifts = (np.column_stack([np.eye(2), offset]) for offset in (path.round() if rng.random() < 0.6 else path))
    mover = np.array([cv2.warpAffine(picture, shift, (side, side), flags=cv2.INTER_CUBIC) for shift in shifts])
    return mover, _probes(mover[-3], mover[-2], mover[-1], cost)


def _probes(before: Array, now: Array, after: Array, cost: float) -> Array:
    """For its fine part, since a shadow of a mesh is no mesh; for the places that it left; and also those ahead."""
    near = cv2.blur(np.abs(now), (3, 1)) + cv2.blur(np.abs(now), (1, 3))
    ghosts = (probe_for(other * (near < 0.1 * np.abs(other)), _GHOST_COST) for other in (before, before + after))
    return np.array([probe_for(now - cv2.GaussianBlur(now, (0, 0), 2), cost), *ghosts])


def with_mover(crops: Crops, mover: Array, probes: Array, caution: float, rng: Random) -> Crops:
    """At a few times the noise. `caution` multiplies the costs.

    Mostly it reaches the history only as the gate lets it, from the earlier frames. Otherwise the motion search has
    partly followed it, so that the history has a fainter copy in the right place.
    """
    contrast = np.float32(rng.choice((-1, -1, 1)) * 1.8 * np.exp(1.1 * rng.random() ** 2))
    contrast *= np.percentile(crops.pair.sigma, 70)
    *before, now, after = mover * contrast
    followed = np.float32(rng.uniform(0.2, 0.8) * (rng.random() < _FOLLOWED))
    # What is added to the new and the old side of each fusion, the oldest first.
    additions: list[tuple[Any, Any]] = [*((0 if followed else frame, 0) for frame in before), (now, now * followed)]
    if looks_ahead := bool(crops.earlier[-1].is_forward):
        additions = [*additions[1:], (0, now * followed if followed else after * np.float32(rng.uniform(0, 0.8)))]
    pairs = [*(each.pair for each in crops.earlier), crops.pair]
    *steps, last = (
        pair._replace(new=pair.new + new, old=pair.old + old) for pair, (new, old) in zip(pairs, additions, strict=True)
    )
    costs = (
        np.float32((caution * _AHEAD**looks_ahead) ** 0.5) / contrast * np.array([[[1]], [[not followed]]], np.float32)
    )
    return crops._replace(
        pair=last,
        frame=crops.frame + now,
        earlier=tuple(each._replace(pair=pair) for each, pair in zip(crops.earlier, steps, strict=True)),
        clean=crops.clean + now,
        probes=probes[[0, 1 + looks_ahead]] * costs,
    )
