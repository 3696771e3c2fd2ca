"""The base of every learning rule, and of those that play mixed strategies."""

import abc
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.dynamics.turns import Turn, play
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, Solver, State
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import complete


@pytree
class Rule(Solver[Game, State]):
    """A way for players to respond to their payoffs. Subclass `MixedRule` or `SampledRule`.

    Arrays follow `jgt.games.simplex`, with players on the axis after the actions. They may
    have further trailing axes: index and reduce by leading axes only, or set `takes_lanes`
    to False.
    """

    takes_lanes: ClassVar[bool] = True
    sequential: ClassVar[bool] = False
    """Whether players move one colour class at a time, and not all at once."""

    def remember(self, strategies: jax.Array) -> Any:
        """What players who start from these strategies keep between rounds: any pytree."""
        return None

    @abc.abstractmethod
    def respond(self, turn: Turn, memory: Any) -> tuple[jax.Array, Any]:
        """A block's next strategies, and what it keeps."""

    def prepare(self, model: Any) -> Game:
        game: Game = model.game(self.sequential)
        return game

    def step(self, model: Game, state: State) -> tuple[State, Info]:
        return self.advance(model, state, 1)


def infeasible(game: Game, actions: jax.Array) -> jax.Array:
    """Whether these (k - 1, N) actions have probability zero in the model behind the game."""
    potential = game.potential(game.unseat(actions))
    return jnp.array(False) if potential is None else potential == -jnp.inf


class MixedState(NamedTuple):
    """The steps taken, the (k - 1, N) strategies by seat, and the rule's memory."""

    step: jax.Array
    strategies: jax.Array
    memory: Any


@pytree
class MixedRule(Rule[MixedState]):
    """A rule whose players respond to each other's strategies, which are its marginals.

    It has converged when no player's response differs from its strategy.
    """

    default_tol: ClassVar[float] = 1e-6

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> MixedState:
        strategies = model.uniform() if start is None else model.seat(start)
        return MixedState(jnp.zeros((), jnp.int32), strategies, self.remember(strategies))

    def advance(self, model: Game, state: MixedState, count: Any) -> tuple[MixedState, Info]:
        strategies, memory = play(
            model,
            (state.strategies, state.memory),
            state.step,
            count,
            show=lambda held: held[0],
            move=lambda turn, held, *_: self.respond(turn, held[1]),
        )
        step = state.step + count
        limits = model.floor, model.ceiling, model.allowed
        turn = Turn(model.payoffs(strategies), strategies, step + 1, 1 / (step + 1), *limits)
        return MixedState(step, strategies, memory), Info(
            self.unrest(turn, memory).max(axis=(0, 1))
        )

    def unrest(self, turn: Turn, memory: Any) -> jax.Array:
        """How far each action of each player is from a fixed point."""
        return jnp.abs(self.respond(turn, memory)[0].astype(turn.floor.dtype) - turn.own)

    def read(self, model: Game, state: MixedState) -> Estimate:
        return Estimate(*model.report(model.unseat(state.strategies)))


@pytree
class NashRule(MixedRule):
    """A mixed rule whose steps may shrink anywhere, so it has converged only at an equilibrium.

    Its residual is the largest regret, in units of the range of the player's payoff.
    """

    default_steps: ClassVar[int] = 10_000
    uses_key: ClassVar[bool] = False

    def unrest(self, turn: Turn, memory: Any) -> jax.Array:
        return turn.regrets(complete(turn.own))
