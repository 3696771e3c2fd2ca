"""Groups of factors that share a shape. The factor axis comes after those of the states."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree, static
from jgt.games.arithmetic import Arithmetic, expectation, finite, shift
from jgt.graph.layout import look_up
from jgt.reductions import total

Array = jax.Array


def flat_outer(vectors: Sequence[Array], times: Any = jnp.multiply) -> Array:
    """The (k_1 ... k_a, F) products of a arrays of (k_i, F).

    Tables are reduced in this flat form, since jaxlib 0.10.2 can crash on seven axes or more.
    """
    return functools.reduce(lambda a, b: jax.lax.collapse(times(a[:, None], b), 0, 2), vectors)


def outer(vectors: Sequence[Array], times: Any = jnp.multiply) -> Array:
    """The same as (k_1, ..., k_a, F)."""
    flat = flat_outer(vectors, times)
    return flat.reshape(*map(len, vectors), *flat.shape[1:])


@pytree
class Factors:
    """F factors with a table each.

    Attributes:
        scopes: (a, F).
        values: (k_1, ..., k_a, F) log potentials.
    """

    scopes: Any
    values: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[: len(self.scopes)]

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes of a table's states."""
        return tuple(range(len(self.scopes)))

    @property
    def tables(self) -> Array:
        return self.values

    @property
    def flat(self) -> Array:
        """The tables as (k_1 ... k_a, F)."""
        return jax.lax.collapse(self.tables, 0, len(self.scopes))

    def holding(self, values: Array) -> Self:
        return dataclasses.replace(self, values=values)

    def on(self, scopes: Array) -> Self:
        return dataclasses.replace(self, scopes=scopes)

    def scaled(self, factor: Array) -> Self:
        """The log potentials times a positive number, or one for each factor."""
        return self.holding(
            jnp.where(self.values == -jnp.inf, -jnp.inf, finite(self.values) * factor)
        )

    def columns(self, nodes: Array) -> list[Array]:
        """For each place in the scopes, the (k_i, F) columns of a (k, n) array."""
        places = zip(self.shape, self.scopes, strict=True)
        return [look_up(nodes, (slice(size), variables)) for size, variables in places]

    def at(self, states: Array) -> Array:
        """The (F,) log potentials of (n,) states."""
        return look_up(self.values, (*look_up(states, self.scopes), jnp.arange(self.count)))

    @property
    def count(self) -> int:
        return int(self.scopes.shape[1])

    def top(self) -> Array:
        """The (F,) largest log potentials, or 0 where there is no finite one."""
        return shift(self.flat.max(axis=0))

    def bottom(self) -> Array:
        """The (F,) least finite log potentials."""
        return jnp.where(self.flat > -jnp.inf, self.flat, self.top()).min(axis=0)

    def shifted(self) -> tuple[Self, Array]:
        """Factors that are safe to exponentiate, and the (F,) constants taken from them."""
        top = self.top()
        return self.holding(self.values - top), top

    def send(self, arithmetic: Arithmetic, inputs: Sequence[Array]) -> list[Array]:
        """For each place, the total over all other places of the table times their inputs.

        The values must be held in that arithmetic.
        """
        times, trailing = arithmetic.times, self.values.shape[len(inputs) :]

        def to(place: int) -> Array:
            before, after = math.prod(self.shape[:place]), math.prod(self.shape[place + 1 :])
            terms = self.values.reshape(before, self.shape[place], after, *trailing)
            if inputs[:place]:
                terms = times(terms, flat_outer(inputs[:place], times)[:, None, None])
            if inputs[place + 1 :]:
                terms = times(terms, flat_outer(inputs[place + 1 :], times))
            return arithmetic.total(terms, (0, 2))

        return list(map(to, self.axes))

    def mean(self, strategies: Sequence[Array]) -> Array:
        """The (F,) expected log potentials of independent (k_i, F) distributions."""
        return total(expectation(flat_outer(strategies), self.flat), 0)


@pytree
class Agreements(Factors):
    """Potts factors, which cost k and not k^2: `values` (F,) count when both ends agree."""

    states: int = static()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.states, self.states

    @property
    def tables(self) -> Array:
        return jnp.where(np.eye(self.states, dtype=bool)[..., None], self.values, 0)

    def at(self, states: Array) -> Array:
        heads, tails = look_up(states, self.scopes)
        return jnp.where(heads == tails, self.values, 0)

    def top(self) -> Array:
        return shift(jnp.maximum(self.values, 0))

    def bottom(self) -> Array:
        return jnp.minimum(finite(self.values), 0)

    def shifted(self) -> tuple[Self, Array]:
        return self, jnp.zeros_like(self.values)

    def send(self, arithmetic: Arithmetic, inputs: Sequence[Array]) -> list[Array]:
        plus, times = arithmetic.plus, arithmetic.times
        return [plus(arithmetic.others(x), times(self.values, x)) for x in inputs[::-1]]

    def mean(self, strategies: Sequence[Array]) -> Array:
        return expectation(total(strategies[0] * strategies[1], 0), self.values)
