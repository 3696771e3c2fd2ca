"""Sequential best response, which on a model is iterated conditional modes."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp

from jgt.dynamics.rule import MixedRule, MixedState, infeasible
from jgt.dynamics.turns import Turn
from jgt.engine.solution import Estimate, Status
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import best_action, complete, draw, sum_actions


@pytree
class BestResponse(MixedRule):
    """`best_response`: in turn, each player takes its best action, unless it gains nothing.

    On a model the score rises with every change, so play stops at a pure Nash equilibrium: a
    local MAP assignment, which the one-hot marginals hold. With a key it starts from random
    actions; without one, from each player's best response to uniform play.

    >>> import jgt
    >>> model = jgt.ising([(0, 1)], [-1.0], [0.5, 0.0])
    >>> jgt.solve(model, jgt.BestResponse()).marginals.argmax(axis=1).tolist()
    [1, 0]
    """

    sequential: ClassVar[bool] = True
    check_every: ClassVar[int] = 4
    is_smooth: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "best_response"

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> MixedState:
        state = super().init(model, start=start)
        if key is not None:
            actions = draw(state.strategies, jax.random.uniform(key, model.floor.shape))
        elif start is not None:
            actions = best_action(state.strategies - complete(state.strategies)[0])
        else:
            actions = best_action(model.payoffs(state.strategies).advantages)
        return state._replace(strategies=actions)

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        advantages = turn.payoffs.advantages
        best = best_action(advantages)
        gain = sum_actions(jnp.where(best, advantages, 0) - jnp.where(turn.own, advantages, 0))
        return jnp.where(gain > 0, best, turn.own), None

    def read(self, model: Game, state: MixedState) -> Estimate:
        doubt = jnp.where(infeasible(model, state.strategies), Status.INFEASIBLE, 0)
        return dataclasses.replace(super().read(model, state), doubt=doubt)
