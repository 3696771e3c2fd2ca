"""An Ising model as solvers see it: with repeated edges merged and evidence applied."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree
from jgt.games.game import Game, Payoffs
from jgt.graph.layout import Layout, look_up, over_slots

SPINS = np.array([-1, 1], np.int8)


@pytree
class Field:
    """A pairwise Markov random field on distinct links, with no evidence left to honour.

    An observed variable is cut loose: its links move into its neighbours' biases and it becomes
    a fair coin. `constant` makes up for both, and `report` puts the observation back.

    Attributes:
        links: (L, 2).
        couplings: (L,).
        biases: (n,).
        clamped: (n,), the observed spin or 0; None without evidence.
        edges, link_of_edge: the caller's (E, 2) and (E,), or None if no edge repeats.
    """

    links: Any
    couplings: jax.Array
    biases: jax.Array
    constant: jax.Array
    clamped: jax.Array | None
    edges: Any
    link_of_edge: Any

    @property
    def unaries(self) -> jax.Array:
        """(n, k) log potentials."""
        return self.biases[:, None] * SPINS

    @property
    def tables(self) -> jax.Array:
        """(L, k, k) log potentials."""
        return self.couplings[:, None, None] * np.outer(SPINS, SPINS)

    def independent(self, nodes: jax.Array) -> jax.Array:
        """The (L, k, k) link marginals of independent variables."""
        return nodes[self.links[:, 0], :, None] * nodes[self.links[:, 1], None, :]

    def expected_score(self, nodes: jax.Array, links: jax.Array) -> jax.Array:
        """The mean log potential under marginals (n, k) and (L, k, k)."""
        of_links = (links * self.tables).sum(axis=(1, 2)).sum()
        return self.constant + (nodes * self.unaries).sum(axis=1).sum() + of_links

    def report(
        self, nodes: jax.Array, links: jax.Array | None = None
    ) -> tuple[jax.Array, jax.Array]:
        """The marginals of the caller's variables and edges; without `links`, independent ones."""
        links = self.independent(nodes) if links is None else links
        if self.clamped is not None:
            observed = self.clamped != 0
            nodes = jnp.where(observed[:, None], self.clamped[:, None] == SPINS, nodes)
            cut = observed[self.links].any(axis=1)
            links = jnp.where(cut[:, None, None], self.independent(nodes), links)
        if self.edges is not None:
            links = links[self.link_of_edge]
            turned = self.edges[:, 0] != self.links[self.link_of_edge, 0]
            links = jnp.where(turned[:, None, None], links.swapaxes(1, 2), links)
        return nodes, links


@pytree
class SpinGame(Game):
    """The game that a field induces: spin i earns x_i (b_i + sum_j w_ij x_j).

    Payoffs are linear in each spin, so a profile is one float a player: its mean spin.

    Attributes:
        biases: (N,), by seat.
        couplings: for each stack, the weight in each slot (blocks, width, size).
    """

    field: Field
    biases: jax.Array
    couplings: tuple[jax.Array, ...]

    @property
    def actions(self) -> int:
        return 2

    def encode(self, strategies: jax.Array) -> jax.Array:
        # A byte for each pure spin keeps a large profile in the fastest cache.
        return (
            2 * strategies[0].astype(jnp.int8 if strategies.dtype == bool else strategies.dtype) - 1
        )

    def block_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Payoffs:
        tables = self.layout.stacks[stack]
        couplings = _block(self.couplings[stack], block)
        width = len(couplings)
        if tables.neighbours is None:
            pull = _matrix_product(couplings, profile[tables.origin : tables.origin + width])
        else:
            neighbours = _block(tables.neighbours, block)
            pull = over_slots(width, lambda s: couplings[s] * look_up(profile, neighbours[s]))
        start = tables.start + block * tables.size
        pull += jax.lax.dynamic_slice_in_dim(
            self.biases, start, tables.size, allow_negative_indices=False
        )
        return Payoffs(-pull, 2 * pull[None])

    def report(
        self, nodes: jax.Array, links: jax.Array | None = None
    ) -> tuple[jax.Array, jax.Array]:
        return self.field.report(nodes, links)

    def potential(self, nodes: jax.Array) -> jax.Array:
        return self.field.expected_score(nodes, self.field.independent(nodes))


@jax.jit
def spin_game(field: Field, layout: Layout) -> SpinGame:
    """Seat a field's spins in the blocks of a layout."""
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    layout = jax.lax.optimization_barrier(layout)
    biases = look_up(jnp.append(field.biases, 0), layout.nodes)
    couplings = [look_up(jnp.append(field.couplings, 0), stack.links) for stack in layout.stacks]
    reach = jnp.abs(biases) + jnp.concatenate([jnp.abs(w).sum(axis=1).ravel() for w in couplings])
    return SpinGame(layout, -reach, reach, None, field, biases, tuple(couplings))


def _block(stacked: jax.Array, block: jax.Array | int) -> jax.Array:
    return jax.lax.dynamic_index_in_dim(  # type: ignore[no-any-return]
        stacked, block, keepdims=False, allow_negative_indices=False
    )


def _matrix_product(couplings: jax.Array, spins: jax.Array) -> jax.Array:
    """(width, size) by (width,), as one product if every lane has the same couplings."""
    if any(lane > 1 for lane in couplings.shape[2:]):
        return (couplings * spins[:, None]).sum(axis=0)
    matrix = couplings.reshape(couplings.shape[:2])
    return jnp.tensordot(matrix, spins, axes=(0, 0), precision="highest")
