"""A similarity graph as a matrix that multiplies (n, k) arrays."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jgt.checks import is_traced, real_array, shaped_array, whole_number
from jgt.frozen import pytree, static
from jgt.graph.graph import checked_edges
from jgt.graph.layout import Slot, look_up, over_slots, pools
from jgt.graph.structure import Structure

Array = jax.Array

# A matrix product is the faster once this share of the entries is not zero.
_CROWDED = 0.1
_BUSY = 4096


@pytree
class Similarities(abc.ABC):
    """W[i, j] is how much i listens to j. The diagonal is zero. Rows are held in *seats*.

    Attributes:
        seats, nodes: (n,), each node's seat and each seat's node.
        regular: whether W is symmetric and not negative; None if it is traced, and not known.
    """

    seats: Any
    nodes: Any
    regular: bool | None = static()

    @abc.abstractmethod
    def __matmul__(self, values: Array) -> Array: ...

    @abc.abstractmethod
    def mapped(self, function: Callable[[Array], Array]) -> Self:
        """With a function of each entry, which must keep zeros."""

    @abc.abstractmethod
    def least(self, numbers: Array) -> Array:
        """For each seat, the least of (n,) integers over itself and those it listens to."""

    @abc.abstractmethod
    def is_regular(self) -> Array:
        """`regular`, from the numbers."""

    @abc.abstractmethod
    def heard(self) -> Array:
        """(n, 1), the sums of the columns' absolute values."""

    @abc.abstractmethod
    def degrees(self) -> Array:
        """(n, 1), those of the rows'."""

    @abc.abstractmethod
    def to_scipy(self) -> scipy.sparse.csr_array:
        """By seat."""


@pytree
class _Dense(Similarities):
    matrix: Any

    def __matmul__(self, values: Array) -> Array:
        return jnp.matmul(self.matrix, values, precision="highest")

    def mapped(self, function: Callable[[Array], Array]) -> Self:
        return dataclasses.replace(self, matrix=function(self.matrix))

    def least(self, numbers: Array) -> Array:
        return jnp.where(self.matrix != 0, numbers, numbers[:, None]).min(axis=1)

    def is_regular(self) -> Array:
        even = jnp.abs(self.matrix - self.matrix.T) <= 1e-5 * jnp.abs(self.matrix)
        return jnp.all(even & (self.matrix >= 0))

    def heard(self) -> Array:
        return jnp.abs(self.matrix).sum(axis=0)[:, None]

    def degrees(self) -> Array:
        return jnp.abs(self.matrix).sum(axis=1)[:, None]

    def to_scipy(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(np.asarray(self.matrix, float))


@pytree
class _Sparse(Similarities):
    """Rows of similar length share a (width, size) table of seats, and one of weights.

    Attributes:
        mirrored: whether W is known to be symmetric.
    """

    others: list[Any]
    weights: list[Any]
    mirrored: bool = static()

    def __matmul__(self, values: Array) -> Array:
        def product(others: Any, weights: Any) -> Array:
            def term(slot: Slot) -> Array:
                return jnp.asarray(weights[slot, :, None] * look_up(values, others[slot]))

            return over_slots(len(others), term, busy=others.size > _BUSY)

        return jnp.concatenate(list(map(product, self.others, self.weights)))

    def mapped(self, function: Callable[[Array], Array]) -> Self:
        return dataclasses.replace(self, weights=list(map(function, self.weights)))

    def least(self, numbers: Array) -> Array:
        tables = zip(self.others, self.weights, strict=True)
        heard = [
            jnp.where(w != 0, look_up(numbers, x), len(numbers)).min(axis=0) for x, w in tables
        ]
        return jnp.minimum(numbers, jnp.concatenate(heard))

    def is_regular(self) -> Array:
        return jnp.stack([(weights >= 0).all() & self.mirrored for weights in self.weights]).all()

    def heard(self) -> Array:
        others, weights = (
            jnp.concatenate([x.ravel() for x in xs]) for xs in (self.others, self.weights)
        )
        return jax.ops.segment_sum(jnp.abs(weights), others, len(self.seats))[:, None]

    def degrees(self) -> Array:
        return jnp.concatenate([jnp.abs(weights).sum(axis=0) for weights in self.weights])[:, None]

    def to_scipy(self) -> scipy.sparse.csr_array:
        starts = np.cumsum([0] + [table.shape[1] for table in self.others])
        rows = [
            start + np.indices(x.shape)[1] for start, x in zip(starts, self.others, strict=False)
        ]
        weights, *ends = (
            np.concatenate([np.ravel(x) for x in xs]) for xs in (self.weights, rows, self.others)
        )
        entries: Any = weights.astype(float), tuple(ends)
        matrix = scipy.sparse.csr_array(entries, (len(self.seats), len(self.seats)))
        matrix.eliminate_zeros()
        return matrix


def similarity_graph(edges: Any, weights: Any, size: int, *, directed: bool) -> Similarities:
    """A graph for `transduce` from (E, 2) edges and their (E,) weights, which may be traced.

    With `directed`, edge (i, j) makes i listen to j; otherwise each listens to the other. Repeated
    edges add up, and loops are dropped.
    """
    edges = checked_edges(edges, whole_number("size", size, least=1), "node")
    weights = shaped_array("weights", weights, (len(edges),))
    numbers: Any = jnp if is_traced(weights) else np
    if not directed:
        edges, weights = np.concatenate([edges, edges[:, ::-1]]), numbers.tile(weights, 2)
    if numbers is np:
        return as_similarities(scipy.sparse.coo_array((np.array(weights), edges.T), (size, size)))
    weights = jnp.where(edges[:, 0] == edges[:, 1], 0, weights)
    return _tabled(edges[:, 0], edges[:, 1], weights, size, False if directed else None)


def as_similarities(graph: Any) -> Similarities:
    """From a dense, scipy sparse or traced square matrix."""
    if isinstance(graph, Similarities):
        return graph
    if isinstance(graph, tuple):
        raise TypeError(
            "for an edge list, use jgt.similarity_graph(edges, weights, size, directed=)"
        )
    sparse = scipy.sparse.issparse(graph)
    graph = graph if sparse else real_array("graph", graph)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1] or not graph.shape[0]:
        raise ValueError(
            f"graph must be a square matrix, not of shape {graph.shape}; for features, see "
            "jgt.knn_graph, and for edges, jgt.similarity_graph"
        )
    n = graph.shape[0]
    order = np.arange(n, dtype=np.int32)
    if is_traced(graph):
        return _Dense(order, order, None, jnp.where(jnp.eye(n, dtype=bool), 0, graph))
    found: Similarities = _concrete(_Matrix(scipy.sparse.csr_array(graph)), jnp.result_type(float))
    return found


