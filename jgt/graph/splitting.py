"""Splitting variables until a model is thin, as mini-buckets do (Dechter and Rish, 2003)."""

import heapq
import random
from typing import NamedTuple

import numpy as np

from jgt.graph.cliques import Cliques


class Split(NamedTuple):
    """A model in which some factors have their own copy of a variable.

    Attributes:
        scopes: (a, F) for each group, over the variables and then the copies.
        originals: the variable that each of those stands for.
        turns: an order that eliminates them within the width.
    """

    scopes: list[np.ndarray]
    originals: list[int]
    turns: list[int]


class _Table(NamedTuple):
    """A table that elimination would hold, and the (group, factor) pairs that went into it."""

    scope: frozenset[int]
    factors: list[tuple[int, int]]


def split(cliques: Cliques, bits: np.ndarray, widest: float) -> Split:
    """Eliminate by min-fill. Where a variable's tables are too wide together, it gets copies.

    `bits` is log2 of each variable's number of states; one with 0 is left out.
    """
    weights, chance = bits.tolist(), random.Random(0).random
    scopes, originals, turns = [x.copy() for x in cliques.scopes], list(range(len(bits))), []
    tables: list[dict[int, _Table]] = [{} for _ in weights]

    def file(table: _Table) -> None:
        for variable in table.scope:
            tables[variable][id(table)] = table

    for group, members in enumerate(scopes):
        for factor, scope in enumerate(members.T.tolist()):
            file(_Table(frozenset(v for v in scope if weights[v]), [(group, factor)]))
    around = [set().union(*(t.scope for t in mine.values())) for mine in tables]

    def size(scope: set[int] | frozenset[int]) -> float:
        return float(sum(map(weights.__getitem__, scope)))

    def rank(variable: int) -> tuple[bool, float, int]:
        near = around[variable]
        if (front := size(near)) > widest:
            return True, front * (1 + 0.1 * chance()), variable
        missing = sum(len(near) - len(near & around[other]) for other in near)
        return False, (missing + chance()) * (1 + 0.2 * chance()), variable

    ranks = {variable: rank(variable) for variable in np.flatnonzero(bits).tolist()}
    queue = sorted(ranks.values())
    while queue:
        if ranks.get(variable := (entry := heapq.heappop(queue))[2]) is not entry:
            continue
        buckets: list[_Table] = []
        for table in sorted(tables[variable].values(), key=lambda table: -size(table.scope)):
            for other in table.scope - {variable}:
                del tables[other][id(table)]
            unions = [size(bucket.scope | table.scope) for bucket in buckets]
            if unions and min(unions) <= max(widest, size(buckets[0].scope)):
                joined = buckets.pop(unions.index(min(unions)))
                short, long = sorted((joined.factors, table.factors), key=len)
                long += short
                table = _Table(joined.scope | table.scope, long)
            buckets.append(table)
        turns.append(variable)
        for number, bucket in enumerate(buckets):
            file(_Table(bucket.scope - {variable}, bucket.factors))
            if number:
                for group, factor in bucket.factors:
                    column = scopes[group][:, factor]
                    column[column == variable] = len(originals)
                turns.append(len(originals))
                originals.append(variable)
        del ranks[variable]
        changed = around[variable] - {variable}
        for other in changed:
            around[other] = set().union(*(table.scope for table in tables[other].values()))
        for other in changed:
            ranks[other] = fresh = rank(other)
            heapq.heappush(queue, fresh)
    return Split(scopes, originals, turns)
