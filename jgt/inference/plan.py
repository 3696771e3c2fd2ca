"""A tree of products as data for a small, fixed program.

Code for each product would take minutes to compile. Instead all tables lie in one flat
*arena*, products are padded to a few common shapes, and index tables say where their operands
are. The program has one loop for each shape, whatever the size of the model.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jgt.inference.contractions import PRODUCT_COST, Table, products_in_order
from jgt.pytree import pytree, static

LARGEST_ARENA = 2**28
"""Also the index of padding: six of these and an offset still fit in an int32."""
# A group of variables is indexed as two axes, so that its index tables stay short.
_LONGEST_AXIS = 2048
_MOST_SHAPES = 8
# Below this many entries, keeping every table is faster than computing some twice.
_KEEP_ALL = 2**23
# Of the eight axes (two each for c, a, x and y), those of the left, the right and the result.
_LEFT, _RIGHT, _OUT = [0, 1, 2, 3, 4, 5], [0, 1, 4, 5, 6, 7], [0, 1, 2, 3, 6, 7]


class Products(NamedTuple):
    """The products of one shape, one a row.

    Attributes:
        left, right: six (rows, length) tables. An entry's index is the sum of one from each.
        out: (rows,), where the padded result begins.
        is_root: (rows,).
    """

    left: tuple[Any, ...]
    right: tuple[Any, ...]
    out: Any
    is_root: Any


@pytree
class Plan:
    """How to find log Z and the marginals of every factor.

    Attributes:
        sources, targets: factor entry `sources[i]` is a term of leaf entry `targets[i]`.
        rows: the row that each instruction works on.
        bounds: (rounds, 2 shapes + 1). A round runs the instructions between neighbouring
            bounds: forwards for each shape, then backwards for each.
        leaves: the number of leaf entries, which begin the arena.
        arena: the number of entries. The last one holds zero, for padding to read.
        peak: an estimate of all the entries that are alive at once.
    """

    shapes: tuple[Products, ...]
    sources: Any
    targets: Any
    rows: Any
    bounds: Any
    leaves: int = static()
    arena: int = static()
    peak: int = static()


def make_plan(sizes: Sequence[int], scopes: Sequence[Sequence[int]], roots: list[Table]) -> Plan:
    """Lay out a tree of products over factors whose entries lie end to end, in C order."""
    products = products_in_order(roots)
    leaves = [t for p in products for t in (p.left, p.right) if t and not t.products]
    strides, offsets = {}, {}
    leaf_entries = 0
    for leaf in leaves:
        strides[leaf] = _strides(sizes, sorted(leaf.scope))
        offsets[leaf] = leaf_entries
        leaf_entries += math.prod(sizes[v] for v in leaf.scope)

    # A group's variables keep the order that they have in the left table, for local reads.
    axes: dict[Table, list[list[int]]] = {}
    orders = {leaf: sorted(leaf.scope) for leaf in leaves}
    for product in products:
        assert product.left and product.right
        left, right = orders[product.left], orders[product.right]
        c = [v for v in left if v in product.right.scope and v in product.scope]
        a = [v for v in left if v not in product.right.scope]
        x = [v for v in left if v not in product.scope]
        y = [v for v in right if v not in product.left.scope]
        axes[product] = [half for group in (c, a, x, y) for half in _halves(sizes, group)]
        orders[product] = c + a + y
    lengths = [[math.prod([sizes[v] for v in axis]) for axis in axes[p]] for p in products]
    shapes, shape_of = _common_shapes(np.array(lengths))

    for product, shape in zip(products, shapes[shape_of].tolist(), strict=True):
        strides[product], stride = {}, 1
        for axis in reversed(_OUT):
            strides[product] |= _strides(sizes, axes[product][axis], stride)
            stride *= shape[axis]
    number = {product: index for index, product in enumerate(products)}
    reader = np.arange(len(products))
    for product in products:
        reader[[number[t] for t in (product.left, product.right) if t in number]] = number[product]
    places, entries, schedule = _checkpoint(shapes[:, _OUT].prod(axis=1)[shape_of], reader)
    offsets |= zip(products, (leaf_entries + places).tolist(), strict=True)

    def operand(members: list[Table], side: str, which: list[int], shape: np.ndarray) -> Any:
        tables = [getattr(product, side) for product in members]
        pairs = list(zip(members, tables, strict=True))
        indices = [
            _indices([[(sizes[v], strides[t][v]) for v in axes[p][i]] for p, t in pairs], shape[i])
            for i in which
        ]
        indices[0] += np.array([offsets[table] for table in tables])[:, None]
        return tuple(np.minimum(index, LARGEST_ARENA).astype(np.int32) for index in indices)

    groups, row_of = [], np.empty(len(products), np.int32)
    for index, shape in enumerate(shapes):
        numbers = np.flatnonzero(shape_of == index)
        members, row_of[numbers] = [products[i] for i in numbers], np.arange(len(numbers))
        out = (leaf_entries + places[numbers]).astype(np.int32)
        operands = operand(members, "left", _LEFT, shape), operand(members, "right", _RIGHT, shape)
        groups.append(Products(*operands, out, reader[numbers] == numbers))

    arena = leaf_entries + entries + 1
    sources, targets = _leaf_terms(sizes, scopes, leaves, strides, offsets)
    working = max(sum(shape[which].prod() for which in (_LEFT, _RIGHT, _OUT)) for shape in shapes)
    backwards, scheduled = np.divmod(schedule, len(products))
    bounds = _rounds(backwards * len(shapes) + shape_of[scheduled], 2 * len(shapes))
    peak = arena + 3 * int(working) + 2 * len(sources)
    return Plan(
        tuple(groups), sources, targets, row_of[scheduled], bounds, leaf_entries, arena, peak
    )


def _strides(sizes: Sequence[int], variables: Sequence[int], stride: int = 1) -> dict[int, int]:
    """Each variable's stride in C order."""
    strides = {}
    for variable in reversed(variables):
        strides[variable] = stride
        stride *= sizes[variable]
    return strides


