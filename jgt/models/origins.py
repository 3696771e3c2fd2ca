"""The ways between a caller's arrays and the groups of a field, there and back."""

import abc
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jgt.frozen import pytree
from jgt.games.factors import Factors

MOST_EDGE_ENTRIES = 2**26
"""Edge marginals are left out if they have more entries than this, and than the model has."""


@pytree
class Origin(abc.ABC):
    """Index tables that follow from a model's structure."""

    @abc.abstractmethod
    def assemble(self, numbers: Any) -> tuple[jax.Array, tuple[Factors, ...], Any]:
        """The (n, k) unaries, the groups and a constant, from the model's own arrays."""

    @abc.abstractmethod
    def restore(self, nodes: jax.Array, joints: Sequence[jax.Array]) -> tuple[Any, Any]:
        """The marginals of the caller's edges and factors, from those of the groups."""

    @property
    def wants_joints(self) -> bool:
        return True


@pytree
class Edges(Origin):
    """A model that has a (k, k) table for each edge.

    Attributes:
        links: (2, L).
        link_of_edge, turned: (E,), each edge's link, and 1 if it runs the other way. Both are
            None if no edge repeats.
    """

    links: Any
    link_of_edge: Any
    turned: Any

    def assemble(self, numbers: Any) -> tuple[jax.Array, tuple[Factors, ...], Any]:
        unaries, tables = numbers
        merged = self.merge(self._turn(tables)).transpose(1, 2, 0)
        return unaries, (Factors(self.links, merged),), 0.0

    def restore(self, nodes: jax.Array, joints: Sequence[jax.Array]) -> tuple[Any, Any]:
        links = joints[0].transpose(2, 0, 1)
        edges = links if self.link_of_edge is None else self._turn(links[self.link_of_edge])
        return edges, edges

    def merge(self, values: jax.Array) -> jax.Array:
        """Add up the values of each link's edges."""
        if self.link_of_edge is None:
            return values
        return jax.ops.segment_sum(values, self.link_of_edge, self.links.shape[1])

    def _turn(self, tables: jax.Array) -> jax.Array:
        if self.turned is None:
            return tables
        return jnp.where(self.turned[:, None, None] == 1, tables.swapaxes(1, 2), tables)
