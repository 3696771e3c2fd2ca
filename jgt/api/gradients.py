"""For solvers that are not smooth, the only gradient is that of log Z: the marginals."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from jgt.engine.solution import Estimate, Solution
from jgt.games.arithmetic import finite
from jgt.models.model import Model
from jgt.succinct.forms import Tabular

_RESULTS = "log_z", "marginals", "edge_marginals", "factor_marginals", "error", "history"


def mean_score(model: Model, estimate: Estimate) -> jax.Array:
    """The expected score under an estimate's marginals, which are also its gradient."""
    field = model.field()
    if estimate.factor_marginals is None:
        raise TypeError("this model is too large for edge marginals, which the gradient needs")
    nodes, joints = Tabular(field).statistics_of(estimate.marginals, estimate.factor_marginals)
    pairs = zip([nodes, *joints], [field.unaries, *(g.tables for g in field.groups)], strict=True)
    return field.constant + sum((chances * finite(logs)).sum() for chances, logs in pairs)


def with_gradient(solution: Solution, model: Any, solver: Any) -> Solution:
    """A solution that was found from constants, as a function of the model and the solver."""
    results = {name: getattr(solution, name) for name in _RESULTS}
    return dataclasses.replace(solution, **_attached(solution.solver, model, solver, results))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _attached(name: str, model: Any, solver: Any, results: dict[str, Any]) -> dict[str, Any]:
    return results


def _forward(name: str, *arguments: Any) -> tuple[Any, Any]:
    model, _, results = jax.custom_derivatives.custom_vjp_primal_tree_values(arguments)
    return results, (model, results)


def _backward(name: str, saved: Any, cotangents: dict[str, Any]) -> tuple[Any, None, None]:
    model, results = saved
    zero = jax.custom_derivatives.SymbolicZero
    used = {
        k for k, x in cotangents.items() if any(type(y) is not zero for y in jax.tree.leaves(x))
    }
    if unfit := sorted(used - {"log_z"}):
        raise TypeError(f"{name} has no gradient of {unfit[0]}; exact, bp, trw and mf have one")
    if not used:
        return None, None, None
    estimate = Estimate(results["marginals"], factor_marginals=results["factor_marginals"])
    pull = jax.vjp(lambda model: mean_score(model, estimate), model)[1]
    return pull(jnp.asarray(cotangents["log_z"]))[0], None, None


_attached.defvjp(_forward, _backward, symbolic_zeros=True)
