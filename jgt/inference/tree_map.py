"""The most likely assignment on a forest, by dynamic programming."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from jgt.checks import is_traced
from jgt.games.simplex import draw, max_actions, prepend, sum_actions
from jgt.graph.forests import root_forest
from jgt.graph.layout import add_at, look_up
from jgt.models.ising import Ising
from jgt.models.spins import Field


def map_on_tree(model: Ising, tree: Any = None, *, key: jax.Array | None = None) -> jax.Array:
    """The (n,) states of highest score when only the edges in `tree` count.

    `tree` is (E,) booleans that choose a forest; None means that the whole model is one. With a
    key the answer is uniform among the best assignments. Evidence is honoured. The model's
    numbers, `tree` and the key may be traced and vmapped; a traced `tree` is not checked.

    >>> import jgt
    >>> map_on_tree(jgt.ising([(0, 1), (1, 2)], [1.0, -1.0], [0.5, 0.0, 0.0])).tolist()
    [1, 1, 0]
    """
    graph = model.graph
    tree = np.ones(len(graph.edges), bool) if tree is None else tree
    tree = jnp.asarray(tree, bool) if is_traced(tree) else np.asarray(tree, bool)
    if tree.shape != model.weights.shape:
        raise ValueError(f"tree has shape {tree.shape}, but there are {len(graph.edges)} edges")
    if isinstance(tree, np.ndarray):
        links = graph.links[np.unique(graph.link_of_edge[tree])]
        matrix = scipy.sparse.coo_array((np.ones(len(links)), links.T), (graph.size, graph.size))
        if len(links) + connected_components(matrix, directed=False)[0] != graph.size:
            raise ValueError("the chosen edges hold a cycle; see jgt.maximum_spanning_tree")
    field = model.replace(weights=model.weights * tree).field()
    chosen = jnp.zeros(len(graph.links), bool).at[graph.link_of_edge].max(tree)
    states = jax.jit(best_on_forest)(field, chosen, key)
    return field.report(jax.nn.one_hot(states, model.shape[1]))[0].argmax(axis=1)


def best_on_forest(field: Field, chosen: jax.Array, key: jax.Array | None) -> jax.Array:
    """The best states when only the (L,) chosen links count, in time n k^2."""
    size, k = field.unaries.shape
    forest = root_forest(field.links, chosen, size)
    # Indexed by arc, then the child's state, then the parent's. A root hangs from nothing.
    tables = jnp.stack([field.tables, field.tables.swapaxes(1, 2)], axis=1).reshape(-1, k, k)
    tables = look_up(jnp.pad(tables, ((0, 1), (0, 0), (0, 0))), forest.arcs)
    uniforms = jnp.full(size, 0.5) if key is None else jax.random.uniform(key, (size,))

    def ascend(subtrees: jax.Array, hanging: Any) -> tuple[jax.Array, None]:
        node, parent, table = hanging
        best, ways = _best_states(look_up(subtrees, node), table)
        counts = jnp.log(sum_actions(ways))
        message = prepend(best - max_actions(best), (counts - max_actions(counts))[None])
        return add_at(subtrees, parent, message), None

    def descend(states: jax.Array, hanging: Any) -> tuple[jax.Array, None]:
        node, parent, choice = hanging
        return add_at(states, node, look_up(choice, look_up(states, parent))), None

    # For each state of its top node, a subtree has a best score and the log of the number of
    # assignments that reach it. Choosing in proportion to those numbers makes ties uniform.
    subtrees = jnp.pad(field.unaries[:, None], ((0, 1), (0, 1), (0, 0)))
    subtrees, _ = jax.lax.scan(ascend, subtrees, (forest.nodes, forest.parents, tables))
    _, ways = _best_states(
        look_up(subtrees, forest.nodes).transpose(1, 2, 0), tables.transpose(1, 2, 0)
    )
    actions = draw(ways[1:] / sum_actions(ways), uniforms)
    choices = sum_actions(actions * jnp.arange(1, k, dtype=jnp.int32)[:, None, None]).T
    states = jnp.zeros(size + 1, jnp.int32)
    states, _ = jax.lax.scan(descend, states, (forest.nodes, forest.parents, choices), reverse=True)
    return states[:size]


def _best_states(subtree: jax.Array, table: jax.Array) -> tuple[jax.Array, jax.Array]:
    """For each state of a parent: the best score (k,), and each child state's ways to it (k, k)."""
    scores, log_ways = subtree
    totals = scores[:, None] + table
    best = max_actions(totals)
    rounding = 8 * jnp.finfo(totals.dtype).eps * max_actions(jnp.abs(totals))
    ways = jnp.exp(jnp.maximum(log_ways - max_actions(log_ways), -60))
    return best, jnp.where(totals >= best - rounding, ways[:, None], 0)
