"""Regret matching."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.sampled import SampledRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.simplex import complete, sum_actions


class Regrets(NamedTuple):
    """`gains[b - 1, a]` sums what action b gained over action 0 in the rounds that played a."""

    gains: jax.Array
    strategies: jax.Array


@pytree
class RegretMatching(SampledRule):
    """`nr`: all at once, players leave their last action in proportion to their regret.

    A player that took a switches to b with probability max(R(a, b), 0) / (k - 1), where
    R(a, b) is the average normalised payoff that it would have gained by playing b whenever it
    played a (Hart and Mas-Colell, 2000). Exploration keeps the swap regret from falling below
    the order of its square root, so the joint play is only an approximate correlated equilibrium.

    Attributes:
        exploration: the share of uniform play that is mixed in, in [0, 1].

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [1.0]), "nr", key=jax.random.key(0))
    >>> print(f"{solution.marginals[0, 1]:.1f}")
    0.9
    """

    exploration: Any = 0.01

    def __post_init__(self) -> None:
        check_interval("exploration", self.exploration, "[0, 1]")

    @property
    def name(self) -> str:
        return "nr"

    def remember(self, strategies: jax.Array) -> Regrets:
        gains = jnp.repeat(jnp.zeros_like(strategies)[:, None], len(strategies) + 1, axis=1)
        return Regrets(gains, strategies)

    def respond(self, turn: Turn, memory: Regrets) -> tuple[jax.Array, Regrets]:
        own = turn.own.astype(memory.gains.dtype)
        played = complete(own)
        gains = memory.gains + turn.gains()[:, None] * played

        # Over the rounds of the last action: what each other action gains over it, on average.
        row = sum_actions((gains * played).swapaxes(0, 1))
        earned = sum_actions(row * own)
        has = jnp.ones_like(played) if turn.allowed is None else turn.allowed.astype(own.dtype)
        allowed, others = has[1:], sum_actions(has) - 1
        arriving = allowed * jnp.maximum(row - earned, 0)
        leaving = has[0] * jnp.maximum(-earned, 0) + sum_actions(arriving)

        matched = own + (arriving - own * leaving) * turn.share / jnp.maximum(others, 1)
        # A player whose payoff cannot vary has no regret to move it, and plays uniformly instead.
        exploration = jnp.where(turn.ceiling > turn.floor, self.exploration, 1)
        strategies = (1 - exploration) * matched + exploration * allowed / (others + 1)
        return strategies, Regrets(gains, strategies)
