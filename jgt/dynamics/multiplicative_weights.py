"""Multiplicative weights, which has no external regret."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.dynamics.sampled import SampledRule
from jgt.dynamics.turns import Turn
from jgt.frozen import pytree
from jgt.games.simplex import logit_response, logits_of


class Weights(NamedTuple):
    """(k - 1, N) log weights. Plain weights would underflow, and never recover."""

    logits: jax.Array

    @property
    def strategies(self) -> jax.Array:
        return logit_response(self.logits)


@pytree
class MultiplicativeWeights(SampledRule):
    """`mw_er` and `mw_er_cf`: all at once, p_{t+1}(a) ~ p_t(a) (1 - eta_t loss_t(a)).

    The loss is one minus the payoff against the others' last actions, scaled to [0, 1] by the
    range that the player's payoff can take. With the default step size, the joint play tends to
    the coarse correlated equilibria (Blum and Mansour, 2007).

    Attributes:
        step_size: eta, in (0, 1): a number, or a schedule (such as optax's) of the steps taken.
            None means min(sqrt(ln 2), sqrt(ln k / t)). `mw_er_cf` has 0.01.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([], [], [1.0]), "mw_er", key=jax.random.key(0))
    >>> print(f"{solution.marginals[0, 1]:.2f}")
    1.00
    """

    step_size: Any = None

    def __post_init__(self) -> None:
        if callable(self.step_size):
            object.__setattr__(self, "step_size", jax.tree_util.Partial(self.step_size))
        elif self.step_size is not None:
            check_interval("step_size", self.step_size, "(0, 1)")

    @property
    def name(self) -> str:
        return "mw_er" + self._suffix

    @property
    def _suffix(self) -> str:
        return "" if self.step_size is None or callable(self.step_size) else "_cf"

    def remember(self, strategies: jax.Array) -> Any:
        return Weights(logits_of(strategies))

    def respond(self, turn: Turn, memory: Any) -> tuple[jax.Array, Any]:
        memory = Weights(discount(memory.logits, self.rate(turn), *turn.losses()))
        return memory.strategies, memory

    def rate(self, turn: Turn) -> jax.Array:
        """The step size in this turn's round."""
        dtype = turn.floor.dtype
        if self.step_size is None:
            squared = math.log(len(turn.own) + 1) * turn.share
            return jnp.sqrt(jnp.minimum(math.log(2), squared))
        if callable(self.step_size):
            return jnp.asarray(jnp.vectorize(self.step_size)(turn.round - 1), dtype)
        return jnp.asarray(self.step_size, dtype)


def discount(logits: jax.Array, rate: jax.Array, first: jax.Array, rest: jax.Array) -> jax.Array:
    """Multiply each weight by 1 - rate * loss, given the loss of action 0 and of the rest."""
    return logits + jnp.log((1 - rate * rest) / (1 - rate * first))
