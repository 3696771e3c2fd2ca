"""Regret matching."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.sampled import SampledRule
from jgt.dynamics.turns import Turn
from jgt.games.simplex import complete, sum_actions
from jgt.pytree import pytree


class Regrets(NamedTuple):
    """The summed regret (k, k, N) for playing action a and not b, and the last strategies."""

    sums: jax.Array
    strategies: jax.Array


@pytree
class RegretMatching(SampledRule):
    """`nr`: all at once, players leave their last action in proportion to their regret.

    A player that took a switches to b with probability max(R(a, b), 0) / (k - 1), where
    R(a, b) is the average normalised payoff that it would have gained by playing b whenever it
    played a (Hart and Mas-Colell, 2000). The joint play tends to the approximate correlated
    equilibria.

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
        actions, players = len(strategies) + 1, strategies.shape[1]
        return Regrets(jnp.zeros((actions, actions, players), strategies.dtype), strategies)

    def respond(self, turn: Turn, memory: Regrets) -> tuple[jax.Array, Regrets]:
        first, rest = turn.losses()
        losses = jnp.concatenate([first[None], rest])
        played = complete(turn.own.astype(rest.dtype))
        sums = memory.sums + played[:, None] * (losses[:, None] - losses)

        allowed = jnp.ones_like(rest) if turn.allowed is None else turn.allowed.astype(rest.dtype)
        others = sum_actions(allowed)
        regrets = jnp.maximum(sum_actions(played[:, None] * sums), 0) / turn.round
        switches = regrets / jnp.maximum(others, 1)
        leaving = switches[0] + sum_actions(allowed * switches[1:])
        matched = allowed * switches[1:] + played[1:] * (1 - leaving)
        strategies = (1 - self.exploration) * matched + self.exploration * allowed / (others + 1)
        return strategies, Regrets(sums, strategies)
