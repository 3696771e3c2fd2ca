"""Random numbers for every player at every step, as a function of the key and the step."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.engine.philox import bits, generator

ROUNDS = 32
"""The steps for which noise is drawn at once."""
START = 2**32 - 1
"""The position in a stream that draws the starting profile; no step reaches it."""


def stream(key: jax.Array) -> jax.Array:
    """The seed of a run: one word of Philox key, which draws several times as fast as Threefry."""
    return jax.random.bits(key, (), jnp.uint32)


def key_at(seed: jax.Array, counter: Any) -> jax.Array:
    """The key at a position in a stream."""
    return jax.random.fold_in(jax.random.wrap_key_data(seed[None], impl=generator()), counter)


class Noise(NamedTuple):
    """Uniform numbers for `ROUNDS` steps, at half the usual cost in random bits.

    A number has float32's 23 bits. The upper 16 are the player's own, so one word serves two
    steps. The lower 7 are drawn once a step for all players. Each number is exactly uniform and
    steps are independent; within a step, the chance that two players both fall below given
    thresholds is within 2^-34 of that for independent numbers, far below the 2^-23 spacing.

    Attributes:
        words: (ROUNDS / 2 + 1, N), for each pair of steps.
        shared: (ROUNDS / 2 + 1, 1), likewise.
        odd: whether the first step is the second of its pair.
    """

    words: jax.Array
    shared: jax.Array
    odd: jax.Array

    def uniforms(self, index: jax.Array, start: Any, size: int) -> jax.Array:
        """Numbers in (0, 1) for `size` players from `start`, at the step `index` from the first."""
        shift = (16 * ((index + self.odd) & 1)).astype(jnp.uint32)

        def half(words: jax.Array, start: Any, size: int) -> jax.Array:
            def row(number: jax.Array) -> jax.Array:
                corner = [jnp.int32(i) for i in (number, start, *[0] * (words.ndim - 2))]
                shape = (1, size, *words.shape[2:])
                return jax.lax.dynamic_slice(words, corner, shape, allow_negative_indices=False)[0]

            return jnp.where(self.odd, row((index + 1) >> 1), row(index >> 1)) >> shift

        drawn = (half(self.words, start, size) & 0xFFFF) << 7 | half(self.shared, 0, 1) & 0x7F
        return (drawn.astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def draw_noise(seed: jax.Array, step: jax.Array, players: int, rounds: int = ROUNDS) -> Noise:
    """The noise of the `rounds` steps from `step`, in the lanes that `seed` has."""
    lanes = (1,) * seed.ndim
    pairs = jnp.arange(rounds // 2 + 1, dtype=jnp.int32).reshape(-1, 1, *lanes) + step // 2
    # Out of a loop, XLA would derive a key again for every word that it gives.
    own, shared = jax.lax.map(lambda i: jnp.vectorize(key_at)(seed, 2 * pairs + i), jnp.arange(2))
    seats = jnp.arange(players, dtype=jnp.uint32).reshape(-1, *lanes)
    return Noise(bits(own, seats), bits(shared, seats[:1]), step % 2 == 1)
