"""For functions that know better than `jax.vmap` how to run a batch."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def in_float64(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compute in float64 whatever JAX's default, and under vmap one member after another.

    Results are in the default type. That suits searches, whose lengths differ widely.
    """

    def widened(*arguments: Any) -> Any:
        dtype = jnp.result_type(float)
        with jax.enable_x64(True):
            return floats_as(dtype, function(*floats_as(jnp.float64, arguments)))

    return jax.custom_batching.sequential_vmap(widened)  # type: ignore[no-any-return]


def floats_as(dtype: Any, tree: Any) -> Any:
    def cast(leaf: Any) -> Any:
        return leaf.astype(dtype) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf

    return jax.tree.map(cast, tree)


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
