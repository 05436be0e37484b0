"""The deep Gaussian CRF of Vemulapalli, Tuzel and Liu, as arithmetic that runs on NumPy and on JAX.

Pictures are in units of σ. Patches are columns: PIXELS x N.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from arf_core.frame import Array
from arf_core.kernels import mixture
from arf_core.kernels.mixture import BLOCK, COMPONENTS, GROUP, PIXELS, SPAN

STEPS = 6
NETWORKS = {"low": (8.0, 25.0), "high": (25.0, 50.0)}
"""The least and the greatest σ that each is trained for."""
SHAPES = {
    "score_axes": (COMPONENTS, PIXELS, PIXELS),
    "score_spectra": (COMPONENTS, PIXELS),
    "prior_axes": (COMPONENTS, PIXELS, PIXELS),
    "prior_spectra": (COMPONENTS, PIXELS),
    "votes": (STEPS, PIXELS, COMPONENTS),
    "components": (STEPS, 2, 2, COMPONENTS),
    "schedule": (STEPS, 2, 5),
}
"""W and Ψ of each component, as axes in columns and log variances; the log weight of each pixel of a patch; each
component's bias and log gain; and each step's numbers. The last two hold, for each step, a value and its slope in
log σ."""
_FAINT = 0.02  # a component this far below a patch's best is left out

PatchStep = Callable[[Any, Any], tuple[Any, Any]]
"""From patches of the estimate and of the noisy picture, to cleaner patches and their pixels' weights."""


class Backend(NamedTuple):
    xp: ModuleType
    scorer: Callable[[Any, Any], Callable[[Any], Any]]
    solver: Callable[[Any], Callable[[Any, Any], Any]]
    average: Callable[[int, PatchStep, Any, Any], Any]
    """Given the step's number, run it over the two pictures' patches, and average the results where they overlap."""


def infer(backend: Backend, arrays: Any, noisy: Any, sigma: Any) -> Any:
    """`sigma` is in 8-bit levels."""
    xp = backend.xp
    score_axes, prior_axes = (
        axes / xp.sqrt((axes * axes).sum(axis=1, keepdims=True))
        for axes in (arrays["score_axes"], arrays["prior_axes"])
    )
    variances, priors = (xp.exp(arrays[name]) / sigma**2 for name in ("score_spectra", "prior_spectra"))
    solve = backend.solver((prior_axes * priors[:, None]) @ xp.swapaxes(prior_axes, 1, 2))

    log_sigma = xp.log(xp.maximum(sigma, NETWORKS["low"][0]) / 25)

    def advance(step: int, estimate: Any) -> Any:
        (biases, gains), (beta, spread, sharpness, recall, pull) = (
            arrays[name][step, 0] + arrays[name][step, 1] * log_sigma for name in ("components", "schedule")
        )
        seen = variances + xp.exp(spread)
        score = backend.scorer(score_axes, -0.5 * xp.exp(sharpness) / seen)
        biases = biases - 0.5 * xp.exp(sharpness) * xp.log(seen).sum(axis=1)
        votes, betas = xp.exp(arrays["votes"][step]), xp.exp(beta + gains)

        def infer_patches(patches: Any, noisy_patches: Any) -> tuple[Any, Any]:
            scores = score(_centred(patches + recall * (noisy_patches - patches))) + biases[:, None]
            shares = xp.maximum(xp.exp(xp.maximum(scores - scores.max(axis=0), -10)) - _FAINT, 0)
            shares = shares / shares.sum(axis=0)
            return patches - _centred(solve(_centred(patches), shares * betas[:, None])), votes @ shares

        mean = backend.average(step, infer_patches, estimate, noisy)
        return mean + pull * (noisy - mean)

    estimate = noisy
    for step in range(STEPS):
        estimate = advance(step, estimate)
    return estimate


def _centred(patches: Any) -> Any:
    return patches - patches.mean(axis=0)


def scorer(axes: Array, weights: Array) -> Callable[[Array], Array]:
    """A function of patches: for each component, Σ weight · (axis · patch)²."""
    rows, columns = np.tril_indices(PIXELS)
    matrices = ((axes * weights[:, None]) @ axes.swapaxes(1, 2)).reshape(-1, GROUP, PIXELS * PIXELS)
    forms = matrices.take(rows * PIXELS + columns, axis=2) * np.where(rows == columns, 1, 2).astype(np.float32)
    forms = np.ascontiguousarray(forms.swapaxes(1, 2), np.float32)
    return lambda patches: mixture.score(_whole_spans(patches), forms)[:, : patches.shape[1]]


def solver(matrices: Array) -> Callable[[Array, Array], Array]:
    """A function of patches and their shares: (I + Σ share · matrix)⁻¹ patch."""
    rows, columns = np.tril_indices(PIXELS // BLOCK)
    squares = matrices.reshape(COMPONENTS, -1, BLOCK, PIXELS // BLOCK, BLOCK)[:, rows, :, columns]
    squares = np.ascontiguousarray(squares, np.float32)
    return lambda patches, shares: mixture.solve(*map(_whole_spans, (patches, shares)), squares)[:, : patches.shape[1]]


def _whole_spans(columns: Array) -> Array:
    missing = -columns.shape[1] % SPAN
    return np.require(np.pad(columns, ((0, 0), (0, missing))) if missing else columns, np.float32, ("C", "W"))
