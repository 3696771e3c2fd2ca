"""An assignment in the form of an estimate, as the solvers that search report it."""

import jax
import jax.numpy as jnp

from jgt.engine.solution import Estimate, Status
from jgt.models.field import Field


def one_hot_estimate(field: Field, states: jax.Array) -> Estimate:
    """Marginals that are certain of (n,) states, with a doubt if those are infeasible."""
    doubt = jnp.where(field.score(states) == -jnp.inf, Status.INFEASIBLE, 0)
    return Estimate(*field.report(jax.nn.one_hot(states, field.unaries.shape[1])), doubt=doubt)