def _halves(sizes: Sequence[int], group: list[int]) -> tuple[list[int], list[int]]:
    cut, length = len(group), 1
    while cut and (length := length * sizes[group[cut - 1]]) <= _LONGEST_AXIS:
        cut -= 1
    return group[:cut], group[cut:]


def _indices(digits: list[list[tuple[int, int]]], length: int) -> np.ndarray:
    """For each row of (size, stride) pairs, the offsets of its states in C order, padded."""
    most = max(map(len, digits))
    padded = np.array([[(1, 0)] * (most - len(row)) + row for row in digits], np.int64)
    rest = np.broadcast_to(np.arange(length), (len(digits), length))
    index = np.zeros(rest.shape, np.int64)
    for column in reversed(range(most)):
        rest, digit = np.divmod(rest, padded[:, column, :1])
        index += digit * padded[:, column, 1:]
    return np.where(rest > 0, LARGEST_ARENA, index)


def _common_shapes(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few shapes that cover all (P, 8) lengths with little padding, and each product's."""

    def cost(shapes: np.ndarray) -> Any:
        tables = sum(
            shapes[..., which].prod(axis=-1, dtype=float) for which in (_LEFT, _RIGHT, _OUT)
        )
        return PRODUCT_COST + tables / 2 + shapes.prod(axis=-1, dtype=float) / 64

    shapes, shape_of, counts = np.unique(lengths, axis=0, return_inverse=True, return_counts=True)
    # A shape of its own costs time to compile, so it has to save a fair share of the run.
    worthwhile = max(0.2 * counts @ cost(shapes), 50 * PRODUCT_COST)
    while len(shapes) > 1:
        own = counts * cost(shapes)
        covers = np.maximum(shapes[:, None], shapes)
        waste = (counts[:, None] + counts) * cost(covers) - own[:, None] - own
        waste[np.tril_indices(len(shapes))] = np.inf
        kept, merged = np.unravel_index(waste.argmin(), waste.shape)
        if waste[kept, merged] > worthwhile and len(shapes) <= _MOST_SHAPES:
            break
        shapes[kept], counts[kept] = covers[kept, merged], counts[kept] + counts[merged]
        shapes, counts = np.delete(shapes, merged, axis=0), np.delete(counts, merged)
        shape_of = np.where(shape_of == merged, kept, shape_of - (shape_of > merged))
    return shapes, shape_of


def _checkpoint(entries: np.ndarray, reader: np.ndarray) -> tuple[np.ndarray, int, np.ndarray]:
    """Where each result lies, the room for all, and the schedule (p forwards, P + p backwards).

    The products are cut into segments. A result that a later segment reads is kept. The others
    share scratch space, and are computed again just before their segment runs backwards.
    """
    count, before = len(entries), np.cumsum(entries) - entries

    def layout(segments: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        segment = before // -(-int(entries.sum()) // segments)
        kept = segment[reader] != segment
        scratch = np.cumsum(entries * ~kept) - entries * ~kept
        scratch -= scratch[np.searchsorted(segment, segment)]
        places = np.where(kept, np.cumsum(entries * kept) - entries, entries @ kept + scratch)
        return int((places + entries).max()), places, segment, kept

    choices = (
        [1]
        if entries.sum() <= _KEEP_ALL
        else range(1, 2 + 2 * math.isqrt(count), 1 + count // 4096)
    )
    room, places, segment, kept = min(map(layout, choices), key=lambda option: option[0])
    schedule = [np.arange(count)]
    for members in reversed(np.split(np.arange(count), np.flatnonzero(np.diff(segment)) + 1)):
        if members[-1] < count - 1:
            schedule.append(members[~kept[members]])
        schedule.append(count + members[::-1])
    return places, room, np.concatenate(schedule)


def _rounds(kinds: np.ndarray, count: int) -> np.ndarray:
    """Cut instructions into rounds within which their kinds never fall."""
    rounds = np.cumsum(np.diff(kinds, prepend=0) < 0)
    wanted = np.arange(rounds[-1] + 1)[:, None] * count + np.arange(count + 1)
    return np.searchsorted(rounds * count + kinds, wanted).astype(np.int32)


def _leaf_terms(
    sizes: Sequence[int],
    scopes: Sequence[Sequence[int]],
    leaves: list[Table],
    strides: dict[Table, dict[int, int]],
    offsets: dict[Table, int],
) -> tuple[np.ndarray, np.ndarray]:
    """The `sources` and `targets` of a plan."""
    starts = [0, *itertools.accumulate(math.prod([sizes[v] for v in scope]) for scope in scopes)]
    arity, terms = max(map(len, scopes)), []
    for leaf in leaves:
        entries = math.prod([sizes[v] for v in leaf.scope])
        for factor in leaf.factors:
            digits = [number for v in scopes[factor] for number in (strides[leaf][v], sizes[v])]
            terms.append(
                [entries, offsets[leaf], starts[factor], *digits, *[1] * (2 * arity - len(digits))]
            )
    table = np.array(terms, np.int32)
    counts, targets, sources, *digits = np.repeat(table, table[:, 0], axis=0).T
    entry = np.arange(len(counts)) - np.repeat(np.cumsum(table[:, 0]) - table[:, 0], table[:, 0])
    within = np.zeros_like(entry)
    for stride, size in zip(digits[::2], digits[1::2], strict=True):
        within = within * size + entry // stride % size
    return (sources + within).astype(np.int32), (targets + entry).astype(np.int32)
