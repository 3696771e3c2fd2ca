"""Sums and maxima that XLA fuses with what they reduce.

On a CPU, jaxlib 0.10.2 hands a large `sum` or `max` to a library. That is several times slower
over leading axes. It also gets `(a * b).sum(axis)` wrong, in silence, if a and b are broadcast
along different axes, as any two may be under vmap. So large sums of products come here.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_UNROLLED = 16


def _over_axes(combine: Any, values: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    """Reduce by `jnp.add` or `jnp.maximum`. A few terms are unrolled, which fuses best."""
    front = jnp.moveaxis(values, axes, range(len(axes)))
    if 0 < math.prod(shape := front.shape[: len(axes)]) <= _UNROLLED:
        return functools.reduce(combine, (front[term] for term in np.ndindex(shape)))
    if not jnp.issubdtype(values.dtype, jnp.floating):
        return values.sum(axes, values.dtype) if combine is jnp.add else values.max(axes)
    # Slabs are combined first, in whole vectors, since a long reduction runs a number at a time.
    length = values.shape[axes[0]]
    slabs = max(d for d in range(1, _UNROLLED + 1) if length % d == 0) if length else 1
    values = functools.reduce(combine, jnp.split(values, slabs, axes[0]))
    return jnp.asarray(_sum(values, axes) if combine is jnp.add else _max(values, axes))


def total(values: jax.Array, *axes: int) -> jax.Array:
    return _over_axes(jnp.add, values, axes)


def largest(values: jax.Array, *axes: int) -> jax.Array:
    return _over_axes(jnp.maximum, values, axes)


# Each combines by a select, so that the library does not recognise it. That must be one of lax's:
# the compiler crashes on an unused reduction whose body calls a function, such as `jnp.where`.
@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _sum(values: jax.Array, axes: tuple[int, ...]) -> Any:
    zero = np.zeros((), values.dtype)
    return lax.reduce(
        values, zero, lambda a, b: lax.select(lax.eq(b, zero), a, lax.add(a, b)), axes
    )


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _max(values: jax.Array, axes: tuple[int, ...]) -> Any:
    least = np.array(-np.inf, values.dtype)
    return lax.reduce(values, least, lambda a, b: lax.select(lax.lt(b, a), a, lax.max(a, b)), axes)


@_sum.defjvp
def _sum_change(axes: tuple[int, ...], primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    return _sum(primals[0], axes), jnp.where(jnp.isnan(primals[0]), 0, tangents[0]).sum(axes)


@_max.defjvp
def _max_change(axes: tuple[int, ...], primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    top = _max(primals[0], axes)
    best = primals[0] == jnp.expand_dims(top, axes)
    return top, jnp.where(best, tangents[0], 0).sum(axes) / best.sum(axes, top.dtype)


def sums_below(values: jax.Array, test: Callable[[jax.Array, jax.Array], jax.Array]) -> jax.Array:
    """How many running sums along the first axis pass `test(sum, the last sum)`."""
    if len(values) > _UNROLLED:
        sums = jnp.cumsum(values, axis=0)
        return total(test(sums, sums[-1]).astype(jnp.int32), 0)
    rows = list(itertools.accumulate(values))
    return functools.reduce(jnp.add, (test(row, rows[-1]).astype(jnp.int32) for row in rows))


def column_sums(values: jax.Array) -> jax.Array:
    """Of a tall (n, k) array. As a matrix product they are many times as fast."""
    return jnp.matmul(jnp.ones(len(values), values.dtype), values, precision="highest")
