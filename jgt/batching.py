"""For functions that know better than `jax.vmap` how to run a batch."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def batched_first(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Make vmap pass a whole batch to `function(shared, arrays)`, as leading axes of `arrays`."""
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    def rule(size: int, mapped: Any, shared: Any, arrays: Any) -> tuple[Any, Any]:
        def spread(leaf: jax.Array, is_mapped: bool) -> jax.Array:
            return leaf if is_mapped else jnp.broadcast_to(leaf, (size, *leaf.shape))

        arrays = jax.tree.map(spread, arrays, mapped[1])
        if any(jax.tree.leaves(mapped[0])):
            shared = jax.tree.map(spread, shared, mapped[0])
            results = jax.lax.map(lambda pair: wrapped(*pair), (shared, arrays))
        else:
            results = wrapped(shared, arrays)
        return results, jax.tree.map(lambda _: True, results)

    return wrapped
