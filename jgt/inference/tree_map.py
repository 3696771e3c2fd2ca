"""The most likely assignment on a forest, by dynamic programming."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from jgt.checks import is_traced
from jgt.games.arithmetic import finite, shift
from jgt.games.simplex import draw, max_actions, numbered, prepend, sum_actions
from jgt.graph.forests import root_forest
from jgt.graph.layout import look_up
from jgt.models.field import Field
from jgt.models.model import Model


def map_on_tree(model: Model, tree: Any = None, *, key: jax.Array | None = None) -> jax.Array:
    """The (n,) states of highest score when only the edges in `tree` count.

    `tree` is (E,) booleans that choose a forest; None means that the whole model is one. With a
    key the answer is uniform among the best assignments. Evidence is honoured. The model's
    numbers, `tree` and the key may be traced and vmapped; a traced `tree` is not checked.

    >>> import jgt
    >>> map_on_tree(jgt.ising([(0, 1), (1, 2)], [1.0, -1.0], [0.5, 0.0, 0.0])).tolist()
    [1, 1, 0]
    """
    model.require_pairs("map_on_tree")
    graph, count = model.cliques.graph, len(model.edges)
    tree = np.ones(count, bool) if tree is None else tree
    tree = jnp.asarray(tree, bool) if is_traced(tree) else np.asarray(tree, bool)
    if tree.shape != (count,):
        raise ValueError(f"tree has shape {tree.shape}, but there are {count} edges")
    link_of_edge = graph.link_between(*model.edges.T)
    if isinstance(tree, np.ndarray):
        links = graph.links[np.setdiff1d(link_of_edge[tree], len(graph.links))]
        matrix = scipy.sparse.coo_array((np.ones(len(links)), links.T), (graph.size, graph.size))
        if len(links) + connected_components(matrix, directed=False)[0] != graph.size:
            raise ValueError("the chosen edges hold a cycle; see jgt.maximum_spanning_tree")
    chosen = jnp.zeros(len(graph.links), bool).at[link_of_edge].max(tree, mode="drop")
    states: jax.Array = jax.jit(best_on_forest)(model.keeping(tree).field(), chosen, key)
    return states


def link_tables(field: Field) -> tuple[jax.Array, jax.Array]:
    """A pairwise field's (L, 2) links and their (L, k, k) tables, padded with zeros."""
    k = field.unaries.shape[1]
    tables = [
        jnp.pad(group.tables, [(0, k - size) for size in group.shape] + [(0, 0)])
        for group in field.groups
    ]
    links = jnp.concatenate([group.scopes for group in field.groups], axis=1)
    return links.T, jnp.concatenate(tables, axis=2).transpose(2, 0, 1)


def best_on_forest(field: Field, chosen: jax.Array, key: jax.Array | None) -> jax.Array:
    """The best states when only the (L,) chosen links count, in time n k^2."""
    (size, k), (links, tables) = field.unaries.shape, link_tables(field)
    forest = root_forest(links, chosen, size)
    # Indexed by arc, then the child's state, then the parent's. A root hangs from nothing.
    tables = jnp.stack([tables, tables.swapaxes(1, 2)], axis=1).reshape(-1, k, k)
    tables = look_up(jnp.pad(tables, ((0, 1), (0, 0), (0, 0))), forest.arcs)
    uniforms = jnp.full(size, 0.5) if key is None else jax.random.uniform(key, (size,))

    def send(subtree: jax.Array, table: jax.Array) -> jax.Array:
        best, ways = _best_states(subtree, table)
        counts = jnp.log(sum_actions(ways))
        return prepend(best - shift(max_actions(best)), (counts - max_actions(counts))[None])

    # For each state of its top node, a subtree has a best score and the log of the number of
    # assignments that reach it. Choosing in proportion to those numbers makes ties uniform.
    subtrees = forest.ascend(
        jnp.pad(field.unaries[:, None], ((0, 0), (0, 1), (0, 0))), tables, send
    )
    _, ways = _best_states(subtrees.transpose(1, 2, 0), tables.transpose(1, 2, 0))
    choices = numbered(draw(ways[1:] / sum_actions(ways), uniforms)).T
    return forest.descend(jnp.int32(0), choices, lambda above, own: look_up(own, above))[:size]


def _best_states(subtree: jax.Array, table: jax.Array) -> tuple[jax.Array, jax.Array]:
    """For each state of a parent: the best score (k,), and each child state's ways to it (k, k)."""
    scores, log_ways = subtree
    totals = scores[:, None] + table
    best = max_actions(totals)
    rounding = 8 * jnp.finfo(totals.dtype).eps * max_actions(jnp.abs(finite(totals)))
    ways = jnp.exp(jnp.maximum(log_ways - max_actions(log_ways), -60))
    return best, jnp.where(totals >= best - rounding, ways[:, None], 0)
