"""Fictitious play, and its smooth form."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.rule import MixedState, NashRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import max_actions, prepend, sum_actions


@pytree
class FictitiousPlay(NashRule):
    """`fictitious_play`: all at once, players take a best response to the others' average play.

    Ties are shared evenly. The marginals are those averages, in which the start counts as one
    round. They tend to a Nash equilibrium in two-player zero-sum games (Robinson, 1951) and in
    potential games (Monderer and Shapley, 1996).

    >>> import jgt
    >>> pennies = jgt.normal_form([[[3, 0], [0, 1]], [[-3, 0], [0, -1]]])
    >>> bool(jgt.gap(pennies, jgt.solve(pennies, "fictitious_play")) < 0.03)
    True
    """

    is_smooth: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "fictitious_play"

    def response(self, turn: Turn) -> jax.Array:
        payoffs = prepend(jnp.zeros_like(turn.payoffs.baseline), turn.payoffs.advantages)
        # XLA may compute a payoff twice, and round it differently each time.
        rounding = 4 * jnp.finfo(payoffs.dtype).eps * (abs(turn.floor) + abs(turn.ceiling))
        best = (payoffs >= max_actions(payoffs) - rounding).astype(payoffs.dtype)
        return jnp.divide(best[1:], sum_actions(best))

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        return turn.own + (self.response(turn) - turn.own) * (turn.share / (1 + turn.share)), None


@pytree
class SmoothFictitiousPlay(FictitiousPlay):
    """`smooth_fp`: fictitious play with the response p(a) ~ exp(`rationality` * payoff of a).

    Its rest points are the logit equilibria (Fudenberg and Kreps, 1993), so with a rationality
    of 1 they are those of mean field. The residual is the distance from that response. Round t
    weighs 1 / (2 sqrt t), since with 1 / t that distance would fall too slowly to converge.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [1.0]), SmoothFictitiousPlay(0.5))
    >>> print(f"{solution.marginals[0, 1]:.3f}")
    0.731
    """

    rationality: Any = 1.0

    is_smooth: ClassVar[bool] = True
    is_implicit: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_interval("rationality", self.rationality, "(0, inf)")

    @property
    def name(self) -> str:
        return "smooth_fp"

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        return turn.own + (self.response(turn) - turn.own) * jnp.sqrt(turn.share / 4), None

    def response(self, turn: Turn) -> jax.Array:
        return turn.logit_response(self.rationality)

    def iterate(self, model: Game, state: MixedState) -> MixedState:
        """A step of a fixed size, since the real ones have become tiny."""
        return super().iterate(model, state._replace(step=jnp.full_like(state.step, 6)))

    def unrest(self, turn: Turn, memory: None) -> jax.Array:
        return jnp.abs(self.response(turn) - turn.own)
