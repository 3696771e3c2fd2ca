"""The `Game` protocol: all that a learning rule knows about what it plays."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from jgt.frozen import pytree
from jgt.games.simplex import complete, prepend
from jgt.graph.layout import Layout, look_up

MARGIN = 40.0
"""A loss of payoff that makes an action too unlikely for a logit response ever to draw it."""


class Payoffs(NamedTuple):
    """The payoff of action 0 (m,), and what each other action gains over it (k - 1, m)."""

    baseline: jax.Array
    advantages: jax.Array

    @classmethod
    def of(cls, payoffs: jax.Array) -> Self:
        """From the (k, m) payoffs of all actions."""
        return cls(payoffs[0], payoffs[1:] - payoffs[0])


Sway = Callable[[Payoffs, jax.Array], Payoffs]
"""A block's payoffs once each player has seen a change of the profile at the seats before it."""


def masked(payoffs: jax.Array, allowed: jax.Array, floor: jax.Array) -> jax.Array:
    """The (k, m) payoffs of all actions, with what `Game` prescribes for those not allowed."""
    # In proportion too, so that rounding cannot swallow the margin.
    first = jnp.where(allowed[0], payoffs[0], floor - MARGIN - 1e-3 * jnp.abs(floor))
    return prepend(first, jnp.where(allowed[1:], payoffs[1:], -jnp.inf))


class Marginals(NamedTuple):
    """Marginals in the caller's order: the first fields of an `Estimate`."""

    nodes: jax.Array
    edges: jax.Array | None = None
    factors: Any = None
    possible: jax.Array | None = None


@pytree
class Game(abc.ABC):
    """A game that is prepared for play: its players sit in the blocks of a layout.

    Shapes leave out the *lanes*: trailing axes, on every array but the integer index tables,
    along which a batch of games runs in step. `jgt.games.simplex` gives the conventions for
    arrays over actions.

    Attributes:
        floor, ceiling: (N,), bounds on each player's payoff.
        allowed: (k, N), the actions that each player has, or None if all have all k. If action 0
            is missing, its payoff is `MARGIN` or more below the floor.
    """

    layout: Layout
    floor: jax.Array
    ceiling: jax.Array
    allowed: jax.Array | None

    @property
    @abc.abstractmethod
    def actions(self) -> int:
        """The largest number of actions, k."""

    @abc.abstractmethod
    def encode(self, strategies: jax.Array) -> jax.Array:
        """The profile (m, ...) of some players' strategies, or of their actions if boolean.

        A profile is in whatever form `block_payoffs` reads fastest, with the players first.
        """

    @abc.abstractmethod
    def block_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Payoffs:
        """The expected payoffs of one block's players against the whole profile."""

    def crowded(self) -> tuple[Self, dict[int, Sway]]:
        """The same game in fewer blocks, and the `Sway` of each stack that now holds neighbours."""
        return self, {}

    def payoffs(self, strategies: jax.Array) -> Payoffs:
        """The expected payoff of every action of every player."""
        profile = self.encode(strategies)

        def of_stack(index: int) -> Payoffs:
            blocks = jnp.arange(self.layout.stacks[index].blocks)
            if len(blocks) == 1:
                return self.block_payoffs(profile, index, 0)
            base, gains = jax.lax.map(lambda b: self.block_payoffs(profile, index, b), blocks)
            gains = jnp.moveaxis(gains, 0, 1)
            return Payoffs(jax.lax.collapse(base, 0, 2), jax.lax.collapse(gains, 1, 3))

        baselines, advantages = zip(*map(of_stack, range(len(self.layout.stacks))), strict=True)
        return Payoffs(jnp.concatenate(baselines), jnp.concatenate(advantages, axis=1))

    @property
    def lanes(self) -> int:
        """The number of trailing batch axes."""
        return self.floor.ndim - 1

    def uniform(self) -> jax.Array:
        """The strategies that play each of a player's actions equally often."""
        if self.allowed is None:
            return jnp.full_like(
                self.floor, 1 / self.actions, shape=(self.actions - 1, *self.floor.shape)
            )
        return self.allowed[1:] / self.allowed.sum(axis=0, dtype=self.floor.dtype)

    def seat(self, marginals: Any) -> jax.Array:
        """Strategies by seat, from (n, k) probabilities in the caller's order."""
        return self.seat_all(marginals)[1:]

    def seat_all(self, marginals: Any) -> jax.Array:
        """Likewise, with action 0: (k, N)."""
        given = jnp.asarray(marginals, self.floor.dtype)
        seated = given.at[self.layout.nodes].get(mode="fill", fill_value=0).T
        if self.allowed is None:
            return seated
        total = (seated * self.allowed).sum(axis=0)
        return jnp.where(total > 0, seated * self.allowed / total, complete(self.uniform()))

    def unseat(self, strategies: jax.Array) -> jax.Array:
        """(n, k) probabilities in the caller's order, from strategies or actions by seat."""
        seated = complete(strategies.astype(self.floor.dtype))
        return look_up(
            (seated if self.allowed is None else seated * self.allowed).T, self.layout.seats
        )

    def cliques(self) -> list[tuple[Any, tuple[int, ...]]]:
        """The groups whose joint play is counted: (a, F) seats, and the shape of their tables."""
        return [(self.layout.ends, (self.actions, self.actions))]

    def report(self, nodes: jax.Array, joints: Sequence[jax.Array] | None = None) -> Marginals:
        """What a caller sees of the players' marginals (n, k) and the cliques' (k_1, ..., F).

        Without `joints` the players are independent.
        """
        return Marginals(nodes, joints[0].transpose(2, 0, 1) if joints else None)

    def scores(self, actions: jax.Array) -> jax.Array:
        """The potential of (k - 1, N, L) actions, in one lane that the game shares.

        Hard zeros count as their penalties.
        """
        raise TypeError("this game has no potential")

    def mirror_gain(self, actions: jax.Array) -> jax.Array | None:
        """What that gains if all players of two actions switch, where that is a likely move."""
        return None

    def potential(self, nodes: jax.Array) -> jax.Array | None:
        """The expected potential under independent (n, k) play, if the game has one."""
        return None
