"""The `Game` protocol: all that a learning rule knows about what it plays."""

import abc
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.frozen import pytree
from jgt.games.simplex import complete
from jgt.graph.layout import Layout, look_up


class Payoffs(NamedTuple):
    """The payoff of action 0 (m,), and what each other action gains over it (k - 1, m)."""

    baseline: jax.Array
    advantages: jax.Array


@pytree
class Game(abc.ABC):
    """A game that is prepared for play: its players sit in the blocks of a layout.

    Shapes leave out the *lanes*: trailing axes, on every array but the integer index tables,
    along which a batch of games runs in step. `jgt.games.simplex` gives the conventions for
    arrays over actions.

    Attributes:
        floor, ceiling: (N,), bounds on each player's payoff.
        allowed: (k - 1, N), the actions that each player has, or None if all have all k.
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
        return self.allowed / (1 + self.allowed.sum(axis=0, dtype=self.floor.dtype))

    def seat(self, marginals: Any) -> jax.Array:
        """Strategies by seat, from (n, k) probabilities in the caller's order."""
        given = jnp.asarray(marginals, self.floor.dtype)[:, 1:]
        return given.at[self.layout.nodes].get(mode="fill", fill_value=0).T

    def unseat(self, strategies: jax.Array) -> jax.Array:
        """(n, k) probabilities in the caller's order, from strategies or actions by seat."""
        return look_up(complete(strategies.astype(self.floor.dtype)).T, self.layout.seats)

    def report(
        self, nodes: jax.Array, links: jax.Array | None = None
    ) -> tuple[jax.Array, jax.Array | None]:
        """The marginals that a caller sees, from those of players (n, k) and links (L, k, k).

        Without `links` the players are independent.
        """
        return nodes, links

    def potential(self, nodes: jax.Array) -> jax.Array | None:
        """The expected potential under independent (n, k) play, if the game has one."""
        return None
