"""Telling noise from texture: a small network reads each sampled tile, and says what it sees with a weight.

Everything is relative to the picture's own quiet tiles and range of brightness, so scale and depth do not matter.
The functions that take `xp` run on NumPy, and on JAX for training.
"""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from arf_core.engines.noise.profile import BAND_SHARES, GRID, KNOTS, band_masks, tents
from arf_core.frame import Array
from arf_core.kernels import spectra
from arf_core.kernels.adaptive.tiles import TILE
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass
from arf_core.kernels.spectra import BANDS, COLUMNS, MEAN

STILL, VIDEO = "still", "video"
"""A frame without a past is another task, and has its own network."""
TILES_A_SIDE = 16
_FLAGS = 11
_INPUTS, _WIDTH = 3 * BANDS + _FLAGS, 48
SHAPES = {
    "read": (_INPUTS + 1, _WIDTH),
    "attend": (_WIDTH + 1, 2),
    "own": (_WIDTH + 1, _WIDTH),
    "similar": (2 * _WIDTH, _WIDTH // 2),
    "whole": (2 * _WIDTH, _WIDTH),
    "mix": (_WIDTH + 1, _WIDTH),
    "answer": (_WIDTH + 1, BANDS + 3),
    "stiffness": (_WIDTH + 1, 4),
}
_KNOT_SHARES = np.linspace(0, 1, KNOTS)
_LEAST_TILES = 6  # fewer that are not flat are marks on a blank page
_WORK_A_TILE = 300  # in pixels of a stage


class Evidence(NamedTuple):
    """One row a tile."""

    features: Any
    """Log energies of the tile against the quiet tiles', and of its two changes against itself; then the flags."""
    knots: Any
    """How much each of the KNOTS of brightness applies, and then each point of the grid."""
    usable: Any
    """Whether it is not flat."""


@functools.cache
def _basis() -> Array:
    masks = band_masks(np.arange(TILE))
    masks[:, 0, :2] = masks[:, :2, 0] = 0  # the mean and plain gradients are picture
    parts = [spectra.dct_matrix(TILE).T[None], masks / masks.sum(axis=(1, 2), keepdims=True)]
    return np.concatenate(parts, axis=None)[None]


def scatter_places(rng: np.random.Generator) -> Array:
    """One random place in each square of a grid: rows x columns x (y, x), from 0 to 1."""
    grid = np.moveaxis(np.indices((TILES_A_SIDE, TILES_A_SIDE)), 0, -1)
    return np.ascontiguousarray((grid + rng.random(grid.shape)) / TILES_A_SIDE, np.float32)


def tile_records(
    places: Array, planes: Sequence[Sequence[Array]], age: int = 0, field: Array | None = None, threads: int = 1
) -> list[Array]:
    """Of each plane, luma first, which may come with its last and an older self, `age` frames back.

    `field` is the luma's motion. See `arf_core.kernels.spectra`.
    """
    records, passes = np.zeros((len(planes), len(places), places.shape[1] * COLUMNS), np.float32), []
    for frames, own in zip(planes, records, strict=True):
        steps = (luma / side for luma, side in zip(planes[0][0].shape, frames[0].shape, strict=True))
        inputs = (*(*frames, None, None)[:3], age, field, *steps, places.reshape(len(places), -1), _basis())
        passes.append(Pass(spectra.sample_tiles, len(places), _WORK_A_TILE * places.size * len(frames), *inputs, own))
    workers.run(passes, threads)
    return list(records.reshape(len(planes), -1, COLUMNS))


def gather_evidence(planes: list[Array], places: Array, index: int, age: int) -> tuple[Evidence, float, Array] | None:
    """From the records of a frame's planes, luma first, for one of them. None if nearly every tile is flat.

    Also returns the quiet tiles' variance and the knots' brightness.
    """
    records, brightness = planes[index], planes[0][:, MEAN]
    variances = records[:, :BANDS] @ BAND_SHARES
    usable = variances > 0
    if usable.sum() < _LEAST_TILES:
        return None
    ranked, seen = np.sort(variances[usable]), brightness[usable]
    quiet, low = float(ranked[len(ranked) // 8]), seen.min()
    span = max(float(seen.max() - low), quiet**0.5)
    energies = records[:, :MEAN].reshape(-1, 3, BANDS) / np.array([[1], [2], [2]], np.float32)
    energies = np.log(np.minimum(energies, 1e5 * quiet) / quiet + 1e-3)
    energies[:, 1:] = np.clip(2 * (energies[:, 1:] - energies[:, :1]), -8, 6) * (age > 0)
    features = np.empty((len(records), _INPUTS), np.float32)
    features[:, :MEAN] = energies.reshape(len(records), -1) / 2
    flags = (
        records[:, BANDS + 1] > 0,  # false without a past, and where a codec skipped the tile
        np.log1p(age) / 2,
        np.sqrt(records[:, spectra.TIES]) * 3,
        records[:, spectra.PLATEAUS] * 3,
        np.arcsinh(records[:, spectra.SKEW]),
        np.log(records[:, spectra.KURTOSIS] / 3 + 0.01) * 2,
        np.abs(records[:, spectra.STRIPES]) * 3,
        np.log(span / quiet**0.5) / 2,
        2 - 2 * len(ranked) / len(records),
        index > 0,
        len(planes) > 1,
    )
    for column, flag in enumerate(flags, MEAN):
        features[:, column] = flag
    down, across = np.moveaxis(tents(places.reshape(-1, 2), GRID), 1, 0)
    grid = (down[:, :, None] * across[:, None]).reshape(len(records), -1)
    # Knots lie closer where tiles are many: in a dark picture, the noise changes most within the first few levels.
    levels = np.concatenate([np.sort(seen), [low + span * 1.001]])
    shares = (np.arange(len(levels)) / len(seen) + (levels - low) / (span * 1.001)) / 2
    levels = np.interp(_KNOT_SHARES, shares, levels) + _KNOT_SHARES * (span / 1000)
    knots = np.concatenate([tents(np.interp(brightness, levels, _KNOT_SHARES), KNOTS), grid], axis=1)
    return Evidence(features, knots, usable.astype(np.float32)), quiet, levels


@functools.cache
def _penalties() -> Array:
    """Quadratic forms of the knots: the curve's slope and bend, and the grid's size and change of bend."""
    forms = np.zeros((4, KNOTS + GRID**2, KNOTS + GRID**2), np.float32)
    for form, order in zip(forms, (1, 2), strict=False):
        differences = np.diff(np.eye(KNOTS), order, axis=0)
        form[:KNOTS, :KNOTS] = differences.T @ differences
    forms[2, KNOTS:, KNOTS:] = np.eye(GRID**2)
    for orders in ((3, 0), (2, 1), (1, 2), (0, 3)):
        changes = np.kron(*(np.diff(np.eye(GRID), order, axis=0) for order in orders))
        forms[3, KNOTS:, KNOTS:] += changes.T @ changes
    return forms


def _in_batches(tiles: Any) -> Any:
    """BLAS would wake its own threads for a product over all the tiles, and they then spin on the kernels' cores."""
    return tiles.reshape(4, -1, tiles.shape[-1])


def fit_surface(xp: ModuleType, knots: Any, values: Any, weights: Any, stiffness: Any) -> Any:
    """A smooth curve over brightness plus a smooth grid over the picture, which best fit the tiles' values."""
    weighted = knots * (weights / weights.sum())[:, None]
    normal = (xp.swapaxes(_in_batches(weighted), 1, 2) @ _in_batches(knots)).sum(axis=0)
    return xp.linalg.solve(normal + xp.tensordot(stiffness, _penalties(), 1), values @ weighted)


def infer(xp: ModuleType, weights: Any, evidence: Evidence) -> tuple[Any, Any]:
    """The log variance at each knot against the quiet tiles', and the log spectrum."""

    def layer(name: str, inputs: Any) -> Any:
        product = (_in_batches(inputs) if inputs.ndim > 1 else inputs) @ weights[name][:-1]
        return product.reshape(*inputs.shape[:-1], -1) + weights[name][-1]

    def confidence(logits: Any) -> Any:
        return xp.exp(8 * xp.tanh(logits / 8)) * evidence.usable[:, None]

    tiles, by_brightness = xp.maximum(layer("read", evidence.features), 0), evidence.knots[:, :KNOTS]
    attention = confidence(layer("attend", tiles))
    attention = attention / attention.sum(axis=0)
    whole = (attention.T @ tiles).reshape(-1)
    shares = (by_brightness[:, :, None] * attention[:, None]).reshape(len(tiles), -1)
    mass = xp.repeat(shares.sum(axis=0).reshape(KNOTS, -1), _WIDTH, axis=1)
    similar = (((shares.T @ tiles).reshape(KNOTS, -1) + 0.01 * whole) / (mass + 0.01)) @ weights["similar"]
    context = xp.tile(similar, 2) + whole @ weights["whole"]
    hidden = xp.maximum(layer("own", tiles) + by_brightness @ context, 0)
    hidden = hidden + xp.maximum(layer("mix", hidden), 0)
    answers = layer("answer", hidden)

    trust = confidence(answers[:, :2])
    level = answers[:, 2] + 2 * evidence.features[:, 2]
    stiffness = 0.01 * xp.exp(6 * xp.tanh(layer("stiffness", evidence.usable @ hidden / evidence.usable.sum()) / 6))
    surface = fit_surface(xp, evidence.knots, level, trust[:, 0], stiffness)
    shapes = answers[:, 3:] + 2 * (evidence.features[:, :BANDS] - evidence.features[:, 2:3])
    spectrum = 6 * xp.tanh(trust[:, 1] @ shapes / trust[:, 1].sum() / 6)
    return surface, spectrum - xp.log(xp.exp(spectrum) @ BAND_SHARES)
