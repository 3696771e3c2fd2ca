"""Orders in which to eliminate the nodes of a graph.

Eliminating a node joins its remaining neighbours to each other. An order's *width* is log2 of the
most joint states that a node's neighbours have on its turn: their number, if all are binary.
Breadth-first sweeps are best on lattices (width d on a d x d grid), and greedy orders on irregular
graphs, so both are tried.
"""

import heapq
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jgt.graph.breadth_first import breadth_first
from jgt.graph.graph import Graph

_GREEDY_TRIALS = 24
# Trials that all pass the limit on the width stop after this many.
_FAILED_TRIALS = 4
# An order serves many runs, so a trial is worth this many entries a node, though it costs more.
_TRIAL_COST = 2000
# A search on a larger graph begins with a piece of this size, so that it gives up quickly.
_PIECE = 2000
# How much less likely a node becomes to be left out of a thin subgraph, each time that it is.
_RELIEF = 0.5


class Order(NamedTuple):
    """An order, its width, and the entries in all its cliques' tables."""

    entries: float
    width: float
    nodes: list[int]


def elimination_order(graph: Graph, widest: float, bits: np.ndarray | None = None) -> Order:
    """The cheapest order found. If none is within `widest`, a sweep and a bound on its width.

    `bits` is log2 of each node's number of states, by default 1. The search is seeded, so it
    always finds the same order.
    """
    bits = np.ones(graph.size) if bits is None else bits
    best = min(_sweeps(graph.adjacency, bits))
    cheap = graph.size > _PIECE and best.entries < _TRIAL_COST * graph.size / 4
    if best.width <= widest and (best.width <= 3 or cheap):
        return best
    piece = _PIECE
    while best.width > widest and piece < graph.size:
        nodes = best.nodes[-piece:]
        part = graph.adjacency[nodes][:, nodes], bits[nodes]
        if min(sweep.width for sweep in _sweeps(*part)) > widest and not _greedy(*part, widest, 0):
            return best
        piece *= 8
    for trial in range(_GREEDY_TRIALS if graph.size <= _PIECE else 1):
        hopeless = best.width > widest and trial >= _FAILED_TRIALS
        if hopeless or best.entries < trial * _TRIAL_COST * graph.size:
            break
        found = _greedy(graph.adjacency, bits, min(widest, best.width + bits.max()), trial)
        if found and (best.width > widest or found.entries < best.entries):
            best = found
    return best


def _sweeps(adjacency: scipy.sparse.csr_array, bits: np.ndarray) -> Iterator[Order]:
    """Breadth-first orders from the rim of each component, forwards and backwards."""
    order = breadth_first(adjacency)
    for mirrored in (False, True):
        # The last node of one search is far from the centre, and roots the next.
        order = breadth_first(adjacency, order[::-1], mirrored)
        for nodes in (order, order[::-1]):
            front = _front(adjacency, bits, nodes)
            entries = np.exp2(np.minimum(front, 500) + bits[nodes]).sum()
            yield Order(float(entries), round(float(front.max()), 6), nodes.tolist())


def _front(adjacency: scipy.sparse.csr_array, bits: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """After each turn, the nodes that are left and touch an eliminated one: a bound on width."""
    turn = np.empty(len(nodes), np.int64)
    turn[nodes] = np.arange(len(nodes))
    touched = turn.copy()
    linked = np.flatnonzero(np.diff(adjacency.indptr))
    firsts = np.minimum.reduceat(turn[adjacency.indices], adjacency.indptr[linked])
    touched[linked] = np.minimum(firsts, turn[linked])
    return np.cumsum(np.bincount(touched, bits, len(nodes)) - bits[nodes])


def thin_subgraphs(graph: Graph, widest: float, bits: np.ndarray, count: int) -> list[Order]:
    """Orders of large sets of nodes that are within `widest` once the others are taken away.

    They are seeded, and a node that one leaves out is likely to be in the next.
    """
    random, left_out, found = np.random.default_rng(0), np.zeros(graph.size), []
    for seed in range(count):
        liking = random.uniform(0.7, 1, graph.size) * _RELIEF**left_out
        # A node that all the others left out must have its turn.
        liking *= (left_out < count - 1) | (count == 1)
        order = _greedy(graph.adjacency, bits, widest, 4 * seed + 1, liking.tolist())
        assert order is not None
        found.append(order)
        left_out[np.setdiff1d(np.arange(graph.size), order.nodes)] += 1
    return found


def _greedy(
    adjacency: scipy.sparse.csr_array,
    bits: np.ndarray,
    widest: float,
    seed: int,
    liking: list[float] | None = None,
) -> Order | None:
    """Always eliminate the node that adds the fewest edges; None if that passes `widest`.

    Ties fall at random. After the first trial, so do near ties. With a `liking` for taking each
    node away, it goes on instead without the one whose degree times that is the highest.
    """
    starts, flat = adjacency.indptr.tolist(), adjacency.indices.tolist()
    around = [set(flat[a:b]) for a, b in itertools.pairwise(starts)]
    chance = random.Random(seed).random
    noise = 0.15 * (seed % 4)
    bits_of = bits.tolist().__getitem__
    most = widest / bits.min(initial=np.inf, where=bits > 0)

    def rank(node: int) -> tuple[float, float, int] | None:
        near = around[node]
        if len(near) > most or (front := sum(map(bits_of, near))) > widest + 1e-9:
            return None
        missing = len(near) * (len(near) - 1) - sum(len(near & around[other]) for other in near)
        return missing * (1 + noise * chance()), (seed % 2) * front + chance(), node

    def reconsider(nodes: set[int]) -> None:
        for node in nodes:
            ranks[node] = fresh = rank(node)
            if fresh:
                heapq.heappush(queue, fresh)

    ranks = [rank(node) for node in range(len(around))]
    queue = sorted(filter(None, ranks))
    nodes, entries, width = [], 0.0, 0.0
    left = set(range(len(around)))
    while queue or (liking and left):
        if liking and not queue:
            left.remove(node := max(left, key=lambda node: len(around[node]) * liking[node]))
            for other in around[node]:
                around[other].discard(node)
            reconsider(around[node])
            continue
        entry = heapq.heappop(queue)
        if ranks[node := entry[2]] is not entry:
            continue
        near, ranks[node] = around[node], None
        nodes.append(node)
        left.remove(node)
        front = sum(map(bits_of, near))
        entries, width = entries + 2.0 ** (front + bits_of(node)), max(width, front)
        for other in near:
            around[other].discard(node)
        changed = set(near)
        for other in near:
            for new in near - around[other] - {other}:
                changed |= around[other] & around[new]
                around[other].add(new)
                around[new].add(other)
        reconsider(changed)
    return None if left else Order(entries, width, nodes)
