"""A tree of products as data for a small, fixed program.

Code for each product would take minutes to compile. Instead all tables lie in one flat *arena*,
products are cut into tiles, and index tables say where each tile's operands are. The program has
one loop for each tile shape, whatever the size of the model.
"""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jgt.inference.contractions import Table, products_in_order
from jgt.inference.schedule import checkpoint, rounds
from jgt.inference.tiles import LEFT, OUT, RIGHT, choose_tiles, inner_count
from jgt.pytree import pytree, static

LARGEST_ARENA = 2**29
"""Also the index of padding: three of these and an offset still fit in an int32."""

Strides = dict[int, int]


class Tiling(NamedTuple):
    """The products that share a tile shape, one a row.

    Attributes:
        left, right: three (rows, length) tables. The index of an entry, from the start of its
            tile's operand, is the sum of one number from each.
    """

    left: tuple[Any, ...]
    right: tuple[Any, ...]


class Tiles(NamedTuple):
    """Every tile of every product.

    Attributes:
        product: the tile's product.
        left, right, out: where its operands and its padded result begin.
        adds: whether it adds to the result of an earlier tile.
    """

    product: Any
    left: Any
    right: Any
    out: Any
    adds: Any


@pytree
class Plan:
    """How to find log Z and the marginals of every factor.

    Attributes:
        rows: (P,), each product's row in its tiling.
        operands: (P, 2), the products that each one reads; P stands for a leaf.
        is_root: (P,).
        order: the tile of each instruction.
        bounds: (rounds, 2 S + 1). A round runs the instructions between neighbouring bounds:
            forwards for each tiling, then backwards for each.
        sources, targets: factor entry `sources[i]` is a term of leaf entry `targets[i]`.
        leaves: the number of leaf entries, which begin the arena.
        arena: the number of entries. The last one holds zero, for padding to read.
    """

    tilings: tuple[Tiling, ...]
    tiles: Tiles
    rows: Any
    operands: Any
    is_root: Any
    order: Any
    bounds: Any
    sources: Any
    targets: Any
    leaves: int = static()
    arena: int = static()


def make_plan(
    sizes: Sequence[int], scopes: Sequence[Sequence[int]], roots: list[Table], most: int
) -> Plan | int:
    """Lay out a tree of products over factors whose entries lie end to end, in C order.

    If the arena would have more than `most` entries, the result is their number.
    """
    products = products_in_order(roots)
    leaves = [table for product in products for table in product.operands if not table.operands]
    groups = _groups(products)
    kinds = [tuple(tuple([sizes[v] for v in group]) for group in four) for four in groups]
    counts = collections.Counter(kinds)
    shapes, chosen = choose_tiles(list(counts), np.array(list(counts.values())))
    tiling_of = dict(zip(counts, chosen.tolist(), strict=True))
    lengths = shapes.tolist()
    cuts = {
        kind: [len(d) - inner_count(d, n) for d, n in zip(kind, lengths[tiling], strict=True)]
        for kind, tiling in tiling_of.items()
    }

    # A result lies tile after tile, and each tile in C order over its padded axes.
    strides: dict[Table, Strides] = {leaf: _strides(sizes, sorted(leaf.scope)) for leaf in leaves}
    entries = []
    for product, four, kind in zip(products, groups, kinds, strict=True):
        strides[product], stride = {}, 1
        for axis in reversed(OUT):
            strides[product] |= _strides(sizes, four[axis][cuts[kind][axis] :], stride)
            stride *= lengths[tiling_of[kind]][axis]
        outer = [v for axis in OUT for v in four[axis][: cuts[kind][axis]]]
        strides[product] |= _strides(sizes, outer, stride)
        entries.append(stride * math.prod([sizes[v] for v in outer]))

    number = {product: index for index, product in enumerate(products)}
    operands = np.array([[number.get(t, len(products)) for t in p.operands] for p in products])
    reader = np.arange(len(products) + 1)
    reader[operands] = reader[:-1, None].copy()
    places, room, schedule = checkpoint(np.array(entries), reader[:-1])
    starts = [0, *itertools.accumulate(math.prod([sizes[v] for v in t.scope]) for t in leaves)]
    if (arena := starts[-1] + room + 1) > min(most, LARGEST_ARENA):
        return arena
    offsets = dict(
        zip(leaves + products, starts[:-1] + (starts[-1] + places).tolist(), strict=True)
    )

    tiling = np.array([tiling_of[kind] for kind in kinds])
    rows, tilings = np.empty(len(products), np.int32), []
    for index, shape in enumerate(lengths):
        members = np.flatnonzero(tiling == index).tolist()
        rows[members] = range(len(members))
        sides = []
        for side, axes in enumerate((LEFT, RIGHT)):
            tables = []
            for axis in axes:
                digits = [
                    [
                        (sizes[v], strides[products[p].operands[side]][v])
                        for v in groups[p][axis][cuts[kinds[p]][axis] :]
                    ]
                    for p in members
                ]
                tables.append(_padded_offsets(digits, shape[axis]))
            sides.append(tuple(tables))
        tilings.append(Tiling(*sides))

    outers = [
        [v for group, cut in zip(four, cuts[kind], strict=True) for v in group[:cut]]
        for four, kind in zip(groups, kinds, strict=True)
    ]
    tiles = _tiles(sizes, products, outers, strides, offsets)
    order, bounds = rounds(schedule, np.bincount(tiles.product), tiling, len(tilings))
    is_root = reader[:-1] == np.arange(len(products))
    terms = _leaf_terms(sizes, scopes, leaves, strides, offsets)
    operands = operands.astype(np.int32)
    return Plan(
        tuple(tilings), tiles, rows, operands, is_root, order, bounds, *terms, starts[-1], arena
    )


