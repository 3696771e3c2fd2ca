"""Annealed assignments, combined by coalitions that each take the better of two joint actions."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval, whole_number
from jgt.dynamics.anneal import Anneal
from jgt.engine.noise import key_at, stream
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, Solver, no_residual
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.graph.forests import components
from jgt.graph.layout import add_at, look_up
from jgt.inference.assignment import one_hot_estimate
from jgt.models.field import Field
from jgt.models.model import Model

Array = jax.Array


class Search(NamedTuple):
    """The steps taken, the best (n,) states so far, and each chain's own best (chains, n)."""

    step: Array
    seed: Array
    best: Array
    elites: Array


@pytree
class Recombination(Solver[tuple[Game, Field], Search]):
    """`recombine`: runs of `anneal`, each of which improves the best assignment where it can.

    The variables on which two assignments differ fall into connected coalitions, which share no
    factor. So each can take the better of its two joint actions, and the result is as good as both
    at least (Möbius, Freisleben, Merz and Schreiber, 1999). A step anneals every chain afresh, for
    longer than the last step did. The one-hot marginals hold the best assignment.

    Among densely linked spins, only the strongest links join coalitions.

    Attributes:
        chains: the number that anneal in a step.
        rounds: how long the first step anneals. Each later one adds an eighth of that.

    >>> import jgt
    >>> ring = jgt.ising_grid((7,), -1.0, periodic=True)
    >>> float(jgt.most_likely(ring, "recombine", key=jax.random.key(0)).value)
    5.0
    """

    chains: int = static(default=8)
    rounds: Any = 1000

    default_steps: ClassVar[int] = 4
    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "chains", whole_number("chains", self.chains, least=1))
        check_interval("rounds", self.rounds, "[1, 1e6]")

    @property
    def name(self) -> str:
        return "recombine"

    def runs_alone(self, model: tuple[Game, Field]) -> bool:
        return Anneal(self.chains).runs_alone(model[0])

    def prepare(self, model: Model) -> tuple[Game, Field]:
        return model.game(sequential=True), model.field()

    def init(
        self,
        model: tuple[Game, Field],
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Search:
        field = model[1]
        liking = field.unaries if start is None else jnp.where(field.allowed, start, -1)
        states = liking.argmax(axis=1).astype(jnp.int32)
        elites = jnp.stack([states] * self.chains)
        return Search(jnp.int32(0), stream(self.required(key)), states, elites)

    def step(self, model: tuple[Game, Field], state: Search) -> tuple[Search, Info]:
        game, field, anneal = model[0], model[1].softened(), Anneal(self.chains)
        rounds = jnp.int32(self.rounds * (1 + state.step / 8))
        chains = anneal.init(game, key_at(state.seed, state.step))._replace(rounds=rounds)
        found = anneal.finished(game, anneal.advance(game, chains, rounds)[0])

        cross = functools.partial(crossed, field)
        if is_dense(field.unaries.shape, [group.scopes for group in field.groups]):
            cross = functools.partial(crossed_loosely, field, _strong(field, state.step))

        def improved(states: Array, others: Array) -> Array:
            states = cross(states, others)
            if game.actions > 2:
                return states
            # Where biases are weak, a region's mirror image is as likely to fit in.
            return cross(states, others ^ field.allowed.all(axis=1))

        # Each chain has a line of its own, since one line gets stuck with its large regions.
        def offer(best: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
            elite = improved(*pair)
            return improved(best, elite), elite

        pairs = state.elites, found.argmax(axis=2).astype(jnp.int32)
        best, elites = jax.lax.scan(offer, state.best, pairs)
        return Search(state.step + 1, state.seed, best, elites), no_residual(state.step)

    def read(self, model: tuple[Game, Field], state: Search) -> Estimate:
        return one_hot_estimate(model[1], state.best)


def crossed(field: Field, states: Array, others: Array) -> Array:
    """(n,) states in which each coalition has moved to `others` unless that loses."""
    n, differ = len(states), states != others
    # Each factor goes with one of its variables that differ, which is joined to the rest of them.
    anchors, pairs = [], []
    for group in field.groups:
        marked = jnp.where(look_up(differ, group.scopes), group.scopes, -1)
        anchors.append(anchor := jnp.maximum(marked.max(axis=0), 0))
        pairs += [jnp.stack([anchor, jnp.where(x < 0, anchor, x)]) for x in marked]
    coalition = components(jnp.concatenate(pairs, axis=1), n)
    gains = _unary_gains(field, coalition, states, others)
    for group, anchor in zip(field.groups, anchors, strict=True):
        gains = add_at(gains, look_up(coalition, anchor), group.at(others) - group.at(states))
    return jnp.where(look_up(gains, coalition) >= 0, others, states)


def _unary_gains(field: Field, coalition: Array, states: Array, others: Array) -> Array:
    """(n,), what each coalition's own unaries gain by its move, under its lowest member."""
    n = len(states)
    before, after = (look_up(field.unaries, (jnp.arange(n), x)) for x in (states, others))
    return add_at(jnp.zeros(n), coalition, after - before)


def is_dense(shape: tuple[int, ...], scopes: Sequence[Any]) -> bool:
    """Whether a model has two states and so many pairs that all differences are one coalition."""
    (n, k), (arity, count) = shape, scopes[0].shape
    return bool(k == arity == 2 and len(scopes) == 1 and 8 * count > n * n)


def _strong(field: Field, step: Array) -> Array:
    """The ends of the n / 2 to 2 n strongest links, as the step decides; loops fill the rest."""
    (pairs,), n = field.groups, len(field.unaries)
    most = min(2 * n, pairs.count)
    ends = pairs.scopes[:, jax.lax.top_k(pairs.top() - pairs.bottom(), most)[1]]
    return jnp.where(jnp.arange(most) < n * (0.5 + 1.5 * (step * 0.618 % 1)), ends, ends[0])


def crossed_loosely(field: Field, links: Array, states: Array, others: Array) -> Array:
    """Likewise on pairs, where only these links join coalitions.

    Their gains no longer add up, so the result is the best of: no move, the best coalition's, that
    of all who gain, and everyone's.
    """
    (pairs,), n, differ = field.groups, len(states), states != others
    coalition = components(jnp.where(look_up(differ, links).all(axis=0), links, links[0]), n)
    gains = _unary_gains(field, coalition, states, others)
    old, new, sides = (look_up(x, pairs.scopes) for x in (states, others, coalition))
    apart = pairs.on(jnp.arange(sides.size).reshape(sides.shape))
    for side in sides:
        moves = sides == side
        change = apart.at(jnp.where(moves, new, old).ravel()) - pairs.at(states)
        gains = add_at(gains, side, change / moves.sum(axis=0))
    movers = differ & False, coalition == gains.argmax(), look_up(gains, coalition) > 0, differ
    options = jnp.where(jnp.stack(movers), others, states)
    return options[jax.vmap(field.score)(options).argmax()]
