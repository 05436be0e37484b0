"""The stage kernel as a JAX function with a gradient, so that training runs the arithmetic that users run."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from arf_core.engines.stages import run_stage
from arf_core.frame import Array
from arf_core.kernels.planes import new_plane
from arf_core.kernels.stage_gradient import stage_gradient


def _forward(results: Array, crops: Array, weights: Array, precisions: Array) -> None:
    padded = new_plane(*precisions.shape[1:])
    for result, crop, own_weights, padded[:] in zip(results, crops, weights, precisions, strict=True):
        run_stage(crop, own_weights, export=result, precisions=padded, exact=True)


def _backward(by_crops: Array, by_weights: Array, by_precisions: Array, *operands: Array) -> None:
    for n, crop_operands in enumerate(zip(*operands, strict=True)):
        by_crops[n], by_weights[n], by_precisions[n] = stage_gradient(*crop_operands)


def _call(function: Callable[..., None], like: tuple[jax.Array, ...], *operands: jax.Array) -> Any:
    """Hand `function` XLA's own buffers, results first. `jax.pure_callback` copies them, and can deadlock doing so."""

    def on_buffers(_: object, results: tuple[Any, ...], *inputs: Any) -> None:
        function(*map(np.asarray, (*results, *inputs)))

    return buffer_callback(on_buffers, jax.eval_shape(lambda: like))(*operands)


@jax.custom_vjp
def experts_step(crops: jax.Array, weights: jax.Array, precisions: jax.Array) -> jax.Array:
    """x - Σ S * φ for N crops, NxHxW, each with its own row of `weights` and its own HxW precisions."""
    result: jax.Array = _call(_forward, (crops,), crops, weights, precisions)[0]
    return result


def _pull_back(operands: tuple[jax.Array, ...], slope: jax.Array) -> tuple[jax.Array, ...]:
    by_crops, *others = _call(_backward, operands, *operands, slope)
    return by_crops + slope, *others


experts_step.defvjp(lambda *operands: (experts_step(*operands), operands), _pull_back)
