"""Optimistic multiplicative weights."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.rule import NashRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.simplex import logits_of, max_actions, prepend, sum_actions


class Forecast(NamedTuple):
    """The (k, N) log weights, with 0 for the largest, and the losses that they count twice."""

    logits: jax.Array
    losses: jax.Array


@pytree
class OptimisticWeights(NashRule):
    """`omw`: all at once, p_{t+1}(a) ~ p_t(a) exp(eta (2 u_t(a) - u_{t-1}(a))).

    u is the expected payoff, in units of the range of the player's payoff. Counting the last one
    twice damps the cycles of plain multiplicative weights: in a zero-sum game with one
    equilibrium, the strategies themselves tend to it (Daskalakis and Panageas, 2019).

    Attributes:
        step_size: eta.

    >>> import jgt
    >>> pennies = jgt.normal_form([[[3, 0], [0, 1]], [[-3, 0], [0, -1]]])
    >>> print(f"{jgt.solve(pennies, 'omw').marginals[0, 0]:.4f}")
    0.2500
    """

    step_size: Any = 1.0

    def __post_init__(self) -> None:
        check_interval("step_size", self.step_size, "(0, inf)")

    @property
    def name(self) -> str:
        return "omw"

    def remember(self, strategies: jax.Array) -> Forecast:
        logits = prepend(jnp.zeros_like(strategies[0]), logits_of(strategies))
        return Forecast(logits, jnp.zeros_like(logits))

    def respond(self, turn: Turn, memory: Forecast) -> tuple[jax.Array, Forecast]:
        losses = prepend(*turn.losses())
        logits = memory.logits - self.step_size * (2 * losses - memory.losses)
        # Relative to a dominated action 0 they would grow, and lose their digits.
        logits -= max_actions(logits)
        return jnp.exp(logits[1:]) / sum_actions(jnp.exp(logits)), Forecast(logits, losses)
