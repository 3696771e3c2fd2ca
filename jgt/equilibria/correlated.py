"""`correlated`: a correlated equilibrium, from no-regret play or a linear program."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.solvers import keys_for, named
from jgt.checks import check_interval, whole_number
from jgt.dynamics.predictive_matching import PredictiveRegretMatching
from jgt.dynamics.rule import Rule
from jgt.dynamics.sampled import SampledRule
from jgt.engine.driver import AnySolver
from jgt.equilibria.gaps import AnyGame, checked_game, form_of, regrets_of, swaps_of_joint
from jgt.equilibria.linear_program import best_joint
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.models.model import Model
from jgt.succinct.forms import Form, Statistics
from jgt.succinct.potential import induced_game

Array = jax.Array

_TOLERANCE, _STEPS = 1e-3, 10_000
_BLOCK = 32


class Replay(NamedTuple):
    """What it takes to play a run again."""

    rule: AnySolver
    game: Game
    start: Any


@pytree
class Correlated:
    """A distribution of play, and how near it is to an equilibrium.

    Attributes:
        marginals: (n, k).
        factor_marginals: the clique marginals, one for each of the game's tables. None for the
            linear program, and for a symmetric or sparse game.
        joint: the (k_1, ..., k_n) distribution from the linear program, or None.
        swaps: (n, k, k); entry [i, a, b] is E[payoff of b to i; i plays a].
        regrets: (n,), the most that each player could gain under `concept`.
        converged: whether the gap is within the tolerance.
        steps: the rounds played.
        last: (n, k), the play of the last round.
    """

    marginals: Array
    factor_marginals: Any
    joint: Array | None
    swaps: Array
    regrets: Array
    converged: Array
    steps: Array
    last: Array
    replay: Replay | None
    concept: str = static()

    @property
    def gap(self) -> Array:
        """The largest regret."""
        return self.regrets.max(axis=-1)

    @property
    def payoffs(self) -> Array:
        """(n,), what each player expects."""
        return jnp.trace(self.swaps, axis1=-2, axis2=-1)

    def sample(self, count: int, *, key: Array) -> Array:
        """(count, n) joint actions. It plays the run again, and draws from rounds of it."""
        count = whole_number("count", count, least=0)
        if self.steps.ndim:
            keys = jax.random.split(key, len(self.steps))
            return jnp.asarray(jax.vmap(lambda one, key: one.sample(count, key=key))(self, keys))
        if self.joint is not None:
            cells = jax.random.choice(key, self.joint.size, (count,), p=self.joint.ravel())
            return jnp.stack(jnp.unravel_index(cells, self.joint.shape), axis=1)
        actions: Array = _replayed(self.replay, self.steps, key, count)
        return actions


def correlated(
    game: AnyGame,
    concept: str = "ce",
    solver: AnySolver | str | None = None,
    *,
    key: Array | None = None,
    steps: int | None = None,
    tol: Any = None,
) -> Correlated:
    """A correlated ("ce") or coarse correlated ("cce") equilibrium of a game or a model.

    It keeps averages the size of the game, and no history. Play can be jitted and vmapped.

    Args:
        solver: the rule whose play to average. None is predictive regret matching, from a start
            that the key chooses. "lp" solves a linear program on the normal form, for the
            equilibrium with the highest sum of payoffs.
        steps: the most rounds; by default 10,000.
        tol: the gap at which to stop. None is 1e-3 of the range of a player's payoff, and 0
            plays every round.

    >>> import jgt
    >>> chicken = jgt.normal_form([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    >>> correlated(chicken, solver="lp").joint.tolist()
    [[0.5, 0.25], [0.25, 0.0]]
    """
    if concept not in ("ce", "cce"):
        raise ValueError(f"concept is {concept!r}, but it must be 'ce' or 'cce'")
    check_interval("tol", 0 if tol is None else tol, "[0, inf)")
    steps = whole_number("steps", _STEPS if steps is None else steps, least=1)
    if solver == "lp" or checked_game(game).shape[1] == 1:
        return _solved(game, concept, tol)
    if game.batch_shape:
        one = functools.partial(correlated, concept=concept, solver=solver, steps=steps, tol=tol)
        return jax.vmap(lambda game, key: one(game, key=key))(game, keys_for(game, key))
    rule = PredictiveRegretMatching(concept == "ce") if solver is None else named(solver)
    if not isinstance(rule, Rule):
        raise ValueError(f"{rule.name} is no learning rule; use one such as mw_sr, or 'lp'")
    found: Correlated = _played(rule, rule.prepare(game), form_of(game), key, steps, tol, concept)
    return found


def _next(replay: Replay, state: Any) -> Any:
    """The state after one more round."""
    # With a count that it cannot read, XLA compiles the same loop for a run and for its replay.
    return replay.rule.advance(replay.game, state, jax.lax.optimization_barrier(jnp.int32(1)))[0]


def _play(replay: Replay, state: Any) -> Array:
    """The (n, k) actions or strategies of the last round."""
    sampled = isinstance(replay.rule, SampledRule)
    return replay.game.unseat(state.actions if sampled else state.strategies)


def _weighs_late_rounds(rule: AnySolver) -> bool:
    return isinstance(rule, PredictiveRegretMatching)


@functools.partial(jax.jit, static_argnums=6)
def _played(
    rule: AnySolver, game: Game, form: Form, key: Any, steps: Any, tol: Any, concept: str
) -> Correlated:
    start = None
    if key is not None and not isinstance(rule, SampledRule):
        weights = form.allowed * jax.random.uniform(key, form.allowed.shape, minval=0.1)
        start = weights / weights.sum(axis=1, keepdims=True)
    replay = Replay(rule, game, rule.init(game, key, start=start))
    limit, late = _TOLERANCE * form.span() if tol is None else tol, _weighs_late_rounds(rule)

    def one_round(_: int, carry: tuple[Any, Statistics, Array]) -> Any:
        state = _next(replay, carry[0])
        weight, new = state.step if late else 1, form.statistics(_play(replay, state))
        return state, jax.tree.map(lambda x, y: x + weight * y, carry[1], new), carry[2] + weight

    # Sums over a block are small enough for float32, and only they enter the running mean.
    def block(carry: tuple[Any, Statistics, Array, Array]) -> Any:
        state, mean, total, _ = carry
        empty = state, *jax.tree.map(jnp.zeros_like, (mean, total))
        count = jnp.minimum(steps - state.step, _BLOCK)
        state, sums, added = jax.lax.fori_loop(0, count, one_round, empty)
        mean = jax.tree.map(lambda x, y: x + (y - added * x) / (total + added), mean, sums)
        return state, mean, total + added, regrets_of(form.swaps(mean), form.allowed, concept)

    def unfinished(carry: Any) -> Array:
        return jnp.asarray((carry[0].step < steps) & ((carry[3].max() > limit) | (tol == 0)))

    blank = jax.tree.map(jnp.zeros_like, form.statistics(_play(replay, replay.start)))
    first = replay.start, blank, jnp.zeros(()), jnp.full(len(blank.nodes), jnp.inf)
    state, mean, _, regrets = jax.lax.while_loop(unfinished, block, first)
    found = mean.nodes, form.clique_marginals(mean), None, form.swaps(mean), regrets
    return Correlated(
        *found, regrets.max() <= limit, state.step, _play(replay, state), replay, concept
    )


@functools.partial(jax.jit, static_argnums=3)
def _replayed(replay: Replay, steps: Array, key: Array, count: int) -> Array:
    for_rounds, for_actions = jax.random.split(key)
    # The later of two different rounds from 0 to T is t with a chance in proportion to t.
    first, second = jax.random.randint(for_rounds, (2, count), 0, jnp.array([[steps], [steps + 1]]))
    late = jnp.maximum(first + (first >= second), second)
    rounds = (late if _weighs_late_rounds(replay.rule) else first + 1).astype(jnp.int32)
    order = jnp.argsort(rounds)

    def draw(state: Any, wanted: tuple[Array, Array]) -> tuple[Any, Array]:
        state = jax.lax.fori_loop(state.step, wanted[0], lambda _, x: _next(replay, x), state)
        return state, jax.random.categorical(wanted[1], jnp.log(_play(replay, state)))

    keys = jax.random.split(for_actions, count)
    return jax.lax.scan(draw, replay.start, (rounds[order], keys))[1][jnp.argsort(order)]


@functools.partial(jax.jit, static_argnums=3)
def _certificate(table: Any, joint: Array, form: Form, concept: str) -> tuple[Array, Array]:
    swaps = swaps_of_joint(table, joint)
    return swaps.astype(joint.dtype), regrets_of(swaps, form.allowed, concept).astype(joint.dtype)


def _solved(game: AnyGame, concept: str, tol: Any) -> Correlated:
    table, form = (induced_game(game) if isinstance(game, Model) else game).table(), form_of(game)
    joint, (n, k) = best_joint(table, concept), game.shape
    dtype, rows = jnp.result_type(float), [np.einsum(joint, range(n), [i]) for i in range(n)]
    with jax.enable_x64(True):
        swaps, regrets = _certificate(table, joint.astype(dtype), form, concept)
    nodes = jnp.asarray(np.array([np.pad(row, (0, k - len(row))) for row in rows]), dtype)
    converged = regrets.max() <= (_TOLERANCE * jax.jit(Form.span)(form) if tol is None else tol)
    found = nodes, None, jnp.asarray(joint, dtype), swaps, regrets
    return Correlated(*found, converged, jnp.int32(0), nodes, None, concept)
