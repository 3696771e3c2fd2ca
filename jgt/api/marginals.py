"""`solve`: marginals and log Z."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.choice import for_marginals, second_choice
from jgt.api.gradients import with_gradient
from jgt.api.solvers import choose, keys_for
from jgt.checks import (
    check_interval,
    check_probabilities,
    index_array,
    is_traced,
    whole_number,
)
from jgt.engine.clock import Clock
from jgt.engine.driver import AnySolver, run, run_until
from jgt.engine.solution import Solution, Status
from jgt.engine.solver import DirectSolver
from jgt.models.model import Model
from jgt.succinct.game import SuccinctGame


def solve(
    model: Model | SuccinctGame,
    solver: AnySolver | str | None = None,
    *,
    key: jax.Array | None = None,
    steps: int | None = None,
    tol: Any = None,
    seconds: float | None = None,
    start: Any = None,
    state: Any = None,
    record: int | None = None,
) -> Solution:
    """The marginals of a model, and log Z where the solver defines it.

    It can be jitted, and vmapped over models, keys and a solver's numbers.

    Args:
        model: one model or game, or a batch from `stack`. A batch takes a key each, or splits one.
        solver: an instance, or a name in `SOLVERS`. None is the cheapest that should be accurate,
            with a fixed key if there is none; on a game, "omw". `solution.solver` says which.
        key: required by random solvers.
        steps: the most steps to take; a step updates every player or message once.
        tol: the residual at which to stop. With 0, or a solver that seeks no fixed point, the
            run takes exactly `steps` steps.
        seconds: outside jit, a limit on the time, compilation included. It replaces the default
            `steps`, and guides the automatic choice. No single step is cut short.
        start: where to begin: (n,) states or (n, k) probabilities.
        state: an earlier `solution.state` of the same solver on the same graph, to go on from.
        record: keep the estimate in `solution.history` after every so many steps.

    >>> import jgt
    >>> chain = jgt.ising([(0, 1), (1, 2)], [1.0, 1.0], [0.0, 0.0, 0.0]).observe({0: 1})
    >>> solution = jgt.solve(chain)
    >>> print(f"{solution.solver} {solution.marginals[2, 1]:.4f} {solution.log_z:.4f}")
    exact 0.7900 2.2539
    """
    clock = None if seconds is None else Clock(seconds, [model, solver, key, state], record)
    options = {"tol": tol, "start": start, "record": record}
    if solver is None and isinstance(model, Model):
        return _automatic(model, key, steps, state, clock, options)
    chosen = choose(model, solver)
    if model.batch_shape:

        def one(model: Any, key: jax.Array | None, state: Any) -> Solution:
            return solve(model, chosen, key=key, steps=steps, state=state, **options)

        return jax.vmap(one)(model, keys_for(model, key), state)

    default = 2**30 if clock and chosen.is_anytime else chosen.default_steps
    steps = whole_number("steps", default if steps is None else steps, least=0)
    record = None if record is None else whole_number("record", record, least=1)
    tol = chosen.default_tol if tol is None else tol
    check_interval("tol", tol, "[0, inf)")
    stops = chosen.default_tol > 0 and (is_traced(tol) or float(tol) > 0)
    start = None if start is None else _probabilities(start, model.shape)
    prepared = chosen.prepare(model)
    if state is not None:
        _check_resumable(chosen, prepared, state, start, steps)
    given = chosen, prepared, key, start, state, tol if stops else None
    if not chosen.is_smooth and is_traced([model, chosen, start, state]):
        fixed = jax.tree.map(lambda x: jax.lax.stop_gradient(x) if is_traced(x) else x, given)
        return with_gradient(run(*fixed, steps=steps, record=record), model, (chosen, start))
    if clock and not isinstance(chosen, DirectSolver):
        return run_until(*given, steps=steps, clock=clock)
    solution: Solution = run(*given, steps=steps, record=record)
    return solution


def _automatic(
    model: Model, key: Any, steps: int | None, state: Any, clock: Clock | None, options: Any
) -> Solution:
    """The first choice; and outside a trace, a second one if that fails."""
    key = jax.random.key(0) if key is None else key

    def attempt(solver: AnySolver, enough: int | None, state: Any = None) -> Solution:
        count, left = enough if steps is None else steps, clock.left() if clock else None
        return solve(model, solver, key=key, steps=count, seconds=left, state=state, **options)

    first, enough = for_marginals(model, clock.seconds if clock else None)
    solution = attempt(first, enough, state)
    if first.name == "exact" or model.batch_shape or is_traced([solution]):
        return solution
    second = second_choice(model, first, Status(int(solution.status)), clock)
    return attempt(*second) if second else solution


def _probabilities(start: Any, shape: tuple[int, int]) -> jax.Array:
    """A starting profile as (n, k) probabilities."""
    traced = is_traced(start)
    given = jnp.asarray(start) if traced else np.asarray(start)
    if given.shape == shape[:1]:
        states = given if traced else index_array("start", given, shape[1], "state")
        return jax.nn.one_hot(jnp.asarray(states, int), shape[1])
    if given.shape != shape:
        raise ValueError(f"start has shape {given.shape}, not {shape[:1]} or {shape}")
    if isinstance(given, np.ndarray):
        check_probabilities("start", given)
    return jnp.asarray(given, float)


def _check_resumable(solver: AnySolver, prepared: Any, state: Any, start: Any, steps: int) -> None:
    if start is not None:
        raise ValueError("give a start or a state, not both")
    fresh, grown = jax.eval_shape(_fresh_states, solver, prepared)
    (leaves, structure), (expected, its_structure) = map(jax.tree.flatten, (state, fresh))
    # What `extend` grows may have any length.
    shapes = zip(map(jnp.shape, leaves), expected, jax.tree.leaves(grown), strict=True)
    if structure != its_structure or any(shape != a.shape == b.shape for shape, a, b in shapes):  # type: ignore[operator]
        raise ValueError(f"state does not come from {solver.name} on this graph")
    if not is_traced(state.step):
        whole_number("the total of steps", int(state.step) + steps, least=0)


@jax.jit
def _fresh_states(solver: AnySolver, prepared: Any) -> tuple[Any, Any]:
    state = solver.init(prepared, jax.random.key(0), steps=0)
    return state, solver.extend(state, 1)
