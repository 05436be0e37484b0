"""A Gaussian mixture of clean patches, from which the deep Gaussian CRF starts."""

import numpy as np

from arf_core.engines.gaussian_crf import scorer
from arf_core.frame import Array
from arf_core.kernels.mixture import COMPONENTS, PATCH, PIXELS
from arf_core.training.progress import Report
from arf_core.training.scenes import Random, draw_crops

_PICTURES, _PATCHES_EACH = 400, 160
_STARVED = 0.001
_HAZE = 4.0  # a variance that is added to all, so that no component is spent on what any noise would hide


def _draw_patches(pictures: list[Array], rng: Random) -> Array:
    """N x PIXELS, without their means."""
    patches = draw_crops(pictures, _PICTURES, _PATCHES_EACH, PATCH, rng).reshape(-1, PIXELS)
    return np.asarray(patches - patches.mean(axis=1, keepdims=True))


def fit_mixture(pictures: list[Array], rounds: int, rng: Random, report: Report) -> tuple[Array, Array, Array]:
    """Stepwise expectation-maximisation. Returns each component's axes, variances and log weight."""
    counts, moments = np.zeros(COMPONENTS), np.zeros((COMPONENTS, PIXELS, PIXELS))
    patches = _draw_patches(pictures, rng)
    contrasts = (patches**2).sum(axis=1)
    owners = ((contrasts.argsort().argsort() / len(patches)) ** 2 * COMPONENTS).astype(int)
    for done in range(1, rounds + 1):
        is_early = done < 0.75 * rounds
        memory = 0.6 if is_early else 0.97
        for k in range(COMPONENTS):
            own = patches[owners == k]
            counts[k], moments[k] = memory * counts[k] + len(own), memory * moments[k] + own.T @ own
        variances, axes = np.linalg.eigh((moments / (counts[:, None, None] + 1)).astype(np.float32))
        variances, log_weights = np.maximum(variances, 0.01), np.log((counts + 1) / counts.sum())
        patches, seen = _draw_patches(pictures, rng), variances + _HAZE
        hazy = patches + _HAZE**0.5 * rng.standard_normal(patches.shape, np.float32)
        scores = scorer(axes, -0.5 / seen)(hazy.T) + (log_weights - 0.5 * np.log(seen).sum(axis=1))[:, None]
        owners = scores.argmax(axis=0)
        for k in np.flatnonzero(counts < _STARVED * counts.sum()).tolist() if is_early else ():
            # It starts again with the part of a busy component's patches that reach farthest along one axis.
            needs = np.bincount(owners, minlength=COMPONENTS) * np.log(seen / _HAZE).sum(axis=1)
            donor = rng.choice(COMPONENTS, p=needs**2 / (needs**2).sum())
            theirs = np.flatnonzero(owners == donor)
            reach = np.abs(patches[theirs] @ axes[donor, :, -6:] @ rng.standard_normal(6))
            owners[theirs[reach > np.median(reach)]], counts[k], moments[k] = k, counts[donor] / 2, moments[donor] / 2
        report("dgcrf, mixture", done / rounds, -float(scores.max(axis=0).mean()))
    return axes, variances, log_weights
