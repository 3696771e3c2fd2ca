"""Models with factors on any number of variables, of any numbers of states."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import (
    checked_sizes,
    checked_together,
    finite_array,
    index_array,
    is_traced,
    may_hold_zeros,
    real_array,
    shaped_array,
)
from jgt.frozen import pytree, static
from jgt.games.factors import Factors
from jgt.graph.cliques import Cliques, Shape, cliques_of_factors
from jgt.graph.hypergraph import Hypergraph, starts_of, table_sizes
from jgt.graph.layout import add_at, look_up
from jgt.graph.structure import per_graph
from jgt.models.model import Model
from jgt.models.names import Names
from jgt.models.origins import MOST_EDGE_ENTRIES, Origin
from jgt.models.tables import Listing, Tables

MOST_ENTRIES = 2**30
"""The most entries in all of a model's tables, and in its (n, k) marginals."""


@pytree
class _Entries(Origin):
    """A model whose T entries lie end to end.

    Attributes:
        places: (T,), each entry's place in the flat order of the cliques.
        pairs: (E, k, k), the entries of the factors on two variables, or None. Padding is T.
    """

    places: Any
    pairs: Any
    scopes: tuple[Any, ...]
    shapes: tuple[Shape, ...] = static()
    shape: tuple[int, int] = static()
    listing: Listing = static()

    def assemble(self, numbers: Any) -> tuple[jax.Array, tuple[Factors, ...], Any]:
        groups = [(*shape, s.shape[1]) for shape, s in zip(self.shapes, self.scopes, strict=True)]
        ends = np.cumsum([math.prod(shape) for shape in ((), self.shape, *groups)])
        values = numbers[0].values
        flat = add_at(jnp.zeros(ends[-1], values.dtype), self.places, values)
        constant, unaries, *parts = jnp.split(flat, ends[:-1])
        tables = map(jnp.reshape, parts, groups)
        return unaries.reshape(self.shape), tuple(map(Factors, self.scopes, tables)), constant[0]

    def restore(self, nodes: jax.Array, joints: Sequence[jax.Array]) -> tuple[Any, Any]:
        parts = jnp.ones(1, nodes.dtype), nodes, *joints
        entries = look_up(jnp.concatenate([part.ravel() for part in parts]), self.places)
        edges = None if self.pairs is None else look_up(jnp.pad(entries, (0, 1)), self.pairs)
        return edges, Tables(entries, self.listing)


@pytree
class FactorGraph(Model):
    """score(x) = offset + the sum of each factor's log table at x. See `factor_graph`.

    Attributes:
        tables: the log tables, one for each item that it was built from.
    """

    tables: Tables

    parameters: ClassVar[tuple[str, ...]] = ("tables",)

    @property
    def scopes(self) -> list[np.ndarray]:
        """The variables of each table."""
        return list(map(self.tables.listing.scope, range(len(self.tables))))

    @property
    def cliques(self) -> Cliques:
        return cliques_of_factors(self.tables.listing.factors, False)[0]

    @property
    def edges(self) -> np.ndarray:
        return _pairs(self.tables.listing.factors)[1]

    def origin(self) -> Origin:
        return origin_of(self.tables.listing)

    def listed(self) -> tuple[Hypergraph, np.ndarray]:
        return self.tables.listing.factors, np.asarray(self.tables.values)

    def keeping(self, edges: Any) -> Self:
        listing, factors = self.tables.listing, self.tables.listing.factors
        kept = jnp.ones(len(factors), bool).at[_pairs(factors)[0]].set(edges)
        values = jnp.where(jnp.repeat(kept, np.diff(factors.offsets)), self.tables.values, 0)
        return dataclasses.replace(self, tables=Tables(values, listing))

    def _checked(self, name: str, values: Any) -> Tables:
        listing = self.tables.listing
        if not isinstance(values, Tables):
            return Tables(_flatten(listing, list(values), "tables[{}]"), listing)
        if values.listing != listing:
            raise ValueError("these tables belong to a model with other factors")
        return Tables(shaped_array(name, values.values, self.tables.values.shape, True), listing)

    def _holds_zeros(self) -> bool:
        return _holds_zeros(self.tables.listing.factors, np.asarray(self.tables.values))


def factor_graph(
    sizes: Any, factors: Iterable[tuple[Any, Any]], *, offset: Any = 0.0, names: Names | None = None
) -> FactorGraph:
    """A model from each variable's number of states, and (scope, log table) pairs.

    A scope lists a variables, and its table has one axis for each. In bulk, F factors of one shape
    are one pair: (F, a) scopes, and F tables on a first axis or one table for all. An entry of
    -inf forbids those states. Scopes may be empty or repeat. Tables may be traced.

    >>> odd = np.indices((2, 2, 2)).sum(axis=0) % 2
    >>> model = factor_graph([2, 2, 2, 3], [((0, 1, 2), odd), ([[0], [1]], [0.0, 0.5])])
    >>> float(model.score([1, 1, 1, 2]))
    2.0
    """
    sizes = checked_sizes(sizes, "variable")
    scopes, tables = tuple(zip(*factors, strict=True)) or ((), ())
    listing = _listing(sizes, scopes)
    _check_size(listing.factors)
    values = _flatten(listing, tables, "the table of factors[{}]")
    shared = [table for table, scope in zip(tables, scopes, strict=True) if np.shape(scope)[-1] > 1]
    return FactorGraph(
        Tables(values, listing),
        offset=shaped_array("offset", offset, ()),
        names=_checked_names(names, sizes),
        hard=is_traced(shared) or may_hold_zeros(np.concatenate([0, *shared], axis=None)),
    )


