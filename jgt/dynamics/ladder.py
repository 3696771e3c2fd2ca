"""A ladder of R rationalities: exchanges between its rungs, their spacing, and log Z along it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

Array = jax.Array


class Crossings(NamedTuple):
    """Sums for each of the R - 1 gaps d between rungs, over steps and ladders.

    Attributes:
        refusals: of the chance that an exchange is refused.
        up, down: in logarithms, of exp(d score / 2) below the gap and exp(-d score / 2) above it.
    """

    refusals: Array
    up: Array
    down: Array

    def plus(self, other: "Crossings") -> "Crossings":
        up, down = map(jnp.logaddexp, self[1:], other[1:])
        return Crossings(self.refusals + other.refusals, up, down)

    def log_ratio(self) -> Array:
        """Of the top rung's Z to the lowest one's, by a bridge halfway across each gap."""
        return (self.up - self.down).sum()


def no_crossings(rungs: int) -> Crossings:
    return Crossings(jnp.zeros(rungs - 1), *jnp.full((2, rungs - 1), -jnp.inf, float))


def first_rungs(rungs: int, span: Array) -> Array:
    """0, and then geometric to 1 from where a payoff's whole `span` hardly matters."""
    powers = jnp.linspace(1, 0, rungs - 1) if rungs > 2 else jnp.zeros(1)
    return jnp.pad((2.0 * jnp.maximum(span, 4)) ** -powers, (1, 0))


def exchange(
    rationalities: Array, scores: Array, logs: Array, step: Array
) -> tuple[Array, Crossings]:
    """Where each of (R, C) replicas comes from: -1 for below, 1 for above, and 0 if it stays.

    `logs` are those of uniform numbers. Even and odd gaps take turns, so that a replica keeps its
    direction for as long as it is accepted.
    """
    gaps = jnp.diff(rationalities)[:, None]
    gains = gaps * (scores[:-1] - scores[1:])
    swaps = (logs[1:] < gains) & (jnp.arange(len(gaps))[:, None] % 2 == step % 2)
    moves = jnp.pad(swaps, ((0, 1), (0, 0))).astype(int) - jnp.pad(swaps, ((1, 0), (0, 0)))
    up, down = (jax.nn.logsumexp(gaps * x / 2, axis=1) for x in (scores[:-1], -scores[1:]))
    return moves, Crossings(-jnp.expm1(jnp.minimum(gains, 0)).mean(axis=1), up, down)


def moved(values: Array, moves: Array) -> Array:
    """(R, C) values after the exchanges."""
    above, below = (jnp.roll(values, shift, axis=0) for shift in (-1, 1))
    return jnp.where(moves > 0, above, jnp.where(moves < 0, below, values))


def evened(rationalities: Array, refusals: Array) -> Array:
    """Rungs between which refusals would be equally likely."""
    barrier = jnp.pad(jnp.cumsum(refusals + 0.02 * refusals.mean() + 1e-6), (1, 0))
    spaced = jnp.interp(jnp.linspace(0, barrier[-1], len(barrier)), barrier, rationalities)
    return spaced.at[0].set(0).at[-1].set(1)
