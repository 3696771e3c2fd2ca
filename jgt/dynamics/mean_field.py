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

_TRACE = 1e-6


@pytree
class MeanField(MixedRule):
    """`mf`: in turn, each player sets p_i(a) ~ exp(E[payoff of a]) against the others' strategies.

    The fixed points are the logit equilibria (McKelvey and Palfrey, 1995). On a model each move
    raises E[score] + entropy, which is `log_z`: a lower bound at every step.

    A hard zero counts as a large finite penalty. `log_z` is still a bound for the true model, so
    it is -inf if the strategies leave probability on one.

    Attributes:
        damping: the share of its old strategy that a player keeps, in [0, 1).

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [1.0]), jgt.MeanField())
    >>> print(f"{solution.marginals[0, 1]:.4f} {solution.log_z:.4f}")
    0.8808 1.1269
    """

    damping: Any = 0.0

    sequential: ClassVar[bool] = True
    is_implicit: ClassVar[bool] = True
    uses_key: ClassVar[bool] = False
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
        if model.potential(nodes) is None:
            return super().read(model, state)

        def bound(nodes: jax.Array) -> jax.Array:
            return jnp.asarray(model.potential(nodes)) + entropy(nodes).sum()

        log_z = bound(nodes)
        if model.allowed is not None:
            # A mere trace of probability on a hard zero would make the bound -inf.
            firm = jnp.where(nodes > _TRACE, nodes, 0)
            log_z = jnp.where(log_z == -jnp.inf, bound(firm / firm.sum(1, keepdims=True)), log_z)
        return Estimate(*model.report(nodes), log_z, log_z_kind="lower bound")
