"""A small gap where no equilibrium is in reach, by descent on the sum of squared regrets."""

from typing import Any

import jax
import jax.numpy as jnp

from jgt.succinct.forms import Form

# The steps are as many as this many passes over a number allow.
_WORK, _FEWEST, _MOST = 2e9, 200, 50_000


@jax.jit
def descend(form: Form, strategies: jax.Array) -> jax.Array:
    """(n, k) strategies near a local minimum. They are squares, so that they can reach zero."""
    import optax

    numbers = sum(leaf.size for leaf in jax.tree.leaves(form))
    steps = int(min(max(_WORK / numbers, _FEWEST), _MOST))
    optimiser, span = optax.adam(optax.cosine_decay_schedule(0.3, steps), eps=1e-20), form.span()

    def of_roots(roots: jax.Array) -> jax.Array:
        return roots**2 / (roots**2).sum(axis=1, keepdims=True)

    def unrest(roots: jax.Array) -> jax.Array:
        payoffs = form.payoffs(of_roots(roots)) / span
        regrets = payoffs - (of_roots(roots) * payoffs).sum(axis=1, keepdims=True)
        return jnp.where(form.allowed & (regrets > 0), regrets**2, 0).sum()

    def step(_: int, carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        move, state = optimiser.update(jax.grad(unrest)(carry[0]), carry[1])
        return carry[0] + move, state

    start = form.allowed * jnp.sqrt(strategies + 0.5)
    return of_roots(jax.lax.fori_loop(0, steps, step, (start, optimiser.init(start)))[0])
