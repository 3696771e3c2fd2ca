"""The most likely assignment, and exact samples, as a function of the potentials."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jgt.batching import batched_first
from jgt.engine.noise import key_at
from jgt.games.arithmetic import Logs, Maxima
from jgt.inference.elimination.forest import Forest
from jgt.inference.elimination.program import trace_back
from jgt.inference.elimination.semirings import Logarithmic
from jgt.inference.elimination.slicing import Job

Array = jax.Array


def assignments(
    job: Job | Forest, flat: Array, seed: Array | None, count: int
) -> tuple[Array, Array]:
    """(count, n) samples from a seed, or without one the best states; and whether any exist."""

    def batch(job: Job | Forest, arrays: Any) -> Any:
        solve: Any = functools.partial(_one, job, count)
        for _ in range(arrays[0].ndim - 1):
            solve = functools.partial(jax.lax.map, solve)
        with jax.enable_x64(True):
            return solve(arrays)

    return batched_first(batch)(job, (jax.lax.stop_gradient(flat), seed))  # type: ignore[no-any-return]


def _one(job: Job | Forest, count: int, arrays: tuple[Array, Array | None]) -> tuple[Array, Array]:
    flat, seed = arrays[0].astype(float), arrays[1]
    if isinstance(job, Forest):
        return job.assignments(flat, None if seed is None else key_at(seed, 0), count)
    return _over_slices(job, flat, seed, count)


def _over_slices(job: Job, flat: Array, seed: Array | None, count: int) -> tuple[Array, Array]:
    """Each assignment keeps the slice of highest value; with Gumbel noise, that is a sample."""
    restriction, n = job.restriction, len(job.restriction.summed)
    semiring = Logarithmic(Maxima() if seed is None else Logs())

    def compete(best: tuple[Array, Array], entrant: tuple[Array, Array]) -> Any:
        number, held = entrant[0], job.held(flat, entrant[1])
        for_trace, for_slice = (
            (None, None) if seed is None else jax.random.split(key_at(seed, number))
        )
        potentials, shifts = restriction.potentials(flat, restriction.places(held))
        value, chosen = trace_back(semiring, job.plan, potentials, for_trace, (n + 1, count))
        value += shifts + (
            0 if for_slice is None else jax.random.gumbel(for_slice, (count,), jnp.float32)
        )
        states = jnp.take_along_axis(restriction.states, chosen[:n], axis=1)
        states = jnp.where(restriction.summed[:, None], states, held[:, None])
        return (jnp.where(value > best[1], states, best[0]), jnp.maximum(value, best[1])), None

    nothing = jnp.zeros((n, count), jnp.int32), jnp.full(count, -jnp.inf)
    numbers = jnp.arange(len(job.slices), dtype=jnp.int32)
    states, values = jax.lax.scan(compete, nothing, (numbers, job.slices))[0]
    return states.T, values[0] > -jnp.inf
