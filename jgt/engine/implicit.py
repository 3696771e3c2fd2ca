"""The derivative of a fixed point x = F(x, theta), which solves dx = F_x dx + F_theta d theta."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jgt.batching import floats_of

_BETWEEN_CHECKS = 8


def tangent_of(
    update: Callable[[Any, Any], Any], point: Any, given: Any, change: Any, tol: Any, most: int
) -> Any:
    """How the fixed `point` of `update(given, point)` moves. NaN if the series does not converge.

    It is summed by the iteration that found the point, so memory does not grow with the steps.
    """
    values, rebuilt = floats_of(point)

    def step(given: Any, values: list[jax.Array]) -> list[jax.Array]:
        return floats_of(update(given, rebuilt(values)))[0]

    pushed = jax.jvp(lambda given: step(given, values), [given], [change])[1]
    slope = jax.linearize(lambda values: step(given, values), values)[1]

    def operator(values: list[jax.Array]) -> list[jax.Array]:
        return list(map(jnp.subtract, values, slope(values)))

    def size(values: Any) -> jax.Array:
        return jnp.stack([jnp.abs(x).max(initial=0) for x in values]).max()

    def solve(operator: Callable[[Any], Any], target: list[jax.Array]) -> list[jax.Array]:
        limit = jnp.maximum(10 * tol, 8 * jnp.finfo(target[0].dtype).eps)

        def once(_: int, values: list[jax.Array]) -> list[jax.Array]:
            return [t + (x - y) for t, x, y in zip(target, values, operator(values), strict=True)]

        def block(carry: tuple[Any, Any, Any]) -> Any:
            before = jax.lax.fori_loop(1, _BETWEEN_CHECKS, once, carry[0])
            after = once(0, before)
            settled = size(map(jnp.subtract, after, before)) <= limit * size(after)
            return after, settled, carry[2] + _BETWEEN_CHECKS

        start = target, jnp.array(False), 0
        found, settled, _ = jax.lax.while_loop(lambda c: ~c[1] & (c[2] < most), block, start)
        return [jnp.where(settled, x, jnp.nan) for x in found]

    solved = rebuilt(jax.lax.custom_linear_solve(operator, pushed, solve, solve))
    still: Any = jax.custom_derivatives.zero_from_primal
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else still(x), solved)
