"""The game that any field induces: a player earns the log potentials that it touches.

A hard zero is a penalty (see `Field.softened`), and a state that is ruled out is no action.
"""

import abc
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree, static
from jgt.games.arithmetic import finite
from jgt.games.factors import Agreements, flat_outer
from jgt.games.game import Game, Marginals, Payoffs, relative
from jgt.games.simplex import numbered, profile_of
from jgt.graph.cliques import Cliques, Shape
from jgt.graph.incidences import Incidences, incidences
from jgt.graph.layout import Layout, add_at, block_of, layout, look_up, over_slots
from jgt.graph.structure import per_graph
from jgt.models.field import Field
from jgt.reductions import total


@pytree
class StateGame(Game):
    """A pure profile is (N,) states, and a mixed one (N, k) probabilities.

    Attributes:
        unaries: (k, N), by seat and finite.
    """

    field: Field
    unaries: jax.Array
    shapes: tuple[Shape, ...] = static()

    @property
    def actions(self) -> int:
        return len(self.unaries)

    @abc.abstractmethod
    def shared_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Any:
        """What each action (k, size) of a block's players earns from factors on several."""

    def encode(self, strategies: jax.Array) -> jax.Array:
        return profile_of(strategies)

    def block_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Payoffs:
        tables = self.layout.stacks[stack]

        def mine(array: Any, axis: int) -> jax.Array:
            start = tables.start + block * tables.size
            return jax.lax.dynamic_slice_in_dim(
                array, start, tables.size, axis, allow_negative_indices=False
            )

        payoffs = mine(self.unaries, 1) + self.shared_payoffs(profile, stack, block)
        return relative(payoffs, mine(self.allowed, 1), mine(self.floor, 0))

    def cliques(self) -> list[tuple[Any, Shape]]:
        if not self.field.origin.wants_joints:
            return []
        groups = zip(self.field.groups, self.shapes, strict=True)
        return [(look_up(self.layout.seats, group.scopes), shape) for group, shape in groups]

    def report(self, nodes: jax.Array, joints: Sequence[jax.Array] | None = None) -> Marginals:
        return self.field.report(nodes, joints)

    def scores(self, actions: jax.Array) -> jax.Array:
        states = look_up(numbered(actions), self.layout.seats)
        shared = jax.tree.map(
            lambda x: x if jnp.issubdtype(x.dtype, jnp.integer) else x[..., 0], self.field
        )
        return jnp.asarray(jax.vmap(shared.softened().score, -1)(states))

    def potential(self, nodes: jax.Array) -> jax.Array | None:
        return None if self.field.owned else self.field.expected_score(nodes)


@pytree
class PottsGame(StateGame):
    """Payoffs in time k for each neighbour.

    Attributes:
        weights: for each stack, the weight in each slot (blocks, width, size).
    """

    weights: tuple[jax.Array, ...]

    def shared_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Any:
        weights = block_of(self.weights[stack], block)
        neighbours = block_of(self.layout.stacks[stack].neighbours, block)
        pure = jnp.issubdtype(profile.dtype, jnp.integer)
        states = jnp.arange(self.actions, dtype=jnp.int32).reshape(-1, *[1] * (1 + self.lanes))

        def earned(slot: int | slice) -> jax.Array:
            theirs, axis = look_up(profile, neighbours[slot]), -2 - self.lanes
            chances = (
                jnp.expand_dims(theirs, axis) == states if pure else theirs.swapaxes(axis, axis + 1)
            )
            return jnp.expand_dims(weights[slot], axis) * chances

        return over_slots(len(weights), earned)


