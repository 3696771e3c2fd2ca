"""Relaxation labeling (Rosenfeld, Hummel and Zucker, 1976), as replicator play of a game."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.marginals import solve
from jgt.checks import is_traced, real_array
from jgt.engine.solution import Solution
from jgt.succinct.game import strategies_of
from jgt.succinct.hypermatrix import Hypermatrix, polymatrix


class Consistency(NamedTuple):
    """Hummel and Zucker's (1983) measures of a labeling p, whose supports are q.

    Attributes:
        consistent: whether no object could get more support from other labels.
        strict: whether each would get less.
        average: the average local consistency, the sum of p_i(l) q_i(l).
    """

    consistent: jax.Array
    strict: jax.Array
    average: jax.Array


def labeling_game(compatibilities: Any, shape: tuple[int, ...], edges: Any = None) -> Hypermatrix:
    """The game in which label l earns object i the support q_i(l) = sum r_ij(l, m) p_j(m).

    Its Nash equilibria are the consistent labelings. `shape` is (n, k); see `relax` for the rest.
    """
    if len(shape) != 2:
        raise ValueError(f"probabilities must have shape (n, k), a row an object, not {shape}")
    (n, k), given = shape, real_array("compatibilities", compatibilities)
    if edges is None and given.shape == (k, k):
        edges = np.argwhere(~np.eye(n, dtype=bool))
    wanted = (n, n, k, k) if edges is None else (len(edges), k, k)
    if given.shape not in (wanted, (k, k)):
        raise ValueError(f"compatibilities has shape {given.shape}, not {wanted} or {(k, k)}")
    if edges is None and not is_traced(given):
        for i in np.flatnonzero(np.diagonal(given).any(axis=(0, 1)))[:1]:
            raise ValueError(f"compatibilities[{i}, {i}] must be zero: no object supports itself")
    return polymatrix(edges, given, np.full(n, k))


def relax(
    probabilities: Any,
    compatibilities: Any,
    edges: Any = None,
    *,
    steps: int | None = None,
    tol: Any = None,
    record: int | None = None,
) -> Solution:
    """Refine (n, k) label probabilities by p_i(l) <- p_i(l) q_i(l) / sum_m p_i(m) q_i(m).

    The result's `marginals` are the labeling. Under symmetric compatibilities, the average local
    consistency never falls (Pelillo, 1997). The other arguments are those of `solve`.

    Args:
        compatibilities: r_ij(l, m), what label m on j gives label l on i; it may be asymmetric or
            negative. (n, n, k, k); or (E, k, k) for `edges`; or one (k, k) for all.
        edges: (E, 2) directed pairs (i, j). None means all pairs.

    >>> found = relax([[0.9, 0.1], [0.4, 0.6]], np.eye(2))
    >>> found.marginals.argmax(axis=1).tolist()
    [0, 0]
    """
    game = labeling_game(compatibilities, _shape(probabilities), edges)
    return solve(game, "replicator", start=probabilities, steps=steps, tol=tol, record=record)


def consistency(
    probabilities: Any, compatibilities: Any, edges: Any = None, *, tol: Any = 1e-5
) -> Consistency:
    """Judge a labeling. Supports within `tol` of their range count as equal.

    >>> [float(x) for x in consistency([[1, 0], [1, 0]], np.eye(2))]
    [1.0, 1.0, 2.0]
    """
    game = labeling_game(compatibilities, _shape(probabilities), edges)
    support, chances = game.payoffs(probabilities), strategies_of(probabilities, game.sizes)
    least, most = game.form().limits()
    earned, slack = (chances * support).sum(axis=1), tol * (most - least)
    consistent = (support.max(axis=1) <= earned + slack + 1e-6 * jnp.abs(earned)).all()
    rivals = (support >= (support.max(axis=1) - slack)[:, None]).sum(axis=1)
    strict = consistent & (rivals == 1).all() & (jnp.max(chances, axis=1) > 1 - 100 * tol).all()
    return Consistency(consistent, strict, earned.sum())


def _shape(probabilities: Any) -> tuple[int, ...]:
    return tuple(real_array("probabilities", probabilities).shape)
