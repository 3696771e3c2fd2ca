"""Spanning forests, in pure JAX: finding the heaviest, and rooting one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.batching import batched_first
from jgt.checks import finite_array, index_array, is_traced, whole_number
from jgt.graph.layout import add_at, look_up


def maximum_spanning_tree(
    edges: Any, weights: Any, size: int, *, key: jax.Array | None = None
) -> jax.Array:
    """Which of the (E, 2) edges form a heaviest spanning forest of `size` nodes: (E,) booleans.

    Borůvka's algorithm: in each of at most log2 n rounds, every component takes the heaviest edge
    that leaves it. Edges of equal weight rank in a random order, or by position without a key.
    The edges, weights and key may all be traced and vmapped.

    >>> maximum_spanning_tree([(0, 1), (1, 2), (2, 0)], [3.0, -1.0, 2.0], 3).tolist()
    [True, False, True]
    """
    size = whole_number("size", size, least=1)
    edges = jnp.asarray(edges) if is_traced(edges) else index_array("edges", edges, size, "node")
    weights = finite_array("weights", weights)
    if weights.ndim != 1 or (edges.shape != (len(weights), 2) and edges.size + weights.size):
        raise ValueError(f"edges {edges.shape} and weights {weights.shape} must be (E, 2) and (E,)")
    forest: jax.Array = jax.jit(heaviest_forest, static_argnums=2)(edges, weights, size, key)
    return forest


def heaviest_forest(edges: Any, weights: jax.Array, size: int, key: jax.Array | None) -> jax.Array:
    """`maximum_spanning_tree` without the checks."""
    count = len(weights)
    if not count:
        return jnp.zeros(0, bool)
    # A tag breaks ties by its random upper bits, and names its edge in the lower ones.
    tags = jnp.arange(1, count + 1, dtype=jnp.uint32)
    if key is not None:
        tags |= jax.random.bits(key, (count,), jnp.uint32) << count.bit_length()
    # A NaN has no rank, and would keep its component from ever merging.
    weights = jnp.nan_to_num(jax.lax.stop_gradient(weights))
    arrays = jnp.asarray(edges, jnp.int32), weights, tags
    return jnp.asarray(batched_first(lambda _, arrays: _boruvka(size, *arrays))(None, arrays))


def _boruvka(size: int, edges: jax.Array, weights: jax.Array, tags: jax.Array) -> jax.Array:
    """A batch runs as one graph of many components, which needs half the index arithmetic."""
    shape, count = weights.shape, weights.shape[-1]
    weights, tags = weights.ravel(), tags.ravel()
    nodes = jnp.arange(len(weights) // count * size, dtype=jnp.int32)
    ends = (edges.reshape(-1, count, 2) + nodes[::size, None, None]).reshape(-1, 2).T
    first_edge = nodes // size * count

    def largest(values: jax.Array, sides: jax.Array, least: Any) -> jax.Array:
        """The largest of the (2, E) values on each component's side of an edge."""
        start = jnp.full(len(nodes), least, values.dtype)
        return start.at[sides].max(values, mode="promise_in_bounds", wrap_negative_indices=False)

    def merge(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        sides, chosen = carry
        leaving = sides[0] != sides[1]
        offers = jnp.broadcast_to(jnp.where(leaving, weights, -jnp.inf), sides.shape)
        heaviest = leaving & (offers == look_up(largest(offers, sides, -jnp.inf), sides))
        taken = largest(jnp.where(heaviest, tags, 0), sides, 0)
        name = (taken & np.uint32(2 ** count.bit_length() - 1)).astype(jnp.int32)
        edge = jnp.where(name > 0, first_edge + name - 1, len(weights))
        leader = nodes ^ (sides[0] ^ sides[1]).at[edge].get(mode="fill", fill_value=0)
        # Two components that took the same edge point at each other; the lower one leads.
        leader = jnp.where(look_up(leader, leader) == nodes, jnp.minimum(leader, nodes), leader)
        return look_up(_roots(leader), sides), chosen.at[edge].set(True, mode="drop")

    def apart(carry: tuple[jax.Array, jax.Array]) -> jax.Array:
        return (carry[0][0] != carry[0][1]).any()

    return jax.lax.while_loop(apart, merge, (ends, jnp.zeros(len(weights), bool)))[1].reshape(shape)


def components(ends: jax.Array, size: int) -> jax.Array:
    """For each node, the lowest one that it reaches by the (2, E) edges."""

    def merge(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        leader, sides = carry
        leader = _roots(leader.at[jnp.maximum(*sides)].min(jnp.minimum(*sides)))
        return leader, look_up(leader, sides)

    start = jnp.arange(size, dtype=jnp.int32), ends
    return jax.lax.while_loop(lambda carry: (carry[1][0] != carry[1][1]).any(), merge, start)[0]


def _roots(leader: jax.Array) -> jax.Array:
    """Follow pointers to their ends, doubling the stride each time."""

    def jump(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        further = look_up(carry[0], carry[0])
        further = look_up(further, further)
        return further, (further != look_up(further, further)).any()

    return jax.lax.while_loop(lambda carry: carry[1], jump, (leader, jnp.array(True)))[0]


class Rooted(NamedTuple):
    """A forest's nodes with every child before its parent, and where each one hangs.

    Attributes:
        nodes: (n,).
        parents: (n,); a root's parent is n.
        arcs: (n,); 2e if the node is the first end of edge e, 2e + 1 if the second; 2E for a root.
    """

    nodes: Any
    parents: Any
    arcs: Any

    # Each reads its array only after writing it. Otherwise XLA may copy all of it in every step.
    def ascend(self, values: jax.Array, inputs: Any, send: Callable[..., jax.Array]) -> jax.Array:
        """Add `send(a node's value, its input)` to its parent's value, from the leaves up.

        `values` are by node. The inputs and the result are in the order of `nodes`.
        """

        def step(carry: tuple[jax.Array, jax.Array], turn: Any) -> Any:
            values = add_at(carry[0], turn[0], send(carry[1], turn[2]))
            return (values, look_up(values, turn[1])), None

        start = (
            jnp.concatenate([values, jnp.zeros_like(values[:1])]),
            look_up(values, self.nodes[0]),
        )
        turns = self.parents, jnp.roll(self.nodes, -1), inputs
        return look_up(jax.lax.scan(step, start, turns)[0][0], self.nodes)

    def descend(self, sky: jax.Array, inputs: Any, receive: Callable[..., jax.Array]) -> jax.Array:
        """By node, `receive(its parent's result, its input)`; and last `sky`, a root's parent's."""

        def step(carry: tuple[jax.Array, jax.Array], turn: Any) -> Any:
            results = add_at(carry[0], turn[0], receive(carry[1], turn[2]))
            return (results, look_up(results, turn[1])), None

        blank = jnp.zeros_like(sky, shape=(len(self.nodes), *sky.shape))
        turns = self.nodes, jnp.roll(self.parents, 1), inputs
        start = jnp.concatenate([blank, sky[None]]), sky
        return jax.lax.scan(step, start, turns, reverse=True)[0][0]


def root_forest(edges: Any, chosen: jax.Array, size: int) -> Rooted:
    """Root the forest of the chosen edges by plucking leaves, one a step: linear time."""
    ends = jnp.asarray(edges, jnp.int32).ravel()
    arcs = jnp.arange(len(ends), dtype=jnp.int32)
    # Each node keeps the count and the sum of its remaining arcs, so a leaf's sum is its arc.
    entries = jnp.stack([jnp.ones_like(arcs), arcs], axis=1) * jnp.repeat(chosen, 2)[:, None]
    left = add_at(jnp.zeros((size + 1, 2), jnp.int32), ends, entries)
    leaves = jnp.nonzero(left[:size, 0] <= 1, size=size + 1)[0].astype(jnp.int32)
    ends = jnp.append(ends, jnp.full(2, size, jnp.int32))

    def arc_of(left: jax.Array, node: jax.Array) -> jax.Array:
        degree, arc = look_up(left, node)
        return jnp.where(degree > 0, arc, len(arcs))

    # `left` is read only after it is written. Otherwise XLA copies all of it in every step.
    def pluck(carry: Any, _: None) -> tuple[Any, Rooted]:
        left, node, arc, plucked = carry
        parent = look_up(ends, arc ^ 1)
        left = add_at(left, parent, -jnp.where(jnp.arange(2) == 0, 1, arc ^ 1))
        # A parent that has just become a leaf goes next; otherwise the next original leaf does.
        bare = look_up(left, (parent, 0)) == 1
        plucked += ~bare
        following = jnp.where(bare, parent, look_up(leaves, plucked))
        return (left, following, arc_of(left, following), plucked), Rooted(node, parent, arc)

    first = left, leaves[0], arc_of(left, leaves[0]), jnp.int32(0)
    return jax.lax.scan(pluck, first, length=size)[1]
