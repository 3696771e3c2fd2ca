"""The one loop. It owns stopping, recording and status, for every solver."""

import dataclasses
import functools
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.batching import floats_of
from jgt.engine.clock import Clock
from jgt.engine.implicit import tangent_of
from jgt.engine.lanes import batched_last
from jgt.engine.solution import Estimate, History, Solution, Status
from jgt.engine.solver import Solver, no_residual, steps_of

AnySolver = Solver[Any, Any]

# The seconds between two looks at the clock.
_STRETCH = 0.25


class _Run(NamedTuple):
    state: Any
    residual: jax.Array


@functools.partial(jax.jit, static_argnames=("steps", "record"))
def run(
    solver: AnySolver,
    model: Any,
    key: jax.Array | None,
    start: jax.Array | None,
    state: Any,
    tol: jax.Array | None,
    *,
    steps: int,
    record: int | None,
) -> Solution:
    """Run a solver on a prepared model for `steps` steps, or until `tol` if there is one."""
    whole: Any = functools.partial(_run, steps, record)
    whole = jax.custom_batching.sequential_vmap(whole) if solver.runs_alone(model) else whole
    solution: Solution = whole(solver, model, tol, (key, start, state))
    return solution


def _run(
    steps: int,
    record: int | None,
    solver: AnySolver,
    model: Any,
    tol: Any,
    origin: tuple[Any, Any, Any],
) -> Solution:
    now = _begin(solver, model, *origin, steps)

    def stride(now: _Run, _: None) -> tuple[_Run, History]:
        now = _advance(solver, model, tol, now, record)
        estimate = _void_if_impossible(solver.read(model, now.state))
        return now, History(steps_of(now.state), estimate.marginals, estimate.log_z, now.residual)

    history = None
    if record is not None:
        now, history = jax.lax.scan(stride, now, length=steps // record)
        steps %= record
    if steps:
        now = _advance(solver, model, tol, now, steps)
    return _finish(solver, model, tol, now, history)


def run_until(
    solver: AnySolver,
    model: Any,
    key: jax.Array | None,
    start: jax.Array | None,
    state: Any,
    tol: jax.Array | None,
    *,
    steps: int,
    clock: Clock,
) -> Solution:
    """`run` outside jit, which also stops when the time is up. It takes at least one step."""
    now = jax.jit(_begin, static_argnums=5)(solver, model, key, start, state, steps)
    finish = jax.jit(_finish).lower(solver, model, tol, now, None).compile()
    # All stretches have one program, since their length is data.
    advance = jax.jit(_advance).lower(solver, model, tol, now, 1).compile()
    count = 1
    with clock.bar(solver.name) as show:
        while steps and (tol is None or now.residual > tol):
            began, count = time.monotonic(), min(count, steps)
            now = jax.block_until_ready(advance(solver, model, tol, now, count))
            steps, pace = steps - count, (time.monotonic() - began) / count
            count = int(min(4 * count, max(_STRETCH / pace, 1), clock.left() / pace))
            show()
            if count < 1:
                break
    return finish(solver, model, tol, now, None)  # type: ignore[no-any-return]


def _begin(solver: AnySolver, model: Any, key: Any, start: Any, state: Any, steps: int) -> _Run:
    if state is None:
        state = solver.init(model, key, steps=steps, start=start)
    else:
        state = solver.extend(state, steps)
    return _Run(state, no_residual(steps_of(state)).residual)


def _finish(solver: AnySolver, model: Any, tol: Any, now: _Run, history: Any) -> Solution:
    estimate = solver.read(model, now.state)
    if tol is not None:
        estimate = _valid_if(now.residual <= tol, estimate)
    return Solution(
        **vars(_void_if_impossible(estimate)),
        status=_status(solver, model, tol, now, estimate),
        steps=steps_of(now.state),
        residual=now.residual,
        state=now.state,
        history=history,
        solver=solver.name,
    )


def settle(solver: AnySolver, model: Any, state: Any) -> Any:
    """The state in which a solver stops by default, for one that finishes another's work."""
    now = _Run(state, no_residual(steps_of(state)).residual)
    return _advance(solver, model, solver.default_tol, now, solver.default_steps).state


def _advance(solver: AnySolver, model: Any, tol: Any, now: _Run, steps: Any) -> _Run:
    """`_loop`, with its own rules for vmap and for differentiation."""
    if isinstance(steps, jax.Array):
        return _loop(steps, model, (solver, tol), now)
    loop: Any = functools.partial(_loop, steps)
    wrapped = jax.custom_jvp(
        batched_last(loop, solver.lane_multiple) if solver.takes_lanes else loop
    )

    def unrolled(model: Any, numbers: tuple[AnySolver, None], now: _Run) -> _Run:
        state, info = Solver.advance(numbers[0], model, now.state, steps)
        return _Run(state, info.residual)

    @wrapped.defjvp
    def differentiate(primals: Any, tangents: Any) -> Any:
        # The result comes from the usual loop, so that vmap finds the same axes on it either way.
        result = wrapped(*primals)
        if tol is None:
            return result, jax.jvp(unrolled, primals, tangents)[1]
        if not solver.is_implicit:
            # A frozen state would give a wrong gradient, in silence.
            raise TypeError(f"to differentiate {solver.name}, fix its length: steps=..., tol=0")
        given, change = ((model, numbers[0]) for model, numbers, _ in (primals, tangents))
        moved = tangent_of(_iterate, result.state, given, change, primals[1][1], 4 * steps + 999)
        return result, _Run(moved, jnp.zeros_like(result.residual))

    result: _Run = wrapped(model, (solver, tol), now)
    return result


def _iterate(given: tuple[Any, AnySolver], state: Any) -> Any:
    return given[1].iterate(given[0], state)


def _loop(steps: Any, model: Any, numbers: tuple[AnySolver, Any], now: _Run) -> _Run:
    solver, tol = numbers
    if tol is None:
        state, info = solver.advance(model, now.state, steps)
        return _Run(state, info.residual)

    def unfinished(carry: tuple[_Run, jax.Array]) -> jax.Array:
        now, left = carry
        return jnp.logical_and(left > 0, (now.residual > tol).any())

    def block(carry: tuple[_Run, jax.Array]) -> tuple[_Run, jax.Array]:
        now, left = carry
        count = jnp.minimum(left, solver.check_every)
        state, info = solver.advance(model, now.state, count)
        # Lanes that have converged, or failed, wait for the others unchanged.
        choose = functools.partial(jnp.where, now.residual > tol)
        return jax.tree.map(choose, _Run(state, info.residual), now), left - count

    return jax.lax.while_loop(unfinished, block, (now, jnp.int32(steps)))[0]


@jax.custom_jvp
def _valid_if(converged: jax.Array, estimate: Estimate) -> Estimate:
    """Away from a fixed point, an implicit gradient is NaN."""
    return estimate


@_valid_if.defjvp
def _spoiled(primals: Any, tangents: Any) -> Any:
    def spoil(change: Any) -> Any:
        return (
            change
            if change.dtype == jax.dtypes.float0
            else change * jnp.where(primals[0], 1, jnp.nan)
        )

    return primals[1], jax.tree.map(spoil, tangents[1])


def _void_if_impossible(estimate: Estimate) -> Estimate:
    """Marginals given an impossible event are undefined, and must not look like an answer."""
    if (possible := estimate.possible) is None:
        return estimate

    def void(name: str, value: float = jnp.nan) -> Any:
        return jax.tree.map(lambda x: jnp.where(possible, x, value), getattr(estimate, name))

    voided = {name: void(name) for name in ("marginals", "edge_marginals", "factor_marginals")}
    return dataclasses.replace(estimate, **voided, log_z=void("log_z", -jnp.inf))


def _status(solver: AnySolver, model: Any, tol: Any, now: _Run, estimate: Estimate) -> jax.Array:
    status: Any = Status.CONVERGED if solver.is_exact else Status.FIXED_BUDGET
    if tol is not None:
        status = jnp.where(now.residual <= tol, Status.CONVERGED, Status.OUT_OF_STEPS)
    if estimate.doubt is not None:
        status = jnp.where(estimate.doubt > 0, estimate.doubt, status)
    if estimate.possible is not None:
        status = jnp.where(estimate.possible, status, Status.IMPOSSIBLE)
    # Counts of play stay finite whatever was played, so the inputs are checked as well.
    finite = is_finite((solver, model, now.state, estimate))
    return jnp.where(finite, jnp.int32(status), jnp.int32(Status.NON_FINITE))


def is_finite(tree: Any) -> jax.Array:
    """Whether no leaf holds a NaN or +inf. A log potential or a logit may be -inf."""
    return jnp.stack([(leaf < jnp.inf).all() for leaf in floats_of(tree)[0]]).all()
