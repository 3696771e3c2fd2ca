"""The program that runs a `Plan`: products forwards for log Z, then backwards for marginals."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.graph.layout import look_up
from jgt.inference.plan import Plan, Products

Array = jax.Array


class Semiring(NamedTuple):
    """A way to hold non-negative numbers, and to compute with them."""

    zero: float
    from_log: Callable[[Array], Array]
    to_log: Callable[[Array], Array]
    times: Callable[[Array, Array], Array]
    inverse: Callable[[Array], Array]
    matmul: Callable[[Array, Array], Array]


def _log_matmul(left: Array, right: Array) -> Array:
    def add(total: Array, pair: tuple[Array, Array]) -> tuple[Array, None]:
        return jnp.logaddexp(total, pair[0][:, :, None] + pair[1][:, None, :]), None

    empty = jnp.full((*left.shape[:2], right.shape[2]), -jnp.inf, left.dtype)
    return jax.lax.scan(add, empty, (jnp.moveaxis(left, 2, 0), jnp.moveaxis(right, 1, 0)))[0]


_matmul = functools.partial(jnp.matmul, precision="highest")
LINEAR = Semiring(0.0, jnp.exp, jnp.log, jnp.multiply, jnp.reciprocal, _matmul)
LOG = Semiring(-math.inf, jnp.positive, jnp.positive, jnp.add, jnp.negative, _log_matmul)

# Underflow in a table loses at most 1e-308 times that entry's derivative. Derivatives start at
# e^50 times their true size, so whenever a loss could matter, one overflows and spoils the result.
_HEADROOM = 50.0


def eliminate(semiring: Semiring, plan: Plan, potentials: Array) -> tuple[Array, Array]:
    """Log Z, and the marginal of each entry of the flat log `potentials`, none above 0.

    A result that is not finite says that the semiring's range was too narrow.
    """
    logs = jnp.zeros(plan.leaves, potentials.dtype)
    logs = logs.at[plan.targets].add(
        look_up(potentials, plan.sources), mode="promise_in_bounds", wrap_negative_indices=False
    )
    leaves = semiring.from_log(logs)
    arena = jnp.pad(leaves, (0, plan.arena - plan.leaves), constant_values=semiring.zero)
    scales = [jnp.ones(len(shape.out), arena.dtype) for shape in plan.shapes]

    def one_round(carry: Any, bounds: Array) -> tuple[Any, None]:
        arena, scales = carry[0], list(carry[1])
        for kind in range(2 * len(scales)):
            backwards, number = divmod(kind, len(scales))
            instruction = functools.partial(
                _backward if backwards else _forward, semiring, plan.shapes[number]
            )
            arena, scales[number] = jax.lax.fori_loop(
                bounds[kind],
                bounds[kind + 1],
                lambda index, carry, run=instruction: run(look_up(plan.rows, index), *carry),
                (arena, scales[number]),
            )
        return (arena, scales), None

    (arena, scales), _ = jax.lax.scan(one_round, (arena, scales), plan.bounds)
    beliefs = semiring.times(arena[: plan.leaves], leaves)
    beliefs = jnp.exp(beliefs - _HEADROOM) if semiring is LOG else beliefs * math.exp(-_HEADROOM)
    marginals = (
        jnp.zeros_like(potentials)
        .at[plan.sources]
        .add(look_up(beliefs, plan.targets), mode="promise_in_bounds", wrap_negative_indices=False)
    )
    return semiring.to_log(jnp.concatenate(scales)).sum(), marginals


def _forward(semiring: Semiring, shape: Products, row: Array, arena: Array, scales: Array) -> Any:
    """Write a product, scaled so that its largest entry is one."""
    left, right = (_read(arena, _index(tables, row)) for tables in (shape.left, shape.right))
    result = semiring.matmul(left, right).ravel()
    scale = result.max()
    result = semiring.times(result, semiring.inverse(scale))
    arena = jax.lax.dynamic_update_slice(arena, result, [look_up(shape.out, row)])
    return arena, scales.at[row].set(scale, mode="promise_in_bounds")


def _backward(semiring: Semiring, shape: Products, row: Array, arena: Array, scales: Array) -> Any:
    """Given d log Z / d result in the result's place, put the operands' derivatives in theirs."""
    indices = _index(shape.left, row), _index(shape.right, row)
    left, right = (_read(arena, index) for index in indices)
    lengths = (*left.shape[:2], right.shape[2])
    outer = jax.lax.dynamic_slice(arena, [look_up(shape.out, row)], [math.prod(lengths)])
    boost = semiring.from_log(_HEADROOM * look_up(shape.is_root, row).astype(arena.dtype))
    factor = semiring.times(boost, semiring.inverse(look_up(scales, row)))
    outer = semiring.times(outer, factor).reshape(lengths)
    derivatives = semiring.matmul(outer, right.mT), semiring.matmul(left.mT, outer)
    for index, derivative in zip(indices, derivatives, strict=True):
        arena = arena.at[index].set(derivative, mode="drop", wrap_negative_indices=False)
    return arena, scales


def _index(tables: tuple[Array, ...], row: Array) -> Array:
    """The arena index of every entry of an operand, as a stack of matrices."""
    index = functools.reduce(lambda a, b: a[..., None] + b, (look_up(t, row) for t in tables))
    return index.reshape([a * b for a, b in zip(index.shape[::2], index.shape[1::2], strict=True)])


def _read(arena: Array, index: Array) -> Array:
    return arena.at[index].get(mode="clip", wrap_negative_indices=False)
