"""Predictive regret matching+, the quickest way here to a correlated equilibrium."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.dynamics.rule import MixedRule, MixedState
from jgt.dynamics.turns import Turn
from jgt.engine.solution import Estimate
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.games.simplex import balanced, complete, sum_actions

# Beside the largest regret, this rate back to its own strategy holds a player who has none.
_INERTIA = 1e-10


class Ledger(NamedTuple):
    """The summed regrets, (k, N) or (k, k, N), and the (k - 1, N) average strategies."""

    regrets: jax.Array
    average: jax.Array


@pytree
class PredictiveRegretMatching(MixedRule):
    """`prm`: all at once, players follow their summed regrets R plus the last round's r.

        R <- max(R + r, 0),    p ~ max(R + r, 0)

    With `swaps`, r(a, b) is p(a) times what b gains over a, and p is the stationary strategy for
    those rates. The average play, with round t weighing t, tends to the correlated equilibria;
    without `swaps`, to the coarse ones (Farina, Kroer and Sandholm, 2021). It has no step size.
    The marginals are that average, since the strategies themselves may cycle.

    >>> import jgt
    >>> pennies = jgt.normal_form([[[3, 0], [0, 1]], [[-3, 0], [0, -1]]])
    >>> print(f"{jgt.solve(pennies, 'prm').marginals[0, 0]:.2f}")
    0.25
    """

    swaps: bool = static(default=False)

    default_steps: ClassVar[int] = 10_000
    default_tol: ClassVar[float] = 0.0
    uses_key: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "prm"

    def remember(self, strategies: jax.Array) -> Ledger:
        shape = *[len(strategies) + 1] * (1 + self.swaps), *strategies.shape[1:]
        return Ledger(jnp.zeros_like(strategies, shape=shape), strategies)

    def respond(self, turn: Turn, memory: Ledger) -> tuple[jax.Array, Ledger]:
        own = complete(turn.own)
        regrets = turn.regrets(own)
        if self.swaps:
            has = 1 if turn.allowed is None else turn.allowed[:, None] & turn.allowed
            regrets = has * own * (regrets[:, None] - regrets)
        summed = jnp.maximum(memory.regrets + regrets, 0)
        weights = jnp.maximum(summed + regrets, 0)
        total = sum_actions(sum_actions(weights) if self.swaps else weights)
        weights /= jnp.where(total > 0, total, 1)
        if self.swaps:
            strategies = balanced(weights + _INERTIA * own[:, None])
        else:
            strategies = jnp.where(total > 0, weights[1:], turn.own)
        step = (strategies - memory.average) * (2 * turn.share / (1 + turn.share))
        return strategies, Ledger(summed, memory.average + step)

    def read(self, model: Game, state: MixedState) -> Estimate:
        return super().read(model, state._replace(strategies=state.memory.average))
