"""The learned part of the adaptive model in JAX: from a frame and its warped history to the clean frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from arf_core.engines import weights
from arf_core.kernels import gate
from arf_core.kernels.cells import FEATURES
from arf_core.training.stage import experts_step


class Crops(NamedTuple):
    """N crops, or one without that axis. See `arf_core.engines.adaptive.Comparison`."""

    new: Any
    fused: Any
    cells: Any
    """N x H/4 x W/4 x CHANNELS."""
    conditions: Any
    clean: Any


class Layout(NamedTuple):
    levels: Sequence[int]
    dilations: Sequence[int]
    width: int
    """Of the gate's hidden layers."""


def layout_of(arrays: Any) -> Layout:
    levels, dilations = (arrays[name].astype(int).tolist() for name in ("levels", "dilations"))
    return Layout(levels, dilations, len(arrays["gate_head"]))


def _resized(images: jax.Array, rows: Any, columns: Any) -> jax.Array:
    """As products with small matrices, which XLA differentiates far faster than slices."""
    return jnp.einsum("ah,nhw,bw->nab", rows, images, columns)


def _enlarge(images: jax.Array, factor: int) -> jax.Array:
    def bilinear(size: int) -> Any:
        places = np.clip((np.arange(size * factor) + 0.5) / factor - 0.5, 0, size - 1)
        return np.maximum(1 - np.abs(places[:, None] - np.arange(size)), 0).astype(np.float32)

    return images if factor == 1 else _resized(images, *map(bilinear, images.shape[1:]))


def _pyramid(images: jax.Array, halvings: int) -> list[jax.Array]:
    if not halvings:
        return [images]
    means = (np.repeat(np.eye(size // 2, dtype=np.float32), 2, axis=1) / 2 for size in images.shape[1:])
    return [images, *_pyramid(_resized(images, *means), halvings - 1)]


def _gate(arrays: Any, layout: Layout, crops: Crops) -> list[jax.Array]:
    biases = jax.vmap(lambda c: weights.gate_biases(jnp, arrays, c))(crops.conditions.at[:, -1].set(0))[:, None, None]
    hidden = crops.cells[..., :FEATURES]
    for layer, d in enumerate(layout.dilations):
        padded = jnp.pad(hidden, ((0, 0), (d, d), (d, d), (0, 0)), "edge")
        form = ("NHWC", "IHWO", "NHWC")
        hidden = jax.lax.conv_general_dilated(padded, arrays[f"gate_{layer}"], (1, 1), "VALID", None, (d, d), form)
        hidden = jnp.clip(hidden + biases[..., layer * layout.width : (layer + 1) * layout.width], 0, 64)
    logits = jnp.moveaxis(hidden @ arrays["gate_head"] + biases[..., -gate.LOGITS :], -1, 0)
    return gate.decide(list(logits), lambda channel: crops.cells[..., channel], jnp.clip)


def restore(arrays: Any, layout: Layout, crops: Crops) -> jax.Array:
    """What `AdaptiveEngine` makes of these crops, were each a whole frame."""
    maps = _gate(arrays, layout, crops)
    share, lift = (_enlarge(maps[index], 4) for index in (gate.SHARE, gate.LIFT))
    anchors = _pyramid(crops.new + share * (crops.fused + lift - crops.new), weights.LEVELS - 1)
    precisions = [_enlarge(maps[gate.PRECISIONS + level], 4 >> level) for level in range(weights.LEVELS)]
    stages = jax.vmap(lambda c: weights.stage_weights(jnp, arrays, layout.levels, c))(crops.conditions)

    def step(
        index: int, source: jax.Array, coarse: tuple[jax.Array, jax.Array] | None, halvings: int
    ) -> list[jax.Array]:
        level, own = layout.levels[index], stages[:, index]
        if coarse:
            source += _enlarge(coarse[0] - coarse[1], 2)
        pulled = own[:, -1, None, None] * (anchors[level] - source)
        result = experts_step(source, own, precisions[level]) + pulled
        if index < weights.chroma_skips(layout.levels):
            result = jnp.where(crops.conditions[:, weights.IS_CHROMA, None, None], source, result)
        return _pyramid(result, halvings)

    return weights.run_scales(layout.levels, anchors, step)[0]
