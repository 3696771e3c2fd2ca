"""Games in which most payoffs are zero."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import checked_sizes, index_array, refuse_entries, shaped_array
from jgt.frozen import pytree, static
from jgt.graph.layout import add_at, look_up
from jgt.graph.structure import Vector, distinct_rows
from jgt.succinct.forms import Form
from jgt.succinct.game import SuccinctGame


@pytree
class _Listed(Form):
    profiles: Any
    values: jax.Array
    has: Any

    @property
    def allowed(self) -> jax.Array:
        return jnp.asarray(self.has, bool)

    def payoffs(self, strategies: jax.Array) -> jax.Array:
        index = jnp.arange(len(strategies)), self.profiles
        chances = jnp.pad(look_up(strategies, index), ((0, 0), (1, 1)), constant_values=1)
        before, after = (jax.lax.cumprod(chances, 1, reverse) for reverse in (False, True))
        return add_at(
            jnp.zeros_like(strategies), index, self.values * before[:, :-2] * after[:, 2:]
        )

    def limits(self) -> tuple[jax.Array, jax.Array]:
        return self.values.min(axis=0, initial=0), self.values.max(axis=0, initial=0)


@pytree
class Sparse(SuccinctGame):
    """See `sparse_game`."""

    values: jax.Array
    profiles: Vector = static()
    actions: Vector = static()

    @property
    def sizes(self) -> np.ndarray:
        return self.actions.values

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.values.shape[:-2]

    def form(self) -> Form:
        has = np.arange(self.shape[1]) < self.sizes[:, None]
        return _Listed(self.profiles.values, self.values, has.astype(np.int8))

    def _fill(self, table: np.ndarray) -> None:
        table[:, *self.profiles.values.T] = np.transpose(self.values)


def sparse_game(sizes: Any, profiles: Any, payoffs: Any) -> Sparse:
    """A game that pays the (M, n) `payoffs` at the (M, n) joint actions `profiles`, and else 0.

    Its expected payoffs cost M n.

    >>> meet = sparse_game([2] * 40, [[0] * 40, [1] * 40], [[1] * 40, [2] * 40])
    >>> meet.payoffs([0] + [1] * 39)[:2].tolist()
    [[0.0, 2.0], [0.0, 0.0]]
    """
    sizes = checked_sizes(sizes, "player")
    profiles = index_array("profiles", profiles, int(sizes.max()), "action")
    if profiles.size and profiles.shape[1:] != sizes.shape:
        raise ValueError(f"profiles has shape {profiles.shape}, not (M, {len(sizes)})")
    profiles = profiles.reshape(-1, len(sizes))
    refuse_entries("profiles", profiles, profiles >= sizes, "that player has fewer actions")
    first, kind = distinct_rows(profiles)
    for row in np.flatnonzero(first[kind] != np.arange(len(kind)))[:1]:
        raise ValueError(f"profiles[{row}] repeats profiles[{first[kind[row]]}]")
    values = shaped_array("payoffs", payoffs if len(profiles) else 0, profiles.shape)
    return Sparse(values, Vector(profiles), Vector(sizes))
