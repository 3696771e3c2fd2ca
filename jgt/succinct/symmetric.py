"""Games in which only the numbers of players who take each action matter."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from jgt.checks import finite_array, whole_number
from jgt.frozen import pytree, static
from jgt.games.arithmetic import safe_log
from jgt.graph.layout import look_up
from jgt.succinct.forms import Form
from jgt.succinct.game import SuccinctGame

# Expected payoffs hold a distribution over the counts for each player.
_MOST_NUMBERS = 2**29


@pytree
class Counting(Form):
    """Action 0 takes up the slack, so a row of counts also stands for those of fewer players.

    Attributes:
        table: (C, k).
        counts: (C, k).
        ranks: (k - 1, n + 1), what a running total of counts adds to the number of a row.
        fewer, more: (k - 1, C), the row with one player less or more on an action, or C.
    """

    table: jax.Array
    counts: Any
    ranks: Any
    fewer: Any
    more: Any

    @property
    def allowed(self) -> jax.Array:
        return jnp.ones((self.ranks.shape[1] - 1, self.counts.shape[1]), bool)

    def limits(self) -> tuple[jax.Array, jax.Array]:
        n = len(self.allowed)
        return jnp.full(n, self.table.min()), jnp.full(n, self.table.max())

    def pure_payoffs(self, actions: jax.Array) -> jax.Array:
        own = jax.nn.one_hot(actions, self.counts.shape[1], dtype=jnp.int32)
        return look_up(self.table, _rows(jnp.asarray(self.ranks), own.sum(axis=0) - own))

    def payoffs(self, strategies: jax.Array) -> jax.Array:
        """The counts of the players before each one meet the payoffs given those after it."""

        def joined(neighbours: Any, values: jax.Array, strategy: jax.Array) -> jax.Array:
            moved = [values.at[rows].get(mode="fill", fill_value=0) for rows in neighbours]
            return sum(map(jnp.multiply, strategy[1:], moved), strategy[0] * values)

        def forwards(chances: jax.Array, strategy: jax.Array) -> tuple[jax.Array, jax.Array]:
            return joined(self.fewer, chances, strategy), chances

        def backwards(values: jax.Array, player: Any) -> tuple[jax.Array, jax.Array]:
            earned = jnp.matmul(player[1], values, precision="highest")
            return joined(self.more, values, player[0]), earned

        nobody = jnp.zeros(len(self.table), self.table.dtype).at[0].set(1)
        before = jax.lax.scan(forwards, nobody, strategies)[1]
        return jax.lax.scan(backwards, self.table, (strategies, before), reverse=True)[1]

    def common_payoffs(self, strategy: jax.Array) -> jax.Array:
        """(1, k) payoffs if all others play one (1, k) strategy: a multinomial mean, in time C."""
        counts = self.counts.astype(strategy.dtype)
        logs = jnp.where(counts > 0, counts * jnp.maximum(safe_log(strategy), -1e30), 0)
        chances = jax.nn.softmax((logs - jax.lax.lgamma(counts + 1)).sum(axis=1))
        return jnp.matmul(chances, self.table, precision="highest")[None]


@pytree
class Symmetric(SuccinctGame):
    """See `symmetric`."""

    values: jax.Array
    players: int = static()

    @property
    def sizes(self) -> np.ndarray:
        return np.full(self.players, self.values.shape[-1], np.int32)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.values.shape[:-2]

    def form(self) -> Counting:
        return Counting(self.values, *_tables(*self.shape))

    def _fill(self, table: np.ndarray) -> None:
        (n, k), values = self.shape, np.asarray(self.values)
        actions: Any = np.indices(table.shape[1:], sparse=True)
        own = [np.eye(k, dtype=np.int16)[action] for action in actions]
        total = sum(own)
        for player in range(n):
            table[player] = values[_rows(_tables(n, k)[1], total - own[player]), actions[player]]


def symmetric(players: int, payoffs: Any, actions: int | None = None) -> Symmetric:
    """A game in which an action's payoff depends on how many of the *other* players take each.

    Args:
        payoffs: (C, k), for the rows of `action_counts(players - 1, k)`. Or a function from those
            counts to that array; then `actions` must give k.

    >>> crowding = symmetric(300, lambda others: -others, actions=2)
    >>> crowding.payoffs([0] * 100 + [1] * 200)[0].tolist()
    [-99.0, -200.0]
    """
    players = whole_number("players", players, least=1)
    if callable(payoffs) and actions is None:
        raise ValueError("a function for payoffs needs the number of actions: actions=...")
    given: Any = None if callable(payoffs) else finite_array("payoffs", payoffs)
    k = whole_number("actions", actions or np.shape(given)[-1:][0], least=1)
    if (rows := math.comb(players + k - 2, k - 1)) * max(players, k * k) > _MOST_NUMBERS:
        raise ValueError(
            f"{players} players with {k} actions have 10^{math.log10(rows):.1f} rows of counts; "
            "the limit for rows times players is 2^29"
        )
    if given is None:
        given = finite_array("payoffs", payoffs(action_counts(players - 1, k)))
    if given.shape != (rows, k):
        raise ValueError(f"payoffs has shape {given.shape}, but it needs ({rows}, {k})")
    return Symmetric(given, players)


def action_counts(players: int, actions: int) -> np.ndarray:
    """Every way (C, k) to count so many players over the actions, from all on action 0.

    >>> action_counts(2, 3).tolist()
    [[2, 0, 0], [1, 1, 0], [1, 0, 1], [0, 2, 0], [0, 1, 1], [0, 0, 2]]
    """
    if math.comb(players + actions - 1, actions - 1) * actions > _MOST_NUMBERS:
        raise ValueError(f"{players} players with {actions} actions need over 2^29 counts")
    # Column a is the number of players on action a or a later one.
    totals = np.array([[players]])
    for _ in range(actions - 1):
        choices = totals[:, -1] + 1
        later = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices, choices)
        totals = np.c_[np.repeat(totals, choices, axis=0), later]
    return -np.diff(totals, axis=1, append=0)


def _rows(ranks: Any, counts: Any) -> Any:
    """The numbers of (..., k) counts among `action_counts`."""
    totals = counts[..., :0:-1].cumsum(axis=-1)
    return ranks[np.arange(len(ranks)), totals].sum(axis=-1)


@functools.lru_cache(maxsize=4)
def _tables(n: int, k: int) -> tuple[np.ndarray, ...]:
    counts, places = action_counts(n - 1, k), np.arange(1, k)[:, None]
    ranks = scipy.special.comb(np.arange(n + 1) + places - 1, places).round().astype(np.int64)
    steps = np.eye(k, dtype=int)[1:, None] - np.eye(k, dtype=int)[0]
    moved = [
        np.where((there >= 0).all(axis=2), _rows(ranks, np.maximum(there, 0)), len(counts))
        for there in (counts - steps, counts + steps)
    ]
    return tuple(table.astype(np.int32) for table in (counts, ranks, *moved))