class _Matrix(Structure):
    def __init__(self, matrix: scipy.sparse.csr_array) -> None:
        self.matrix = matrix.copy()
        super().__init__(*(x.view() for x in (matrix.indptr, matrix.indices, matrix.data)))


# One graph is often labelled many times over.
@functools.lru_cache(maxsize=1)
def _concrete(given: _Matrix, dtype: Any) -> Similarities:
    matrix, order = given.matrix, np.arange(n := given.matrix.shape[0], dtype=np.int32)
    matrix.sum_duplicates()
    rows = np.repeat(order, np.diff(matrix.indptr))
    for bad in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        place = f"graph[{rows[bad]}, {matrix.indices[bad]}]"
        raise ValueError(f"{place} is {matrix.data[bad]}, but it must be a finite number")
    # No method depends on the scale, and at this one nothing overflows.
    weights = np.where(rows == matrix.indices, 0.0, matrix.data)
    matrix.data = real_array("graph", weights / (np.abs(weights).max(initial=0) or 1))
    matrix.eliminate_zeros()
    mirror = scipy.sparse.csr_array(matrix.T)
    regular = all(
        np.array_equal(getattr(matrix, x), getattr(mirror, x)) for x in ("indptr", "indices")
    )
    regular = regular and bool((np.abs(matrix.data - mirror.data) <= 1e-5 * matrix.data).all())
    if matrix.nnz > _CROWDED * n * n:
        return _Dense(order, order, regular, matrix.toarray())
    return _tabled(
        np.repeat(order, np.diff(matrix.indptr)), matrix.indices, matrix.data, n, regular
    )


def _tabled(rows: Any, columns: Any, weights: Any, n: int, regular: bool | None) -> _Sparse:
    seats, nodes, slots = pools(rows, n)
    others = np.append(seats[columns], np.int32(0))
    padded = (jnp if is_traced(weights) else np).pad(weights, (0, 1))
    near, heard = ([values[table] for table in slots] for values in (others, padded))
    return _Sparse(seats, nodes, regular, near, heard, regular is not False)
