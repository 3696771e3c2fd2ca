"""The one loop. It owns stopping, recording and status, for every solver."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.engine.lanes import batched_last
from jgt.engine.solution import Estimate, History, Solution, Status
from jgt.engine.solver import Solver, no_residual, steps_of

AnySolver = Solver[Any, Any]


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
    if state is None:
        state = solver.init(model, key, steps=steps, start=start)
    else:
        state = solver.extend(state, steps)
    now = _Run(state, no_residual(steps_of(state)).residual)

    def stride(now: _Run, _: None) -> tuple[_Run, History]:
        now = _advance(solver, model, tol, now, record)
        estimate = solver.read(model, now.state)
        return now, History(steps_of(now.state), estimate.marginals, estimate.log_z, now.residual)

    history = None
    if record is not None:
        now, history = jax.lax.scan(stride, now, length=steps // record)
        steps %= record
    if steps:
        now = _advance(solver, model, tol, now, steps)
    estimate = solver.read(model, now.state)
    return Solution(
        **vars(estimate),
        status=_status(solver, model, tol, now, estimate),
        steps=steps_of(now.state),
        residual=now.residual,
        state=now.state,
        history=history,
        solver=solver.name,
    )


def _advance(solver: AnySolver, model: Any, tol: Any, now: _Run, steps: Any) -> _Run:
    """`_loop`, with its own rules for vmap and for differentiation."""
    loop: Any = functools.partial(_loop, steps)
    wrapped = jax.custom_jvp(
        batched_last(loop, solver.lane_multiple) if solver.takes_lanes else loop
    )

    def unrolled(model: Any, numbers: tuple[AnySolver, None], now: _Run) -> _Run:
        state, info = Solver.advance(numbers[0], model, now.state, steps)
        return _Run(state, info.residual)

    @wrapped.defjvp
    def differentiate(primals: Any, tangents: Any) -> Any:
        if not solver.is_smooth:
            raise TypeError(f"{solver.name} has no gradient; exact, bp, trw and mf have one")
        if tol is not None:
            # A frozen state would give a wrong gradient, in silence.
            raise TypeError(f"to differentiate {solver.name}, fix its length: steps=..., tol=0")
        # The result comes from the usual loop, so that vmap finds the same axes on it either way.
        return wrapped(*primals), jax.jvp(unrolled, primals, tangents)[1]

    result: _Run = wrapped(model, (solver, tol), now)
    return result


def _loop(steps: int, model: Any, numbers: tuple[AnySolver, Any], now: _Run) -> _Run:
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


def _status(solver: AnySolver, model: Any, tol: Any, now: _Run, estimate: Estimate) -> jax.Array:
    status: Any = Status.CONVERGED if solver.is_exact else Status.FIXED_BUDGET
    if tol is not None:
        status = jnp.where(now.residual <= tol, Status.CONVERGED, Status.OUT_OF_STEPS)
    # Counts of play stay finite whatever was played, so the inputs are checked as well.
    # A log potential or a logit may be -inf.
    leaves = jax.tree.leaves((solver, model, now.state, estimate))
    floats = [leaf for leaf in leaves if jnp.issubdtype(leaf.dtype, jnp.floating)]
    finite = jnp.stack([(leaf < jnp.inf).all() for leaf in floats]).all()
    return jnp.where(finite, jnp.int32(status), jnp.int32(Status.NON_FINITE))
