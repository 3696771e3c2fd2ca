import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_array_equal

from jgt.engine.noise import ROUNDS, draw_noise, stream
from jgt.engine.philox import IN_HALVES, _in_halves, bits
from tests.oracles import KEY


@functools.partial(jax.jit, static_argnames="players")
def uniforms(step, players):
    noise = draw_noise(stream(KEY), jnp.int32(step), players)
    return jax.vmap(lambda index: noise.uniforms(index, 0, players))(jnp.arange(ROUNDS))


def test_noise_depends_on_the_step_alone():
    assert_array_equal(uniforms(0, 9)[5:], uniforms(5, 9)[:-5])


def test_noise_is_uniform_and_independent():
    numbers = np.concatenate([uniforms(step, 200) for step in range(0, 3200, ROUNDS)])
    assert 0 < numbers.min() < numbers.max() < 1
    assert scipy.stats.kstest(numbers.ravel(), "uniform").pvalue > 0.01
    assert len(np.unique(numbers[:, 0] * 2**16 % 1)) == 128
    for first, second in (numbers[::2], numbers[1::2]), (numbers[:, ::2], numbers[:, 1::2]):
        cells = np.histogram2d(first.ravel(), second.ravel(), bins=16)[0]
        assert scipy.stats.chisquare(cells.ravel()).pvalue > 0.01


def test_bits_with_the_keys_last_are_jaxs_own():
    keys = jax.random.split(jax.random.key(0, impl="philox2x32"), 3)
    expected = jax.vmap(lambda key: jax.random.bits(key, (50,)), out_axes=1)(keys)
    assert_array_equal(bits(keys, jnp.arange(50, dtype=jnp.uint32)[:, None]), expected)
    assert_array_equal(_in_halves(expected), np.array(expected, np.uint64) * 0xD256D193 >> 32)


@pytest.mark.parametrize("wide", [False, True])
def test_philox_in_halves_is_jaxs_own(wide):
    def numbers(impl):
        key = jax.random.fold_in(jax.random.wrap_key_data(np.uint32([2**32 - 5]), impl=impl), 7)
        return jax.random.uniform(jax.random.split(key, 3)[2], (50, 40))

    with jax.enable_x64(wide):
        assert (jax.jit(numbers, static_argnums=0)(IN_HALVES) == numbers("philox2x32")).all()
