"""A tree of products as data for a small, fixed program.

Code for each product would take minutes to compile. Instead all tables lie in one flat *arena*,
products are cut into tiles, and index tables say where each tile's operands are. The program has
one loop for each tile shape, whatever the size of the model.
"""

import collections
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jgt.frozen import pytree, static
from jgt.graph.hypergraph import strides_of
from jgt.inference.elimination.contractions import Table, contraction_tree, products_in_order
from jgt.inference.elimination.schedule import checkpoint, rounds
from jgt.inference.elimination.tiles import LEFT, OUT, RIGHT, Cut, choose_tiles

LARGEST_ARENA = 2**29
"""Also the index of padding: three of these and an offset still fit in an int32."""

Groups = tuple[list[int], list[int], list[int], list[int]]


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


class Trace(NamedTuple):
    """For each product, how states select the entries of its two operands. Padding has stride 0.

    Attributes:
        starts: (P, 2), where each operand begins.
        variables: (P, W), all that either has.
        strides: (P, 2, W).
        sizes, places: (P, W), the digits that number the summed states; size 1 for the others.
    """

    starts: Any
    variables: Any
    strides: Any
    sizes: Any
    places: Any


@pytree
class Plan:
    """How to find log Z and the marginals of every factor; or with a `trace`, assignments.

    Attributes:
        rows: (P,), each product's row in its tiling.
        operands: (P, 2), the products that each one reads; P stands for a leaf.
        is_root: (P,).
        order: the tile of each instruction; for a step of the trace, the product.
        bounds: (rounds, 2 S + 1). A round runs the instructions between neighbouring bounds:
            forwards for each tiling, then backwards for each, or the one loop of the trace.
        sources, targets: factor entry `sources[i]` is a term of leaf entry `targets[i]`.
        leaves: the number of leaf entries, which begin the arena.
        arena: the number of entries. The last one holds zero, for padding to read.
        most_summed: the most states that a product of the trace sums over.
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
    trace: Any = None
    most_summed: int = static(default=0)


class Planner:
    """Lays out the products that sum in an `order`, over factors that lie end to end in C order.

    `arena` is known once it is built, so that a caller can refuse before asking for the `plan`.
    A `stepwise` plan sums one variable at a time, keeps every table, and always has a trace.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        scopes: Sequence[Sequence[int]],
        order: list[int],
        stepwise: bool,
    ) -> None:
        self.sizes, self.scopes, self.stepwise = sizes, scopes, stepwise
        roots = contraction_tree(sizes, scopes, order, runs=not stepwise)
        self.products = products = products_in_order(roots)
        self.leaves = [t for product in products for t in product.operands if not t.operands]
        self.strides = {leaf: self._strides(sorted(leaf.scope)) for leaf in self.leaves}
        self.inner: list[list[list[int]]] = []
        """For each product and each of its groups, the variables that lie within a tile."""
        self.outer: list[list[int]] = []
        """For each product, the other variables, whose states number its tiles."""

        groups = _groups(products)
        kinds = [tuple([tuple([sizes[v] for v in group]) for group in four]) for four in groups]
        self.shapes, cuts = choose_tiles(collections.Counter(kinds))
        self.tiling = np.array([cuts[kind].shape for kind in kinds])
        entries = list(map(self._cut, products, groups, map(cuts.__getitem__, kinds)))

        number, count = {product: index for index, product in enumerate(products)}, len(products)
        self.operands = np.array(
            [[number.get(t, count) for t in p.operands] for p in products], np.int32
        )
        reader = np.arange(count + 1)
        reader[self.operands] = np.arange(count)[:, None]
        self.is_root = reader[:count] == np.arange(count)
        places, room, self.schedule = checkpoint(np.array(entries), reader[:count], stepwise)
        *starts, self.leaf_entries = self._starts(leaf.scope for leaf in self.leaves)
        starts += (self.leaf_entries + places).tolist()
        self.offsets = dict(zip(self.leaves + products, starts, strict=True))
        self.arena = self.leaf_entries + room + 1

    def plan(self, traced: bool = False) -> Plan:
        rows, tilings = np.empty(len(self.products), np.int32), []
        for index, shape in enumerate(self.shapes):
            members = np.flatnonzero(self.tiling == index).tolist()
            rows[members] = range(len(members))
            tilings.append(Tiling(*(self._index_tables(members, side, shape) for side in (0, 1))))
        tiles = self._tiles()
        program = rounds(self.schedule, np.bincount(tiles.product), self.tiling, traced)
        trace = self._trace() if traced or self.stepwise else None
        tree = rows, self.operands, self.is_root
        return Plan(
            tuple(tilings),
            tiles,
            *tree,
            *program,
            *self._leaf_terms(),
            self.leaf_entries,
            self.arena,
            trace,
            0 if trace is None else int(trace.sizes.prod(axis=1).max()),
        )

    def _cut(self, product: Table, groups: Groups, cut: Cut) -> int:
        """Lay a result out tile after tile, each in C order over padded axes; give its size."""
        outer = [group[:at] for group, at in zip(groups, cut.outer, strict=True)]
        inner = [group[at:] for group, at in zip(groups, cut.outer, strict=True)]
        strides: dict[int, int] = {}
        stride = 1
        for axis in reversed(OUT):
            strides |= self._strides(inner[axis], stride)
            stride *= self.shapes[cut.shape][axis]
        kept = [v for axis in OUT for v in outer[axis]]
        self.strides[product] = strides | self._strides(kept, stride)
        self.inner.append(inner)
        self.outer.append([v for group in outer for v in group])
        return stride * math.prod([self.sizes[v] for v in kept])

    def _index_tables(self, members: list[int], side: int, shape: list[int]) -> tuple[Any, ...]:
        """The `left` or the `right` of a tiling."""
        operands = [self.strides[self.products[p].operands[side]] for p in members]
        tables = []
        for axis in (LEFT, RIGHT)[side]:
            pairs = zip(members, operands, strict=True)
            digits = [
                [(self.sizes[v], strides[v]) for v in self.inner[p][axis]] for p, strides in pairs
            ]
            row, place, offsets = _count_through(digits, 1)
            tables.append(np.full((len(members), shape[axis]), LARGEST_ARENA, np.int32))
            tables[-1][row, place] = offsets[:, 0]
        return tuple(tables)

    def _tiles(self) -> Tiles:
        tables = [(*product.operands, product) for product in self.products]
        digits = [
            [
                (
                    self.sizes[v],
                    *(self.strides[t].get(v, 0) for t in three),
                    v not in three[2].scope,
                )
                for v in outer
            ]
            for three, outer in zip(tables, self.outer, strict=True)
        ]
        product, _, moves = _count_through(digits, 4)
        starts = np.array([[self.offsets[t] for t in three] for three in tables], np.int32)
        left, right, out = np.ascontiguousarray((starts[product] + moves[:, :3]).T)
        return Tiles(product, left, right, out, moves[:, 3] > 0)

    def _trace(self) -> Trace:
        rows = [
            [
                (
                    v,
                    *(self.strides[t].get(v, 0) for t in p.operands),
                    1 if v in p.scope else self.sizes[v],
                )
                for v in sorted(p.operands[0].scope | p.operands[1].scope)
            ]
            for p in self.products
        ]
        table = _padded(rows, (0, 0, 0, 1))
        starts = np.array([[self.offsets[t] for t in p.operands] for p in self.products], np.int32)
        places = strides_of(table[..., 3]).astype(np.int32)
        return Trace(starts, table[..., 0], table[..., 1:3].swapaxes(1, 2), table[..., 3], places)

    def _leaf_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The `sources` and `targets` of the plan."""
        starts, digits, corners = self._starts(self.scopes), [], []
        for leaf in self.leaves:
            variables = sorted(leaf.scope)
            for factor in leaf.factors:
                within = self._strides(self.scopes[factor])
                digits.append([(self.sizes[v], within.get(v, 0)) for v in variables])
                corners.append((starts[factor], self.offsets[leaf]))
        term, place, moves = _count_through(digits, 1)
        sources, targets = np.array(corners, np.int32)[term].T
        return sources + moves[:, 0], targets + place

    def _starts(self, scopes: Iterable[Iterable[int]]) -> list[int]:
        """Where tables that lie end to end begin, and where the last one ends."""
        entries = (math.prod([self.sizes[v] for v in scope]) for scope in scopes)
        return list(itertools.accumulate(entries, initial=0))

    def _strides(self, variables: Sequence[int], stride: int = 1) -> dict[int, int]:
        """Each variable's stride in C order."""
        strides = {}
        for variable in reversed(variables):
            strides[variable] = stride
            stride *= self.sizes[variable]
        return strides


