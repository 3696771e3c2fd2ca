"""Orders in which to eliminate the nodes of a graph.

Eliminating a node joins its remaining neighbours to each other. An order's *width* is the most
neighbours that any node has on its turn. Breadth-first sweeps are best on lattices (width d on a
d x d grid), and greedy orders on irregular graphs, so both are tried.
"""

import heapq
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jgt.graph.graph import Graph
from jgt.graph.sweeps import breadth_first

_GREEDY_TRIALS = 6
# A search on a larger graph begins with a piece of this size, so that it gives up quickly.
_PIECE = 2000


class Order(NamedTuple):
    """An order, its width, and the entries in all its cliques' tables if nodes have two states."""

    entries: float
    width: int
    nodes: list[int]


def elimination_order(graph: Graph, widest: int) -> Order:
    """The cheapest order found. If none is within `widest`, a sweep and a bound on its width."""
    sweeps = sorted(_sweeps(graph.adjacency), key=lambda sweep: sweep[:2])
    best = sweeps[0]
    if best.width <= 3:
        return best
    piece = _PIECE
    while best.width > widest and piece < graph.size:
        nodes = best.nodes[-piece:]
        part = graph.adjacency[nodes][:, nodes]
        if min(sweep.width for sweep in _sweeps(part)) > widest and not _greedy(part, widest, 0):
            return best
        piece *= 8
    for trial in range(_GREEDY_TRIALS if graph.size <= _PIECE else 1):
        # Past this point, more trials would take longer than the elimination itself.
        if trial and best.entries < 2000 * graph.size:
            break
        found = _greedy(graph.adjacency, min(widest, best.width + 1), trial)
        if found and (best.width > widest or found.entries < best.entries):
            best = found
    return best


def _sweeps(adjacency: scipy.sparse.csr_array) -> Iterator[Order]:
    """Breadth-first orders from the rim of each component, forwards and backwards."""
    order = breadth_first(adjacency)
    for mirrored in (False, True):
        # The last node of one search is far from the centre, and roots the next.
        order = breadth_first(adjacency, order[::-1], mirrored)
        for nodes in (order, order[::-1]):
            front = _front(adjacency, nodes)
            entries = np.exp2(np.minimum(front, 500) + 1.0).sum()
            yield Order(float(entries), int(front.max()), nodes.tolist())


def _front(adjacency: scipy.sparse.csr_array, nodes: np.ndarray) -> np.ndarray:
    """After each turn, the nodes that are left and touch an eliminated one: a bound on width."""
    turn = np.empty(len(nodes), np.int64)
    turn[nodes] = np.arange(len(nodes))
    touched = turn.copy()
    linked = np.flatnonzero(np.diff(adjacency.indptr))
    firsts = np.minimum.reduceat(turn[adjacency.indices], adjacency.indptr[linked])
    touched[linked] = np.minimum(firsts, turn[linked])
    return np.cumsum(np.bincount(touched, minlength=len(nodes)) - 1)


def _greedy(adjacency: scipy.sparse.csr_array, widest: int, seed: int) -> Order | None:
    """Always eliminate the node that adds the fewest edges; None if that passes `widest`."""
    starts, flat = adjacency.indptr.tolist(), adjacency.indices.tolist()
    around = [set(flat[a:b]) for a, b in itertools.pairwise(starts)]
    chance = random.Random(seed).random

    def rank(node: int) -> tuple[int, float, int] | None:
        near = around[node]
        if len(near) > widest:
            return None
        missing = len(near) * (len(near) - 1) - sum(len(near & around[other]) for other in near)
        return missing, chance(), node

    ranks = [rank(node) for node in range(len(around))]
    queue = sorted(filter(None, ranks))
    nodes, entries, width = [], 0.0, 0
    while queue:
        entry = heapq.heappop(queue)
        if ranks[node := entry[2]] is not entry:
            continue
        near, ranks[node] = around[node], None
        nodes.append(node)
        entries, width = entries + 2.0 ** (len(near) + 1), max(width, len(near))
        for other in near:
            around[other].discard(node)
        changed = set(near)
        for other in near:
            for new in near - around[other] - {other}:
                changed |= around[other] & around[new]
                around[other].add(new)
                around[new].add(other)
        for other in changed:
            ranks[other] = fresh = rank(other)
            if fresh:
                heapq.heappush(queue, fresh)
    return Order(entries, width, nodes) if len(nodes) == len(around) else None
