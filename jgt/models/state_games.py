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
from jgt.games.game import Game, Marginals, Payoffs, masked
from jgt.games.simplex import numbered, profile_of
from jgt.graph.cliques import Cliques, Shape
from jgt.graph.incidences import Incidences, incidences
from jgt.graph.layout import Layout, Slot, add_at, block_of, layout, look_up, over_slots
from jgt.graph.structure import per_graph
from jgt.models.field import Field
from jgt.reductions import total

# Tables of up to this many entries are copied for each of their players.
_SMALL_TABLE = 128
# Up to this many rows, weighing them all is quicker than looking one up.
_FEW_ROWS = 16


@pytree
class StateGame(Game):
    """A pure profile is (N,) states, and a mixed one (N, k) probabilities.

    Attributes:
        unaries: (k, N), by seat and `masked`.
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

        def mine(array: Any) -> jax.Array:
            start = tables.start + block * tables.size
            return jax.lax.dynamic_slice_in_dim(
                array, start, tables.size, 1, allow_negative_indices=False
            )

        shared = self.shared_payoffs(profile, stack, block)
        payoffs = tables.stored(
            mine(self.unaries) + jnp.where(mine(self.allowed), shared, 0), block
        )
        return Payoffs.of(payoffs)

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
        weights, tables = self.weights[stack], self.layout.stacks[stack]
        pure = jnp.issubdtype(profile.dtype, jnp.integer)
        states = jnp.arange(self.actions, dtype=jnp.int32).reshape(-1, *[1] * (1 + self.lanes))

        def earned(slot: Slot) -> jax.Array:
            theirs = look_up(profile, block_of(tables.neighbours, block, slot))
            axis = -2 - self.lanes
            chances = (
                jnp.expand_dims(theirs, axis) == states if pure else theirs.swapaxes(axis, axis + 1)
            )
            return jnp.expand_dims(block_of(weights, block, slot), axis) * chances

        return self.layout.over_slots(stack, earned)


@pytree
class TableGame(StateGame):
    """Payoffs from tables: against pure actions, a look-up of k entries in each.

    Attributes:
        entries: every clique's table, once, as `Incidences` describes.
        incidences: for each stack and each group.
        copies: likewise (blocks, R, k, count), or None unless the tables are small: each player's
            own, with a row for each joint action of the others. They are read in whole vectors.
    """

    entries: jax.Array
    incidences: list[list[Incidences | None]]
    copies: list[list[jax.Array | None]]

    def shared_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Any:
        tables = self.layout.stacks[stack]
        payoffs: Any = 0
        groups = zip(self.incidences[stack], self.copies[stack], self.shapes, strict=True)
        for lists, copies, shape in groups:
            if lists is not None:
                earned = tables.stored(self._earned(profile, lists, copies, block, shape), block)
                owners = None if lists.owners is None else block_of(lists.owners, block)
                missing = [(0, self.actions - len(earned))] + [(0, 0)] * (earned.ndim - 1)
                payoffs += jnp.pad(_by_owner(earned, owners, tables.size), missing)
        return payoffs

    def _earned(
        self, profile: jax.Array, lists: Incidences, copies: Any, block: Any, shape: Shape
    ) -> jax.Array:
        """(k, count), from one group."""
        k, sizes = shape[0], _others(shape, self.field.owned)
        others = [block_of(lists.others, block, place) for place in range(len(sizes))]
        rows, pure = math.prod(sizes), jnp.issubdtype(profile.dtype, jnp.integer)
        if pure and (copies is None or rows > _FEW_ROWS):
            return self._looked_up([look_up(profile, x) for x in others], lists, block, k)
        chances = self._chances(profile, others, sizes)
        if copies is None:
            mine = jax.tree.map(lambda table: block_of(table, block), lists)
            return total(chances[:, None] * _tables(self.entries, mine, k, sizes), 0)
        return over_slots(rows, lambda row: chances[row, None] * block_of(copies, block, row))

    def _looked_up(self, theirs: list[Any], lists: Incidences, block: Any, k: int) -> jax.Array:
        """The (k, count) entries for the others' actions."""
        own, *strides = (block_of(lists.strides, block, i) for i in range(1 + len(theirs)))
        lanes = (..., *[None] * self.lanes)
        index = (block_of(lists.corners, block) + _states(k) * own)[lanes]
        index += sum(state * stride[lanes] for state, stride in zip(theirs, strides, strict=True))
        if math.prod(self.entries.shape[1:]) == 1:
            return _clipped(self.entries.ravel(), index)
        return jnp.take_along_axis(self.entries[None], index, axis=1, mode="clip")

    def _chances(self, profile: jax.Array, others: list[jax.Array], sizes: Shape) -> jax.Array:
        """(R, count), those of each joint action of the others."""
        places = zip(sizes, others, strict=True)
        if jnp.issubdtype(profile.dtype, jnp.integer):
            row: Any = 0
            for k, seats in places:
                row = k * row + look_up(profile, seats)
            return jax.nn.one_hot(row, math.prod(sizes), axis=0, dtype=bool)
        flat = jax.lax.collapse(profile, 0, 2)
        return flat_outer([look_up(flat, seats * self.actions + _states(k)) for k, seats in places])


def _others(shape: Shape, owned: bool) -> Shape:
    """Unless it is owned, a group's first axes are its longest, and bound any player's."""
    return shape[1:] if owned else shape[:-1]


def _states(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.int32)[:, None]


def _tables(entries: jax.Array, mine: Incidences, k: int, others: Shape) -> jax.Array:
    """A block's (R, k, count). Past a variable's size is some finite entry, which has no weight."""
    own, *steps = map(jnp.multiply, map(_states, (k, *others)), mine.strides)
    return _clipped(entries, flat_outer(steps, jnp.add)[:, None] + (mine.corners + own))


def _clipped(array: jax.Array, index: jax.Array) -> jax.Array:
    return array.at[index].get(mode="clip", wrap_negative_indices=False)


def _by_owner(earned: jax.Array, owners: Any, size: int) -> jax.Array:
    """Add up (k, count) payoffs for each of a block's players."""
    if owners is not None:
        sums = jnp.zeros_like(earned, shape=(size, len(earned), *earned.shape[2:]))
        return add_at(sums, owners, earned.swapaxes(0, 1)).swapaxes(0, 1)
    slots = earned.reshape(len(earned), -1, size, *earned.shape[2:])
    return total(slots, 1)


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
    allowed = seated(field.allowed, np.arange(field.unaries.shape[1]) == 0)
    common: dict[str, Any] = {
        "layout": layout,
        "floor": floor,
        "ceiling": ceiling,
        "allowed": allowed,
        "field": field,
        "unaries": masked(seated(finite(soft.unaries)), allowed, floor),
        "shapes": tuple(group.shape for group in field.groups),
    }
    if lists is None:
        weights = jnp.append(soft.groups[0].values, 0)
        slots = tuple(look_up(weights, stack.links) for stack in layout.stacks)
        return PottsGame(**common, weights=slots)
    tables = [jnp.moveaxis(group.tables, -1, 0).ravel() for group in soft.groups]
    entries = jnp.pad(jnp.concatenate(tables), (0, 1))

    def copied(lists: Incidences | None, shape: Shape) -> jax.Array | None:
        k, others = shape[0], _others(shape, field.owned)
        if lists is None or k * math.prod(others) > _SMALL_TABLE:
            return None
        return jax.vmap(lambda mine: _tables(entries, mine, k, others))(lists)

    copies = [list(map(copied, groups, common["shapes"])) for groups in lists]
    return TableGame(**common, entries=entries, incidences=lists, copies=copies)