def from_entries(factors: Hypergraph, logs: np.ndarray, names: Names | None = None) -> FactorGraph:
    """The model that has these factors, whose log tables lie end to end."""
    _check_size(factors)
    tables = Tables(finite_array("tables", logs, zeros=True), Listing(factors))
    return FactorGraph(tables, offset=jnp.zeros(()), names=names, hard=_holds_zeros(factors, logs))


def _listing(sizes: np.ndarray, scopes: Sequence[Any]) -> Listing:
    check = functools.partial(index_array, limit=len(sizes), noun="variable")
    variables = checked_together(check, "the scope of factors[{}]", scopes)
    shapes = list(map(np.shape, scopes))
    for item, shape in enumerate(shapes):
        if len(shape) not in (1, 2):
            raise ValueError(f"the scope of factors[{item}] has shape {shape}, not (a,) or (F, a)")
        if len(shape) == 2 and np.diff(sizes[np.asarray(scopes[item], int)], axis=0).any():
            raise ValueError(f"the scopes of factors[{item}] differ in their variables' sizes")
    bulk = np.array([shape[0] if len(shape) == 2 else -1 for shape in shapes], int)
    items = np.repeat(np.arange(len(bulk)), np.abs(bulk))
    arities = np.array([shape[-1] for shape in shapes], int)[items]
    for item in items[table_sizes(sizes[variables], starts_of(arities)) > MOST_ENTRIES][:1]:
        raise ValueError(f"factors[{item}] would have more than 2^30 entries")
    factors = Hypergraph(sizes, arities, variables)
    for factor, variable in factors.repeats():
        raise ValueError(f"factors[{items[factor]}] names variable {variable} twice in one scope")
    return Listing(factors, bulk)


def _check_size(factors: Hypergraph) -> None:
    n, k, entries = len(factors.sizes), int(factors.sizes.max()), factors.offsets[-1]
    if max(n * k, entries) > MOST_ENTRIES:
        raise ValueError(
            f"the model is too large: its tables have {entries} entries and its marginals "
            f"{n} x {k}, and the limit for each is 2^30"
        )


def _checked_names(names: Names | None, sizes: np.ndarray) -> Names | None:
    if names and len(names.variables) != len(sizes):
        raise ValueError(f"there are {len(names.variables)} names for {len(sizes)} variables")
    if names and names.states and list(map(len, names.states)) != sizes.tolist():
        raise ValueError("the names of the states must match the sizes")
    return names


def _flatten(listing: Listing, tables: Sequence[Any], name: str) -> jax.Array:
    """Checked tables end to end. Concrete ones never become an array of JAX's each."""
    if len(tables) != len(listing):
        raise ValueError(f"there are {len(tables)} tables, but this model has {len(listing)}")
    check, traced = functools.partial(real_array, zeros=True), is_traced(tables)
    parts = []
    for item, table in enumerate(tables):
        given = check(name.format(item), table) if traced else np.asarray(table)
        if given.shape != (shape := listing.shape(item)):
            if (bulk := listing.bulk[item]) < 0 or (bulk and given.shape != shape[1:]):
                raise ValueError(
                    f"{name.format(item)} has shape {given.shape}, but it needs {shape}"
                )
            given = given[None].repeat(bulk, axis=0)
        parts.append(given)
    if traced:
        return jnp.concatenate([part.ravel() for part in parts])
    return jnp.asarray(checked_together(check, name, parts))


def _holds_zeros(factors: Hypergraph, logs: np.ndarray) -> bool:
    entries = np.nonzero(np.isneginf(logs))[-1]
    owners = np.searchsorted(factors.offsets, entries, side="right") - 1
    return bool((np.diff(factors.starts)[owners] > 1).any())


def _pairs(factors: Hypergraph) -> tuple[np.ndarray, np.ndarray]:
    """The factors on two variables, and their scopes."""
    numbers = np.flatnonzero(np.diff(factors.starts) == 2)
    return numbers, factors.variables[factors.starts[numbers, None] + np.arange(2)]


@per_graph
def origin_of(listing: Listing, owned: bool = False) -> Origin:
    factors = listing.factors
    (cliques, places), (numbers, edges) = cliques_of_factors(factors, owned), _pairs(factors)
    k, pairs = cliques.shape[1], None
    if cliques.arity == 2 and len(edges) * k * k <= max(MOST_EDGE_ENTRIES, len(places)):
        (rows, columns), (heads, tails) = np.indices((k, k)), factors.sizes[edges.T, None, None]
        pairs = factors.offsets[numbers, None, None] + rows * tails + columns
        pairs = np.where((rows < heads) & (columns < tails), pairs, len(places)).astype(np.int32)
    return _Entries(places, pairs, cliques.scopes, cliques.shapes, cliques.shape, listing)
