"""A game's payoffs in the caller's order, which is all that equilibrium solvers need."""

import abc
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.frozen import pytree
from jgt.games.arithmetic import Sums, finite
from jgt.games.factors import Factors
from jgt.graph.layout import add_at
from jgt.models.field import Field
from jgt.reductions import total

Array = jax.Array


class Statistics(NamedTuple):
    """What a certificate needs from a distribution of play. They average as distributions do.

    Attributes:
        nodes: (n, k) marginals.
        joint: in a form's own terms, how a player's action goes with those of the others.
    """

    nodes: Array
    joint: Any


@pytree
class Form(abc.ABC):
    """Arrays over players and actions are (n, k). An action that a player lacks earns 0."""

    @property
    @abc.abstractmethod
    def allowed(self) -> Array:
        """The actions that each player has."""

    @abc.abstractmethod
    def payoffs(self, strategies: Array) -> Array:
        """The expected payoff of each action, against the others' independent strategies."""

    @abc.abstractmethod
    def limits(self) -> tuple[Array, Array]:
        """The least and the most (n,) that each player can earn."""

    def pure_payoffs(self, actions: Array) -> Array:
        """`payoffs` against (n,) actions."""
        return self.payoffs(jax.nn.one_hot(actions, self.allowed.shape[1]))

    def statistics(self, strategies: Array) -> Statistics:
        """Those of independent play."""
        return Statistics(strategies, strategies[:, :, None] * self.payoffs(strategies)[:, None])

    def swaps(self, statistics: Statistics) -> Array:
        """(n, k, k): entry [i, a, b] is E[payoff of b to i; i plays a]."""
        return jnp.asarray(statistics.joint)

    def clique_marginals(self, statistics: Statistics) -> Any:
        """The marginal of each of the game's tables, if it is made of tables."""
        return None

    def span(self) -> Array:
        """The widest range of a player's payoff."""
        least, most = self.limits()
        return (most - least).max()


@pytree
class Tabular(Form):
    """A sum of tables for each player. Its statistics are clique marginals (Wang, 2017, 3.1)."""

    field: Field

    @property
    def allowed(self) -> Array:
        return self.field.allowed

    @property
    def is_polymatrix(self) -> bool:
        return all(len(group.scopes) == 2 for group in self.field.groups)

    def payoffs(self, strategies: Array) -> Array:
        groups = [Factors(group.scopes, group.tables) for group in self.field.groups]
        shared = self.field.gathered([g.send(Sums(), g.columns(strategies.T)) for g in groups])
        return jnp.where(self.allowed, self.field.unaries + shared.T, 0)

    def limits(self) -> tuple[Array, Array]:
        return self.field.payoff_range()

    def statistics(self, strategies: Array) -> Statistics:
        return Statistics(strategies, self.field.independent(strategies))

    def swaps(self, statistics: Statistics) -> Array:
        field = self.field
        swaps = statistics.nodes[:, :, None] * finite(field.unaries)[:, None]
        for group, joint in zip(field.groups, statistics.joint, strict=True):
            for place in group.axes[: field.owned or None]:
                k = group.shape[place]
                shape = k, math.prod(group.shape) // k, group.count
                played, paid = (
                    jnp.moveaxis(x, place, 0).reshape(shape) for x in (joint, group.tables)
                )
                earned = total(played[:, None] * paid, 2).transpose(2, 0, 1)
                swaps = add_at(swaps, (group.scopes[place], slice(k), slice(k)), earned)
        return swaps

    def clique_marginals(self, statistics: Statistics) -> Any:
        return self.field.report(*statistics).factors

    def statistics_of(self, nodes: Array, cliques: Any) -> Statistics:
        """The inverse of `clique_marginals`. Tables on one scope are averaged."""

        def listed(joints: list[Array]) -> Array:
            return jnp.asarray(jax.tree.leaves(self.field.origin.restore(nodes, joints)[1])[0])

        expected, gather = jax.vjp(listed, self.field.independent(nodes))
        (given,) = jax.tree.leaves(cliques)
        if given.shape != expected.shape:
            raise ValueError("these clique marginals belong to a game with other tables")
        (sums,), (counts,) = gather(given.astype(nodes.dtype)), gather(jnp.ones_like(expected))
        return Statistics(nodes, [x / jnp.maximum(n, 1) for x, n in zip(sums, counts, strict=True)])

    def matrix(self) -> Array:
        """The (n k, n k) matrix A of a polymatrix game, whose payoffs are A p plus a constant."""
        n, k = self.allowed.shape
        blocks = jnp.zeros((n, n, k, k), self.field.unaries.dtype)
        for group in self.field.groups:
            index = (*group.scopes, *map(slice, group.shape))
            blocks = add_at(blocks, index, group.tables.transpose(2, 0, 1))
        blocks += 0 if self.field.owned else blocks.transpose(1, 0, 3, 2)
        return blocks.swapaxes(1, 2).reshape(n * k, n * k)
