"""The stage kernel as a JAX function with a gradient, so that training runs the arithmetic that users run."""

import jax

from arf_core.engines.stages import run_stage
from arf_core.frame import Array
from arf_core.kernels.planes import new_plane
from arf_core.kernels.stage_gradient import stage_gradient
from arf_core.training.buffers import call_on_buffers


def _forward(results: Array, crops: Array, weights: Array, precisions: Array) -> None:
    padded = new_plane(*precisions.shape[1:])
    for result, crop, own_weights, padded[:] in zip(results, crops, weights, precisions, strict=True):
        run_stage(crop, own_weights, export=result, precisions=padded, exact=True)


def _backward(by_crops: Array, by_weights: Array, by_precisions: Array, *operands: Array) -> None:
    for n, crop_operands in enumerate(zip(*operands, strict=True)):
        by_crops[n], by_weights[n], by_precisions[n] = stage_gradient(*crop_operands)


@jax.custom_vjp
def experts_step(crops: jax.Array, weights: jax.Array, precisions: jax.Array) -> jax.Array:
    """x - Σ S * φ for N crops, NxHxW, each with its own row of `weights` and its own HxW precisions."""
    result: jax.Array = call_on_buffers(_forward, (crops,), crops, weights, precisions)[0]
    return result


def _pull_back(operands: tuple[jax.Array, ...], slope: jax.Array) -> tuple[jax.Array, ...]:
    by_crops, *others = call_on_buffers(_backward, operands, *operands, slope)
    return by_crops + slope, *others


experts_step.defvjp(lambda *operands: (experts_step(*operands), operands), _pull_back)
