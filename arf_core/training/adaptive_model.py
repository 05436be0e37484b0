"""The learned part of the adaptive model in JAX: from a frame and its warped history to the clean frame.

Crops lie along the last axis, so that every step works on whole vectors.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from arf_core.engines.adaptive import network
from arf_core.engines.adaptive.engine import MOST_SHARE
from arf_core.engines.adaptive.network import Layout, Place
from arf_core.engines.noise.profile import tents
from arf_core.kernels.adaptive import fusion, table
from arf_core.training.crops import BLOCK, Crops, Pair
from arf_core.training.unit import run_unit


def _halved(planes: jax.Array, times: int = 1) -> jax.Array:
    for _ in range(times):
        *channels, height, width, count = planes.shape
        quads = planes.reshape(*channels, height // 2, 2, width // 2, 2, count)
        planes = (quads[..., 0, :, 0, :] + quads[..., 0, :, 1, :] + quads[..., 1, :, 0, :] + quads[..., 1, :, 1, :]) / 4
    return planes


def _repeated(planes: jax.Array, factor: int = 2) -> jax.Array:
    return planes if factor == 1 else jnp.repeat(jnp.repeat(planes, factor, -2), factor, -3)


def _doubled(plane: jax.Array) -> jax.Array:
    size = len(plane)
    bilinear = tents(np.clip((np.arange(2 * size) - 0.5) / (2 * size - 2), 0, 1), size)
    return jnp.einsum("ah,hwn,bw->abn", bilinear, plane, bilinear)


def _weights(arrays: Mapping[str, Any], place: Place, conditions: jax.Array) -> dict[str, Any]:
    """Each with a first axis that has one row a crop, or one for all."""
    banks, rows = network.banks_of(jnp, arrays, place), conditions.T
    adjusted = network.adjust(jnp, arrays, place, banks, network.hidden_units(jnp, arrays, rows), rows)
    shared = {name: bank[None] for name, bank in banks._asdict().items() if bank is not None}
    return adjusted | shared | network.mixing_weights(jnp, arrays, place, adjusted)


def excess(arrays: Mapping[str, Any], layout: Layout, conditions: jax.Array) -> jax.Array:
    """A penalty on weights that come near the largest that the engine's fixed point holds."""
    total = jnp.zeros(())
    for place in layout.places():
        for name, weights in _weights(arrays, place, conditions).items():
            if name in ("pooling", "output", "gating", "self_gating"):
                total += (jnp.maximum(jnp.abs(weights) - 0.9 * table.LARGEST_WEIGHT, 0) ** 2).sum() / len(weights)
    return total


def _maps_at(maps: jax.Array, level: int) -> jax.Array:
    return _halved(maps, max(level - 1, 0))


def _fuse(gate: list[Place], weights: Mapping[str, Any], pair: Pair) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The fused frame, its variance, and the factor of its amplitude."""
    total, change, carry = pair.new_variance + pair.old_variance, pair.new - pair.old, None
    maps = jnp.stack([*[pair.sigma * jnp.sqrt(total)] * 2, jnp.sqrt(pair.old_variance / total), pair.guide])
    for place in gate:
        seen = [_halved(plane, place.shape.level) for plane in (change, pair.old)[: 1 + bool(place.shape.others)]]
        _, carry = run_unit(place, weights[place.name], seen, _maps_at(maps, place.shape.level), carry)
    assert carry is not None
    decisions = list(_halved(jnp.swapaxes(carry[1:-1, :, 1:-1], 0, 1), 1 - gate[-1].shape.level))
    share = fusion.history_share(decisions, pair.new_variance, pair.old_variance, MOST_SHARE, jnp.clip)
    change -= _repeated(_repeated(jnp.clip(decisions[fusion.LIFT], 0, 1)) * _doubled(_halved(change, 2)))
    return (
        pair.new - _repeated(share, BLOCK) * fusion.credible(change, pair.limit, jnp.clip),
        fusion.fused_variance(share, pair.new_variance, pair.old_variance),
        fusion.amplitude_factor(decisions, jnp.clip),
    )


def _fuse_in_turn(
    gate: list[Place], weights: Mapping[str, Any], crops: Crops
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """What the gate now does differently in an earlier frame is handed on, so that it learns what that costs later."""
    pairs = [*(each.pair for each in crops.earlier), crops.pair]
    fused, variance, factor = _fuse(gate, weights, pairs[0])
    for earlier, pair in zip(crops.earlier, pairs[1:], strict=True):
        change, growth = fused - earlier.fused, variance / (earlier.variance + 1e-4) - 1
        pair = pair._replace(
            new=pair.new + earlier.is_forward * change,
            old=pair.old + _repeated(earlier.is_followed, BLOCK) * change,
            new_variance=jnp.clip(pair.new_variance * (1 + earlier.is_forward * growth), 0.005, 1),
            old_variance=jnp.clip(pair.old_variance * (1 + earlier.is_followed * growth), 0.005, 1),
        )
        fused, variance, factor = _fuse(gate, weights, pair)
    return fused, variance, factor


def restore(arrays: Mapping[str, Any], layout: Layout, crops: Crops) -> jax.Array:
    """What the engine makes of these crops, were each a whole frame."""
    places, sigma = list(layout.places()), crops.pair.sigma
    every = {place.name: _weights(arrays, place, crops.conditions) for place in places}
    if layout.gate:
        fused, variance, factor = _fuse_in_turn(places[: len(layout.gate)], every, crops)
    else:
        fused, variance, factor = crops.frame, jnp.ones_like(sigma), jnp.ones_like(sigma)
    amplitudes = (jnp.sqrt(variance) * factor, jnp.sqrt(fusion.change_variance(variance, jnp.clip)))
    maps = jnp.stack([*(sigma * each for each in amplitudes), jnp.sqrt(variance), crops.guide])
    anchors = [_halved(fused, level) for level in range(max(shape.level for shape in layout.stages) + 1)]
    current, before, carry, last = list(anchors), list(anchors), None, layout.stages[0].level
    for index, place in enumerate(places[len(layout.gate) :]):
        level, weights = place.shape.level, every[place.name]
        for coarser in range(last + 1, level + 1):
            current[coarser] = before[coarser] = _halved(current[coarser - 1])
        source = current[level] + _doubled(current[last] - before[last]) if last > level else current[level]
        seen = [source, _halved(crops.frame - fused, level)] if place.shape.others else [source]
        removed, carry = run_unit(place, weights, seen, _maps_at(maps, level), carry)
        current[level] = source - removed + jnp.clip(weights["pull"][:, 0], -1, 1) * (anchors[level] - source)
        if index < layout.optional_stages:
            skips = crops.conditions[network.IS_CHROMA] + crops.conditions[network.IS_HURRIED]
            current[level] = jnp.where(skips > 0, source, current[level])
        last = level
    return current[0]
