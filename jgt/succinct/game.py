"""What every succinct game can do."""

import abc
import math
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_probabilities, index_array, is_traced, refuse_entries
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.succinct.forms import Form
from jgt.succinct.whole import whole_game

MOST_CELLS = 2**26
"""The most numbers in a game's normal form."""


class Labels(NamedTuple):
    """The names that a file gave. They may be empty, and may repeat."""

    title: str
    players: tuple[str, ...]
    strategies: tuple[tuple[str, ...], ...]


@pytree
class SuccinctGame(abc.ABC):
    """n players with up to k actions, which count from 0. Its payoffs are leaves.

    Attributes:
        labels: its names, or None.
    """

    _: KW_ONLY
    labels: Labels | None = static(default=None)

    @property
    @abc.abstractmethod
    def sizes(self) -> np.ndarray:
        """(n,), each player's number of actions."""

    @property
    @abc.abstractmethod
    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes that `stack` or `jax.vmap` gave it; () for one game."""

    @abc.abstractmethod
    def form(self) -> Form:
        """The game as equilibrium solvers see it."""

    @abc.abstractmethod
    def _fill(self, table: np.ndarray) -> None:
        """Add the payoffs to a normal form of zeros."""

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a profile of strategies, (n, k)."""
        return len(self.sizes), int(self.sizes.max())

    def game(self, sequential: bool = False) -> Game:
        """The game as learning rules see it."""
        return whole_game(self.form(), sequential)

    def payoffs(self, play: Any) -> jax.Array:
        """(n, k), what each action earns against the others' (n,) actions or (n, k) strategies."""
        if self.batch_shape:
            return jax.vmap(SuccinctGame.payoffs, (0, None))(self, play)
        payoffs: jax.Array = _payoffs(self.form(), strategies_of(play, self.sizes))
        return payoffs

    def table(self) -> np.ndarray:
        """The (n, k_1, ..., k_n) payoffs of the normal form, in float64."""
        if self.batch_shape or is_traced([self]):
            raise ValueError("only one concrete game can be expanded, not a batch or a traced one")
        digits = np.log10(self.sizes).sum() + math.log10(n := len(self.sizes))
        if digits > math.log10(MOST_CELLS) + 1e-9 or n >= 32:
            raise ValueError(
                f"the normal form of these {n} players would have about 10^{digits:.1f} payoffs; "
                "the limits are 2^26 payoffs and 31 players"
            )
        self._fill(table := np.zeros((n, *self.sizes)))
        return table


@jax.jit
def _payoffs(form: Form, strategies: jax.Array) -> jax.Array:
    return form.payoffs(strategies)


def strategies_of(play: Any, sizes: np.ndarray) -> Any:
    """(n, k) probabilities from actions, or from strategies that need not be padded."""
    (n,), k = sizes.shape, int(sizes.max())
    if is_traced(play):
        given = jnp.asarray(play)
        given = jax.nn.one_hot(given, k) if given.shape == (n,) else given.astype(float)
    elif np.ndim(play[0] if isinstance(play, list | tuple) and play else 0) == 1:
        rows = [np.pad(np.asarray(row, float), (0, max(k - len(row), 0))) for row in play]
        if any(len(row) > k for row in rows):
            raise ValueError(f"a strategy has over {k} probabilities, but no player has")
        given = np.array(rows)  # type: ignore[assignment]
    elif np.shape(play) == (n,):
        given = np.eye(k)[index_array("play", play, k, "action")]
    else:
        given = np.asarray(play, float)  # type: ignore[assignment]
    if given.shape != (n, k):
        raise ValueError(
            f"play has shape {given.shape}, not ({n},) actions or ({n}, {k}) strategies"
        )
    if isinstance(given, np.ndarray):
        check_probabilities("play", given)
        lacking = (given > 0) & (np.arange(k) >= sizes[:, None])
        refuse_entries("play", given, lacking, "that player has no such action")
    return given
