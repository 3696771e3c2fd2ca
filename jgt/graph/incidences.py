"""For each block of a layout, where its players find their entries in the cliques' tables."""

import math
from typing import Any, NamedTuple

import numpy as np

from jgt.graph.cliques import Cliques
from jgt.graph.hypergraph import starts_of, strides_of
from jgt.graph.layout import Layout, Stack


class Incidences(NamedTuple):
    """The pairs of a stack's player and a clique of one group, in a list for each block.

    The tables lie end to end, each in C order, and a zero follows them for padding to read.

    Attributes:
        corners: (blocks, count), where the clique's table begins.
        strides: (blocks, a, count), of the player's own axis and then of the others in order.
        others: (blocks, a - 1, count), the seats of the clique's other players.
        owners: (blocks, count), the player's place in its block. None if the list runs through
            the block's players again and again, which spares a scatter.
    """

    corners: Any
    strides: Any
    others: Any
    owners: Any


def incidences(cliques: Cliques, layout: Layout, owned: bool) -> list[list[Incidences | None]]:
    """For each stack and group, its incidences or None. An `owned` clique has only its first."""
    groups = list(zip(cliques.scopes, cliques.shapes, strict=True))
    starts = starts_of(np.array([scopes.shape[1] * math.prod(shape) for scopes, shape in groups]))
    found: list[list[Incidences | None]] = [[] for _ in layout.stacks]
    for (scopes, shape), start in zip(groups, starts, strict=False):
        arity, count = scopes.shape
        # Row p lists the places of a scope with p in front.
        fronts = np.argsort(~np.eye(arity, dtype=bool), axis=1, kind="stable").T
        fronts = fronts[:, :1] if owned else fronts
        seats = layout.seats[scopes][fronts].reshape(arity, fronts.shape[1] * count)
        strides = np.repeat(strides_of(np.array(shape))[fronts], count, axis=1)
        corners = np.tile(start + math.prod(shape) * np.arange(count), fronts.shape[1])
        for stack, lists in zip(layout.stacks, found, strict=True):
            mine = np.flatnonzero((stack.start <= seats[0]) & (seats[0] < stack.stop))
            mine = mine[np.argsort(seats[0, mine], kind="stable")]
            parts = corners[mine], strides[:, mine], seats[:, mine]
            lists.append(_listed(stack, *parts, starts[-1]) if len(mine) else None)
    return found


def _listed(
    stack: Stack, corners: np.ndarray, strides: np.ndarray, seats: np.ndarray, zero: int
) -> Incidences:
    block, owner = np.divmod(seats[0] - stack.start, stack.size)
    slot, rank = (np.arange(len(x)) - np.searchsorted(x, x) for x in (seats[0], block))
    regular = (slot.max() + 1) * stack.size <= 2 * (rank.max() + 1)
    places = slot * stack.size + owner if regular else rank
    count = (slot.max() + 1) * stack.size if regular else rank.max() + 1

    def table(values: np.ndarray, empty: int) -> np.ndarray:
        filled = np.full((stack.blocks, count, *values.shape[:-1]), empty, np.int32)
        filled[block, places] = values.T
        return np.ascontiguousarray(np.moveaxis(filled, 1, -1))

    owners = None if regular else table(owner, 0)
    return Incidences(table(corners, zero), table(strides, 0), table(seats[1:], 0), owners)
