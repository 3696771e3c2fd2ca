"""`most_likely`: the assignment of highest score."""

import functools
import time
from typing import Any

import jax
import jax.numpy as jnp

from jgt.api.choice import affordable_exact, finisher_for
from jgt.api.marginals import solve
from jgt.api.solvers import choose, keys_for, require_model
from jgt.dynamics.anneal import Anneal
from jgt.engine.clock import Clock
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Solution, Status
from jgt.frozen import pytree, static
from jgt.inference.exact import Exact, MaxElimination
from jgt.models.field import Field
from jgt.models.model import Model

# Elimination with maxima takes this many times as long as with sums.
_SLOWER = 3
# The seconds that it takes to plan and compile coalitions.
_PLANNING = 4
# The fewest steps of annealing under a budget of time.
_FEWEST = 200


@pytree
class Best:
    """The best assignment that a solver found.

    Attributes:
        assignment: (n,) states.
        value: its true score, which is -inf if it is infeasible.
        optimal: whether it is proven that none scores higher.
        status: an integer array that compares with `Status`.
        steps: the steps taken.
        solver: the name of what ran.
    """

    assignment: jax.Array
    value: jax.Array
    optimal: jax.Array
    status: jax.Array
    steps: jax.Array
    solver: str = static()


def most_likely(
    model: Model,
    solver: AnySolver | str | None = None,
    *,
    key: jax.Array | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    start: Any = None,
) -> Best:
    """A MAP assignment, or the best one found. It can be jitted and vmapped.

    The solvers for this are "exact", "max_product", "anneal", "best_response" and
    "coalition_response". None is "exact" where that is affordable. Otherwise it is "anneal", with
    a fixed key if there is none, finished on a sparse model by "coalition_response". Any other
    solver gives each variable's most probable state. The other arguments are those of `solve`.

    >>> import jgt
    >>> best = most_likely(jgt.factor_graph([2, 2], [((0, 1), [[1, 5], [4, 4]])]))
    >>> best.assignment.tolist(), float(best.value), bool(best.optimal)
    ([0, 1], 5.0, True)
    """
    require_model(model, "most_likely")
    clock = None if seconds is None else Clock(seconds, [model, solver, key])
    finisher = None
    if solver is None:
        solver, key = (
            affordable_exact(model, seconds, _SLOWER),
            jax.random.key(0) if key is None else key,
        )
        solver, finisher = (solver, None) if solver else (Anneal(), finisher_for(model))
    chosen = choose(model, solver)
    if type(chosen) is Exact:
        chosen = MaxElimination(chosen.memory, chosen.work)

    def one(model: Model, key: jax.Array | None) -> Best:
        if clock and isinstance(chosen, Anneal) and steps is None:
            solution = _annealed(model, chosen, key, start, clock, 0.4 if finisher else 0.95)
        else:
            left = clock.left() if clock else None
            solution = solve(model, chosen, key=key, steps=steps, seconds=left, start=start)
        taken, name = solution.steps, solution.solver
        if finisher and (not clock or clock.left() > _PLANNING):
            solution = _finished(model, finisher, key, solution, clock)
            taken, name = taken + solution.steps, f"{name} and {solution.solver}"
        proves = chosen.proves_optimal(model)
        return Best(
            *_judge(model.field(), solution.marginals, solution.status, proves), taken, name
        )  # type: ignore[call-arg]

    return jax.vmap(one)(model, keys_for(model, key)) if model.batch_shape else one(model, key)


def _finished(model: Model, finisher: AnySolver, key: Any, found: Solution, clock: Any) -> Solution:
    """Annealing cannot pass hard zeros, so with them the coalitions start from BP's beliefs."""
    model = jax.lax.stop_gradient(model)
    beliefs = solve(model, "bp", steps=128) if model.hard else found
    first, best = (
        solve(model, finisher, key=key, start=jnp.nan_to_num(x.marginals).argmax(axis=1), steps=0)
        for x in (beliefs, found)
    )
    state = first.state._replace(kept=best.state.kept)
    return solve(model, finisher, state=state, seconds=clock.left() if clock else None)


def _annealed(
    model: Model, anneal: Anneal, key: Any, start: Any, clock: Clock, share: float
) -> Solution:
    """A short run gives the pace, and the cooling is then stretched over a share of the time."""
    run = functools.partial(solve, model, anneal, steps=2**29)
    state = run(key=key, start=start, seconds=0).state
    began, trial = time.monotonic(), run(state=state, seconds=min(0.5, clock.left() / 20))
    pace = (time.monotonic() - began) / max(int(trial.steps) - 1, 1)
    rounds = int(min(max(share * clock.left() / pace, _FEWEST), 2**29))
    state = trial.state._replace(schedule=(*state.schedule[:2], trial.steps + rounds))
    # However late it is, the chains get a moment to cool.
    return run(state=state, steps=rounds, seconds=max(share * clock.left(), 0.5))


@jax.jit
def _judge(field: Field, marginals: jax.Array, status: jax.Array, proves: bool) -> Any:
    states = jnp.where(field.allowed, jnp.nan_to_num(marginals), -1).argmax(axis=1)
    value = field.score(states)
    failed = (status == Status.IMPOSSIBLE) | (status == Status.NON_FINITE)
    status = jnp.where((value == -jnp.inf) & ~failed, Status.INFEASIBLE, status)
    # No assignment can beat one that takes the largest entry of every table.
    tops = [(group.at(states) >= group.top()).all() for group in field.groups]
    tops.append((field.unaries[jnp.arange(len(states)), states] >= field.unaries.max(axis=1)).all())
    proven = (proves & (status == Status.CONVERGED)) | jnp.stack(tops).all()
    return states, value, proven & ~failed & (value > -jnp.inf), status
