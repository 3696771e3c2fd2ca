"""An equilibrium of any small game, at the end of a path of logit equilibria.

The path is the solutions of p = softmax(prior + t payoffs(p)), from the rationality t = 0
(McKelvey and Palfrey, 1995; Turocy, 2005). It may turn back in t, so it is followed by arc
length. A random prior keeps it from branching in a symmetric or degenerate game.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

Array = jax.Array
PayoffFunction = Callable[[Array], Array]

# The rationality at which the path ends, for payoffs whose range is 1.
_LAST = 1e8
_CORRECTIONS = 4


class _Point(NamedTuple):
    """A point (logits and then the rationality), the direction on from it, and the next stride."""

    place: Array
    tangent: Array
    stride: Array
    taken: Array


def follow(payoffs: PayoffFunction, allowed: Array, prior: Array, steps: Array) -> Array:
    """The (n, k) strategies at the end of the path, or after so many steps."""

    def strategies(place: Array) -> Array:
        return jax.nn.softmax(place[:-1].reshape(allowed.shape), where=allowed)

    def equations(place: Array) -> Array:
        chances = strategies(place)
        earned = payoffs(chances)
        # Measured from each player's mean, the logits of the actions in use stay small.
        regrets = earned - (chances * earned).sum(axis=1, keepdims=True)
        return place[:-1] - (prior + place[-1] * regrets * allowed).ravel()

    def bordered(place: Array, tangent: Array) -> Array:
        return jnp.vstack([jax.jacfwd(equations)(place), tangent])

    def step(point: _Point) -> _Point:
        def correct(place: Array, _: None) -> tuple[Array, tuple[Array, Array, Array]]:
            matrix = bordered(place, point.tangent)
            move, tangent = jnp.linalg.solve(
                matrix, jnp.c_[jnp.append(equations(place), 0), last]
            ).T
            # Only what the correction does to the strategies matters.
            change = jnp.abs(strategies(place - move) - strategies(place)).max()
            return place - move, (change, tangent, jnp.linalg.slogdet(matrix)[0])

        guess = point.place + point.stride * point.tangent
        place, (changes, tangents, signs) = jax.lax.scan(correct, guess, length=_CORRECTIONS)
        tangent = tangents[-1] / jnp.linalg.norm(tangents[-1])
        moved = jnp.abs(strategies(place) - strategies(point.place)).max()
        # The determinant keeps its sign along one branch, so a change means a jump to another.
        sound = (changes[0] < 0.05) & (changes[-1] < 1e-8) & (moved < 0.25) & (signs[-1] > 0)
        sound &= (tangent @ point.tangent > 0.9) & (place[-1] > 0)
        growth = jnp.where(changes[0] < 0.01, 2, 1)
        ahead = _Point(place, tangent, point.stride * growth, point.taken + 1)
        again = point._replace(stride=point.stride / 3, taken=point.taken + 1)
        return jax.tree.map(lambda a, b: jnp.where(sound, a, b), ahead, again)  # type: ignore[no-any-return]

    def unfinished(point: _Point) -> Array:
        return (point.place[-1] < _LAST) & (point.taken < steps) & (point.stride > 1e-9)

    start, last = jnp.append(prior, 0), jnp.zeros(prior.size + 1).at[-1].set(1)
    tangent = jnp.append(-jax.jvp(equations, [start], [last])[1], 1)
    first = _Point(start, tangent / jnp.linalg.norm(tangent), jnp.array(0.5), jnp.int32(0))
    return strategies(jax.lax.while_loop(unfinished, step, first).place)


def polish(payoffs: PayoffFunction, strategies: Array) -> Array:
    """Newton's method on the support, whose actions must all earn the same."""
    support = strategies > 1e-6

    def equations(chances: Array) -> Array:
        earned = payoffs(chances * support)
        mean = (earned * support).sum(axis=1, keepdims=True) / support.sum(axis=1, keepdims=True)
        excess = chances.sum(axis=1, keepdims=True) - 1
        return jnp.where(support, earned - mean + excess, chances).ravel()

    def step(_: int, chances: Array) -> Array:
        # In a degenerate game the solutions are not isolated, and the ridge picks the nearest.
        slope = jax.jacfwd(equations)(chances).reshape(chances.size, -1)
        normal = slope.T @ slope + 1e-13 * jnp.eye(chances.size)
        move: Array = jnp.linalg.solve(normal, slope.T @ equations(chances))
        return chances - move.reshape(chances.shape)

    polished: Array = jax.lax.fori_loop(0, 3, step, strategies * support)
    return jnp.where(support, jnp.maximum(polished, 0), 0)
