"""Gradient play: each player runs an optax optimiser on its own logits."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.rule import NashRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree, static
from jgt.games.simplex import complete, max_actions, prepend, sum_actions


class Descent(NamedTuple):
    """The (k, N) logits, and each player's own state of the optimiser."""

    logits: jax.Array
    optimiser: Any


@pytree
class GradientPlay(NashRule):
    """`gradient_play`: all at once, players climb their expected payoff in the logits of p.

    The gradient for action a is p(a) (u(a) - p.u), with u in units of the payoff's range.

    Attributes:
        optimizer: an optax optimiser; or a function, such as `optax.sgd`, that makes one from the
            `learning_rate`, which can then be vmapped. None is `optax.adam`.

    >>> import jgt, optax
    >>> dilemma = jgt.normal_form([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
    >>> jgt.solve(dilemma, GradientPlay(optax.rmsprop(0.1))).marginals.argmax(axis=1).tolist()
    [1, 1]
    """

    optimizer: Any = static(default=None)
    learning_rate: Any = 0.1

    takes_lanes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_interval("learning_rate", self.learning_rate, "(0, inf)")

    @property
    def name(self) -> str:
        return "gradient_play"

    def remember(self, strategies: jax.Array) -> Descent:
        logits = jnp.log(jnp.maximum(complete(strategies), 1e-30))
        return Descent(logits, jax.vmap(self._optimiser().init, -1, -1)(logits))

    def respond(self, turn: Turn, memory: Descent) -> tuple[jax.Array, Descent]:
        def chances(logits: jax.Array, allowed: jax.Array | None) -> jax.Array:
            logits = logits if allowed is None else jnp.where(allowed, logits, -jnp.inf)
            weights = jnp.exp(logits - jax.lax.stop_gradient(max_actions(logits)))
            return weights / sum_actions(weights)

        def player(mine: Descent, losses: jax.Array, allowed: jax.Array | None) -> Any:
            def loss(logits: jax.Array) -> jax.Array:
                return sum_actions(chances(logits, allowed) * losses)

            value = loss(mine.logits)
            slope = chances(mine.logits, allowed) * (losses - value)
            extras = {"value": value, "grad": slope, "value_fn": loss}
            move, state = self._optimiser().update(slope, mine.optimiser, mine.logits, **extras)
            logits = mine.logits + move
            return chances(logits, allowed)[1:], Descent(logits, state)

        return jax.vmap(player, -1, -1)(memory, prepend(*turn.losses()), turn.allowed)  # type: ignore[no-any-return]

    def _optimiser(self) -> Any:
        import optax

        given = self.optimizer or optax.adam
        return optax.with_extra_args_support(
            given(self.learning_rate) if callable(given) else given
        )