@pytree
class TableGame(StateGame):
    """Payoffs from tables: against pure actions, a look-up of k entries in each.

    Attributes:
        entries: every clique's table, once, as `Incidences` describes.
        incidences: for each stack and each group.
    """

    entries: jax.Array
    incidences: list[list[Incidences | None]]

    def shared_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Any:
        size = self.layout.stacks[stack].size
        payoffs: Any = 0
        for lists, shape in zip(self.incidences[stack], self.shapes, strict=True):
            if lists is not None:
                mine = jax.tree.map(lambda table: block_of(table, block), lists)
                earned = _by_owner(self._earned(profile, mine, shape), mine.owners, size)
                missing = [(0, self.actions - len(earned))] + [(0, 0)] * (earned.ndim - 1)
                payoffs += jnp.pad(earned, missing)
        return payoffs

    def _earned(self, profile: jax.Array, mine: Incidences, shape: Shape) -> jax.Array:
        """(k, count). Unless owned, a group's first axes are its longest, and bound any player's.

        An index past a variable's size reads some finite entry, which then has no weight.
        """
        own = mine.corners + np.arange(shape[0], dtype=np.int32)[:, None] * mine.strides[0]
        theirs = look_up(profile, mine.others)
        if jnp.issubdtype(profile.dtype, jnp.integer):
            lanes = (..., *[None] * self.lanes)
            index = own[lanes] + sum(map(jnp.multiply, theirs, mine.strides[1:][lanes]))
            if math.prod(self.entries.shape[1:]) == 1:
                return _clipped(self.entries.ravel(), index)
            return jnp.take_along_axis(self.entries[None], index, axis=1, mode="clip")
        sizes = shape[1:] if self.field.owned else shape[:-1]
        steps = [
            np.arange(k, dtype=np.int32)[:, None] * x
            for k, x in zip(sizes, mine.strides[1:], strict=True)
        ]
        chances = flat_outer([x.swapaxes(0, 1)[:k] for k, x in zip(sizes, theirs, strict=True)])
        entries = _clipped(self.entries, flat_outer(steps, jnp.add)[:, None] + own)
        return total(chances[:, None] * entries, 0)


def _clipped(array: jax.Array, index: jax.Array) -> jax.Array:
    return array.at[index].get(mode="clip", wrap_negative_indices=False)


def _by_owner(earned: jax.Array, owners: Any, size: int) -> jax.Array:
    """Add up (k, count) payoffs for each of a block's players."""
    if owners is not None:
        sums = jnp.zeros_like(earned, shape=(size, len(earned), *earned.shape[2:]))
        return add_at(sums, owners, earned.swapaxes(0, 1)).swapaxes(0, 1)
    slots = earned.reshape(len(earned), -1, size, *earned.shape[2:]).swapaxes(0, 1)
    return over_slots(len(slots), slots.__getitem__)


def state_game(field: Field, cliques: Cliques, sequential: bool) -> Game:
    """Seat a field's variables for sequential or simultaneous play."""
    binary = cliques.shape[1] == cliques.arity == 2 and not field.owned
    potts = isinstance(field.groups[0], Agreements) and not binary
    blocks = layout(cliques.graph, sequential, dense=False)
    lists = None if potts else _incidences(cliques, sequential, field.owned)
    game: Game = _seated(field, blocks, lists, binary)
    return game


@per_graph
def _incidences(cliques: Cliques, sequential: bool, owned: bool) -> list[list[Incidences | None]]:
    return incidences(cliques, layout(cliques.graph, sequential, dense=False), owned)


@functools.partial(jax.jit, static_argnames="binary")
def _seated(field: Field, layout: Layout, lists: Any, binary: bool) -> StateGame:
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    layout, lists = jax.lax.optimization_barrier((layout, lists))
    # Centring gives a binary pairwise model the payoffs that it has as a game of spins.
    soft = field.softened().centred() if binary else field.softened()

    def seated(values: jax.Array, spare: Any = 0) -> jax.Array:
        last = jnp.broadcast_to(jnp.asarray(spare, values.dtype), (1, *values.shape[1:]))
        return look_up(jnp.concatenate([values, last]), layout.nodes).T

    floor, ceiling = map(seated, soft.payoff_range())
    common: dict[str, Any] = {
        "layout": layout,
        "floor": floor,
        "ceiling": ceiling,
        "allowed": seated(field.allowed, np.arange(field.unaries.shape[1]) == 0),
        "field": field,
        "unaries": seated(finite(soft.unaries)),
        "shapes": tuple(group.shape for group in field.groups),
    }
    if lists is None:
        weights = jnp.append(soft.groups[0].values, 0)
        slots = tuple(look_up(weights, stack.links) for stack in layout.stacks)
        return PottsGame(**common, weights=slots)
    tables = [jnp.moveaxis(group.tables, -1, 0).ravel() for group in soft.groups]
    return TableGame(**common, entries=jnp.pad(jnp.concatenate(tables), (0, 1)), incidences=lists)
