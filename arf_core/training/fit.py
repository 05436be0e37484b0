"""Adam on a one-cycle schedule: the loop that every model is fitted with."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from arf_core.errors import TrainingError
from arf_core.training.progress import REPORT_EVERY, Parameters


def fit(
    loss: Callable[[Any, Any], jax.Array],
    start: Parameters,
    next_batch: Callable[[], Any],
    steps: int,
    peak_rate: float,
    on_progress: Callable[[Parameters, float, float], None],
    first: int = 0,
) -> Parameters:
    """Minimise `loss(parameters, batch)`. `on_progress` gets the parameters, the share done and the recent loss.

    A run that was interrupted goes on from its step `first`.
    """
    flat, unflatten = ravel_pytree(start)
    schedule = optax.warmup_cosine_decay_schedule(0, peak_rate, steps // 20, steps, peak_rate / 300)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(lambda count: schedule(count + first), b2=0.99))

    @jax.jit
    def step(flat: jax.Array, state: Any, batch: Any) -> tuple[jax.Array, Any, jax.Array]:
        value, gradient = jax.value_and_grad(lambda flat: loss(unflatten(flat), batch))(flat)
        update, state = optimiser.update(gradient, state)
        return flat + update, state, value

    state, losses, parameters = optimiser.init(flat), [], start
    for done in range(first + 1, steps + 1):
        flat, state, value = step(flat, state, next_batch())
        losses.append(float(value))
        if done % REPORT_EVERY == 0 or done == steps:
            if not np.isfinite(losses).all():
                raise TrainingError(f"training diverged near step {done}")
            parameters = {name: np.array(array) for name, array in unflatten(flat).items()}
            on_progress(parameters, done / steps, float(np.mean(losses)))
            losses.clear()
    return parameters


def crop_errors(results: jax.Array, clean: jax.Array) -> jax.Array:
    """Each square crop's mean squared error. Its rim counts little, as a frame's rim is a small part of the frame."""
    weights = np.pad(np.ones((clean.shape[-1] - 8,) * 2, np.float32), 4, constant_values=0.1)
    return ((results - clean) ** 2).reshape(len(clean), -1) @ jnp.asarray(weights.ravel() / weights.sum())
