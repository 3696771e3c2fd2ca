"""Recognising an open grid from its links, however its nodes are numbered."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from jgt.graph.graph import Graph, grid_edges
from jgt.graph.structure import per_graph


@per_graph
def as_grid(graph: Graph) -> np.ndarray | None:
    """The (rows, columns) nodes of the grid that the graph is, with no more columns than rows."""
    corners = np.flatnonzero(graph.degrees == 2)
    if len(corners) != 4 or graph.degrees.max() > 4:
        return None
    distances = shortest_path(graph.adjacency, unweighted=True, indices=corners)
    if not np.isfinite(distances).all():
        return None
    # A node's distances from two neighbouring corners give its row and its column.
    nearest = np.argsort(distances[0, corners], kind="stable")[1]
    first, second = distances[[0, nearest]].astype(int)
    width = first[corners[nearest]] + 1
    columns = (first - second + width - 1) // 2
    places = (first - columns) * width + columns
    if graph.size % width or not np.array_equal(np.sort(places), np.arange(graph.size)):
        return None
    nodes = np.argsort(places)
    links = graph.link_between(*nodes[grid_edges((graph.size // width, width))].T)
    whole = len(links) == len(graph.links) and links.max() < len(links)
    return nodes.reshape(-1, width).astype(np.int32) if whole else None
