"""Variable elimination as a tree of matrix products.

Every product has two tables and the form

    out[c, a, y] = sum over x of left[c, a, x] right[c, x, y]

where each letter is a group of variables: shared, the left's own, summed and the right's own.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence

# A leaf is filled entry by entry and factor by factor, so it has to stay small.
_LARGEST_LEAF = 512
# In units of one table entry that passes through a product.
PRODUCT_COST = 600
_LEAF_COST = 2
_MOST_COMPARED = 6


@dataclasses.dataclass(eq=False, slots=True)
class Table:
    """A table over `scope`: a leaf that multiplies `factors`, or a tree of so many `products`."""

    scope: frozenset[int]
    factors: list[int] = dataclasses.field(default_factory=list)
    operands: tuple["Table", ...] = ()
    products: int = 0


def contraction_tree(
    sizes: Sequence[int], scopes: Sequence[Sequence[int]], order: Sequence[int], runs: bool
) -> list[Table]:
    """The products that sum out all variables in `order`: one root for each component.

    With `runs`, one product may sum several variables.
    """
    turn = {variable: index for index, variable in enumerate(order)}
    factors: list[list[int]] = [[] for _ in order]
    messages: list[list[Table]] = [[] for _ in order]
    for number, scope in enumerate(scopes):
        factors[min(map(turn.__getitem__, scope))].append(number)

    def entries(scope: Iterable[int]) -> int:
        return math.prod(map(sizes.__getitem__, scope))

    def leaves(variable: int, numbers: list[int]) -> list[Table]:
        made = [Table(frozenset([variable]))]
        for number in numbers:
            scope = made[-1].scope.union(scopes[number])
            if made[-1].factors and entries(scope) > max(_LARGEST_LEAF, entries(made[-1].scope)):
                made.append(Table(frozenset(scopes[number]), [number]))
            else:
                made[-1].scope = scope
                made[-1].factors.append(number)
        return made

    def filling(scope: frozenset[int], count: int) -> float:
        return _LEAF_COST * entries(scope) * count

    def joins_run(variable: int, last: Table, leaf: Table) -> bool:
        """Whether to sum `variable` in the product before it, by growing that one's leaf."""
        left, right = last.operands
        grown = right.scope | leaf.scope
        if right.operands or variable not in left.scope or entries(grown) > _LARGEST_LEAF:
            return False
        counts = len(right.factors), len(leaf.factors)
        apart = filling(right.scope, counts[0]) + filling(leaf.scope, counts[1])
        return filling(grown, sum(counts)) < apart + PRODUCT_COST + entries(last.scope)

    def multiplied(tables: list[Table]) -> Table:
        """Always the pair with the smallest product, so that large tables pass through few."""
        waiting = sorted(tables, key=lambda table: -entries(table.scope))
        tables = []
        while len(waiting) + len(tables) > 1:
            while waiting and len(tables) < _MOST_COMPARED:
                tables.append(waiting.pop())
            pairs = itertools.combinations(tables, 2)
            pair = min(pairs, key=lambda pair: entries(pair[0].scope | pair[1].scope))
            right, left = sorted(
                pair, key=lambda table: (bool(table.operands), entries(table.scope))
            )
            product = Table(
                left.scope | right.scope, [], (left, right), left.products + right.products + 1
            )
            tables = [table for table in tables if table not in pair] + [product]
        return tables[0]

    roots = []
    for index, variable in enumerate(order):
        own, received = leaves(variable, factors[index]), messages[index]
        if runs and len(own) == len(received) == 1 and joins_run(variable, received[0], own[0]):
            result, (leaf,) = received[0], own
            result.operands[1].scope |= leaf.scope
            result.operands[1].factors += leaf.factors
            result.scope |= leaf.scope
        else:
            if len(own) + len(received) == 1:
                received = [Table(frozenset([variable]))]
            result = multiplied(own + received)
        result.scope -= {variable}
        if result.scope:
            messages[min(map(turn.__getitem__, result.scope))].append(result)
        else:
            roots.append(result)
    return roots


def products_in_order(roots: list[Table]) -> list[Table]:
    """Every product after those that it reads; the larger branch first, so that few wait."""
    found, waiting = [], list(roots)
    while waiting:
        table = waiting.pop()
        if table.operands:
            found.append(table)
            waiting += sorted(table.operands, key=lambda table: -table.products)
    return found[::-1]
