"""Expected logit response, which on a model is naive mean field."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.rule import MixedRule, MixedState
from jgt.dynamics.turns import Turn
from jgt.engine.solution import Estimate
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import entropy, logit_response


@pytree
class MeanField(MixedRule):
    """`mf`: in turn, each player sets p_i(a) ~ exp(E[payoff of a]) against the others' strategies.

    The fixed points are the logit equilibria (McKelvey and Palfrey, 1995). On a model each move
    raises E[score] + entropy, which is `log_z`: a lower bound at every step.

    Attributes:
        damping: the share of its old strategy that a player keeps, in [0, 1).

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [1.0]), jgt.MeanField())
    >>> print(f"{solution.marginals[0, 1]:.4f} {solution.log_z:.4f}")
    0.8808 1.1269
    """

    damping: Any = 0.0

    sequential: ClassVar[bool] = True
    default_steps: ClassVar[int] = 10_000

    def __post_init__(self) -> None:
        check_interval("damping", self.damping, "[0, 1)")

    @property
    def name(self) -> str:
        return "mf"

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        response = logit_response(turn.payoffs.advantages)
        return self.damping * turn.own + (1 - self.damping) * response, None

    def unrest(self, turn: Turn, memory: None) -> jax.Array:
        return jnp.abs(logit_response(turn.payoffs.advantages) - turn.own)

    def read(self, model: Game, state: MixedState) -> Estimate:
        nodes = model.unseat(state.strategies)
        potential = model.potential(nodes)
        if potential is None:
            return super().read(model, state)
        log_z = potential + entropy(nodes).sum()
        return Estimate(*model.report(nodes), log_z, log_z_kind="lower bound")