def _groups(products: list[Table]) -> list[tuple[list[int], ...]]:
    """Each product's c, a, x and y. Variables keep the order of their table, for local reads."""
    orders: dict[Table, list[int]] = {}
    groups: list[tuple[list[int], ...]] = []
    for product in products:
        left, right = product.operands
        of_left, of_right = (orders.pop(t, None) or sorted(t.scope) for t in product.operands)
        c = [v for v in of_left if v in right.scope and v in product.scope]
        a = [v for v in of_left if v not in right.scope]
        x = [v for v in of_left if v not in product.scope]
        y = [v for v in of_right if v not in left.scope]
        orders[product] = c + a + y
        groups.append((c, a, x, y))
    return groups


def _strides(sizes: Sequence[int], variables: Sequence[int], stride: int = 1) -> Strides:
    """Each variable's stride in C order."""
    strides = {}
    for variable in reversed(variables):
        strides[variable] = stride
        stride *= sizes[variable]
    return strides


def _enumerate(digits: list[list[tuple[int, ...]]], columns: int) -> tuple[np.ndarray, ...]:
    """Count through each row of (size, stride, ...) digits, with so many columns of strides.

    Returns, for every state of every row in C order: its row, its place in the row, and its
    (columns,) offsets.
    """
    most, nothing = max(1, *map(len, digits)), (1, *[0] * columns)
    table = np.array([[nothing] * (most - len(row)) + row for row in digits], np.int32)
    counts = table[:, :, 0].prod(axis=1)
    row = np.repeat(np.arange(len(digits), dtype=np.int32), counts)
    place = (np.arange(len(row)) - (np.cumsum(counts) - counts)[row]).astype(np.int32)
    rest, offsets = place, np.zeros((len(row), columns), np.int32)
    for column in reversed(range(most)):
        digit = table[row, column]
        rest, state = np.divmod(rest, digit[:, 0])
        offsets += state[:, None] * digit[:, 1:]
    return row, place, offsets


def _padded_offsets(digits: list[list[tuple[int, ...]]], length: int) -> np.ndarray:
    row, place, offsets = _enumerate(digits, 1)
    padded = np.full((len(digits), length), LARGEST_ARENA, np.int32)
    padded[row, place] = offsets[:, 0]
    return padded


def _tiles(
    sizes: Sequence[int],
    products: list[Table],
    outers: list[list[int]],
    strides: dict[Table, Strides],
    offsets: dict[Table, int],
) -> Tiles:
    """One tile for each state of the variables that a product's tiles do not hold."""
    tables = [(*product.operands, product) for product in products]
    digits = [
        [(sizes[v], *(strides[t].get(v, 0) for t in three), v not in three[2].scope) for v in outer]
        for three, outer in zip(tables, outers, strict=True)
    ]
    product, _, moves = _enumerate(digits, 4)
    starts = np.array([[offsets[t] for t in three] for three in tables], np.int32)[product]
    left, right, out = np.ascontiguousarray((starts + moves[:, :3]).T)
    return Tiles(product, left, right, out, moves[:, 3] > 0)


def _leaf_terms(
    sizes: Sequence[int],
    scopes: Sequence[Sequence[int]],
    leaves: list[Table],
    strides: dict[Table, Strides],
    offsets: dict[Table, int],
) -> tuple[np.ndarray, np.ndarray]:
    """The `sources` and `targets` of a plan."""
    starts = [0, *itertools.accumulate(math.prod([sizes[v] for v in scope]) for scope in scopes)]
    digits: list[list[tuple[int, ...]]] = []
    corners = []
    for leaf in leaves:
        for factor in leaf.factors:
            within = _strides(sizes, scopes[factor])
            digits.append([(sizes[v], within.get(v, 0)) for v in reversed(strides[leaf])])
            corners.append((starts[factor], offsets[leaf]))
    term, place, moves = _enumerate(digits, 1)
    sources, targets = np.array(corners, np.int32)[term].T
    return sources + moves[:, 0], targets + place
