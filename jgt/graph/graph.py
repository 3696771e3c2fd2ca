"""The structure of a pairwise model."""

import functools
from typing import Any

import numpy as np
import scipy.sparse

from jgt.checks import index_array, whole_number
from jgt.graph.structure import Structure, distinct_rows, per_graph


class Graph(Structure):
    """An undirected graph on `size` nodes, which compares and hashes by its content.

    Attributes:
        edges: (E, 2), as the caller gave them. A pair may repeat, in either direction.
        links: (L, 2), each distinct pair once, in the order and direction first given.
        link_of_edge: (E,), the link that each edge repeats.
    """

    def __init__(self, size: int, edges: Any) -> None:
        self.size, self.edges = size, checked_edges(edges, size)
        heads, tails = self.edges.T
        for loop in np.flatnonzero(heads == tails)[:1]:
            raise ValueError(f"edges[{loop}] joins variable {heads[loop]} to itself")
        super().__init__(size, self.edges)

    def __repr__(self) -> str:
        return f"Graph({self.size} nodes, {len(self.edges)} edges)"

    @property
    def links(self) -> np.ndarray:
        return _distinct(self)[0]

    @property
    def link_of_edge(self) -> np.ndarray:
        return _distinct(self)[1]

    @functools.cached_property
    def adjacency(self) -> scipy.sparse.csr_array:
        """The symmetric matrix that holds 1 + the link's number for each joined pair."""
        numbers = np.tile(np.arange(1, len(self.links) + 1, dtype=np.int32), 2)
        ends = self.links.T.ravel(), self.links.T[::-1].ravel()
        return scipy.sparse.csr_array((numbers, ends), shape=(self.size, self.size))

    def link_between(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """The number of the link that joins each pair of nodes, and L where there is none."""
        numbers = self.adjacency[heads, tails] if len(heads) else np.zeros(0, np.int32)
        return np.asarray((numbers - 1) % (len(self.links) + 1))

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.adjacency.indptr)


def checked_edges(edges: Any, size: int, noun: str = "variable") -> np.ndarray:
    given = index_array("edges", edges, size, noun)
    if given.size and given.shape[1:] != (2,):
        raise ValueError(f"edges must have shape (E, 2), not {given.shape}")
    return np.ascontiguousarray(given.reshape(-1, 2))


@per_graph
def _distinct(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    heads, tails = graph.edges.T
    pairs = np.stack([np.minimum(heads, tails), np.maximum(heads, tails)])
    first, link_of_edge = distinct_rows(pairs.T)
    return graph.edges[first], link_of_edge


def grid_edges(shape: int | tuple[int, ...], periodic: bool = False) -> np.ndarray:
    """The (E, 2) edges of a lattice whose nodes are numbered in C order.

    One number means a square. The edges along the last axis come first. A periodic side of
    fewer than three nodes does not wrap, since that would repeat an edge or make a loop.

    >>> grid_edges(2).tolist()
    [[0, 1], [2, 3], [0, 2], [1, 3]]
    """
    sides = grid_sides(shape)
    nodes = np.arange(np.prod(sides), dtype=np.int32).reshape(sides)
    edges = []
    for axis in reversed(range(len(sides))):
        pairs = np.stack([nodes, np.roll(nodes, -1, axis)], axis=-1)
        wraps = periodic and sides[axis] > 2
        edges.append((pairs if wraps else np.delete(pairs, -1, axis)).reshape(-1, 2))
    return np.concatenate(edges)


def grid_sides(shape: Any) -> tuple[int, ...]:
    """The length of each side of a lattice; one number means a square."""
    sides = (shape, shape) if np.ndim(shape) == 0 else shape
    return tuple(whole_number("a side of the grid", side, least=1) for side in sides)
