"""The bridge: a model is a potential game, and a potential game is a model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jgt.checks import is_traced
from jgt.games.arithmetic import finite
from jgt.games.game import MARGIN
from jgt.graph.structure import classes, distinct_rows
from jgt.models.factor_graph import FactorGraph, factor_graph
from jgt.models.model import Model
from jgt.succinct.game import SuccinctGame
from jgt.succinct.hypermatrix import Hypermatrix, hypermatrix, normal_form
from jgt.succinct.symmetric import Symmetric

# Payoffs that differ by this many roundings of the largest one count as equal.
_ROUNDINGS = 16


def induced_game(model: Model) -> Hypermatrix:
    """The game in which each variable earns the log potentials that it touches.

    Its potential is the model's score. A hard zero, or a state that evidence rules out, is a
    penalty that no gain can pay. `solve`, `nash` and `correlated` also take the model itself.

    >>> import jgt
    >>> induced_game(jgt.ising([(0, 1)], [1.0], [0.5, 0.0])).payoffs([1, 1]).tolist()
    [[-1.5, 1.5], [-1.0, 1.0]]
    """
    field, sizes = model.field().softened(), model.sizes
    least, most = field.payoff_range()
    penalty = MARGIN + (most - least) + 2 * abs(field.best_case()).max(axis=0)
    unaries = finite(field.unaries) + ~field.allowed * (least - penalty)[:, None]
    groups: list[Any] = [(np.arange(len(sizes))[:, None], unaries)]
    for scopes, group in zip(model.cliques.scopes, field.groups, strict=True):
        for place in group.axes:
            order = [place, *group.axes[:place], *group.axes[place + 1 :]]
            groups.append((scopes[order].T, group.tables.transpose(-1, *order)))
    terms = [
        (scopes[rows], tables[rows, *map(slice, sizes[scopes[rows[0]]])])
        for scopes, tables in groups
        for rows in classes(sizes[scopes])
    ]
    return hypermatrix(sizes, terms)


def is_potential(game: SuccinctGame | Model) -> bool:
    """Whether one function of the joint action changes by just what any deviating player gains.

    The test is exact, up to rounding, and takes time in proportion to the game's tables. A sparse
    game is expanded first.

    >>> import jgt
    >>> is_potential(jgt.normal_form([[[3, 0], [5, 1]], [[3, 5], [0, 1]]]))
    True
    """
    if isinstance(game, Model):
        return True
    if game.batch_shape or is_traced([game]):
        raise ValueError("only one concrete game can be tested, not a batch or a traced one")
    if isinstance(game, Symmetric):
        return _is_symmetric_potential(game)
    game = game if isinstance(game, Hypermatrix) else normal_form(game)
    # Every payoff is one sum of *interactions*: terms that count when some players take given
    # actions other than 0. There is a potential if all those players have the same term.
    marks = np.random.default_rng(0).integers(2**63, size=game.shape, dtype=np.uint64)
    marks[:, 0] = 0
    found = [np.zeros((4, 0))]
    names = [np.zeros(0, np.uint64)]
    for scopes, tables in _terms(game):
        name = np.zeros(tables.shape, np.uint64)
        members = np.zeros(tables.shape)
        noise = abs(tables)
        for axis, players in enumerate(scopes.T, 1):
            later = (slice(None),) * axis + (slice(1, None),)
            tables[later] -= tables.take([0], axis)
            noise[later] += noise.take([0], axis)
            others = [x for x in range(1, tables.ndim) if x != axis]
            name += np.expand_dims(marks[players, : tables.shape[axis]], others)
            members[later] += 1
        owners = np.broadcast_to(scopes[:, :1].T, tables.T.shape).T
        found.append(np.stack([x[:, 1:].ravel() for x in (owners, members, tables, noise)]))
        names.append(name[:, 1:].ravel())
    owners, members, values, noise = np.concatenate(found, axis=1)
    term = np.unique(np.concatenate(names), return_inverse=True)[1]
    first, share = distinct_rows(np.c_[term, owners.astype(int)])
    means = np.bincount(term, values / members)
    slack = _ROUNDINGS * np.finfo(game.tables.values.dtype).eps * np.bincount(term, noise)
    return bool((abs(np.bincount(share, values) - means[term[first]]) <= slack[term[first]]).all())


def induced_model(game: SuccinctGame) -> FactorGraph:
    """The model whose score is a potential game's potential, with 0 where all take action 0.

    Its local MAP assignments are the game's pure equilibria. It is no larger than the game's
    tables; a symmetric or sparse game is expanded first.

    >>> import jgt
    >>> float(induced_model(jgt.normal_form([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])).score([1, 1]))
    3.0
    """
    if not is_potential(game):
        raise ValueError("this game has no exact potential, so it induces no model")
    game = game if isinstance(game, Hypermatrix) else normal_form(game)
    # The players leave action 0 one after another, and the potential adds up what each gains.
    factors = []
    for scopes, tables in _terms(game):
        for rows in classes(scopes <= scopes[:, :1]):
            moved = scopes[rows[0]] <= scopes[rows[0], 0]
            own = tables[rows][:, *(slice(None) if kept else 0 for kept in moved)]
            factors.append((scopes[rows][:, moved], own - own[:, :1]))
    return factor_graph(game.sizes, factors)


def _terms(game: Hypermatrix) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(F, a) scopes and their tables in float64, cut to the players' sizes, for each shape."""
    factors, values = game.tables.listing.factors, np.asarray(game.tables.values, float)
    for numbers, scopes in factors.by_arity():
        for rows in classes(np.c_[factors.sizes[scopes], game.sizes[scopes]]):
            shape, scope = factors.sizes[scopes[rows[0]]], scopes[rows[0]]
            tables = values[factors.offsets[numbers[rows], None] + np.arange(shape.prod())]
            yield scopes[rows], tables.reshape(-1, *shape)[:, *map(slice, game.sizes[scope])]


def _is_symmetric_potential(game: Symmetric) -> bool:
    """Whether two players who leave action 0 gain the same in all, whichever goes first."""
    form, values = game.form(), np.asarray(game.values, float)
    rows, gains = form.counts[:, 0] > 0, values[:, 1:] - values[:, :1]
    effects = gains[form.more[:, rows]] - gains[rows]
    slack = _ROUNDINGS * np.finfo(game.values.dtype).eps * abs(values).max()
    return bool((abs(effects - effects.swapaxes(0, 2)) <= slack).all())
