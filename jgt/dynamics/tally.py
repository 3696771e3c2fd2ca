"""Counts of play, taken from a *history*: a word for each action, with a bit for each round."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.games.factors import outer
from jgt.games.game import Game
from jgt.games.simplex import complete, prepend, sum_actions
from jgt.graph.layout import add_at, look_up

# In a larger table, finding the one entry of each round is quicker than visiting all.
_VISITED = 256


class Tally(NamedTuple):
    """Counts of play, in integers because a float32 stalls at 2^24.

    Attributes:
        rounds: the rounds counted.
        actions: (k - 1, N), how often each player took each action.
        joints: for each of the game's cliques (k_1, ..., k_a, F), how often its players took each
            combination of actions. Empty if they are not counted.
    """

    rounds: jax.Array
    actions: jax.Array
    joints: list[jax.Array]

    def add(self, game: Game, recent: jax.Array, rounds: jax.Array) -> "Tally":
        """Count the last `rounds` (up to 32) rounds of a (k - 1, N) history, all at once."""
        window = jnp.where(rounds > 0, ~jnp.uint32(0) >> (32 - rounds).astype(jnp.uint32), 0)
        # A player takes one action a round, so the sum of its rows is their union.
        history = prepend(~sum_actions(recent), recent)

        def ones(bits: jax.Array) -> jax.Array:
            return jax.lax.population_count(bits & window).astype(jnp.int32)

        def added(counts: jax.Array, seats: jax.Array, shape: tuple[int, ...]) -> jax.Array:
            if math.prod(shape) > _VISITED:
                return _round_by_round(counts, look_up(_numbers(history), seats), rounds)
            places = zip(shape, seats, strict=True)
            rows = [jax.vmap(look_up, (0, None))(history[:k], players) for k, players in places]
            return counts + ones(outer(rows, jnp.bitwise_and))

        groups = zip(self.joints, game.cliques(), strict=False)
        joints = [added(counts, *clique) for counts, clique in groups]
        return Tally(self.rounds + rounds, self.actions + ones(recent), joints)

    def frequencies(self, game: Game) -> tuple[jax.Array, list[jax.Array]]:
        """The frequencies of players' actions (n, k), and of the cliques' joint actions."""
        actions = look_up(complete(self.actions, self.rounds).T, game.layout.seats)
        rounds = self.rounds.astype(game.floor.dtype)
        return actions / rounds, [counts / rounds for counts in self.joints]


def no_play(game: Game, cliques: bool) -> Tally:
    zeros = functools.partial(jnp.zeros, dtype=jnp.int32)
    joints = [zeros((*shape, seats.shape[1])) for seats, shape in game.cliques() if cliques]
    return Tally(zeros(()), zeros((game.actions - 1, len(game.floor))), joints)


def _numbers(history: jax.Array) -> jax.Array:
    """(N, 32), the number of the action in each round, put together one binary digit at a time."""
    ages = np.arange(32, dtype=np.uint32).reshape(-1, *[1] * (history.ndim - 2))
    digits = range((len(history) - 1).bit_length())
    words = (sum_actions(history[np.flatnonzero(np.arange(len(history)) >> d & 1)]) for d in digits)
    parts = ((word[:, None] >> ages & 1) << d for d, word in enumerate(words))
    return functools.reduce(jnp.add, parts).astype(jnp.int32)


def _round_by_round(counts: jax.Array, numbers: jax.Array, rounds: jax.Array) -> jax.Array:
    """Add the latest `rounds` of (a, F, 32) actions to their tables."""
    clique, age, *lanes = np.indices(numbers.shape[1:], np.int32, sparse=True)
    return add_at(counts, (*numbers, clique, *lanes), (rounds > age).astype(jnp.int32))
