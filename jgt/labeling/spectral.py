"""The spectral graph transducer (Joachims, 2003), with each class against the rest."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from scipy.sparse.csgraph import connected_components

from jgt.graph.structure import classes
from jgt.labeling.linear import from_scores
from jgt.labeling.problem import Outcome, Problem, ratio, root
from jgt.labeling.similarities import Similarities

_DENSE = 2500


class Spectra(NamedTuple):
    """Each component's own eigenvectors (n, d), side by side; and the numbers of the components."""

    vectors: Any
    component: Any
    solved: Any


@functools.lru_cache(maxsize=1)
def spectra(graph: Similarities, count: int) -> Spectra:
    """Components are kept apart, since a stray one would take the smoothest vectors for itself."""
    matrix = graph.to_scipy()
    component, vectors = connected_components(matrix)[1], np.zeros((matrix.shape[0], count))
    # In a smaller one, an unlabelled node is reached by one class at most.
    large = [nodes for nodes in classes(component[:, None]) if len(nodes) > 2]
    for nodes in large:
        vectors[nodes, : len(nodes) - 1] = _eigenvectors(matrix[nodes][:, nodes], count)
    return Spectra(vectors, component, component[[nodes[0] for nodes in large]])


def _eigenvectors(matrix: scipy.sparse.csr_array, count: int) -> np.ndarray:
    """(n, count) unit eigenvectors of I - D^-1 W: the smoothest, but for the constant."""
    n, degrees = matrix.shape[0], matrix.sum(axis=1)
    scale, count = 1 / np.sqrt(degrees), min(count, n - 1)
    similar, constant = matrix * scale * scale[:, None], np.sqrt(degrees / degrees.sum())

    def deflated(values: Any) -> Any:
        return similar @ values - 3 * np.multiply.outer(constant, constant @ values)

    if n <= _DENSE:
        vectors = scipy.linalg.eigh(deflated(np.eye(n)), subset_by_index=(n - count, n - 1))[1]
    else:
        operator = scipy.sparse.linalg.LinearOperator((n, n), deflated, dtype=float)
        start = np.random.default_rng(0).normal(size=n)
        vectors = scipy.sparse.linalg.eigsh(operator, count, which="LA", v0=start, tol=1e-6)[1]
    vectors = scale[:, None] * vectors[:, ::-1]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


def sgt(problem: Problem, vectors: Spectra, cost: Any = 3200.0) -> Outcome:
    """Minimise w.Dw + cost (Vw - g).C(Vw - g) with w.w = n, where D = diag(1, 4, 9, ...)."""

    def add(scores: jax.Array, number: jax.Array) -> tuple[jax.Array, None]:
        inside = (vectors.component == number)[:, None]
        targets, own = problem.targets * inside, vectors.vectors * inside
        solve = functools.partial(_scores, own, inside.sum(), targets.any(axis=1), cost)

        def solved() -> jax.Array:
            return jnp.where(inside, jax.vmap(solve, 1, 1)(targets), scores)

        return jax.lax.cond(targets.any(axis=0).sum() > 1, solved, lambda: scores), None

    scores = jax.lax.scan(add, problem.targets, vectors.solved)[0]
    return from_scores(scores, problem.components().sums(problem.targets) > 0)


def _scores(vectors: jax.Array, n: Any, labelled: jax.Array, cost: Any, mine: jax.Array) -> Any:
    ours, theirs = mine.sum(), labelled.sum() - mine.sum()
    high, low = root(ratio(theirs, ours)), -root(ratio(ours, theirs))
    costs = cost * labelled * ratio(labelled.sum() / 2, jnp.where(mine, ours, theirs))
    ranks = jnp.arange(1.0, vectors.shape[1] + 1)
    with jax.default_matmul_precision("highest"):
        # A vector that a small component lacks must not give the least eigenvalue.
        penalties = ranks**2 + (ranks >= n) * costs.sum()
        values, basis = jnp.linalg.eigh(jnp.diag(penalties) + vectors.T * costs @ vectors)
        pull = basis.T @ (vectors.T @ (costs * jnp.where(mine, high, low)))

        # The multiplier lies below the least eigenvalue, by as much as gives w its length.
        def halve(_: int, bounds: jax.Array) -> jax.Array:
            long = ((pull / (values - values[0] + jnp.exp(bounds.mean()))) ** 2).sum() > n
            return bounds.at[1 - long].set(bounds.mean())

        below = jnp.exp(jax.lax.fori_loop(0, 40, halve, jnp.array([-20.0, 40.0])).mean())
        return vectors @ (basis @ (pull / (values - values[0] + below))) - (high + low) / 2
