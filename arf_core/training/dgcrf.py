"""Fitting the deep Gaussian CRF end to end: a network for low noise, and from that one for high noise."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from arf_core.engines import gaussian_crf
from arf_core.engines.gaussian_crf import NETWORKS, SHAPES, PatchStep
from arf_core.frame import Array
from arf_core.kernels.mixture import PATCH
from arf_core.training import mixture_gradient
from arf_core.training.fit import crop_errors, fit
from arf_core.training.mixture import fit_mixture
from arf_core.training.progress import Keep, Parameters, Report
from arf_core.training.scenes import Material, Random, draw_crops

STEPS, PEAK_RATE = 9000, 0.01
CROP, BATCH = 38, 8
STRIDE = 2
"""Training takes only every other patch each way, shifted from step to step: a quarter of the work."""
_BETAS = np.array([1, 4, 8, 16, 32, 64])
_AXIS_LENGTH = 12  # the network ignores it, but Adam turns a long axis more slowly
_PACE = {"votes": 2.0, "components": 2.0, "schedule": 0.5}
"""How much faster than the others these arrays learn."""


def _average(step: int, infer_patches: PatchStep, estimate: jax.Array, noisy: jax.Array) -> jax.Array:
    side = noisy.shape[-1]
    places = np.arange(0, side - PATCH + 1, STRIDE)
    starts = (np.r_[0, places[1:-1] + phase % STRIDE, side - PATCH] for phase in (step, (step + 1) // 2))
    picks = [np.eye(side, dtype=np.float32)[np.arange(PATCH)[:, None] + each] for each in starts]
    parts = [jnp.einsum("ayh,nhw,bxw->abnyx", picks[0], pictures, picks[1]) for pictures in (estimate, noisy)]
    patches, votes = infer_patches(*(part.reshape(PATCH * PATCH, -1) for part in parts))
    total, weight = (
        jnp.einsum("ayh,abnyx,bxw->nhw", picks[0], values.reshape(parts[0].shape), picks[1])
        for values in (patches * votes, votes)
    )
    return total / weight


BACKEND = gaussian_crf.Backend(
    jnp,
    lambda axes, weights: functools.partial(mixture_gradient.score, axes, weights),
    lambda matrices: functools.partial(mixture_gradient.solve, matrices),
    _average,
)


def _arrays(parameters: Any) -> Any:
    return {name: array * _PACE.get(name, 1) for name, array in parameters.items()}


def _loss(parameters: Any, batch: tuple[jax.Array, jax.Array, jax.Array]) -> jax.Array:
    noisy, clean, sigma = batch
    errors = crop_errors(gaussian_crf.infer(BACKEND, _arrays(parameters), noisy, sigma), clean)
    return jnp.log(errors + 5 / sigma).mean()  # between a frame's error and each crop's log error


def _from_mixture(axes: Array, variances: Array, log_weights: Array) -> Parameters:
    """What EPLL does with the mixture, but with soft choices."""
    arrays = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
    for part in ("score", "prior"):
        arrays[f"{part}_axes"][:], arrays[f"{part}_spectra"][:] = axes * _AXIS_LENGTH, np.log(variances)
    arrays["components"][:, 0, 0] = log_weights - log_weights.mean()
    arrays["schedule"][:, 0, [0, 1, 4]] = np.transpose([np.log(_BETAS), -np.log(_BETAS), 1 / (1 + _BETAS)])
    return {name: array / _PACE.get(name, 1) for name, array in arrays.items()}


def train(material: Material, steps: int, rng: Random, report: Report, keep: Keep) -> Parameters:
    pictures, model = material.grey_pictures(), dict[str, Array]()

    def batch(network: str) -> tuple[Array, Array, np.float32]:
        sigma = np.float32(np.clip(rng.uniform(*np.multiply(NETWORKS[network], (1, 1.15))), *NETWORKS[network]))
        clean = draw_crops(pictures, BATCH, 1, CROP, rng) / sigma
        return clean + rng.standard_normal(clean.shape, np.float32), clean, sigma

    def progress(networks: list[str], parameters: Parameters, share: float, loss: float) -> None:
        for network in networks:
            model.update({f"{network}/{name}": _halved(array) for name, array in _arrays(parameters).items()})
        keep(model)
        report(f"dgcrf, {networks[0]} noise", share, loss)

    parameters = _from_mixture(*fit_mixture(pictures, max(steps // 60, 1), rng, report))
    for networks, length in ((["low", "high"], steps), (["high"], -(-steps // 5))):
        next_batch, on_progress = functools.partial(batch, networks[0]), functools.partial(progress, networks)
        parameters = fit(_loss, parameters, next_batch, length, PEAK_RATE, on_progress)
    return model


def _halved(array: Array) -> Array:
    """Rounded to half precision, so that the file compresses to half the size."""
    return array.astype(np.float16).astype(np.float32)
