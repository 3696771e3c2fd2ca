"""How often each link appears in a random spanning forest: the weights of TRW."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from jgt.graph.breadth_first import breadth_first
from jgt.graph.graph import Graph
from jgt.graph.structure import per_graph

_NEARLY_EVEN = 0.97
_MOST_TREES = 200
_LINKS_TO_VISIT = 4_000_000


@per_graph
def appearance_probabilities(graph: Graph) -> np.ndarray:
    """Positive probabilities (L,) that some distribution over forests has, as even as is cheap.

    If the least comes within 3% of their mean, it alone is returned and serves every link:
    dropping links from forests leaves forests, and one weight makes messages cheaper.
    """
    if not len(graph.links):
        return np.ones(())
    # If each node takes a random parent among its neighbours earlier in a breadth-first order,
    # the result is a spanning forest.
    rank = np.argsort(breadth_first(graph.adjacency))
    child = rank[graph.links].max(axis=1)
    chances = 1 / np.bincount(child)[child]
    # Frank-Wolfe on the sum of squares: mix in the forest of the least used links.
    for _ in range(min(_MOST_TREES, _LINKS_TO_VISIT // len(chances))):
        if chances.min() >= _NEARLY_EVEN * chances.mean():
            break
        towards = _lightest_forest(graph, chances) - chances
        gain = -chances @ towards
        if gain < 1e-9:
            break
        chances = chances + min(gain / (towards @ towards), 0.5) * towards
    return np.asarray(chances.min() if chances.min() >= _NEARLY_EVEN * chances.mean() else chances)


def _lightest_forest(graph: Graph, costs: np.ndarray) -> np.ndarray:
    """Which links are in a minimum spanning forest."""
    order = np.argsort(costs, kind="stable")
    ranks = np.arange(1.0, len(order) + 1)
    matrix = scipy.sparse.csr_array((ranks, tuple(graph.links[order].T)), graph.adjacency.shape)
    chosen = np.zeros(len(order))
    chosen[order[minimum_spanning_tree(matrix).data.astype(int) - 1]] = 1
    return chosen
