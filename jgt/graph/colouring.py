"""Colourings. Nodes of one colour are not neighbours, so they can move at the same time."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

# On more nodes than this, every colour fills a long block, so a few more colours cost nothing.
_MANY = 30_000
_WORD = 63


def colours(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """A proper colouring (n,) with few colours: two if the graph is bipartite."""
    # In the double cover, a node's two copies are connected only through an odd cycle.
    cover = scipy.sparse.block_array([[None, adjacency], [adjacency, None]])
    even, odd = connected_components(cover, directed=False)[1].reshape(2, -1)
    if (even != odd).all():
        return np.asarray(even > odd, np.int32)
    if len(even) > _MANY and np.diff(adjacency.indptr).max() < _WORD:
        return _in_rounds(adjacency)
    return _most_constrained_first(adjacency)


def _most_constrained_first(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """Brélaz's DSATUR, with a stack for each count of forbidden colours: linear time."""
    starts, neighbours = adjacency.indptr.tolist(), adjacency.indices.tolist()
    degrees = np.diff(adjacency.indptr)
    colour, forbidden = [-1] * len(degrees), [0] * len(degrees)
    waiting: list[list[int]] = [np.argsort(degrees, kind="stable").tolist()]
    waiting += [[] for _ in range(degrees.max())]
    level = 0
    while level >= 0:
        if not waiting[level]:
            level -= 1
        elif colour[node := waiting[level].pop()] < 0:
            lowest_free = ~forbidden[node] & (forbidden[node] + 1)
            colour[node] = lowest_free.bit_length() - 1
            for other in neighbours[starts[node] : starts[node + 1]]:
                if colour[other] < 0 and not forbidden[other] & lowest_free:
                    forbidden[other] |= lowest_free
                    count = forbidden[other].bit_count()
                    waiting[count].append(other)
                    level = max(level, count)
    return np.array(colour, np.int32)


def _in_rounds(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """Greedy in a random order, for all nodes at once that wait for no earlier neighbour.

    A node's forbidden colours are the bits of a word (Jones and Plassmann, 1993).
    """
    rank = np.random.default_rng(0).permutation(n := adjacency.shape[0]).astype(np.int32)
    earlier, later = adjacency.tocoo().coords
    forbidden, open_links = np.zeros(n, np.int64), rank[earlier] < rank[later]
    while open_links.any():
        earlier, later, waits = earlier[open_links], later[open_links], np.zeros(n, bool)
        waits[later] = True
        open_links = waits[earlier]
        taken = forbidden[earlier[~open_links]]
        np.bitwise_or.at(forbidden, later[~open_links], ~taken & (taken + 1))
    return np.asarray(np.bitwise_count(forbidden & ~(forbidden + 1)), np.int32)
