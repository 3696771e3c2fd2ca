"""Elimination on a pairwise forest, which needs no plan: each leaf in turn joins its parent."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.games.arithmetic import Arithmetic, Logs, Maxima, finite, first_of, shift, state_at
from jgt.graph.breadth_first import breadth_first
from jgt.graph.cliques import Cliques
from jgt.graph.forests import Rooted
from jgt.graph.hypergraph import strides_of
from jgt.graph.layout import add_at, look_up
from jgt.graph.structure import per_graph
from jgt.inference.elimination.plan import LARGEST_ARENA
from jgt.reductions import largest, total

Array = jax.Array

# Every table is padded to (k, k), which may multiply the entries by this much.
_PADDING = 8


class Forest(NamedTuple):
    """A rooted forest, and where each node's table with its parent lies in the flat order.

    Attributes:
        rows, columns: (n, k), for the node's states and its parent's. An entry is at the sum of
            one from each. A state that is missing reads some other entry, but has no weight.
    """

    rooted: Rooted
    rows: Any
    columns: Any

    @property
    def arena(self) -> int:
        """The entries that it holds at once, as a `Plan` counts them."""
        return int(3 * self.rows.size * self.rows.shape[1])

    def marginals(self, flat: Array) -> tuple[Array, Array]:
        """Log Z, and the marginal of each of the flat log potentials."""
        (n, k), (log_z, logs) = self.rows.shape, self._conditionals(Logs(), flat)
        given = jnp.exp(logs)
        sky = jnp.zeros(k).at[0].set(1)
        nodes = self.rooted.descend(sky, given, lambda above, given: total(given * above, 1))
        joints = given * look_up(nodes, self.rooted.parents)[:, None] * self._hangs()
        start = jnp.pad(nodes[:n].ravel(), (1, len(flat) - 1 - n * k)).at[0].set(1)
        return log_z, add_at(start, self._places(flat), joints)

    def assignments(self, flat: Array, key: Array | None, count: int) -> tuple[Array, Array]:
        """(count, n) samples, or without a key the best states; and whether any exist."""
        n, k = self.rows.shape
        value, logs = self._conditionals(Maxima() if key is None else Logs(), flat)
        if key is None:
            best = first_of((logs == largest(logs, 1)[:, None]).swapaxes(0, 1))
            given, uniforms = jax.nn.one_hot(best, k, axis=1), jnp.zeros((n, count))
        else:
            given, uniforms = jnp.exp(logs), jax.random.uniform(key, (n, count), jnp.float32)

        def choose(above: Array, mine: tuple[Array, Array]) -> Array:
            return state_at(look_up(mine[0], (..., above)), mine[1])

        states = self.rooted.descend(jnp.zeros(count, jnp.int32), (given, uniforms), choose)
        return states[:n].T, value > -jnp.inf

    def _conditionals(self, arithmetic: Arithmetic, flat: Array) -> tuple[Array, Array]:
        """The total, and (n, k, k) logarithms of each node's chances given its parent's state."""
        n, k = self.rows.shape
        tables = jnp.where(self._hangs(), look_up(flat, self._places(flat)), 0)

        def send(subtree: Array, table: Array) -> Array:
            message = arithmetic.total(subtree[:, None] + table, (0,))
            return message - shift(largest(message, 0))

        subtrees = self.rooted.ascend(flat[1 : 1 + n * k].reshape(n, k), tables, send)
        terms = subtrees[..., None] + tables
        messages = arithmetic.total(terms, (1,))
        # What a root sends is its tree's total, less the shifts of all the messages below it.
        tops = largest(messages, 1)
        whole = jnp.where(self._hangs()[:, 0, 0], shift(tops), tops).sum()
        return flat[0] + whole, terms - finite(messages)[:, None]

    def _hangs(self) -> Array:
        return jnp.less(self.rooted.parents, len(self.rows))[:, None, None]

    def _places(self, flat: Array) -> Array:
        return jnp.minimum(self.rows[:, :, None] + self.columns[:, None], len(flat) - 1)


class Unplanned(NamedTuple):
    """What a `Strategy` is to a plan, for a forest: it is never sliced or refused."""

    forest: Forest
    entries: int
    sliced: tuple[()] = ()
    refusal: None = None

    def job(self, traced: bool) -> Forest:
        return self.forest


@per_graph
def as_forest(cliques: Cliques) -> Forest | None:
    """None unless the cliques are the links of a forest, and their tables are of similar size."""
    (n, k), counts = cliques.shape, [scopes.shape[1] for scopes in cliques.scopes]
    even = n * k * k <= min(_PADDING * cliques.starts[-1], LARGEST_ARENA)
    if cliques.arity > 2 or sum(counts) >= n or not even or not cliques.is_forest:
        return None
    order = breadth_first(cliques.graph.adjacency)[::-1]
    ends, turns = np.concatenate(cliques.scopes, axis=1).T, np.argsort(order)
    arcs = np.full(n, ends.size)
    arcs[turns[ends].min(axis=1)] = 2 * np.arange(len(ends)) + turns[ends].argmin(axis=1)
    groups = list(zip(cliques.starts[1:], counts, cliques.shapes, strict=False))
    corners = np.concatenate([*(start + np.arange(count) for start, count, _ in groups), [0]])
    strides = [np.tile(count * strides_of(np.array(shape)), count) for _, count, shape in groups]
    own, theirs = (
        np.outer(np.concatenate([*strides, [0, 0]])[x], range(k)) for x in (arcs, arcs ^ 1)
    )
    parents = np.concatenate([ends.ravel(), [n, n]])[arcs ^ 1]
    *rooted, rows, columns = (
        x.astype(np.int32) for x in (order, parents, arcs, corners[arcs // 2, None] + own, theirs)
    )
    return Forest(Rooted(*rooted), rows, columns)
