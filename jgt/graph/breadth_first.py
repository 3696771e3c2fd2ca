"""Breadth-first orders, which sweep across a graph behind a short front."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components


def breadth_first(
    adjacency: scipy.sparse.csr_array, preference: np.ndarray | None = None, mirrored: bool = False
) -> np.ndarray:
    """All nodes, one component after another, each in breadth-first order.

    `preference` lists the nodes, by default from the lowest degree up. The first of each
    component is its root. A node's neighbours join the queue in that order too, or in the
    opposite one if `mirrored`.
    """
    size = adjacency.shape[0]
    if preference is None:
        preference = np.argsort(np.diff(adjacency.indptr), kind="stable")
    component = connected_components(adjacency, directed=False)[1]
    roots = np.unique(component[preference], return_index=True)[1]
    if mirrored:
        preference, roots = preference[::-1], size - 1 - roots
    renamed = adjacency[preference][:, preference]
    renamed.sort_indices()
    # One search from an extra node, which points at every root, covers all components.
    columns = np.concatenate([renamed.indices, roots]).astype(np.int32)
    starts = np.concatenate([renamed.indptr, [len(columns)]]).astype(np.int32)
    rooted = scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), (size + 1, size + 1))
    order = preference[breadth_first_order(rooted, size, return_predecessors=False)[1:]]
    return np.asarray(order[np.argsort(component[order], kind="stable")])
