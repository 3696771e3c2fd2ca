"""Cutting products of any shape into tiles of a few shapes.

Each tile shape costs time to compile, so a plan has few. A tile also fits in the CPU's cache.
"""

import itertools
import math
import operator
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jgt.inference.elimination.contractions import PRODUCT_COST

Digits = tuple[int, ...]
"""The sizes of the variables in one of a product's groups c, a, x and y."""
Kind = tuple[Digits, ...]
"""Those of all four groups."""

LEFT, RIGHT, OUT = (0, 1, 2), (0, 2, 3), (0, 1, 3)
"""The groups that each table of a product has."""

_LARGEST_TILE = 8192
_MOST_SHAPES = 5
# A further shape has to bring the cost of a run down to this share: a short run, and a long one.
_WORTHWHILE, _WORTHWHILE_IF_LONG, _LONG = 0.7, 0.93, 2e6


class Cut(NamedTuple):
    """A product's tile shape, and how many of each group's first variables lie outside a tile."""

    shape: int
    outer: list[int]


def choose_tiles(kinds: Mapping[Kind, int]) -> tuple[list[list[int]], dict[Kind, Cut]]:
    """The lengths of c, a, x and y in a few tile shapes, for so many products of each kind."""
    products, counts = list(kinds), np.array(list(kinds.values()))
    # For each axis: the lengths worth trying, and how many pieces each cuts each product into.
    lengths, cuts = [], []
    for groups in zip(*products, strict=True):
        totals = np.unique([1, *itertools.chain(*map(_suffix_products, set(groups)))])
        powers = 2 ** np.arange(_LARGEST_TILE.bit_length())
        lengths.append(np.unique(totals[np.searchsorted(totals, powers, side="right") - 1]))
        tiles = {g: [math.prod(g[: _outside(g, n)]) for n in lengths[-1]] for g in set(groups)}
        cuts.append(np.array([tiles[group] for group in groups], float))
    choices = np.indices([len(axis) for axis in lengths]).reshape(4, -1)
    shapes = np.stack([axis[i] for axis, i in zip(lengths, choices, strict=True)], axis=1)
    left, right, out = (shapes[:, table].prod(axis=1, dtype=float) for table in (LEFT, RIGHT, OUT))
    small = np.maximum.reduce([left, right, out]) <= _LARGEST_TILE
    # Operands are gathered and scattered, a result is only copied, and arithmetic is cheap.
    each = PRODUCT_COST + 0.8 * (left + right) + 0.4 * out + shapes.prod(axis=1, dtype=float) / 50
    tiles_needed = math.prod(cut[:, i[small]] for cut, i in zip(cuts, choices, strict=True))
    costs = counts[:, None] * tiles_needed * each[small]

    def best_beside(others: list[int]) -> int:
        ceiling = costs[:, others].min(axis=1, initial=np.inf, keepdims=True)
        return int(np.minimum(costs, ceiling).sum(axis=0).argmin())

    # Add the best shape, then let each in turn give way to a better one.
    chosen = [best_beside([])]
    while len(chosen) < _MOST_SHAPES:
        more = [*chosen, best_beside(chosen)]
        for _ in range(2 * len(more)):
            more = [*more[1:], best_beside(more[1:])]
        before, after = (costs[:, shapes].min(axis=1).sum() for shapes in (chosen, more))
        if after > before * (_WORTHWHILE_IF_LONG if before > _LONG else _WORTHWHILE):
            break
        chosen = more
    used, shape_of = np.unique(costs[:, chosen].argmin(axis=1), return_inverse=True)
    best = shapes[small][chosen][used].tolist()
    return best, {
        kind: Cut(shape, list(map(_outside, kind, best[shape])))
        for kind, shape in zip(products, shape_of.tolist(), strict=True)
    }


def _outside(digits: Digits, length: int) -> int:
    """How many of a group's first variables do not fit in a tile's axis."""
    return sum(total > length for total in _suffix_products(digits))


def _suffix_products(digits: Digits) -> list[int]:
    return list(itertools.accumulate(reversed(digits), operator.mul))
