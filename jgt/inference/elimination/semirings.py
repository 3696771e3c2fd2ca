"""The arithmetics of elimination: a fast one, and a safe one to fall back on."""

import abc
import math

import jax
import jax.numpy as jnp

from jgt.games.arithmetic import Arithmetic, finite

Array = jax.Array


class Semiring(abc.ABC):
    """A way to hold tables, and to multiply stacks of them as matrices.

    Every result is divided by the `scales` of its two operands, which are their largest entries.
    On the way back, each entry has a *weight*, from which its marginal follows.
    """

    zero: float
    one: float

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
    """Logarithms, whose weights are the marginals themselves. Safe, and several times slower."""

    zero, one = -math.inf, 0.0

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic

    def from_log(self, logs: Array) -> Array:
        return logs

    def to_log(self, values: Array) -> Array:
        return values

    def add_product(self, total: Array, left: Array, right: Array, scales: Array) -> Array:
        return self.arithmetic.plus(total, self.arithmetic.total(_terms(left, right, scales), (2,)))

    def root_weight(self, value: Array) -> Array:
        return jnp.ones_like(value)

    def pull_back(
        self, weights: Array, out: Array, left: Array, right: Array, scales: Array
    ) -> tuple[Array, Array]:
        joint = weights[:, :, None] * jnp.exp(_terms(left, right, scales) - finite(out)[:, :, None])
        return joint.sum(axis=3), joint.sum(axis=1)

    def marginals(self, weights: Array, values: Array) -> Array:
        return weights


def _terms(left: Array, right: Array, scales: Array) -> Array:
    """The (c, a, x, y) terms of a product in logarithms."""
    return left[..., None] + right[:, None] - finite(scales[0]) - finite(scales[1])
