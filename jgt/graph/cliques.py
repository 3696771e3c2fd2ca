"""The structure that solvers see: distinct scopes, in a few groups of one table shape each."""

import collections
import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from jgt.graph.graph import Graph
from jgt.graph.hypergraph import Hypergraph, starts_of, strides_of
from jgt.graph.structure import Structure, Vector, classes, distinct_rows, entries_at, per_graph

# Each group has kernels of its own, which cost about as much as padding of this many entries.
_GROUP_COST = 20_000

Shape = tuple[int, ...]


class Cliques(Structure):
    """Distinct sets of two or more variables. There is always a group, though it may be empty.

    The flat order of all numbers is: a constant, the (n, k) unaries, then each group's tables.

    Attributes:
        sizes: (n,), each variable's number of states.
        scopes: (a, F) for each group.
        shapes: each group's (k_1, ..., k_a), padded where a variable has fewer states. Its
            tables are held as (k_1, ..., k_a, F).
    """

    def __init__(self, sizes: np.ndarray, scopes: list[np.ndarray], shapes: list[Shape]) -> None:
        self.sizes, self.shapes = sizes, tuple(shapes)
        self.scopes = tuple(np.ascontiguousarray(scope, np.int32) for scope in scopes)
        self.shape = len(sizes), int(sizes.max())
        self.arity = max(map(len, shapes))
        super().__init__(sizes, *self.scopes, *shapes)

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """Where the unaries and each group begin in the flat order, and where it ends."""
        groups = zip(self.shapes, self.scopes, strict=True)
        lengths = [math.prod(shape) * scopes.shape[1] for shape, scopes in groups]
        return starts_of(np.array([1, math.prod(self.shape), *lengths]))[1:]

    @functools.cached_property
    def graph(self) -> Graph:
        """Joins the variables that share a clique. If all are pairs, they are its links."""
        pairs = [pair for scopes in self.scopes for pair in itertools.combinations(scopes, 2)]
        return Graph(len(self.sizes), np.concatenate(pairs, axis=1).T)

    @functools.cached_property
    def incidence(self) -> scipy.sparse.csr_array:
        """The symmetric matrix of the factor graph: the variables, then the cliques."""
        n, count = len(self.sizes), sum(scopes.shape[1] for scopes in self.scopes)
        ends = self.members, n + self.owners
        half = scipy.sparse.csr_array((np.ones(len(self.members)), ends), (n + count, n + count))
        return scipy.sparse.csr_array(half + half.T)

    @functools.cached_property
    def owners(self) -> np.ndarray:
        """The clique of each incidence."""
        firsts = starts_of(np.array([scopes.shape[1] for scopes in self.scopes]))
        groups = zip(firsts, self.scopes, strict=False)
        return np.concatenate([(first + np.indices(s.shape)[1]).ravel() for first, s in groups])

    @functools.cached_property
    def members(self) -> np.ndarray:
        """All scopes end to end. A place in this array is an *incidence*."""
        return np.concatenate([scopes.ravel() for scopes in self.scopes])

    @functools.cached_property
    def is_forest(self) -> bool:
        components = connected_components(self.incidence, directed=False)[0]
        return bool(len(self.members) + components == self.incidence.shape[0])


@per_graph
def cliques_of_graph(graph: Graph, sizes: Vector | int) -> Cliques:
    """The links of a graph as one group, given every variable's size or one for all."""
    each = np.full(graph.size, sizes, np.int32) if isinstance(sizes, int) else sizes.values
    return Cliques(each, [graph.links.T], [(int(each.max()),) * 2])


@per_graph
def cliques_of_factors(factors: Hypergraph, owned: bool) -> tuple[Cliques, np.ndarray]:
    """The cliques, and for each entry of the factors' tables, its place in their flat order.

    If the factors are `owned` by their first variables, scopes stay as they are.
    """
    sizes, k = factors.sizes, int(factors.sizes.max())
    places = np.zeros(factors.offsets[-1], np.int32)
    all_scopes, all_shapes, end = [], [], 1 + len(sizes) * k

    def place(sources: np.ndarray, shapes: np.ndarray, targets: np.ndarray) -> None:
        """Tables are rows of their first entry's index, and then each axis's stride."""
        for rows in classes(shapes):
            states = [np.arange(size) for size in shapes[rows[0]]]
            source, target = (
                entries_at(x[rows, 0], list(map(np.outer, x[rows, 1:].T, states)))
                for x in (sources, targets)
            )
            places[source] = target

    for scopes, sources in _by_live_arity(factors, owned):
        if scopes.shape[1] == 1:
            place(sources, sizes[scopes], np.c_[1 + k * scopes, np.ones_like(scopes)])
            continue
        first, clique = distinct_rows(scopes)
        targets = np.empty((len(first), sources.shape[1]), np.int64)
        for shape, members in _padded_groups(sizes[scopes[first]]):
            targets[members, 0] = end + np.arange(len(members))
            targets[members, 1:] = strides_of(np.array(shape)) * len(members)
            end += math.prod(shape) * len(members)
            all_scopes.append(scopes[first[members]].T)
            all_shapes.append(shape)
        place(sources, sizes[scopes], targets[clique])
    return Cliques(sizes, all_scopes or [np.zeros((2, 0))], all_shapes or [(k, k)]), places


def _by_live_arity(factors: Hypergraph, owned: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Scopes without one-state variables, largest first; and their tables' offsets and strides."""
    found = collections.defaultdict(list)
    for numbers, scopes in factors.by_arity():
        shapes = factors.sizes[scopes]
        order = np.indices(scopes.shape)[1] if owned else np.lexsort((scopes, -shapes))
        scopes, strides = (np.take_along_axis(x, order, 1) for x in (scopes, strides_of(shapes)))
        live = ((shapes > 1) | owned).sum(axis=1)
        for arity in np.unique(live[live > 0]).tolist():
            rows = live == arity
            sources = np.c_[factors.offsets[numbers[rows]], strides[rows, :arity]]
            found[arity].append((scopes[rows, :arity], sources))
    for arity in sorted(found):
        scopes, sources = map(np.concatenate, zip(*found[arity], strict=True))
        yield scopes, sources


def _padded_groups(shapes: np.ndarray) -> list[tuple[Shape, np.ndarray]]:
    """Group (F, a) shapes, padding wherever that is cheaper than one more group."""
    groups: list[tuple[np.ndarray, np.ndarray]] = []
    allowance = max(_GROUP_COST, shapes.prod(axis=1, dtype=float).sum() / 8)

    def entries(shape: np.ndarray, members: np.ndarray) -> float:
        return float(shape.prod(dtype=float) * len(members))

    for members in sorted(classes(shapes), key=lambda rows: -shapes[rows[0]].prod(dtype=float)):
        shape = shapes[members[0]]
        grown = [np.maximum(shape, other) for other, _ in groups]
        wastes = [
            entries(both, members) + entries(both, others) - entries(other, others)
            for both, (other, others) in zip(grown, groups, strict=True)
        ]
        if wastes and min(wastes) - entries(shape, members) <= allowance:
            best = int(np.argmin(wastes))
            groups[best] = grown[best], np.concatenate([groups[best][1], members])
        else:
            groups.append((shape, members))
    return [(tuple(shape.tolist()), np.sort(members)) for shape, members in groups]
