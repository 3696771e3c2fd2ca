"""Discrete replicator dynamics, which on a labeling problem is relaxation labeling."""

import jax
import jax.numpy as jnp

from jgt.dynamics.rule import MixedState, NashRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import prepend, profile_of, sum_actions


@pytree
class Replicator(NashRule):
    """`replicator`: all at once, p_i(a) <- p_i(a) q_i(a) / sum_b p_i(b) q_i(b), for payoffs q.

    This is the update of Rosenfeld, Hummel and Zucker (1976). If a player's payoff can be
    negative, it is first raised so that its least is 0. An action of probability 0 never returns,
    so it has converged when no other action earns more than the average.

    >>> import jgt
    >>> agree = jgt.polymatrix([(0, 1), (1, 0)], [[1, 0], [0, 1]])
    >>> start = [[0.6, 0.4], [0.5, 0.5]]
    >>> print(f"{jgt.solve(agree, 'replicator', start=start, steps=2).marginals[1, 0]:.4f}")
    0.6923
    """

    @property
    def name(self) -> str:
        return "replicator"

    def remember(self, strategies: jax.Array) -> jax.Array:
        """All k probabilities, since 1 less the others would round a small one to zero."""
        return profile_of(strategies).swapaxes(0, 1)

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> MixedState:
        state = super().init(model, start=start)
        return state if start is None else state._replace(memory=model.seat_all(start))

    def respond(self, turn: Turn, memory: jax.Array) -> tuple[jax.Array, jax.Array]:
        baseline, advantages = turn.payoffs
        support = prepend(baseline, baseline + advantages) - jnp.minimum(turn.floor, 0)
        memory = replicate(memory, jnp.maximum(support, 0))
        return memory[1:], memory

    def unrest(self, turn: Turn, memory: jax.Array) -> jax.Array:
        return jnp.where(memory > 0, turn.regrets(memory), 0)


def replicate(strategies: jax.Array, support: jax.Array, axis: int = 0) -> jax.Array:
    """One step, for payoffs that are not negative. A player who earns nothing stays as it is."""
    strategies, support = (jnp.moveaxis(x, axis, 0) for x in (strategies, support))
    weights = strategies * support
    total = sum_actions(weights)
    still = total == 0
    return jnp.moveaxis(jnp.where(still, strategies, weights / jnp.where(still, 1, total)), 0, axis)
