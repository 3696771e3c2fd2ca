"""A sequence of tables that is one array to JAX, however many there are."""

import operator
from collections.abc import Iterator

import jax
import numpy as np

from jgt.frozen import pytree, static
from jgt.graph.hypergraph import Hypergraph
from jgt.graph.structure import Structure


class Listing(Structure):
    """How a caller listed the factors: each item is one factor, or many of a shape in bulk.

    Attributes:
        bulk: (items,), the number of factors of an item in bulk, and -1 for a single factor.
    """

    def __init__(self, factors: Hypergraph, bulk: np.ndarray | None = None) -> None:
        self.factors = factors
        self.bulk = np.full(len(factors), -1) if bulk is None else bulk
        self.firsts = np.concatenate([np.zeros(1, int), np.cumsum(np.abs(self.bulk))])
        super().__init__(np.frombuffer(factors.digest, np.uint8), self.bulk)

    def __len__(self) -> int:
        return len(self.bulk)

    def __repr__(self) -> str:
        return f"Listing({len(self)} items, {len(self.factors)} factors)"

    def scope(self, item: int) -> np.ndarray:
        """(a,), or (F, a) for an item in bulk."""
        starts, count = self.factors.starts, self.bulk[item]
        scope = self.factors.variables[starts[self.firsts[item]] : starts[self.firsts[item + 1]]]
        return scope if count < 0 else scope.reshape(count, len(scope) // max(count, 1))

    def shape(self, item: int) -> tuple[int, ...]:
        """That of an item's table; (0,) for no factors in bulk."""
        scope = self.scope(item)
        return (*scope.shape[:-1], *self.factors.sizes[scope.ravel()[: scope.shape[-1]]].tolist())


@pytree
class Tables:
    """One table for each item of a factor graph: its log potentials, marginals or gradients.

    Index or iterate it like a list. An item in bulk has its factors on a first axis, and a batch
    has its axes before that.

    Attributes:
        values: all entries end to end, in C order.
    """

    values: jax.Array
    listing: Listing = static()

    def __len__(self) -> int:
        return len(self.listing)

    def __getitem__(self, index: int) -> jax.Array:
        item = range(len(self))[operator.index(index)]
        first, stop = self.listing.factors.offsets[self.listing.firsts[item : item + 2]].tolist()
        entries = jax.lax.dynamic_slice_in_dim(
            self.values, first, stop - first, self.values.ndim - 1
        )
        return entries.reshape(self.values.shape[:-1] + self.listing.shape(item))

    def __iter__(self) -> Iterator[jax.Array]:
        return map(self.__getitem__, range(len(self)))
