"""The structure of a factor graph, as its caller gave it."""

from collections.abc import Iterator

import numpy as np

from jgt.graph.structure import Structure, classes


class Hypergraph(Structure):
    """Factors on variables. Their scopes lie end to end, and so do their tables, in C order.

    Attributes:
        sizes: (n,), each variable's number of states.
        variables: all scopes.
        starts: (F + 1,), where each scope begins in `variables`.
        offsets: (F + 1,), where each table begins.
    """

    def __init__(self, sizes: np.ndarray, arities: np.ndarray, variables: np.ndarray) -> None:
        self.sizes, self.variables = np.array(sizes, np.int32), np.array(variables, np.int32)
        self.starts = starts_of(arities)
        self.offsets = starts_of(table_sizes(self.sizes[self.variables], self.starts))
        super().__init__(self.sizes, self.starts, self.variables)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __repr__(self) -> str:
        return f"Hypergraph({len(self.sizes)} variables, {len(self)} factors)"

    def scope(self, factor: int) -> np.ndarray:
        return self.variables[self.starts[factor] : self.starts[factor + 1]]

    def by_arity(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each arity a: the numbers of its F factors, and their (F, a) scopes."""
        for factors in classes(np.diff(self.starts)[:, None]):
            places = self.starts[factors, None] + np.arange(len(self.scope(factors[0])))
            yield factors, self.variables[places]

    def repeats(self) -> Iterator[tuple[int, int]]:
        """A few of the factors that name a variable twice, each with that variable."""
        for factors, scopes in self.by_arity():
            ordered = np.sort(scopes, axis=1)
            for row, column in np.argwhere(ordered[:, 1:] == ordered[:, :-1])[:1]:
                yield int(factors[row]), int(ordered[row, column])


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths begin when they lie end to end, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def table_sizes(sizes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The product of each run of `sizes`, as a float that cannot wrap around."""
    with np.errstate(over="ignore"):
        products = np.multiply.reduceat(np.concatenate([sizes, [1.0]]), starts[:-1])
    return np.where(np.diff(starts) > 0, products, 1.0)


def strides_of(shapes: np.ndarray) -> np.ndarray:
    """The strides in C order of (..., a) shapes."""
    return np.asarray(np.cumprod(shapes[..., ::-1], axis=-1, dtype=np.int64)[..., ::-1] // shapes)
