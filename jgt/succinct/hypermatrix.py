"""Games in which each player earns a sum of tables: polymatrix, graphical and normal form."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np

from jgt.checks import checked_sizes, checked_together, is_traced, real_array
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.graph.cliques import cliques_of_factors
from jgt.graph.graph import checked_edges
from jgt.graph.structure import Vector
from jgt.models.factor_graph import factor_graph, origin_of
from jgt.models.field import make_field
from jgt.models.state_games import state_game
from jgt.models.tables import Tables
from jgt.succinct.forms import Tabular
from jgt.succinct.game import Labels, SuccinctGame


@pytree
class Hypermatrix(SuccinctGame):
    """A graphical multi-hypermatrix game (Wang, 2017, section 2.3.1). See `hypermatrix`.

    Attributes:
        tables: one for each term that it was built from.
        actions: each player's number. A table may be longer, and the rest does not count.
    """

    tables: Tables
    actions: Vector = static()

    @property
    def sizes(self) -> np.ndarray:
        return self.actions.values

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.tables.values.shape[:-1]

    @property
    def scopes(self) -> list[np.ndarray]:
        """The players of each table. The first one earns it."""
        return list(map(self.tables.listing.scope, range(len(self.tables))))

    def form(self) -> Tabular:
        given = origin_of(self.tables.listing, True), (self.tables,), 0.0, self.sizes, (None, None)
        field = make_field(*given, hard=False, free=False, centred=False)
        return Tabular(dataclasses.replace(field, owned=True))

    def game(self, sequential: bool = False) -> Game:
        cliques = cliques_of_factors(self.tables.listing.factors, True)[0]
        return state_game(self.form().field, cliques, sequential)

    def _fill(self, table: np.ndarray) -> None:
        factors, n = self.tables.listing.factors, len(self.sizes)
        entries = np.split(np.asarray(self.tables.values), factors.offsets[1:-1])
        for scope, values in zip(map(factors.scope, range(len(factors))), entries, strict=False):
            own = values.reshape(factors.sizes[scope])[tuple(map(slice, self.sizes[scope]))]
            spread = np.expand_dims(own, tuple(range(len(scope), n)))
            table[scope[0]] += np.moveaxis(spread, range(len(scope)), scope)


def hypermatrix(sizes: Any, terms: Iterable[tuple[Any, Any]]) -> Hypermatrix:
    """A game from each player's number of actions, and (scope, table) pairs.

    The first player of a scope earns its table, and a player's payoff is the sum of those that it
    earns. Terms are given as factors are to `factor_graph`, singly or in bulk, but are finite.

    >>> game = hypermatrix([2, 2, 2], [((1, 0, 2), np.arange(8).reshape(2, 2, 2)), ((1,), [5, 0])])
    >>> game.payoffs([1, 0, 1])[1].tolist()
    [8.0, 7.0]
    """
    sizes, listed = checked_sizes(sizes, "player"), list(terms)
    for item, (scope, _) in enumerate(listed):
        if np.shape(scope)[-1:] in ((), (0,)):
            raise ValueError(f"the scope of terms[{item}] must list the player who earns it first")
    concrete = [0 if is_traced([table]) else table for _, table in listed]
    checked_together(real_array, "the table of terms[{}]", concrete)
    try:
        return Hypermatrix(factor_graph(sizes, listed).tables, Vector(sizes))
    except ValueError as error:
        words = str(error).replace("factors[", "terms[").replace("variable", "player")
        raise ValueError(words) from None


def polymatrix(edges: Any, payoffs: Any, sizes: Any = None) -> Hypermatrix:
    """A game in which each directed edge (i, j) pays `payoffs[e][a_i, a_j]` to i.

    Args:
        edges: (E, 2), concrete. None joins all players, and `payoffs` is then (n, n, k, k), whose
            diagonal blocks do not count.
        payoffs: (E, k, k), or one (k, k) for all; with `sizes`, also a table of its own shape each.
        sizes: (n,), if some players have fewer than k actions or are on no edge.

    >>> pennies = polymatrix([(0, 1), (1, 0)], [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]])
    >>> pennies.payoffs([0, 0]).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    sizes = None if sizes is None else checked_sizes(sizes, "player")
    if edges is None:
        payoffs = real_array("payoffs", payoffs)
        if payoffs.ndim != 4 or payoffs.shape[0] != payoffs.shape[1]:
            raise ValueError(f"with no edges, payoffs must be (n, n, k, k), not {payoffs.shape}")
        sizes = np.full(len(payoffs), payoffs.shape[2]) if sizes is None else sizes
        edges = np.argwhere(~np.eye(len(payoffs), dtype=bool))
        payoffs = payoffs[tuple(edges.T)]
    edges = checked_edges(edges, 2**31 if sizes is None else len(sizes), "player")
    for loop in np.flatnonzero(edges[:, 0] == edges[:, 1])[:1]:
        raise ValueError(f"edges[{loop}] joins player {edges[loop, 0]} to itself")
    payoffs = real_array("payoffs", _padded(payoffs, edges, sizes))
    k = max(payoffs.shape[-2:], default=1) if sizes is None else int(sizes.max())
    if payoffs.shape not in ((len(edges), k, k), (k, k)):
        raise ValueError(
            f"payoffs has shape {payoffs.shape}, but it needs ({len(edges)}, {k}, {k}); "
            "if players differ in their numbers of actions, give sizes"
        )
    sizes = np.full(edges.max(initial=0) + 1, k) if sizes is None else sizes
    return Hypermatrix(
        hypermatrix(np.full(len(sizes), k), [(edges, payoffs)]).tables, Vector(sizes)
    )


