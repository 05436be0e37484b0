"""A unit's kernels for training, against the same unit in plain JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arf_core.engines.adaptive.network import Place, Shape, whole_filters
from arf_core.kernels.adaptive.table import CHANNELS, HINTS
from arf_core.kernels.runtime.batches import BATCH
from arf_core.training.unit import run_unit


def spread(planes, cells):
    """Over the cells of a unit, rim and all. The first two axes are the picture's."""
    factor = (cells - 2) // len(planes)
    return jnp.pad(planes.repeat(factor, 0).repeat(factor, 1), [(1, 1), (1, 1), (0, 0)], "edge")


def plain_unit(place, weights, planes, maps, carry):
    """Of one crop. Channels come last."""
    shape, cells = place.shape, len(planes[0]) // 2 + 2
    margins = [(shape.side // 2 + 1 - shape.shift, shape.side // 2 + 1 + shape.shift)] * 2

    def analyse(plane, halves):
        filters = whole_filters(jnp, halves).reshape(-1, 1, shape.side, shape.side)
        return jnp.moveaxis(jax.lax.conv(plane[None, None], filters, (2, 2), "VALID")[0], 0, -1).reshape(
            cells, cells, 2, -1
        )

    maps, sources = spread(jnp.moveaxis(maps, 0, -1), cells), (np.arange(shape.energies) >= shape.experts).astype(int)
    each = [analyse(jnp.pad(plane, margins, "symmetric"), weights["analysis"]) for plane in planes]
    r = jnp.where(sources, each[-1], each[0])
    e = jnp.maximum(jnp.minimum(jnp.abs(r).sum(2) * weights["scales"] / maps[..., sources], 30) - weights["floors"], 0)
    pooled = jnp.concatenate([e, maps[..., -HINTS:]], -1) @ weights["pooling"]
    pooled += spread(jnp.swapaxes(carry, 1, 2)[1:-1, 1:-1], cells)
    pooled = jnp.pad(pooled, [(1, 1), (1, 1), (0, 0)], "edge")
    blurred = sum(weights["blur"][:, 3 * y + x] * pooled[y : y + cells, x : x + cells] for y, x in np.ndindex(3, 3))
    h = jnp.clip(blurred + weights["bias"], 0, 32)
    outputs = jnp.swapaxes(h @ weights["output"] + weights["output_bias"], 1, 2)
    if not place.is_stage:
        return jnp.zeros((0, 0)), outputs
    g = jnp.clip(weights["resting_gain"] - weights["self_gating"] * e - h @ weights["gating"], 0, 1)
    transpose = jax.linear_transpose(lambda plane: analyse(jnp.pad(plane, margins), weights["synthesis"]), planes[0])
    return transpose(g[:, :, None] * r)[0], outputs


@pytest.mark.parametrize(
    ("place", "blocks", "carried"),
    [
        (Place("stage", Shape(0, 8, 4, 6, 1, 4), True, 8), 3, 5),
        (Place("stage", Shape(1, 4, 8), True, 4), 6, 8),
        (Place("gate", Shape(1, 4, 4, others=8), False, 4), 6, 5),
    ],
)
def test_its_results_and_every_gradient(place, blocks, carried):
    rng, shape = np.random.default_rng(0), place.shape
    count, groups = shape.energies, shape.groups
    sizes = {"analysis": (2 * count, shape.pairs), "pooling": (count + HINTS, groups), "blur": (groups, 9)}
    sizes |= {"scales": (count,), "floors": (count,), "bias": (groups,)}
    sizes |= {"output": (groups, place.outputs), "output_bias": (place.outputs,)}
    if place.is_stage:
        sizes |= {"gating": (groups, count), "self_gating": (count,), "resting_gain": (count,)}
        sizes |= {"synthesis": sizes["analysis"]}
    weights = {name: jnp.float32(rng.normal(0, 0.3, (BATCH, *size))) for name, size in sizes.items()}
    weights |= {name: jnp.abs(weights[name]) for name in ("scales", "floors")}
    planes = [jnp.float32(rng.normal(0, 2, (12, 12, BATCH))) for _ in range(2 if shape.others else 1)]
    maps = jnp.float32(rng.uniform(0.5, 1.5, (CHANNELS, blocks, blocks, BATCH)))
    carry = jnp.float32(rng.normal(size=(carried, groups, carried, BATCH)))

    def with_gradients(unit):
        def total(*operands):
            results = unit(*operands)
            return sum(jnp.sum(each**2) for each in results), results

        return jax.tree.leaves(jax.jit(jax.grad(total, (0, 1, 2, 3), has_aux=True))(weights, planes, maps, carry))

    ours = with_gradients(lambda *operands: run_unit(place, *operands))
    theirs = with_gradients(jax.vmap(lambda *operands: plain_unit(place, *operands), (0, -1, -1, -1), -1))
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4 * np.abs(b).max(initial=0))
