"""`most_likely`: the assignment of highest score."""

import functools
import time
from typing import Any

import jax
import jax.numpy as jnp

from jgt.api.choice import for_assignment
from jgt.api.marginals import solve
from jgt.api.solvers import choose, keys_for, require_model
from jgt.checks import whole_number
from jgt.dynamics.anneal import Anneal
from jgt.engine.clock import Clock
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Solution, Status
from jgt.frozen import pytree, static
from jgt.inference.exact import Exact, MaxElimination
from jgt.models.field import Field
from jgt.models.model import Model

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

    The solvers for this are "exact", "recombine", "anneal", "beam_search", "coalition_response",
    "max_product" and "best_response". Any other gives each variable's most probable state. None is
    "exact" where that is affordable. Otherwise it is "recombine", or on a sparse model with hard
    zeros "beam_search" and then "coalition_response", with a fixed key if there is none. The other
    arguments are those of `solve`.

    >>> import jgt
    >>> best = most_likely(jgt.factor_graph([2, 2], [((0, 1), [[1, 5], [4, 4]])]))
    >>> best.assignment.tolist(), float(best.value), bool(best.optimal)
    ([0, 1], 5.0, True)
    """
    require_model(model, "most_likely")
    clock = None if seconds is None else Clock(seconds, [model, solver, key])
    stages: list[Any] = [(solver, steps)]
    if solver is None:
        key = jax.random.key(0) if key is None else key
        steps = None if steps is None else whole_number("steps", steps, least=1)
        # Only the last stage can improve on a start.
        stages = for_assignment(model, steps, seconds)[0 if start is None else -1 :]

    def one(model: Model, key: jax.Array | None) -> Best:
        states, runs = start, []
        for named, count in stages:
            chosen = choose(model, named)
            if type(chosen) is Exact:
                chosen = MaxElimination(chosen.memory, chosen.work)
            if clock and isinstance(chosen, Anneal) and count is None:
                found = _annealed(model, chosen, key, states, clock)
            else:
                left = clock.left() if clock else None
                found = solve(model, chosen, key=key, steps=count, seconds=left, start=states)
            proves = chosen.proves_optimal(model)
            states, *verdict = _judge(model.field(), found.marginals, found.status, proves)
            runs.append(found)
        taken, name = sum(x.steps for x in runs), " and ".join(x.solver for x in runs)
        return Best(states, *verdict, taken, name)  # type: ignore[call-arg]

    return jax.vmap(one)(model, keys_for(model, key)) if model.batch_shape else one(model, key)


def _annealed(model: Model, anneal: Anneal, key: Any, start: Any, clock: Clock) -> Solution:
    """A short run gives the pace, and the cooling is then stretched over the time that is left."""
    run = functools.partial(solve, model, anneal, steps=2**29)
    state = run(key=key, start=start, seconds=0).state
    began, trial = time.monotonic(), run(state=state, seconds=min(0.5, clock.left() / 20))
    pace = (time.monotonic() - began) / max(int(trial.steps) - 1, 1)
    rounds = int(min(max(0.95 * clock.left() / pace, _FEWEST), 2**29))
    state = trial.state._replace(rounds=trial.steps + rounds)
    # However late it is, the chains get a moment to cool.
    return run(state=state, steps=rounds, seconds=max(clock.left(), 0.5))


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
