"""Running a batch with its axis last.

`jax.vmap` puts the batch axis first, where a gather of neighbours moves one number at a time.
With that axis last, the same gather moves whole vectors and runs about twice as fast on a
CPU. So under a caller's vmap the driver moves the axis to the end of every array, where it is
called a *lane*, and runs the solver once on the wider arrays. Code that indexes and reduces by
leading axes only, and otherwise broadcasts, needs no change for this.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

T = TypeVar("T")


def _is_table(leaf: jax.Array) -> bool:
    return jnp.issubdtype(leaf.dtype, jnp.integer)


def fills_a_cpu(players: int, chains: int) -> bool:
    """Whether one run has lanes and work enough, so that a batch in step only crowds the cache."""
    return chains >= 8 and players * chains >= 4096 and jax.default_backend() == "cpu"


def add_lane(model: T, lanes: int) -> T:
    """Give a prepared model one more lane, of length 1, before the `lanes` that it has."""

    def widen(leaf: jax.Array) -> jax.Array:
        return leaf if _is_table(leaf) else jnp.expand_dims(leaf, leaf.ndim - lanes)

    widened: T = jax.tree.map(widen, model)
    return widened


def batched_last(function: Callable[[Any, Any, T], T], multiple: int) -> Callable[[Any, Any, T], T]:
    """Make vmap run `function(model, numbers, carry) -> carry` in lanes.

    The integer arrays of `model` are index tables, and get no lanes. Its other arrays and
    `numbers` get a lane of length 1 where the batch shares them. The batch is padded to a
    `multiple` by repeating its last member.
    """
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    def rule(size: int, mapped: Any, model: Any, numbers: Any, carry: T) -> tuple[T, Any]:
        spare = -size % multiple if size > multiple // 2 else 0
        # The compiler unrolls a loop of just two vectors into scalar code, five times as slow.
        spare += multiple if size + spare == 2 * multiple > 2 else 0

        def last(leaf: jax.Array, is_mapped: bool, length: int = 1) -> jax.Array:
            if is_mapped:
                return jnp.moveaxis(jnp.concatenate([leaf, leaf[-1:].repeat(spare, 0)]), 0, -1)
            return jnp.broadcast_to(leaf[..., None], (*leaf.shape, length))

        flags = zip(jax.tree.leaves(model), jax.tree.leaves(mapped[0]), strict=True)
        if any(is_mapped and _is_table(leaf) for leaf, is_mapped in flags):
            axes = jax.tree.map(lambda is_mapped: 0 if is_mapped else None, tuple(mapped))
            carry = jax.vmap(function, axes)(model, numbers, carry)
        else:
            carry = wrapped(
                jax.tree.map(lambda x, m: x if _is_table(x) else last(x, m), model, mapped[0]),
                jax.tree.map(last, numbers, mapped[1]),
                jax.tree.map(lambda x, m: last(x, m, size + spare), carry, mapped[2]),
            )
            carry = jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0)[:size], carry)
        return carry, jax.tree.map(lambda _: True, carry)

    return wrapped
