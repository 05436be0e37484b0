"""The mixture's kernels as JAX functions. Their gradients visit only the few components that each patch uses."""

from collections.abc import Iterator

import jax
import numpy as np

from arf_core.engines.gaussian_crf import scorer, solver
from arf_core.frame import Array
from arf_core.kernels.mixture import COMPONENTS
from arf_core.training.buffers import call_on_buffers


def _users(values: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each component, the patches for which it has a value, and those values as a column."""
    for k, row in enumerate(values):
        users = np.flatnonzero(row != 0)
        yield k, users, row[users, None]


def _score(scores: Array, axes: Array, weights: Array, patches: Array) -> None:
    scores[:] = scorer(axes, weights)(patches)


def _score_back(by_axes: Array, by_weights: Array, by_patches: Array, *operands: Array) -> None:
    axes, weights, patches, slopes = operands
    rows = patches.T.copy()
    by_rows = np.zeros_like(rows)
    for k, users, slope in _users(slopes):
        own = rows.take(users, axis=0)
        along = own @ axes[k]
        along *= slope
        moments = own.T @ along
        by_axes[k], by_weights[k] = 2 * moments * weights[k], (moments * axes[k]).sum(axis=0)
        by_rows[users] += along @ (2 * axes[k] * weights[k]).T
    by_patches[:] = by_rows.T


def _solve(results: Array, matrices: Array, patches: Array, shares: Array) -> None:
    results[:] = solver(matrices)(patches, shares)


def _solve_back(by_matrices: Array, by_patches: Array, by_shares: Array, *operands: Array) -> None:
    """A share of zero gets no slope: it stays zero under any small change of the scores."""
    matrices, shares, results, slopes = operands
    by_patches[:], by_shares[:] = solver(matrices)(slopes, shares), 0
    lefts, rights = -by_patches.T.copy(), results.T.copy()
    for k, users, share in _users(shares):
        left, right = lefts.take(users, axis=0), rights.take(users, axis=0)
        by_shares[k, users] = np.einsum("np,np->n", left @ matrices[k], right)
        left *= share
        by_matrices[k] = left.T @ right


@jax.custom_vjp
def score(axes: jax.Array, weights: jax.Array, patches: jax.Array) -> jax.Array:
    like = jax.numpy.empty((COMPONENTS, patches.shape[1]))
    result: jax.Array = call_on_buffers(_score, (like,), axes, weights, patches)[0]
    return result


@jax.custom_vjp
def solve(matrices: jax.Array, patches: jax.Array, shares: jax.Array) -> jax.Array:
    result: jax.Array = call_on_buffers(_solve, (patches,), matrices, patches, shares)[0]
    return result


def _solve_and_keep(
    matrices: jax.Array, patches: jax.Array, shares: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    results = solve(matrices, patches, shares)
    return results, (matrices, shares, results)


score.defvjp(
    lambda *operands: (score(*operands), operands),
    lambda operands, slopes: call_on_buffers(_score_back, operands, *operands, slopes),
)
solve.defvjp(
    _solve_and_keep, lambda kept, slopes: call_on_buffers(_solve_back, (kept[0], slopes, kept[1]), *kept, slopes)
)
