"""Multiplicative weights with no swap regret."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.dynamics.multiplicative_weights import MultiplicativeWeights, discount
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.simplex import complete, logits_of, stationary


class Learners(NamedTuple):
    """The (k - 1, k, N) log weights of one learner for each action, and the last strategies."""

    logits: jax.Array
    strategies: jax.Array


@pytree
class SwapRegret(MultiplicativeWeights):
    """`mw_sr` and `mw_sr_cf`: Blum and Mansour's (2007) reduction of swap to external regret.

    A player runs one multiplicative-weights learner for each of its actions, and charges it
    the losses scaled by that action's probability. It plays the stationary distribution of the
    learners' strategies. With the default step size, the joint play tends to the correlated
    equilibria. `step_size` is as in `MultiplicativeWeights`; `mw_sr_cf` has 0.01.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [-1.0]), "mw_sr", key=jax.random.key(0))
    >>> print(f"{solution.marginals[0, 0]:.1f}")
    1.0
    """

    @property
    def name(self) -> str:
        return "mw_sr" + self._suffix

    def remember(self, strategies: jax.Array) -> Learners:
        logits = jnp.repeat(logits_of(strategies)[:, None], len(strategies) + 1, axis=1)
        return Learners(logits, strategies)

    def respond(self, turn: Turn, memory: Any) -> tuple[jax.Array, Learners]:
        first, rest = turn.losses()
        rates = self.rate(turn) * complete(memory.strategies)
        logits = discount(memory.logits, rates, first, rest[:, None])
        strategies = stationary(logits)
        return strategies, Learners(logits, strategies)
