"""Colourings. Nodes of one colour are not neighbours, so they can move at the same time."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from jgt.graph.graph import Graph


def colours(graph: Graph) -> np.ndarray:
    """A proper colouring (n,) with few colours: two if the graph is bipartite."""
    # In the double cover, a node's two copies are connected only through an odd cycle.
    cover = scipy.sparse.block_array([[None, graph.adjacency], [graph.adjacency, None]])
    even, odd = connected_components(cover, directed=False)[1].reshape(2, -1)
    if (even != odd).all():
        return np.asarray(even > odd, np.int32)
    return _most_constrained_first(graph)


def _most_constrained_first(graph: Graph) -> np.ndarray:
    """Brélaz's DSATUR, with a stack for each count of forbidden colours: linear time."""
    starts, neighbours = graph.adjacency.indptr.tolist(), graph.adjacency.indices.tolist()
    colour = [-1] * graph.size
    forbidden = [0] * graph.size
    waiting: list[list[int]] = [np.argsort(graph.degrees, kind="stable").tolist()]
    waiting += [[] for _ in range(graph.degrees.max())]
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
