"""Calling our own kernels from inside a compiled JAX function."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback


def call_on_buffers(function: Callable[..., None], like: tuple[jax.Array, ...], *operands: jax.Array) -> Any:
    """Hand `function` XLA's own buffers, results first. `jax.pure_callback` copies them, and can deadlock doing so."""

    def on_buffers(_: object, results: tuple[Any, ...], *inputs: Any) -> None:
        function(*map(np.asarray, (*results, *inputs)))

    return buffer_callback(on_buffers, jax.eval_shape(lambda: like))(*operands)
