"""The base of rules whose players draw actions, and whose marginals are frequencies of play."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.dynamics.rule import Rule
from jgt.dynamics.tally import Tally, no_play
from jgt.dynamics.turns import Turn, play
from jgt.engine.noise import ROUNDS, START, draw_noise, key_at, stream
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, no_residual
from jgt.frozen import pytree
from jgt.games.game import Game
from jgt.games.simplex import draw
from jgt.graph.layout import look_up


class SampledState(NamedTuple):
    """The state of a `SampledRule`.

    Attributes:
        step: the steps taken.
        seed: the run's random stream.
        actions: (k - 1, N), the last actions by seat.
        memory: the rule's own.
        tally: the counts so far.
    """

    step: jax.Array
    seed: jax.Array
    actions: jax.Array
    memory: Any
    tally: Tally


@pytree
class SampledRule(Rule[SampledState]):
    """A rule whose players draw an action from their response, and see each other's actions."""

    default_steps: ClassVar[int] = 10_000
    is_smooth: ClassVar[bool] = False
    counts_cliques: ClassVar[bool] = True

    @property
    def uncounted(self) -> Any:
        """The number of first rounds that the marginals leave out."""
        return 0

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> SampledState:
        seed = stream(self.required(key))
        strategies = model.uniform() if start is None else model.seat(start)
        actions = draw(strategies, jax.random.uniform(key_at(seed, START), strategies.shape[1:]))
        zero, tally = jnp.zeros((), jnp.int32), no_play(model, self.counts_cliques)
        return SampledState(zero, seed, actions, self.remember(strategies), tally)

    def advance(self, model: Game, state: SampledState, count: Any) -> tuple[SampledState, Info]:
        most = min(count, ROUNDS) if isinstance(count, int) else ROUNDS

        def stretch(number: jax.Array, state: SampledState) -> SampledState:
            rounds = jnp.minimum(count - number * ROUNDS, ROUNDS).astype(jnp.int32)
            noise = draw_noise(state.seed, state.step, len(model.floor), most)
            # A division in each round would be a kernel of its own, which small games feel.
            numbers = jnp.add.outer(jnp.arange(1, most + 1), state.step)
            shares = 1 / numbers.astype(model.floor.dtype)

            # Each round shifts the actions into a word of bits. Counting them, and above all
            # their pairs, then costs one pass in 32 rounds.
            def move(turn: Turn, held: tuple[Any, Any], index: jax.Array, start: Any) -> Any:
                turn = turn._replace(share=look_up(shares, index))
                strategies, memory = self.respond(turn, held[1])
                actions = draw(strategies, noise.uniforms(index, start, len(turn.floor)))
                return held[0] << 1 | actions, memory

            held = state.actions.astype(jnp.uint32), state.memory
            recent, memory = play(model, held, state.step, rounds, _last_actions, move)
            step = state.step + rounds
            counted = jnp.clip(step - self.uncounted, 0, rounds).astype(jnp.int32)
            tally = state.tally.add(model, recent, counted)
            return SampledState(step, state.seed, _last_actions((recent, memory)), memory, tally)

        state = jax.lax.fori_loop(0, -(-count // ROUNDS), stretch, state)
        return state, no_residual(state.step)

    def forget(self, state: SampledState) -> SampledState:
        return state._replace(tally=jax.tree.map(jnp.zeros_like, state.tally))

    def read(self, model: Game, state: SampledState) -> Estimate:
        return Estimate(*model.report(*frequencies(model, state)))


def frequencies(game: Game, state: SampledState) -> tuple[jax.Array, list[jax.Array]]:
    """The frequencies of play; until a round has been counted, those of the last actions."""
    missing = (state.tally.rounds == 0).astype(jnp.int32)
    return state.tally.add(game, state.actions.astype(jnp.uint32), missing).frequencies(game)


def _last_actions(held: tuple[jax.Array, Any]) -> jax.Array:
    return held[0] & 1 == 1
