"""Any form as a `Game` in which every player may depend on all the others."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree
from jgt.games.game import Game, Marginals, Payoffs, masked
from jgt.games.simplex import profile_of
from jgt.graph.layout import Layout, Stack
from jgt.succinct.forms import Form


@pytree
class WholeGame(Game):
    """Players keep their order: in one block, or for sequential play in a block each."""

    form: Form

    @property
    def actions(self) -> int:
        return len(jnp.asarray(self.allowed))

    def encode(self, strategies: jax.Array) -> jax.Array:
        return profile_of(strategies)

    def block_payoffs(self, profile: jax.Array, stack: int, block: jax.Array | int) -> Payoffs:
        payoffs = _in_lanes(self.lanes, self.form, profile).swapaxes(0, 1)
        size, whole = self.layout.stacks[0].size, (payoffs, self.allowed, self.floor[None])
        payoffs, allowed, floor = (
            jax.lax.dynamic_slice_in_dim(jnp.asarray(x), block * size, size, 1) for x in whole
        )
        return Payoffs.of(masked(payoffs, allowed, floor[0]))

    def cliques(self) -> list[tuple[Any, tuple[int, ...]]]:
        return []

    def report(self, nodes: jax.Array, joints: Any = None) -> Marginals:
        return Marginals(nodes)


def _in_lanes(lanes: int, form: Form, profile: jax.Array) -> jax.Array:
    """A form's payoffs, mapped over trailing axes, which are of length 1 where they are shared."""
    if not lanes:
        pure = jnp.issubdtype(profile.dtype, jnp.integer)
        return form.pure_payoffs(profile) if pure else form.payoffs(profile)

    def axis(leaf: jax.Array) -> int | None:
        return None if jnp.issubdtype(leaf.dtype, jnp.integer) or leaf.shape[-1] == 1 else -1

    def shared(leaf: jax.Array) -> jax.Array:
        return leaf if jnp.issubdtype(leaf.dtype, jnp.integer) or axis(leaf) else leaf[..., 0]

    inner = functools.partial(_in_lanes, lanes - 1)
    return jax.vmap(inner, (jax.tree.map(axis, form), -1), -1)(jax.tree.map(shared, form), profile)


def whole_game(form: Form, sequential: bool) -> WholeGame:
    n = len(form.allowed)
    order, blocks = np.arange(n, dtype=np.int32), n if sequential else 1
    stack = Stack(np.zeros((blocks, 0, n // blocks), np.int32), None, 0)
    layout = Layout((stack,), order, order, np.zeros((2, 0), np.int32), sequential)
    return WholeGame(layout, *form.limits(), form.allowed.T, form)
