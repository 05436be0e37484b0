"""A unit of the adaptive model as a JAX function with a gradient, which our own kernels work out."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from arf_core.engines.adaptive.network import Place
from arf_core.frame import Array
from arf_core.kernels.adaptive.training import back, forth, rows
from arf_core.kernels.adaptive.training.rows import KEPT, ROWS, WEIGHTS, Sizes
from arf_core.kernels.runtime.batches import BATCH
from arf_core.training.buffers import call_on_buffers


def _addresses(arrays: Sequence[Array]) -> Array:
    return np.array([array.ctypes.data for array in arrays], np.int64)


def _aligned_zeros(vectors: int) -> Array:
    memory = np.zeros((vectors + 1) * BATCH, np.float32)
    return memory[-memory.ctypes.data % (4 * BATCH) // 4 :][: vectors * BATCH]


def _tables(sizes: Sizes, shift: int) -> list[Array]:
    cells, reach = np.arange(sizes.cells), sizes.side // 2 + 1
    taps = 2 * cells[:, None] + np.arange(sizes.side) - reach + shift
    inner = np.clip(cells - 1, 0, sizes.cells - 3)
    tables = {
        rows.TAPS: np.pad(np.arange(sizes.pixels), reach + 1, "symmetric")[taps + reach + 1],
        rows.TARGETS: np.where((taps >= 0) & (taps < sizes.pixels), taps, sizes.pixels),
        rows.BLOCKS: inner * sizes.blocks // (sizes.cells - 2),
        rows.CARRIED: inner * (sizes.carried - 2) // (sizes.cells - 2) + 1,
        rows.BESIDE: np.clip(cells[:, None] + (-1, 0, 1), 0, sizes.cells - 1),
    }
    return [np.ascontiguousarray(tables[index], np.int64) for index in sorted(tables)]


def _compiled(sizes: Sizes, shift: int) -> Any:
    shapes, tables, numbers = rows.shapes_of(sizes), _tables(sizes, shift), np.array(sizes, np.int64)
    kept_size, rows_size = (sum(math.prod(shapes[name]) for name in names) for names in (KEPT, ROWS))
    like = tuple(jnp.zeros((*shape, BATCH)) for shape in (shapes["removed"], shapes["outputs"], (kept_size,)))

    def run(kernel: Any, *groups: Sequence[Array]) -> None:
        scratch = [_aligned_zeros(rows_size) for _ in groups]
        lists = [numbers, _addresses(tables), *(_addresses([*a, b]) for a, b in zip(groups, scratch, strict=True))]
        kernel(*_addresses(lists))

    def run_forth(
        removed: Array, outputs: Array, kept: Array, planes: Array, maps: Array, carry: Array, weights: Array
    ) -> None:
        removed.fill(0)
        run(forth.forth, (planes, maps, carry, removed, outputs, weights, kept))

    def run_back(*arrays: Array) -> None:
        (*by_inputs, by_weights), (*inputs, weights), (kept, *by_results) = arrays[:4], arrays[4:8], arrays[8:]
        for gradient in (*by_inputs, by_weights):
            gradient.fill(0)
        gradients = (*by_inputs, *by_results, by_weights, _aligned_zeros(kept_size))
        run(back.back, (*inputs, *by_results, weights, kept), gradients)  # the results themselves are not read

    def and_kept(*inputs: jax.Array) -> Any:
        removed, outputs, kept = call_on_buffers(run_forth, like, *inputs)
        return (removed, outputs), (*inputs, kept)

    function = jax.custom_vjp(lambda *inputs: and_kept(*inputs)[0])
    function.defvjp(and_kept, lambda saved, slopes: tuple(call_on_buffers(run_back, saved[:4], *saved, *slopes)))
    return function


def run_unit(
    place: Place, weights: Mapping[str, Any], planes: list[jax.Array], maps: jax.Array, carry: jax.Array | None
) -> tuple[jax.Array, jax.Array | None]:
    """What a stage removes from the first of `planes`, and the outputs: cells x outputs x cells x BATCH, rim and all.

    Each of the `weights` is shaped as in `arf_core.kernels.adaptive.training.rows`, after an axis of BATCH or of 1.
    """
    shape, pixels = place.shape, len(planes[0])
    assert pixels % 4 == 0, "the kernels work on pairs of cells"
    carry = jnp.zeros((3, shape.groups, 3, BATCH)) if carry is None else carry
    sides = (pixels, pixels // 2 + 2, maps.shape[1], len(carry), shape.side, shape.pairs)
    sizes = Sizes(*sides, len(planes), shape.experts, shape.energies, shape.groups, place.outputs, int(place.is_stage))
    given = (
        weights[name].reshape(len(weights[name]), -1).T for name in WEIGHTS if name in weights and weights[name].size
    )
    flat = jnp.concatenate([jnp.broadcast_to(each, (len(each), BATCH)) for each in given])
    removed, outputs = _compiled(sizes, shape.shift)(jnp.stack(planes), maps, carry, flat)
    return removed[:-1, :-1], outputs if place.outputs else None
