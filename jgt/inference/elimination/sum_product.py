"""Log Z and marginals as a function of the potentials: in float64, batched, and differentiable."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jgt.batching import batched_first
from jgt.games.arithmetic import Logs, finite
from jgt.graph.layout import add_at
from jgt.inference.elimination.forest import Forest
from jgt.inference.elimination.program import eliminate
from jgt.inference.elimination.semirings import Linear, Logarithmic, Semiring
from jgt.inference.elimination.slicing import Job

Array = jax.Array

# Small models run side by side, in arenas of this many entries in all: enough to share out the
# cost of starting kernels, and few enough to stay in the cache.
_ENTRIES_AT_ONCE = 2**20


@jax.custom_vjp
def sum_product(job: Job | Forest, flat: Array) -> tuple[Array, Array]:
    """Log Z, and the marginal of each log potential in the flat order of the cliques."""
    return batched_first(_solve)(job, flat)  # type: ignore[no-any-return]


def _solve(job: Job | Forest, flat: Array) -> tuple[Array, Array]:
    """`sum_product` with any leading axes, a few models at a time."""
    models, entries = flat[..., 0].size, flat.shape[-1]
    pieces = -(-models // max(1, _ENTRIES_AT_ONCE // job.arena))
    size = -(-models // pieces)
    with jax.enable_x64(True):
        rows = jnp.pad(flat.reshape(models, entries), ((0, pieces * size - models), (0, 0)))
        rows = rows.astype(float).reshape(pieces, size, entries)
        log_z, marginals = jax.lax.map(functools.partial(_piece, job), rows)
        log_z, marginals = log_z.astype(flat.dtype), marginals.astype(flat.dtype)
    marginals = marginals.reshape(-1, entries)[:models]
    return log_z.ravel()[:models].reshape(flat.shape[:-1]), marginals.reshape(flat.shape)


def _piece(job: Job | Forest, piece: Array) -> Any:
    return _each(job.marginals, piece) if isinstance(job, Forest) else _over_slices(job, piece)


def _each(function: Callable[[Array], Any], piece: Array) -> Any:
    """vmap, which a lone model is spared."""
    if len(piece) == 1:
        return tuple(x[None] for x in function(piece[0]))
    return jax.vmap(function)(piece)


def _over_slices(job: Job, piece: Array) -> tuple[Array, Array]:
    """A mixture of the slices' marginals, in proportion to their Z."""

    def add(carry: tuple[Array, Array], states: Array) -> tuple[tuple[Array, Array], None]:
        parts = carry, _one_slice(job, piece, states)
        total = Logs().plus(parts[0][0], parts[1][0])
        old, new = (jnp.exp(log_z - finite(total))[:, None] * x for log_z, x in parts)
        return (total, old + new), None

    if len(job.slices) == 1:
        return _one_slice(job, piece, job.slices[0])
    return jax.lax.scan(add, (jnp.full(len(piece), -jnp.inf), jnp.zeros_like(piece)), job.slices)[0]


def _one_slice(job: Job, piece: Array, states: Array) -> tuple[Array, Array]:
    index = jax.vmap(lambda flat: job.restriction.places(job.held(flat, states)))(piece)
    potentials, shifts = jax.vmap(job.restriction.potentials)(piece, index)

    def run(semiring: Semiring) -> Any:
        one = functools.partial(eliminate, semiring, job.plan, vmapped=len(piece) > 1)
        return _each(lambda model: one(model)[:2], potentials)

    fast = run(Linear())
    sound = jnp.isfinite(fast[0]).all() & jnp.isfinite(fast[1]).all()
    log_z, marginals = jax.lax.cond(sound, lambda: fast, lambda: run(Logarithmic(Logs())))
    return log_z + shifts, jax.vmap(add_at)(jnp.zeros_like(piece), index, marginals)


def _forward(*arguments: Any) -> tuple[Any, Any]:
    inputs = jax.custom_derivatives.custom_vjp_primal_tree_values(arguments)
    log_z, marginals = sum_product(*inputs)
    return (log_z, marginals), (*inputs, marginals)


def _backward(saved: Any, cotangents: Any) -> tuple[None, Array]:
    """The marginals are the gradient of log Z, so their own Jacobian is symmetric: a derivative
    in the direction of their cotangents pulls those back, with no record of the elimination."""
    job, flat, marginals = saved
    of_log_z, direction = cotangents

    def change(job: Job | Forest, point: Any) -> Any:
        with jax.enable_x64(True):
            return jax.jvp(lambda x: _solve(job, x)[1], point[:1], point[1:])[1]

    gradient = jnp.zeros_like(marginals)
    if not isinstance(of_log_z, jax.custom_derivatives.SymbolicZero):
        gradient += of_log_z * marginals
    if not isinstance(direction, jax.custom_derivatives.SymbolicZero):
        gradient += batched_first(change)(job, (flat, direction))
    return None, gradient


sum_product.defvjp(_forward, _backward, symbolic_zeros=True)
