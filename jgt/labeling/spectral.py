"""The spectral graph transducer (Joachims, 2003), with each class against the rest."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from jgt.labeling.linear import from_scores
from jgt.labeling.problem import Outcome, Problem, ratio, root

_DENSE = 2500


def eigenvectors(matrix: scipy.sparse.csr_array, count: int) -> np.ndarray:
    """(n, count) unit eigenvectors of I - D^-1 W: the smoothest, but for the constant."""
    n, degrees = matrix.shape[0], matrix.sum(axis=1)
    scale, count = 1 / np.sqrt(np.where(degrees > 0, degrees, np.inf)), min(count, n - 1)
    similar, constant = matrix * scale * scale[:, None], np.sqrt(degrees / (degrees.sum() or 1))

    def deflated(values: Any) -> Any:
        return similar @ values - 3 * np.multiply.outer(constant, constant @ values)

    if n <= _DENSE:
        vectors = scipy.linalg.eigh(deflated(np.eye(n)), subset_by_index=(n - count, n - 1))[1]
    else:
        operator = scipy.sparse.linalg.LinearOperator((n, n), deflated, dtype=float)
        start = np.random.default_rng(0).normal(size=n)
        vectors = scipy.sparse.linalg.eigsh(operator, count, which="LA", v0=start, tol=1e-6)[1]
    vectors = scale[:, None] * vectors[:, ::-1]
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300))


def sgt(problem: Problem, vectors: jax.Array, cost: Any = 3200.0) -> Outcome:
    """Minimise w.Dw + cost (Vw - g).C(Vw - g) with w.w = n, where D = diag(1, 4, 9, ...)."""
    (n, count), labelled = vectors.shape, problem.labelled[:, 0]

    def scores(mine: jax.Array) -> jax.Array:
        ours, theirs = mine.sum(), labelled.sum() - mine.sum()
        high, low = root(ratio(theirs, ours)), -root(ratio(ours, theirs))
        costs = cost * labelled * ratio(labelled.sum() / 2, jnp.where(mine, ours, theirs))
        with jax.default_matmul_precision("highest"):
            matrix = jnp.diag(jnp.arange(1.0, count + 1) ** 2) + vectors.T * costs @ vectors
            values, basis = jnp.linalg.eigh(matrix)
            pull = basis.T @ (vectors.T @ (costs * jnp.where(mine, high, low)))

            # The multiplier lies below the least eigenvalue, by as much as gives w its length.
            def halve(_: int, bounds: jax.Array) -> jax.Array:
                long = ((pull / (values - values[0] + jnp.exp(bounds.mean()))) ** 2).sum() > n
                return bounds.at[1 - long].set(bounds.mean())

            below = jnp.exp(jax.lax.fori_loop(0, 40, halve, jnp.array([-20.0, 40.0])).mean())
            return vectors @ (basis @ (pull / (values - values[0] + below))) - (high + low) / 2

    possible = problem.components().sums(problem.targets) > 0
    return from_scores(jax.vmap(scores, 1, 1)(problem.targets), possible)
