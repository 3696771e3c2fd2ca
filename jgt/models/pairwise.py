"""Models on a graph whose variables have k states: Potts models, and general tables."""

import abc
import dataclasses
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import checked_sizes, finite_array, may_hold_zeros, shaped_array
from jgt.frozen import pytree, static
from jgt.games.factors import Agreements, Factors
from jgt.graph.cliques import Cliques, cliques_of_graph
from jgt.graph.graph import Graph
from jgt.graph.hypergraph import Hypergraph
from jgt.graph.structure import Vector, per_graph
from jgt.models.model import Model
from jgt.models.origins import MOST_EDGE_ENTRIES, Edges


@pytree
class GraphModel(Model):
    """A model with a factor on each node and each edge of a graph.

    Attributes:
        states: every variable's number of states, or one number for all.
    """

    graph: Graph = static()
    states: Vector | int = static()

    @property
    def cliques(self) -> Cliques:
        return cliques_of_graph(self.graph, self.states)

    @property
    def edges(self) -> np.ndarray:
        return self.graph.edges

    def origin(self) -> Edges:
        return Edges(*edge_tables(self.graph))

    def keeping(self, edges: Any) -> Self:
        values = getattr(self, self.parameters[-1])
        kept: dict[str, Any] = {self.parameters[-1]: jnp.where(edges, values.T, 0).T}
        return dataclasses.replace(self, **kept)

    @abc.abstractmethod
    def expanded(self) -> tuple[np.ndarray, np.ndarray]:
        """The (n, k) and (E, k, k) log potentials."""

    def listed(self) -> tuple[Hypergraph, np.ndarray]:
        (n, k), (unaries, tables) = self.shape, self.expanded()
        has = np.arange(k) < self.sizes[:, None]
        pairs = has[self.edges[:, 0], :, None] & has[self.edges[:, 1], None, :]
        arities = np.repeat([1, 2], [n, len(self.edges)])
        factors = Hypergraph(
            self.sizes, arities, np.concatenate([np.arange(n), self.edges.ravel()])
        )
        return factors, np.concatenate([unaries[has], tables[pairs]])


@per_graph
def edge_tables(graph: Graph) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The fields of `Edges`."""
    links = np.ascontiguousarray(graph.links.T)
    if len(graph.links) == len(graph.edges):
        return links, None, None
    turned = graph.edges[:, 0] != links[0, graph.link_of_edge]
    return links, graph.link_of_edge, turned.astype(np.int8)


@pytree
class Pairwise(GraphModel):
    """score(x) = offset + sum_i unaries[i, x_i] + sum_e tables[e, x_i, x_j]. See `pairwise`."""

    unaries: jax.Array
    tables: jax.Array

    parameters: ClassVar[tuple[str, ...]] = "unaries", "tables"

    def expanded(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.unaries), np.asarray(self.tables)

    def _checked(self, name: str, values: Any) -> jax.Array:
        if name == "tables":
            return _tables(values, self.tables.shape)
        return shaped_array(name, values, self.unaries.shape, zeros=True)


@pytree
class _PottsEdges(Edges):
    states: int = static()

    def assemble(self, numbers: Any) -> tuple[jax.Array, tuple[Factors, ...], Any]:
        unaries, weights = numbers
        return unaries, (Agreements(self.links, self.merge(weights), self.states),), 0.0

    @property
    def wants_joints(self) -> bool:
        edges = self.links if self.link_of_edge is None else self.link_of_edge
        return self.states <= 2 or bool(edges.shape[-1] * self.states**2 <= MOST_EDGE_ENTRIES)


@pytree
class Potts(GraphModel):
    """score(x) = offset + sum_i unaries[i, x_i] + sum_e weights[e] [x_i = x_j]. See `potts`."""

    unaries: jax.Array
    weights: jax.Array

    parameters: ClassVar[tuple[str, ...]] = "unaries", "weights"

    def origin(self) -> Edges:
        return _PottsEdges(*edge_tables(self.graph), self.shape[1])

    def expanded(self) -> tuple[np.ndarray, np.ndarray]:
        weights = np.asarray(self.weights)[:, None, None]
        return np.asarray(self.unaries), np.where(np.eye(self.shape[1]), weights, 0)


def potts(edges: Any, weights: Any, unaries: Any, *, sizes: Any = None, offset: Any = 0.0) -> Potts:
    """A Potts model: an edge adds its weight to the score when its ends have the same state.

    Args:
        edges: (E, 2), concrete. Repeated edges add up.
        weights: (E,), or one for all. With -inf, the ends must differ.
        unaries: (n, k) log potentials; -inf forbids a state.
        sizes: (n,), if variables have fewer than k states. Entries past a size do not count.

    >>> float(potts([(0, 1)], [2.0], [[0, 0, 1], [0, 0, 0]]).score([2, 2]))
    3.0
    """
    graph, states, unaries = _variables(edges, unaries, sizes)
    numbers = unaries, shaped_array("weights", weights, (len(graph.edges),), zeros=True)
    model = Potts(graph, states, *numbers, offset=shaped_array("offset", offset, ()))
    return dataclasses.replace(model, hard=may_hold_zeros(weights))


def pairwise(
    edges: Any, tables: Any, unaries: Any, *, sizes: Any = None, offset: Any = 0.0
) -> Pairwise:
    """A model with any log table on each edge, indexed by the states of its ends as given.

    `tables` is (E, k, k), or one (k, k) for all edges; -inf forbids a pair of states. The other
    arguments are those of `potts`.

    >>> float(pairwise([(1, 0)], [[[0, 1], [2, 3]]], [[0, 0], [0, 0]]).score([0, 1]))
    2.0
    """
    graph, states, unaries = _variables(edges, unaries, sizes)
    numbers = unaries, _tables(tables, (len(graph.edges), *unaries.shape[1:] * 2))
    model = Pairwise(graph, states, *numbers, offset=shaped_array("offset", offset, ()))
    return dataclasses.replace(model, hard=may_hold_zeros(tables))


def _variables(edges: Any, unaries: Any, sizes: Any) -> tuple[Graph, Vector | int, jax.Array]:
    unaries = finite_array("unaries", unaries, zeros=True)
    if unaries.ndim != 2 or not unaries.size:
        raise ValueError(f"unaries must have shape (n, k), a row a variable, not {unaries.shape}")
    n, k = unaries.shape
    if sizes is None:
        return Graph(n, edges), k, unaries
    sizes = checked_sizes(sizes, "variable")
    if sizes.shape != (n,) or sizes.max() != k:
        raise ValueError(f"sizes must have shape ({n},), and its largest must be the unaries' {k}")
    return Graph(n, edges), k if sizes.min() == k else Vector(sizes), unaries


def _tables(values: Any, shape: tuple[int, ...]) -> jax.Array:
    tables = finite_array("tables", values, zeros=True)
    if tables.shape == shape:
        return tables
    if tables.shape not in (shape[-2:], ()) and not tables.size == 0 == shape[-3]:
        raise ValueError(f"tables has shape {tables.shape}, but this model needs {shape}")
    return jnp.broadcast_to(tables if tables.size else 0.0, shape)
