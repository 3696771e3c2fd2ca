"""For functions that know better than `jax.vmap` how to run a batch."""

from collections.abc import Callable, Iterable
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


def floats_of(tree: Any) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """A tree's floating-point leaves, and a function that gives the tree with others for them."""
    leaves, structure = jax.tree.flatten(tree)
    places = [i for i, leaf in enumerate(leaves) if jnp.issubdtype(leaf.dtype, jnp.floating)]

    def rebuilt(floats: Iterable[Any]) -> Any:
        whole = dict(enumerate(leaves)) | dict(zip(places, floats, strict=True))
        return jax.tree.unflatten(structure, whole.values())

    return [leaves[place] for place in places], rebuilt


def floats_as(dtype: Any, tree: Any) -> Any:
    floats, rebuilt = floats_of(tree)
    return rebuilt(leaf.astype(dtype) for leaf in floats)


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
