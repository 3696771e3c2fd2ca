"""What belief propagation needs from a model that is prepared for passing messages."""

import abc
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax

from jgt.frozen import pytree, static
from jgt.models.field import Field


class Beliefs(NamedTuple):
    """Log beliefs, each up to a constant.

    Attributes:
        nodes: (n, k).
        cavities: for each group and place (k_i, F), a variable's belief over the factor's message.
    """

    nodes: jax.Array
    cavities: list[list[jax.Array]]


@pytree
class Network(abc.ABC):
    """Between calls, messages are logarithms in a form of the network's own.

    Attributes:
        rho: each link's share of the entropy: None for all ones, one number, or (L,).
        maximise: whether messages take maxima in place of sums.
        tree: the index tables along which maxima are decoded.
    """

    rho: jax.Array | None
    maximise: bool = static()
    _: KW_ONLY
    tree: Any = None

    @property
    @abc.abstractmethod
    def field(self) -> Field: ...

    @abc.abstractmethod
    def start(self, cavities: jax.Array | None) -> Any:
        """Uniform messages, or those sent by variables that believe (n, k) probabilities."""

    @abc.abstractmethod
    def update(self, messages: Any, damping: Any) -> Any:
        """Every message at once."""

    @abc.abstractmethod
    def repeat(self, messages: Any, damping: Any, count: Any) -> Any:
        """`count` updates, in the fastest arithmetic that is safe."""

    @abc.abstractmethod
    def residual(self, messages: Any) -> jax.Array:
        """The largest undamped change of a log message, beyond what rounding alone can cause."""

    @abc.abstractmethod
    def beliefs(self, messages: Any) -> Beliefs: ...
