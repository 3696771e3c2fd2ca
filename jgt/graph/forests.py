"""Spanning forests, in pure JAX: finding the heaviest, and rooting one."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import finite_array, index_array, is_traced, whole_number
from jgt.graph.layout import look_up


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
    ends = jnp.asarray(edges, jnp.int32).T
    weights = jnp.nan_to_num(weights)  # A NaN has no rank, and the loop would never end.
    nodes = jnp.arange(size, dtype=jnp.int32)
    # A tag breaks ties by its random upper bits, and names its edge in the lower ones.
    name_bits = np.uint32(2 ** count.bit_length() - 1)
    tags = jnp.arange(1, count + 1, dtype=jnp.uint32)
    if key is not None:
        tags |= jax.random.bits(key, (count,), jnp.uint32) & ~name_bits

    def largest(values: jax.Array, sides: jax.Array, least: Any) -> jax.Array:
        """The largest of the (2, E) values on each component's side of an edge."""
        start = jnp.full(size, least, values.dtype)
        return start.at[sides].max(values, mode="promise_in_bounds", wrap_negative_indices=False)

    def merge(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        sides, chosen = carry
        leaving = sides[0] != sides[1]
        offers = jnp.broadcast_to(jnp.where(leaving, weights, -jnp.inf), sides.shape)
        heaviest = leaving & (offers == look_up(largest(offers, sides, -jnp.inf), sides))
        taken = largest(jnp.where(heaviest, tags, 0), sides, 0)
        edge = (taken & name_bits).astype(jnp.int32) - 1
        across = look_up(sides[0] ^ sides[1], jnp.maximum(edge, 0))
        leader = jnp.where(edge >= 0, across ^ nodes, nodes)
        leader = jnp.where(look_up(leader, leader) == nodes, jnp.minimum(leader, nodes), leader)
        chosen = chosen.at[edge].set(True, mode="drop", wrap_negative_indices=False)
        return look_up(_roots(leader), sides), chosen

    def apart(carry: tuple[jax.Array, jax.Array]) -> jax.Array:
        return (carry[0][0] != carry[0][1]).any()

    return jax.lax.while_loop(apart, merge, (ends, jnp.zeros(count, bool)))[1]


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

    nodes: jax.Array
    parents: jax.Array
    arcs: jax.Array


def root_forest(edges: Any, chosen: jax.Array, size: int) -> Rooted:
    """Root the forest of the chosen edges by plucking leaves, one a step: linear time."""
    ends = jnp.asarray(edges, jnp.int32).ravel()
    arcs = jnp.arange(len(ends), dtype=jnp.int32)
    # Each node keeps the count and the sum of its remaining arcs, so a leaf's sum is its arc.
    entries = jnp.stack([jnp.ones_like(arcs), arcs], axis=1) * jnp.repeat(chosen, 2)[:, None]
    left = jnp.zeros((size + 1, 2), jnp.int32).at[ends].add(entries, mode="promise_in_bounds")
    leaves = jnp.nonzero(left[:size, 0] <= 1, size=size + 1)[0].astype(jnp.int32)
    ends = jnp.append(ends, jnp.full(2, size, jnp.int32))

    def pluck(carry: Any, _: None) -> tuple[Any, jax.Array]:
        left, node, plucked = carry
        degree, arc = look_up(left, node)
        arc = jnp.where(degree > 0, arc, len(arcs))
        parent = look_up(ends, arc ^ 1)
        rest = look_up(left, parent) - jnp.stack([jnp.int32(1), arc ^ 1])
        left = left.at[parent].set(rest, mode="promise_in_bounds", wrap_negative_indices=False)
        # A parent that has just become a leaf goes next; otherwise the next original leaf does.
        plucked += rest[0] != 1
        following = jnp.where(rest[0] == 1, parent, look_up(leaves, plucked))
        return (left, following, plucked), jnp.stack([node, parent, arc])

    return Rooted(*jax.lax.scan(pluck, (left, leaves[0], jnp.int32(0)), length=size)[1].T)
