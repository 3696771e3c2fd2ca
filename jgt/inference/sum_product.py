"""Elimination as a function of the factors: in float64, for any batch, and differentiable."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.batching import batched_first
from jgt.inference.elimination import eliminate
from jgt.inference.plan import Plan
from jgt.inference.semirings import Linear, Logarithmic, Semiring

Factors = tuple[jax.Array, ...]
"""Groups of log tables, each (factors, ...), in the order in which the plan numbers them."""

# Small models run side by side, in arenas of this many entries in all: enough to share out the
# cost of starting kernels, and few enough to stay in the cache.
_ENTRIES_AT_ONCE = 2**20


@jax.custom_vjp
def sum_product(plan: Plan, factors: Factors) -> tuple[jax.Array, Factors]:
    """Log Z, and the marginals of the factors in their own shapes."""
    shapes = [group.shape for group in factors]
    return batched_first(lambda plan, factors: _solve(plan, factors, shapes))(plan, factors)  # type: ignore[no-any-return]


def _solve(
    plan: Plan, factors: Factors, shapes: list[tuple[int, ...]]
) -> tuple[jax.Array, Factors]:
    """`sum_product` for factors with any leading axes before their `shapes`."""
    batch, dtype = factors[0].shape[: -len(shapes[0])], factors[0].dtype
    models = math.prod(batch)
    with jax.enable_x64(True):
        shifted, shift = [], jnp.zeros(models)
        for group, shape in zip(factors, shapes, strict=True):
            tables = group.astype(float).reshape(models, shape[0], math.prod(shape[1:]))
            top = jax.lax.stop_gradient(tables.max(axis=2, keepdims=True))
            shifted.append(jax.lax.collapse(tables - top, 1))
            shift += top.sum(axis=(1, 2))
        log_z, flat = _in_pieces(plan, jnp.concatenate(shifted, axis=1))
        log_z, flat = (log_z + shift).astype(dtype), flat.astype(dtype)
    groups = jnp.split(flat, np.cumsum([math.prod(shape) for shape in shapes[:-1]]), axis=1)
    marginals = tuple(x.reshape(group.shape) for x, group in zip(groups, factors, strict=True))
    return log_z.reshape(batch), marginals


def _in_pieces(plan: Plan, potentials: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Eliminate (models, entries) potentials, a few models at a time."""
    models, entries = potentials.shape
    pieces = -(-models // max(1, _ENTRIES_AT_ONCE // plan.arena))
    size = -(-models // pieces)

    def run(semiring: Semiring, piece: jax.Array) -> Any:
        if size == 1:
            return jax.tree.map(lambda x: x[None], eliminate(semiring, plan, piece[0]))
        return jax.vmap(lambda model: eliminate(semiring, plan, model))(piece)

    def solve(piece: jax.Array) -> Any:
        fast = run(Linear(), piece)
        sound = jnp.isfinite(fast[0]).all() & jnp.isfinite(fast[1]).all()
        return jax.lax.cond(sound, lambda: fast, lambda: run(Logarithmic(), piece))

    padded = jnp.pad(potentials, ((0, pieces * size - models), (0, 0)))
    log_z, marginals = jax.lax.map(solve, padded.reshape(pieces, size, entries))
    return log_z.ravel()[:models], marginals.reshape(-1, entries)[:models]


def _forward(*arguments: Any) -> tuple[Any, Any]:
    inputs = jax.custom_derivatives.custom_vjp_primal_tree_values(arguments)
    log_z, marginals = sum_product(*inputs)
    return (log_z, marginals), (*inputs, marginals)


def _backward(saved: Any, cotangents: Any) -> tuple[None, Factors]:
    """The marginals are the gradient of log Z, so their own Jacobian is symmetric: a derivative
    in the direction of their cotangents pulls those back, with no record of the elimination."""
    plan, factors, marginals = saved
    shapes = [group.shape for group in factors]

    def is_zero(cotangent: Any) -> bool:
        return isinstance(cotangent, jax.custom_derivatives.SymbolicZero)

    def change(plan: Plan, point: Any) -> Any:
        with jax.enable_x64(True):
            return jax.jvp(lambda x: _solve(plan, x, shapes)[1], point[:1], point[1:])[1]

    def dense(cotangent: Any) -> Any:
        return jnp.zeros(cotangent.shape, cotangent.dtype) if is_zero(cotangent) else cotangent

    of_log_z, direction = jax.tree.map(dense, cotangents)
    gradients = tuple(of_log_z * group for group in marginals)
    if not all(map(is_zero, cotangents[1])):
        changes = batched_first(change)(plan, (factors, direction))
        gradients = jax.tree.map(jnp.add, gradients, changes)
    return None, gradients


sum_product.defvjp(_forward, _backward, symbolic_zeros=True)
