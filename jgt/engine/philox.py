"""JAX's Philox generator, bit for bit, in two forms that JAX lacks.

One compiles for several devices: jaxlib 0.10 cannot partition a program that holds `lax.mulhi`, so
it multiplies in halves. The other draws for many keys with their axes last.
"""

import math
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np

# Those of Philox-2x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
_MULTIPLIER, _WEYL, _ROUNDS = 0xD256D193, 0x9E3779B9, 10


def generator() -> Any:
    """The `impl` of a key whose data is one word."""
    return "philox2x32" if jax.device_count() == 1 else IN_HALVES


def bits(keys: jax.Array, counters: Any) -> jax.Array:
    """`jax.random.bits(key, ...)[counter]`, broadcast over both. A vmap would transpose them."""
    return jnp.bitwise_xor(*_words(jax.random.key_data(keys), counters))


def _upper_word(x: jax.Array) -> jax.Array:
    """That of x times the multiplier."""
    if jax.device_count() == 1:
        return jax.lax.mulhi(x, np.uint32(_MULTIPLIER))
    return _in_halves(x)


def _in_halves(x: jax.Array) -> jax.Array:
    (a, b), (c, d) = (x >> 16, x & 0xFFFF), divmod(_MULTIPLIER, 2**16)
    middle = a * d + (b * d >> 16)
    return a * c + (middle >> 16) + (b * c + (middle & 0xFFFF) >> 16)


def _words(key: jax.Array, counters: jax.Array) -> tuple[jax.Array, jax.Array]:
    first, second = jnp.zeros_like(counters), counters
    for number in range(_ROUNDS):
        bumped = key[..., 0] + np.uint32(number * _WEYL % 2**32)
        first, second = _upper_word(first) ^ second ^ bumped, first * np.uint32(_MULTIPLIER)
    return first, second


def _counters(shape: tuple[int, ...]) -> jax.Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _bits(key: jax.Array, width: int, shape: tuple[int, ...]) -> jax.Array:
    first, second = _words(key, _counters(shape))
    if width == 64:
        return first.astype(jnp.uint64) << 32 | second
    return (first ^ second).astype(f"uint{width}")


IN_HALVES = jax.extend.random.define_prng_impl(
    key_shape=(1,),
    seed=lambda seed: jnp.asarray(seed, jnp.uint32)[None],
    split=lambda key, shape: _words(key, _counters(tuple(shape)))[0][..., None],
    random_bits=lambda key, width, shape: _bits(key, width, tuple(shape)),
    fold_in=lambda key, data: _words(key, jnp.asarray(data, jnp.uint32))[0][None],
    name="philox2x32 in halves",
)
