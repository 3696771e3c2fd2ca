"""A small gap where no equilibrium is in reach, by descent on the sum of squared regrets."""

from typing import Any

import jax
import jax.numpy as jnp

from jgt.engine.clock import Clock
from jgt.succinct.forms import Form

# On a CPU, the seconds of a step for each number of the game, and those that descent may take.
_PACE, _SECONDS = 7e-9, 14.0
_FEWEST, _MOST = 200, 50_000


def descend(form: Form, strategies: jax.Array, steps: int | None, clock: Clock | None) -> Any:
    """(n, k) strategies near a local minimum."""
    seconds = min(clock.left(), _SECONDS) if clock else _SECONDS
    affordable = seconds / _PACE / sum(leaf.size for leaf in jax.tree.leaves(form))
    return _descended(form, strategies, int(min(max(affordable, _FEWEST), steps or _MOST, _MOST)))


@jax.jit
def _descended(form: Form, strategies: jax.Array, steps: jax.Array) -> jax.Array:
    """The strategies are squares, so that they can reach zero."""
    import optax

    def rate(taken: jax.Array) -> jax.Array:
        return 0.15 * (1 + jnp.cos(jnp.pi * taken / steps))

    optimiser, span = optax.adam(rate, eps=1e-20), form.span()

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
