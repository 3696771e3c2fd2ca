"""What a solver reports."""

import enum
from dataclasses import KW_ONLY
from typing import Any

import jax

from jgt.frozen import pytree, static


class Status(enum.IntEnum):
    """How a run ended. Failure is data, so one bad model never aborts a batch."""

    CONVERGED = 0
    """The answer is exact, or the residual fell to the tolerance."""
    OUT_OF_STEPS = 1
    """The steps ran out before the residual fell to the tolerance."""
    FIXED_BUDGET = 2
    """It ran the steps asked for, and made no test of convergence."""
    NON_FINITE = 3
    """The model, the solver or the run held a NaN or an infinity. Do not use the answer."""
    IMPOSSIBLE = 4
    """The model with its evidence is proven to have no state of positive probability."""
    INFEASIBLE = 5
    """The search found no state of positive probability, though there may be one."""
    RUNS_DISAGREE = 6
    """Independent chains differ by more than chance allows, so they have not mixed."""


@pytree
class Estimate:
    """What a solver reads from its state, in the caller's order.

    Attributes:
        marginals: (n, k), padded with zeros. For spins, state 0 is -1 and state 1 is +1.
        edge_marginals: (E, k, k), indexed by the states of each edge's ends as given. None
            unless the model is pairwise.
        factor_marginals: one for each of the model's `tables` or edges, in its shape.
        possible: False if the model is proven to have no state of positive probability.
        log_z: the natural logarithm of the partition function, or None.
        error: the estimated mean error of the marginals, or None.
        doubt: a `Status` that the state itself shows, and 0 or None if it shows none.
        log_z_kind: "exact", "estimate", "upper bound", "lower bound" or None. The upper bound
            holds once the run has converged.
    """

    marginals: jax.Array
    edge_marginals: jax.Array | None = None
    factor_marginals: Any = None
    possible: jax.Array | None = None
    log_z: jax.Array | None = None
    error: jax.Array | None = None
    doubt: jax.Array | None = None
    log_z_kind: str | None = static(default=None)


@pytree
class History:
    """A run's estimates at every `record` steps. After convergence the rows repeat.

    Attributes:
        steps: (T,), the steps taken by each row.
        marginals: (T, n, k).
        log_z: (T,), or None.
        residual: (T,); infinite for a solver with no fixed point.
    """

    steps: jax.Array
    marginals: jax.Array
    log_z: jax.Array | None
    residual: jax.Array


@pytree
class Solution(Estimate):
    """An `Estimate`, and how the run that made it went.

    Attributes:
        status: an integer array that compares with `Status`.
        steps: the steps taken, those before a resumption included.
        residual: how far the last state is from a fixed point.
        state: pass it to `solve` to go on.
        history: a `History` if one was asked for.
        solver: the name of what ran.
    """

    _: KW_ONLY
    status: jax.Array
    steps: jax.Array
    residual: jax.Array
    state: Any
    history: History | None
    solver: str = static()

    @property
    def converged(self) -> jax.Array:
        return self.status == Status.CONVERGED
