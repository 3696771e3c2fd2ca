"""`most_likely`: the assignment of highest score."""

from typing import Any

import jax
import jax.numpy as jnp

from jgt.api.marginals import solve
from jgt.api.solvers import choose, keys_for, require_model
from jgt.dynamics.anneal import Anneal
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Status
from jgt.frozen import pytree, static
from jgt.inference.exact import Exact, MaxElimination
from jgt.models.field import Field
from jgt.models.model import Model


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
    start: Any = None,
) -> Best:
    """A MAP assignment, or the best one found. It can be jitted and vmapped.

    The solvers for this are "exact", "max_product", "anneal" and "best_response". None is
    "exact" where that fits and otherwise "anneal", with a fixed key if there is none. Any other
    solver gives each variable's most probable state. The other arguments are those of `solve`.

    >>> import jgt
    >>> best = most_likely(jgt.factor_graph([2, 2], [((0, 1), [[1, 5], [4, 4]])]))
    >>> best.assignment.tolist(), float(best.value), bool(best.optimal)
    ([0, 1], 5.0, True)
    """
    require_model(model, "most_likely")
    chosen = choose(model, solver, Anneal())
    if type(chosen) is Exact:
        chosen = MaxElimination(chosen.memory, chosen.work)
    key = jax.random.key(0) if solver is None and key is None else key
    if model.batch_shape:

        def one(model: Model, key: jax.Array | None) -> Best:
            return most_likely(model, chosen, key=key, steps=steps, start=start)

        return jax.vmap(one)(model, keys_for(model, key))

    solution = solve(model, chosen, key=key, steps=steps, start=start)
    states, value, optimal, status = _judge(
        model.field(), solution.marginals, solution.status, chosen.proves_optimal(model)
    )
    return Best(states, value, optimal, status, solution.steps, solution.solver)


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
