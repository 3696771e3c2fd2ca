"""The arithmetics of elimination: a fast one, and a safe one to fall back on."""

import abc
import math
from typing import Any

import jax
import jax.numpy as jnp

from jgt.games.arithmetic import Arithmetic, finite
from jgt.graph.layout import look_up

Array = jax.Array


class Semiring(abc.ABC):
    """A way to hold tables, and to multiply stacks of them as matrices.

    Every result is divided by the `scales` of its two operands, which are their largest entries.
    On the way back, each entry has a *weight*, from which its marginal follows.
    """

    zero: float
    one: float

    def for_product(self, product: Array) -> "Semiring":
        return self

    @abc.abstractmethod
    def from_log(self, logs: Array) -> Array: ...

    @abc.abstractmethod
    def to_log(self, values: Array) -> Array: ...

    @abc.abstractmethod
    def add_product(self, total: Array, left: Array, right: Array, scales: Array) -> Array: ...

    @abc.abstractmethod
    def root_weight(self, value: Array) -> Array: ...

    @abc.abstractmethod
    def pull_back(
        self, weights: Array, out: Array, left: Array, right: Array, scales: Array
    ) -> tuple[Array, Array]:
        """What the weights of a result add to those of its two operands."""

    @abc.abstractmethod
    def marginals(self, weights: Array, values: Array) -> Array: ...


class Linear(Semiring):
    """Plain numbers, whose weights are the derivatives of log Z. Fast, but it can underflow.

    Underflow in an entry loses at most 1e-308 times its derivative. Weights are 2^72 times their
    true size, so whenever a loss could matter one overflows, and the result is not finite.
    """

    zero, one = 0.0, 1.0
    _HEADROOM = 2.0**72

    def from_log(self, logs: Array) -> Array:
        return jnp.exp(logs)

    def to_log(self, values: Array) -> Array:
        return jnp.log(values)

    def add_product(self, total: Array, left: Array, right: Array, scales: Array) -> Array:
        return total + left @ right * (1 / scales[0] / scales[1])

    def root_weight(self, value: Array) -> Array:
        return self._HEADROOM / value

    def pull_back(
        self, weights: Array, out: Array, left: Array, right: Array, scales: Array
    ) -> tuple[Array, Array]:
        weights *= 1 / scales[0] / scales[1]
        return weights @ right.mT, left.mT @ weights

    def marginals(self, weights: Array, values: Array) -> Array:
        return weights * values / self._HEADROOM


class Logarithmic(Semiring):
    """Logarithms, whose weights are the marginals themselves. Safe, and several times slower.

    At a `temperature` T, a sum is (sum of terms^(1/T))^T, which tends to the maximum as T falls.
    There may be one for each product.
    """

    zero, one = -math.inf, 0.0

    def __init__(self, arithmetic: Arithmetic, temperature: Any = 1) -> None:
        self.arithmetic, self.temperature = arithmetic, temperature

    def for_product(self, product: Array) -> "Logarithmic":
        if not jnp.ndim(self.temperature):
            return self
        return Logarithmic(self.arithmetic, look_up(self.temperature, product))

    def from_log(self, logs: Array) -> Array:
        return logs

    def to_log(self, values: Array) -> Array:
        return values

    def add_product(self, total: Array, left: Array, right: Array, scales: Array) -> Array:
        more = self.arithmetic.total(_terms(left, right, scales) / self.temperature, (2,))
        return jnp.asarray(self.temperature * self.arithmetic.plus(total / self.temperature, more))

    def root_weight(self, value: Array) -> Array:
        return jnp.ones_like(value)

    def pull_back(
        self, weights: Array, out: Array, left: Array, right: Array, scales: Array
    ) -> tuple[Array, Array]:
        shares = (_terms(left, right, scales) - finite(out)[:, :, None]) / self.temperature
        joint = weights[:, :, None] * jnp.exp(shares)
        return joint.sum(axis=3), joint.sum(axis=1)

    def marginals(self, weights: Array, values: Array) -> Array:
        return weights


def _terms(left: Array, right: Array, scales: Array) -> Array:
    """The (c, a, x, y) terms of a product in logarithms."""
    return left[..., None] + right[:, None] - finite(scales[0]) - finite(scales[1])
