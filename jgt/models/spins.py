"""A binary pairwise model as a game of spins, at one number for each variable and link."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree
from jgt.games.game import Game, Marginals, Payoffs, Sway
from jgt.graph.layout import Layout, Stack, block_of, look_up
from jgt.models.field import Field
from jgt.reductions import column_sums, total

SPINS = np.array([-1, 1], np.int8)


@pytree
class SpinGame(Game):
    """The game that a centred field induces: spin i earns x_i (b_i + sum_j w_ij x_j).

    Payoffs are linear in each spin, so a profile is one float a player: its mean spin. A
    variable with one allowed state plays as a fair coin on no link, and is pinned when read.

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
        couplings = functools.partial(block_of, self.couplings[stack], block)
        neighbours, width = functools.partial(block_of, tables.neighbours, block), tables.width
        if tables.neighbours is None:
            pull = _matrix_product(couplings(), profile[tables.origin : tables.origin + width])
        else:
            pull = self.layout.over_slots(
                stack, lambda s: couplings(s) * look_up(profile, neighbours(s))
            )
        start = tables.start + block * tables.size
        pull += jax.lax.dynamic_slice_in_dim(
            self.biases, start, tables.size, allow_negative_indices=False
        )
        return _of_pull(pull)

    def crowded(self) -> tuple[Self, dict[int, Sway]]:
        if self.floor.size > len(self.floor):
            return self, {}
        stacks, couplings, sways = [], [], {}
        for stack, weights in zip(self.layout.stacks, self.couplings, strict=True):
            for part, cut in stack.crowds():
                stacks.append(part)
                couplings.append(cut(weights))
                if part is not stack:
                    sways[len(stacks) - 1] = _sway(part, couplings[-1][0])
        layout = dataclasses.replace(self.layout, stacks=tuple(stacks))
        return dataclasses.replace(self, layout=layout, couplings=tuple(couplings)), sways

    def unseat(self, strategies: jax.Array) -> jax.Array:
        return self._pinned(super().unseat(strategies))

    def report(self, nodes: jax.Array, joints: Sequence[jax.Array] | None = None) -> Marginals:
        field, nodes = self.field, self._pinned(nodes)
        if joints is not None and not field.free:
            tied = field.allowed.all(axis=1)[field.groups[0].scopes].all(axis=0)
            joints = [jnp.where(tied, joints[0], field.independent(nodes)[0])]
        return field.report(nodes, joints)

    def scores(self, actions: jax.Array) -> jax.Array:
        spins, pulls = self.encode(actions), self.payoffs(actions).advantages[0] / 2
        # A spin's pull counts each link at both of its ends.
        return column_sums(spins * (pulls + self.biases)) / 2 + self._level()

    def mirror_gain(self, actions: jax.Array) -> jax.Array:
        return -2 * column_sums(self.encode(actions) * self.biases)

    def _level(self) -> jax.Array:
        """The mean score of all assignments."""
        allowed = self.field.allowed
        own = jnp.where(allowed, self.field.unaries, 0).sum(axis=1) / allowed.sum(axis=1)
        return self.field.constant + own.sum(axis=0)

    def potential(self, nodes: jax.Array) -> jax.Array:
        return self.field.expected_score(nodes)

    def _pinned(self, nodes: jax.Array) -> jax.Array:
        allowed = self.field.allowed
        return (
            nodes if self.field.free else jnp.where(allowed.all(1, keepdims=True), nodes, allowed)
        )


@jax.jit
def spin_game(field: Field, layout: Layout) -> SpinGame:
    """Seat a centred field's spins in the blocks of a layout."""
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    layout = jax.lax.optimization_barrier(layout)
    halves = jnp.where(field.allowed.all(axis=1, keepdims=True), field.unaries / 2, 0)
    biases = look_up(jnp.append(halves[:, 1] - halves[:, 0], 0), layout.nodes)
    weights = jnp.append(field.groups[0].tables[1, 1], 0)
    couplings = [look_up(weights, stack.links) for stack in layout.stacks]
    reach = jnp.abs(biases) + jnp.concatenate([jnp.abs(w).sum(axis=1).ravel() for w in couplings])
    return SpinGame(layout, -reach, reach, None, field, biases, tuple(couplings))


def _sway(stack: Stack, couplings: jax.Array) -> Sway:
    seats = np.arange(stack.size)
    slots = seats + stack.start - stack.origin
    earlier = ((slots >= 0) & (slots < stack.width))[:, None] & (seats[:, None] < seats)
    rows = look_up(couplings, slots.clip(0, stack.width - 1))
    within = jnp.where(earlier.reshape(rows.shape), rows, 0)

    def sway(payoffs: Payoffs, change: jax.Array) -> Payoffs:
        return _of_pull(_matrix_product(within, change) - payoffs.baseline)

    return sway


def _of_pull(pull: jax.Array) -> Payoffs:
    return Payoffs(-pull, 2 * pull[None])


def _matrix_product(couplings: jax.Array, spins: jax.Array) -> jax.Array:
    """(width, size) by (width,), as one product if every lane has the same couplings."""
    if any(lane > 1 for lane in couplings.shape[2:]):
        return total(couplings * spins[:, None], 0)
    matrix = couplings.reshape(couplings.shape[:2])
    return jnp.tensordot(matrix, spins, axes=(0, 0), precision="highest")
