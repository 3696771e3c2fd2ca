"""Ising models, and the ways to build them."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jgt.checks import finite_array, is_traced, shaped_array
from jgt.frozen import pytree
from jgt.games.factors import Factors
from jgt.graph.graph import Graph, grid_edges, grid_sides
from jgt.models.origins import Edges
from jgt.models.pairwise import GraphModel, edge_tables
from jgt.models.spins import SPINS


@pytree
class _SpinEdges(Edges):
    def assemble(self, numbers: Any) -> tuple[jax.Array, tuple[Factors, ...], Any]:
        biases, weights = numbers
        tables = self.merge(weights) * np.outer(SPINS, SPINS)[..., None]
        return biases[:, None] * SPINS, (Factors(self.links, tables),), 0.0


@pytree
class Ising(GraphModel):
    """score(x) = offset + sum_i b_i x_i + sum_ij w_ij x_i x_j, with each x_i -1 or +1.

    State 0 is the spin -1 and state 1 is +1. Build one with `ising`, `ising_from_matrix` or
    `ising_grid`.

    Attributes:
        weights: (E,).
        biases: (n,).
    """

    weights: jax.Array
    biases: jax.Array

    parameters: ClassVar[tuple[str, ...]] = "biases", "weights"

    @property
    def free(self) -> bool:
        return self.evidence.states is None and self.evidence.logs is None

    def origin(self) -> Edges:
        return _SpinEdges(*edge_tables(self.graph))

    def expanded(self) -> tuple[np.ndarray, np.ndarray]:
        tables = np.asarray(self.weights)[:, None, None] * np.outer(SPINS, SPINS)
        return np.outer(self.biases, SPINS), tables

    def _checked(self, name: str, values: Any) -> jax.Array:
        return shaped_array(name, values, getattr(self, name).shape)


def ising(edges: Any, weights: Any, biases: Any, *, offset: Any = 0.0) -> Ising:
    """An Ising model from (E, 2) edges, their (E,) weights and (n,) biases.

    Repeated edges add up. The edges must be concrete, and the numbers may be traced.

    >>> ising([(0, 1), (1, 2)], [1.0, -1.0], [0.3, 0.0, 0.0]).graph
    Graph(3 nodes, 2 edges)
    """
    biases = finite_array("biases", biases)
    if biases.ndim != 1 or not biases.size:
        raise ValueError(f"biases must have shape (n,), one for each spin, not {biases.shape}")
    graph = Graph(len(biases), edges)
    weights = shaped_array("weights", weights, (len(graph.edges),))
    return Ising(graph, 2, weights, biases, offset=shaped_array("offset", offset, ()))


def ising_from_matrix(couplings: Any, biases: Any = 0.0) -> Ising:
    """An Ising model from a dense or scipy sparse (n, n) matrix with a zero diagonal.

    Entry (i, j) is the weight of one edge. The matrix is symmetric, so that the log potential is
    b.x + x.Wx / 2, or triangular. Zeros are not edges, unless the matrix is traced: that gives
    the complete graph.

    >>> ising_from_matrix([[0, 2], [2, 0]]).weights.tolist()
    [2.0]
    """
    shape = jnp.asarray(couplings).shape if is_traced(couplings) else np.shape(couplings)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"couplings must be a square matrix, not of shape {shape}")
    biases = shaped_array("biases", biases, shape[:1])
    if is_traced(couplings):
        pairs = np.triu_indices(shape[0], 1)
        above, below = jnp.asarray(couplings)[pairs], jnp.asarray(couplings).T[pairs]
        share = jnp.where(above.any() == below.any(), 0.5, 1)
        return ising(np.stack(pairs, axis=1), share * (above + below), biases)
    given: Any = couplings if scipy.sparse.issparse(couplings) else np.asarray(couplings)
    matrix = scipy.sparse.csr_array(given).astype(np.result_type(given.dtype, float))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()

    def refuse(entries: Any, bad: np.ndarray, reason: str) -> None:
        for i, j in zip(entries.row[bad][:1], entries.col[bad][:1], strict=True):
            raise ValueError(f"couplings[{i}, {j}] is {matrix[i, j]}, but {reason}")

    entries = matrix.tocoo()
    refuse(entries, ~np.isfinite(entries.data), "it must be a finite number")
    refuse(entries, entries.row == entries.col, "the diagonal must be zero")
    upper = entries.row < entries.col
    if upper.any() and not upper.all():
        skew = (matrix - matrix.T).tocoo()
        rounding = 1e-6 * np.abs(entries.data).max()
        refuse(skew, np.abs(skew.data) > rounding, "its mirror image differs; W must be symmetric")
        entries = scipy.sparse.triu(entries)
    return ising(np.stack([entries.row, entries.col], axis=1), entries.data, biases)


def ising_grid(
    shape: int | tuple[int, ...], weights: Any, biases: Any = 0.0, *, periodic: bool = False
) -> Ising:
    """An Ising model on a lattice of any dimension; one number for `shape` means a square.

    `weights` is one number, or one for each of `grid_edges(shape, periodic)`. `biases` is one
    number, or one for each spin, flat or in the lattice's shape.

    >>> ising_grid((3, 4), weights=0.5, periodic=True).graph
    Graph(12 nodes, 24 edges)
    """
    sides = grid_sides(shape)
    biases = finite_array("biases", biases)
    flat = biases.ravel() if biases.shape == sides else biases
    return ising(
        grid_edges(sides, periodic), weights, shaped_array("biases", flat, (math.prod(sides),))
    )
