"""`nash`: a Nash equilibrium, with its gap."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.marginals import solve
from jgt.api.solvers import keys_for
from jgt.batching import in_float64
from jgt.checks import check_interval, is_traced, whole_number
from jgt.engine.clock import Clock
from jgt.engine.noise import key_at, stream
from jgt.equilibria.correlated import correlated
from jgt.equilibria.descent import descend
from jgt.equilibria.gaps import AnyGame, checked_game, form_of, nash_regrets
from jgt.equilibria.logit_path import follow, polish
from jgt.equilibria.pivoting import pivot_to_equilibrium
from jgt.frozen import pytree, static
from jgt.games.arithmetic import finite, first_of
from jgt.models.model import Model
from jgt.succinct.forms import Form, Tabular
from jgt.succinct.potential import is_potential
from jgt.succinct.sparse import Sparse
from jgt.succinct.symmetric import Counting

Array = jax.Array

_TOLERANCE = 1e-6
# The share of the time that is kept for descent.
_LAST_SHARE = 0.2
# For each method: the most actions of all players together, and the default number of steps.
_LARGEST = {"pivoting": 1500, "logit path": 400}
_STEPS = {"pivoting": 2**19, "logit path": 2**13}
# The steps of a first attempt, for each action.
_FIRST = {"pivoting": 16, "logit path": 64}


@pytree
class Equilibrium:
    """The best profile that `nash` found.

    Attributes:
        strategies: (n, k), padded with zeros.
        payoffs: (n,), what each player expects.
        regrets: (n,), the most that each could gain, recomputed from `strategies` in float64.
        converged: whether the gap is within the tolerance.
        method: what ran.
    """

    strategies: Array
    payoffs: Array
    regrets: Array
    converged: Array
    method: str = static()

    @property
    def gap(self) -> Array:
        """The largest regret."""
        return self.regrets.max(axis=-1)


def nash(
    game: AnyGame,
    *,
    key: Array | None = None,
    tol: Any = None,
    steps: int | None = None,
    seconds: float | None = None,
) -> Equilibrium:
    """A Nash equilibrium of a game, or of the game that a model induces. It can be jitted.

    - A model, or one concrete potential game, gets a pure equilibrium by best response.
    - A polymatrix game gets an exact one by pivoting, up to 1,500 actions in all.
    - Any other game follows the logit path, up to 400 actions; a symmetric game does at any size,
      to a symmetric equilibrium. A path that grows long gives way to one from another start.
    - A larger game gets the average play of regret matching, which tends to an equilibrium if it
      is zero-sum polymatrix.

    Outside jit, a search that fails ends with gradient descent on the regrets.

    Args:
        key: chooses among the equilibria. None is a fixed one.
        tol: the gap that counts as converged. None is 1e-6 of the range of a player's payoff.
        steps: the most pivots, steps along paths or rounds of play, and then steps of descent.
        seconds: outside jit, go on pivoting or following paths for about this long instead.

    >>> import jgt
    >>> found = nash(jgt.normal_form([[[3, 0], [0, 1]], [[-3, 0], [0, -1]]]))
    >>> found.strategies[0].tolist(), bool(found.converged)
    ([0.25, 0.75], True)
    """
    key = jax.random.key(0) if key is None else key
    check_interval("tol", 0 if tol is None else tol, "[0, inf)")
    clock = None if seconds is None else Clock(seconds, [game, key])
    if checked_game(game).batch_shape:
        one = functools.partial(nash, tol=tol, steps=steps)
        return jax.vmap(lambda game, key: one(game, key=key))(game, keys_for(game, key))
    steps = None if steps is None else whole_number("steps", steps, least=1)
    form, (n, k) = form_of(game), game.shape
    method = "pivoting" if isinstance(form, Tabular) and form.is_polymatrix else "logit path"
    if k > 1 and _has_potential(game):
        strategies = solve(game, "best_response", key=key, steps=steps).marginals
        found = _certified(form, strategies, tol, "best response")
        if isinstance(game, Model) or is_traced([found]) or found.converged:
            return found  # type: ignore[no-any-return]
    if k > 1 and n * k > _LARGEST[method] and not isinstance(form, Counting):
        limit = _TOLERANCE * form.span() if tol is None else tol
        play = correlated(game, "cce", key=key, steps=steps, tol=limit / n)
        both = jnp.stack([play.marginals, play.last])
        return _finished(form, _certified(form, both, tol, "regret matching"), tol, steps, clock)
    search = np.zeros((n, k), jnp.result_type(float)), np.int32(0)
    budget = (steps or _STEPS[method]) if seconds is None else _FIRST[method] * n * k
    while True:
        search = _search(form, key, search, budget, tol, method)
        found = _certified(form, search[0], tol, method)
        if not clock or found.converged or clock.left() < _LAST_SHARE * clock.seconds:
            return _finished(form, found, tol, steps, clock)


def _finished(
    form: Form, found: Equilibrium, tol: Any, steps: int | None, clock: Clock | None
) -> Equilibrium:
    """If no equilibrium was found, come as near to one as descent can."""
    if is_traced([found]) or found.converged or isinstance(form, Counting):
        return found
    both = jnp.stack([found.strategies, descend(form, found.strategies, steps, clock)])
    return _certified(form, both, tol, f"{found.method} and descent")  # type: ignore[no-any-return]


def _has_potential(game: AnyGame) -> bool:
    testable = not is_traced([game]) and not (isinstance(game, Sparse) and game.shape[0] > 8)
    try:
        return isinstance(game, Model) or (testable and is_potential(game))
    except ValueError:
        return False


@functools.partial(jax.jit, static_argnums=3)
def _certified(form: Form, candidates: Array, tol: Any, method: str) -> Equilibrium:
    """The best of one or more profiles."""

    @in_float64
    def judge(form: Form, candidates: Array) -> Any:
        candidates = candidates.reshape(-1, *candidates.shape[-2:])
        regrets = jax.lax.map(functools.partial(nash_regrets, form), candidates)
        best = first_of(regrets.max(axis=1) == regrets.max(axis=1).min())
        payoffs = (candidates[best] * form.payoffs(candidates[best])).sum(axis=1)
        return candidates[best], payoffs, regrets[best], form.span()

    strategies, payoffs, regrets, span = judge(form, candidates)
    converged = regrets.max() <= (_TOLERANCE * span if tol is None else tol)
    return Equilibrium(strategies, payoffs, regrets, converged, method)


@functools.partial(jax.jit, static_argnums=5)
def _search(form: Form, key: Array, search: Any, budget: Array, tol: Any, method: str) -> Any:
    """The best strategies and the attempts made, after as many more as the budget pays for."""

    @in_float64
    def attempts(form: Form, seed: Array, best: Array, made: Array, budget: Array, tol: Any) -> Any:
        first = _FIRST[method] * (best.shape[1] if isinstance(form, Counting) else best.size)
        limit = _TOLERANCE * form.span() / 10 if tol is None else tol / 10

        def attempt(carry: Any) -> Any:
            best, gap, made, left = carry
            # Lengths of 1, 2, 1, 4, 1, 2, 1, 8, ... spend as much on short attempts as on long.
            steps = jnp.minimum(first * (made + 1 & -(made + 1)), left)
            noise = jax.random.uniform(key_at(seed, made), (3, *best.shape), jnp.float32)
            for found in (_pivoted if method == "pivoting" else _followed)(
                form, noise.astype(float), steps
            ):
                found = found / found.sum(axis=1, keepdims=True)
                its_gap = nash_regrets(form, found).max()
                best, gap = jnp.where(its_gap <= gap, found, best), jnp.fmin(its_gap, gap)
            return best, gap, made + 1, left - steps

        start = best, jnp.where(made, nash_regrets(form, best).max(), jnp.inf), made, budget
        best, _, made, _ = jax.lax.while_loop(lambda c: (c[1] > limit) & (c[3] > 0), attempt, start)
        return best, made

    tol = None if tol is None else jnp.asarray(tol, float)
    best = jnp.where(search[1], search[0], form.allowed / form.allowed.sum(1, keepdims=True))
    return attempts(form, stream(key), best, search[1], jnp.int32(budget), tol)


def _units(form: Form) -> Array:
    """(n, 1), the range of each player's payoff."""
    least, most = form.limits()
    return jnp.where(most > least, most - least, 1)[:, None]


def _pivoted(form: Any, noise: Array, steps: Array) -> list[Array]:
    units, k = _units(form), form.allowed.shape[1]
    allowed = form.allowed.ravel()
    matrix = form.matrix() * allowed * (allowed / jnp.repeat(units, k))[:, None]
    # An action that a player lacks earns less than all the others.
    constant = jnp.where(
        form.allowed, finite(form.field.unaries), form.limits()[0][:, None] - units
    )
    chosen = jnp.where(form.allowed, noise[2], -1).T
    start = first_of(chosen == chosen.max(axis=0))
    return [pivot_to_equilibrium(matrix, constant / units, start, noise[:2], steps)]


def _followed(form: Form, noise: Array, steps: Array) -> list[Array]:
    own = slice(1 if isinstance(form, Counting) else None)
    earned, units = getattr(form, "common_payoffs", form.payoffs), _units(form)[own]

    def payoffs(strategies: Array) -> Array:
        return jnp.asarray(earned(strategies) / units)

    end = follow(payoffs, form.allowed[own], 2 * noise[0, own] - 1, steps)
    return [jnp.broadcast_to(x, form.allowed.shape) for x in (end, polish(payoffs, end))]
