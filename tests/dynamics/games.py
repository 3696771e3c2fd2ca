"""A game from outside the library, with up to k actions, for the rules to run on unchanged."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jgt
from jgt.games.simplex import complete
from jgt.graph.layout import layout


@jgt.pytree
class DenseGame(jgt.Game):
    tables: jax.Array

    @property
    def actions(self):
        return self.tables.shape[2]

    def encode(self, strategies):
        return complete(strategies.astype(float)).swapaxes(0, 1)

    def block_payoffs(self, profile, stack, block):
        start, size = self.layout.stacks[stack].start, self.layout.stacks[stack].size
        payoffs = (
            (self.tables[start : start + size] * profile[:, None]).sum(axis=(1, 3)).swapaxes(0, 1)
        )
        allowed = self.allowed[1:, start : start + size]
        return jgt.Payoffs(payoffs[0], jnp.where(allowed, payoffs[1:] - payoffs[0], -jnp.inf))


class Polymatrix(NamedTuple):
    """`tables[i, j, a, b]` goes to i. `has[i, a]` says which actions exist."""

    tables: jax.Array
    has: jax.Array

    batch_shape = ()

    def bounds(self):
        return self.tables.min(axis=(2, 3)).sum(axis=1), self.tables.max(axis=(2, 3)).sum(axis=1)

    def payoffs(self, strategies):
        return np.einsum("ijab,jb->ia", np.array(self.tables, float), strategies)

    def game(self, sequential=False):
        size = len(self.has)
        blocks = layout(jgt.Graph(size, np.stack(np.triu_indices(size, 1), axis=1)), sequential)
        floor, ceiling = (bound[blocks.nodes] for bound in self.bounds())
        tables = self.tables[blocks.nodes][:, blocks.nodes]
        return DenseGame(
            jax.tree.map(jnp.asarray, blocks), floor, ceiling, self.has[blocks.nodes].T, tables
        )


def random_polymatrix(seed, sizes, symmetric=False):
    n, k = len(sizes), max(sizes)
    tables = (
        np.random.default_rng(seed).normal(size=(n, n, k, k)) * (1 - np.eye(n))[..., None, None]
    )
    if symmetric:
        tables = (tables + tables.transpose(1, 0, 3, 2)) / 3
    return Polymatrix(jnp.asarray(tables), jnp.arange(k) < jnp.array(sizes)[:, None])
