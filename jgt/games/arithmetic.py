"""Three ways to combine potentials: sums of products, the same in logarithms, and maxima.

Arrays have the state axis first.
"""

import abc
import itertools
from typing import Any

import jax
import jax.numpy as jnp

from jgt.reductions import over_axes

Array = jax.Array

# Up to this many, a running sum is unrolled, which fuses with what reads it.
_FEW_STATES = 8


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
        return over_axes(jnp.add, values, axes)

    def others(self, values: Array) -> Array:
        # Subtracting a state that holds nearly everything would leave only rounding.
        total = self.total(values, (0,))
        most = values > 0.75 * total
        return jnp.where(most, self.total(jnp.where(most, 0, values), (0,)), total - values)


class _Logarithms(Arithmetic):
    zero, one, times = -jnp.inf, 0.0, jnp.add

    def others(self, values: Array) -> Array:
        best = jax.nn.one_hot(values.argmax(axis=0), len(values), axis=0, dtype=bool)
        rest = self.total(jnp.where(best, -jnp.inf, values), (0,))
        return jnp.where(best, rest, self._others_of_the_rest(values, best))

    @abc.abstractmethod
    def _others_of_the_rest(self, values: Array, best: Array) -> Array:
        """`others` for all but the best state, where no subtraction can cancel."""


class Maxima(_Logarithms):
    """Logarithms, with the maximum in place of the sum."""

    def plus(self, first: Array, second: Array) -> Array:
        return jnp.maximum(first, second)

    def total(self, values: Array, axes: tuple[int, ...]) -> Array:
        return over_axes(jnp.maximum, values, axes)

    def _others_of_the_rest(self, values: Array, best: Array) -> Array:
        return values.max(axis=0)


class Logs(_Logarithms):
    """Sums in logarithms, with finite gradients where states are dead."""

    def plus(self, first: Array, second: Array) -> Array:
        top = shift(jnp.maximum(first, second))
        return top + safe_log(jnp.exp(first - top) + jnp.exp(second - top))

    def total(self, values: Array, axes: tuple[int, ...]) -> Array:
        top = shift(over_axes(jnp.maximum, values, axes))
        return top + safe_log(
            over_axes(jnp.add, jnp.exp(values - jnp.expand_dims(top, axes)), axes)
        )

    def _others_of_the_rest(self, values: Array, best: Array) -> Array:
        top = shift(values.max(axis=0))
        weights = jnp.exp(values - top)
        return top + safe_log(weights.sum(axis=0) - jnp.where(best, 0, weights))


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
    total = weights.sum(axis=axes, keepdims=True)
    return weights / jnp.where(total == 0, 1, total)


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
    weights = jnp.exp(logs - shift(over_axes(jnp.maximum, logs, [0])))
    uniforms = 1 - jax.random.uniform(key, logs.shape[1:], jnp.float32)
    if len(logs) > _FEW_STATES:
        sums = jnp.cumsum(weights, axis=0)
        return first_of(sums >= uniforms * sums[-1])
    *partial, whole = itertools.accumulate(weights)
    return sum((x < uniforms * whole for x in partial), jnp.zeros(logs.shape[1:], jnp.int32))