def _groups(products: list[Table]) -> list[Groups]:
    """Each product's c, a, x and y. Variables keep the order of their table, for local reads."""
    orders: dict[Table, list[int]] = {}
    groups = []
    for product in products:
        left, right = product.operands
        of_left, of_right = (orders.pop(t, []) or sorted(t.scope) for t in product.operands)
        c = [v for v in of_left if v in right.scope and v in product.scope]
        a = [v for v in of_left if v not in right.scope]
        x = [v for v in of_left if v not in product.scope]
        y = [v for v in of_right if v not in left.scope]
        orders[product] = c + a + y
        groups.append((c, a, x, y))
    return groups


def _count_through(
    digits: Sequence[Sequence[tuple[int, ...]]], columns: int
) -> tuple[np.ndarray, ...]:
    """Count through rows of digits, each a size and so many columns of strides.

    Returns, for every state of every row in C order: its row, its place in the row, and its
    (columns,) offsets.
    """
    table = _padded(digits, (1, *[0] * columns))
    counts = table[:, :, 0].prod(axis=1)
    row = np.repeat(np.arange(len(digits), dtype=np.int32), counts)
    place = (np.arange(len(row)) - (np.cumsum(counts) - counts)[row]).astype(np.int32)
    rest, offsets = place, np.zeros((len(row), columns), np.int32)
    for column in reversed(range(table.shape[1])):
        digit = table[row, column]
        rest, state = np.divmod(rest, digit[:, 0])
        offsets += state[:, None] * digit[:, 1:]
    return row, place, offsets


def _padded(rows: Sequence[Sequence[tuple[int, ...]]], padding: tuple[int, ...]) -> np.ndarray:
    """Rows of tuples as one array, filled up to the longest."""
    lengths, flatten = np.fromiter(map(len, rows), int, len(rows)), itertools.chain.from_iterable
    table = np.tile(np.array(padding, np.int32), (len(rows), lengths.max(), 1))
    numbers = np.fromiter(flatten(flatten(rows)), np.int32).reshape(-1, len(padding))
    table[np.arange(lengths.max()) < lengths[:, None]] = numbers
    return table
