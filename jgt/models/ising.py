"""Ising models, and the ways to build them."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jgt.checks import finite_array, index_array, is_traced
from jgt.frozen import pytree, static
from jgt.graph.graph import Graph, grid_edges, grid_sides
from jgt.graph.layout import layout
from jgt.models.spins import Field, SpinGame, spin_game


@pytree
class Ising:
    """P(x) ~ exp(offset + sum_i b_i x_i + sum_ij w_ij x_i x_j), with each x_i -1 or +1.

    State 0 is the spin -1 and state 1 is +1. Build one with `ising`, `ising_from_matrix` or
    `ising_grid`. The graph is static; the numbers are leaves, in the caller's own order.

    Attributes:
        weights: (E,).
        biases: (n,).
        offset: a constant, which only `log_z` and `score` feel.
        clamped: (n,), the spin of each observed variable and 0 for the rest; or None.
    """

    graph: Graph = static()
    weights: jax.Array
    biases: jax.Array
    offset: jax.Array
    clamped: jax.Array | None = None

    @property
    def edges(self) -> np.ndarray:
        """(E, 2), as given."""
        return self.graph.edges

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the marginals, (n, k)."""
        return self.graph.size, 2

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes that `stack` or `jax.vmap` gave it; () for one model."""
        return self.biases.shape[:-1]

    def replace(self, **numbers: Any) -> Self:
        """The same graph and evidence with new `weights`, `biases` or `offset`. Traceable."""
        arrays: dict[str, Any] = {}
        for name, values in numbers.items():
            if name not in ("weights", "biases", "offset"):
                raise TypeError(f"replace takes weights, biases and offset, not {name}")
            arrays[name] = _shaped(name, values, getattr(self, name).shape)
        return dataclasses.replace(self, **arrays)

    def observe(self, evidence: Mapping[int, Any]) -> Self:
        """Fix variables to states (0 or 1). `log_z` then sums over the other variables only.

        The states may be traced. Observing a variable again replaces its state.

        >>> chain = ising([(0, 1)], [1.0], [0.0, 0.0])
        >>> chain.observe({0: 1}).clamped.tolist()
        [1.0, 0.0]
        """
        for variable, state in evidence.items():
            if not isinstance(variable, int | np.integer) or not 0 <= variable < self.graph.size:
                last = self.graph.size - 1
                raise ValueError(f"cannot observe variable {variable!r}: they run from 0 to {last}")
            if not is_traced(state) and np.asarray(state).tolist() not in (0, 1):
                raise ValueError(
                    f"cannot observe state {state!r} of variable {variable}: "
                    "the states are 0 (spin -1) and 1 (spin +1)"
                )
        if not evidence:
            return self
        states = jnp.asarray(list(evidence.values()), self.biases.dtype)
        spins = jnp.where((states == 0) | (states == 1), 2 * states - 1, jnp.nan)
        clamped = jnp.zeros_like(self.biases) if self.clamped is None else self.clamped
        variables = np.array(list(evidence), np.int32)
        return dataclasses.replace(self, clamped=clamped.at[..., variables].set(spins))

    def score(self, assignment: Any) -> jax.Array:
        """The log potential of (..., n) states; -inf where they contradict the evidence.

        >>> float(ising([(0, 1)], [2.0], [0.5, 0.0]).score([1, 0]))
        -1.5
        """
        if not is_traced(assignment):
            assignment = index_array("assignment", assignment, 2, "state")
        spins = 2 * jnp.asarray(assignment, self.biases.dtype) - 1
        if spins.shape[-1:] != (self.graph.size,):
            raise ValueError(f"assignment has shape {spins.shape}, not (..., {self.graph.size})")
        products = spins[..., self.edges[:, 0]] * spins[..., self.edges[:, 1]]
        score = self.offset + (spins * self.biases).sum(-1) + (products * self.weights).sum(-1)
        if self.clamped is None:
            return score
        return jnp.where((spins * self.clamped < 0).any(axis=-1), -jnp.inf, score)

    def field(self) -> Field:
        """The model with repeated edges merged and the evidence applied."""
        graph = self.graph
        simple = len(graph.links) == len(graph.edges)
        repeats = (None, None) if simple else (graph.edges, graph.link_of_edge)
        numbers = self.weights, self.biases, self.offset, self.clamped
        field: Field = _reduce(Field(graph.links, *numbers, *repeats))
        return field

    def game(self, sequential: bool = False) -> SpinGame:
        """The game that the model induces, in blocks for sequential or simultaneous play."""
        game: SpinGame = spin_game(self.field(), layout(self.graph, sequential))
        return game


@jax.jit
def _reduce(given: Field) -> Field:
    links, link_of_edge = jax.lax.optimization_barrier((given.links, given.link_of_edge))
    couplings, biases, constant = given.couplings, given.biases, given.constant
    if link_of_edge is not None:
        couplings = jax.ops.segment_sum(couplings, link_of_edge, len(links))
    if given.clamped is not None:
        spins = jax.lax.stop_gradient(given.clamped)
        free = spins == 0
        constant += (biases * spins - ~free * math.log(2)).sum()
        constant += (couplings * spins[links].prod(axis=1)).sum()
        biases = free * biases.at[links].add(couplings[:, None] * spins[links[:, ::-1]])
        couplings *= free[links].all(axis=1)
    return Field(links, couplings, biases, constant, given.clamped, given.edges, link_of_edge)


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> jax.Array:
    """Checked numbers of the given shape. One number stands for all."""
    array = finite_array(name, values)
    if array.shape not in (shape, ()):
        raise ValueError(f"{name} has shape {array.shape}, but this model needs {shape}")
    return array if array.shape == shape else jnp.full(shape, array)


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
    weights = _shaped("weights", weights, (len(graph.edges),))
    return Ising(graph, weights, biases, _shaped("offset", offset, ()))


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
    biases = _shaped("biases", biases, shape[:1])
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
    return ising(grid_edges(sides, periodic), weights, _shaped("biases", flat, (math.prod(sides),)))


def stack(models: Iterable[Ising]) -> Ising:
    """Models on one graph as a batch, for `jax.vmap` or for `solve` itself.

    >>> stack([ising_grid(3, weights=w) for w in (0.5, 1.0)]).weights.shape
    (2, 12)
    """
    batch = list(models)
    if not batch:
        raise ValueError("there are no models to stack")
    for index, model in enumerate(batch):
        if model.graph != batch[0].graph:
            raise ValueError(f"models[{index}] has other variables or edges than models[0]")
    if any(model.clamped is not None for model in batch):
        free = jnp.zeros_like(batch[0].biases)
        batch = [dataclasses.replace(m, clamped=free) if m.clamped is None else m for m in batch]
    stacked: Ising = jax.tree.map(lambda *leaves: jnp.stack(leaves), *batch)
    return stacked