def _padded(payoffs: Any, edges: np.ndarray, sizes: np.ndarray | None) -> Any:
    """Tables that have their edges' own shapes, as (E, k, k)."""
    if sizes is None or getattr(payoffs, "shape", ())[-2:] == (sizes.max(),) * 2:
        return payoffs
    numbers: Any = jnp if is_traced(payoffs) else np
    k, tables = int(sizes.max()), list(map(numbers.asarray, payoffs))
    if [list(table.shape) for table in tables] != sizes[edges].tolist():
        return payoffs
    padded = [numbers.pad(table, [(0, k - size) for size in table.shape]) for table in tables]
    return numbers.stack(padded) if padded else np.zeros((0, k, k))


def graphical(neighbours: Iterable[Any], tables: Iterable[Any]) -> Hypermatrix:
    """A game in which player i earns `tables[i][a_i, a_j, ...]`, for j, ... in `neighbours[i]`.

    >>> graphical([[1], []], [[[1, 2, 3], [4, 5, 6]], [0, 0, 7]]).payoffs([0, 2]).tolist()
    [[3.0, 6.0, 0.0], [0.0, 0.0, 7.0]]
    """
    scopes = [[player, *others] for player, others in enumerate(neighbours)]
    tables = [jnp.asarray(table) if is_traced(table) else np.asarray(table) for table in tables]
    if len(scopes) != len(tables):
        raise ValueError(f"there are {len(scopes)} neighbourhoods, but {len(tables)} tables")
    sizes = [table.shape[0] if table.ndim else 0 for table in tables]
    return hypermatrix(sizes, zip(scopes, tables, strict=True))


def normal_form(payoffs: Any, labels: Labels | None = None) -> Hypermatrix:
    """A game from its (n, k_1, ..., k_n) payoffs, or from any small game.

    >>> normal_form([[[6, 2], [7, 0]], [[6, 7], [2, 0]]]).payoffs([0, 1]).tolist()
    [[2.0, 0.0], [6.0, 7.0]]
    """
    if isinstance(payoffs, SuccinctGame):
        payoffs, labels = payoffs.table(), labels or payoffs.labels
    payoffs = real_array("payoffs", payoffs)
    if payoffs.ndim < 2 or len(payoffs) != payoffs.ndim - 1:
        raise ValueError(f"payoffs has shape {payoffs.shape}, not (n, k_1, ..., k_n)")
    players = range(len(payoffs))
    scopes = [[i, *(j for j in players if j != i)] for i in players]
    terms = [(scope, payoffs[scope[0]].transpose(scope)) for scope in scopes]
    if labels and list(map(len, labels.strategies)) != list(payoffs.shape[1:]):
        raise ValueError("the labels must name every strategy of every player")
    return dataclasses.replace(hypermatrix(payoffs.shape[1:], terms), labels=labels)
