"""Predictive regret matching+, the quickest way here to a correlated equilibrium."""

from typing import ClassVar

import jax
import jax.numpy as jnp

from jgt.dynamics.rule import NashRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree, static
from jgt.games.simplex import balanced, complete, sum_actions

# Beside the largest regret, this rate back to its own strategy holds a player who has none.
_INERTIA = 1e-10


@pytree
class PredictiveRegretMatching(NashRule):
    """`prm`: all at once, players follow their summed regrets R plus the last round's r.

        R <- max(R + r, 0),    p ~ max(R + r, 0)

    With `swaps`, r(a, b) is p(a) times what b gains over a, and p is the stationary strategy for
    those rates. The average play, with round t weighing t, tends to the correlated equilibria;
    without `swaps`, to the coarse ones (Farina, Kroer and Sandholm, 2021). It has no step size.

    >>> import jgt
    >>> pennies = jgt.normal_form([[[3, 0], [0, 1]], [[-3, 0], [0, -1]]])
    >>> print(jgt.solve(pennies, "prm").marginals[0].round(3))
    [0.25 0.75]
    """

    swaps: bool = static(default=False)

    is_smooth: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "prm"

    def remember(self, strategies: jax.Array) -> jax.Array:
        k = len(strategies) + 1
        return jnp.zeros_like(strategies, shape=(*[k] * (1 + self.swaps), *strategies.shape[1:]))

    def respond(self, turn: Turn, memory: jax.Array) -> tuple[jax.Array, jax.Array]:
        own = complete(turn.own)
        regrets = turn.regrets(own)
        if self.swaps:
            has = 1 if turn.allowed is None else turn.allowed[:, None] & turn.allowed
            regrets = has * own * (regrets[:, None] - regrets)
        memory = jnp.maximum(memory + regrets, 0)
        weights = jnp.maximum(memory + regrets, 0)
        total = sum_actions(sum_actions(weights) if self.swaps else weights)
        weights /= jnp.where(total > 0, total, 1)
        if self.swaps:
            return balanced(weights + _INERTIA * own[:, None]), memory
        return jnp.where(total > 0, weights[1:], turn.own), memory
