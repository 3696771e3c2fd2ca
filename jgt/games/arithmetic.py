"""Three ways to combine potentials: sums of products, the same in logarithms, and maxima.

Arrays have the state axis first.
"""

import abc
from typing import Any

import jax
import jax.numpy as jnp

from jgt.reductions import largest, sums_below, total

Array = jax.Array

# Subtracting a state that holds more than this share of a total could leave only rounding.
_MOST = 0.75


class Arithmetic(abc.ABC):
    """A commutative semiring. A state whose potential is `zero` is *dead*."""

    zero: float
    one: float
    times: Any

    @abc.abstractmethod
    def plus(self, first: Array, second: Array) -> Array: ...

    @abc.abstractmethod
    def total(self, values: Array, axes: tuple[int, ...]) -> Array: ...

    @abc.abstractmethod
    def others(self, values: Array) -> Array:
        """For each state, the total of all the other states, in time k."""


class Sums(Arithmetic):
    """Plain numbers: fast, but they can underflow."""

    zero, one, times = 0.0, 1.0, jnp.multiply

    def plus(self, first: Array, second: Array) -> Array:
        return first + second

    def total(self, values: Array, axes: tuple[int, ...]) -> Array:
        return total(values, *axes)

    def others(self, values: Array) -> Array:
        most = values > _MOST * (whole := total(values, 0))
        return jnp.where(most, total(jnp.where(most, 0, values), 0), whole - values)


class Maxima(Arithmetic):
    """Logarithms, with the maximum in place of the sum."""

    zero, one, times = -jnp.inf, 0.0, jnp.add

    def plus(self, first: Array, second: Array) -> Array:
        return jnp.maximum(first, second)

    def total(self, values: Array, axes: tuple[int, ...]) -> Array:
        return largest(values, *axes)

    def others(self, values: Array) -> Array:
        best = jax.nn.one_hot(values.argmax(axis=0), len(values), axis=0, dtype=bool)
        return jnp.where(best, largest(jnp.where(best, -jnp.inf, values), 0), largest(values, 0))


class Logs(Arithmetic):
    """Sums in logarithms, with finite gradients where states are dead."""

    zero, one, times = -jnp.inf, 0.0, jnp.add

    def plus(self, first: Array, second: Array) -> Array:
        top = shift(jnp.maximum(first, second))
        return top + safe_log(jnp.exp(first - top) + jnp.exp(second - top))

    def total(self, values: Array, axes: tuple[int, ...]) -> Array:
        top = shift(largest(values, *axes))
        return top + safe_log(total(jnp.exp(values - jnp.expand_dims(top, axes)), *axes))

    def others(self, values: Array) -> Array:
        top = shift(largest(values, 0))
        weights = jnp.exp(values - top)
        most = weights > _MOST * (whole := total(weights, 0))
        rest = self.total(jnp.where(most, -jnp.inf, values), (0,))
        return jnp.where(most, rest, top + safe_log(whole - jnp.where(most, 0, weights)))


def finite(logs: Array) -> Array:
    """Logarithms with 0 in place of -inf."""
    return jnp.where(logs == -jnp.inf, 0, logs)


def shift(tops: Array) -> Array:
    """What is safe to subtract from logarithms that are no greater than `tops`."""
    return jax.lax.stop_gradient(finite(tops))


def safe_log(values: Array) -> Array:
    """The logarithm, with a gradient of 0 where it is -inf."""
    return jnp.where(values == 0, -jnp.inf, jnp.log(jnp.where(values == 0, 1, values)))


def normalised(logs: Array, axes: tuple[int, ...]) -> Array:
    """Probabilities in proportion to exp(logs); zeros where all states are dead."""
    weights = jnp.exp(logs - shift(logs.max(axis=axes, keepdims=True, initial=-jnp.inf)))
    whole = weights.sum(axis=axes, keepdims=True)
    return weights / jnp.where(whole == 0, 1, whole)


def expectation(probabilities: Array, logs: Array) -> Array:
    """The terms p * logs, where an impossible outcome that has no probability counts as 0."""
    # A product with -inf would make gradients NaN, even those that do not use it.
    terms = probabilities * finite(logs)
    return jnp.where((probabilities > 0) & (logs == -jnp.inf), -jnp.inf, terms)


def first_of(chosen: Array) -> Array:
    """The first index on axis 0 where `chosen` is true, or 0.

    In float64 `argmax` would not do: JAX lowers it after a local `enable_x64` has ended.
    """
    rows = jax.lax.broadcasted_iota(jnp.int32, chosen.shape, 0)
    return jnp.where(chosen, rows, len(chosen)).min(axis=0) % len(chosen)


def draw_state(key: Array, logs: Array) -> Array:
    """For each column of (k, m) logarithms, a row with a chance in proportion to its exp."""
    weights = jnp.exp(logs - shift(largest(logs, 0)))
    return state_at(weights, jax.random.uniform(key, logs.shape[1:], jnp.float32))


def state_at(weights: Array, uniforms: Array) -> Array:
    """The rows of (k, m) weights that numbers in [0, 1) fall on. A row of no weight gets none."""
    return sums_below(weights, lambda sums, whole: sums < (1 - uniforms) * whole)
