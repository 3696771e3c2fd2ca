import jax
import jax.numpy as jnp
import numpy as np
import scipy.stats
from numpy.testing import assert_array_equal

from jgt.engine.noise import ROUNDS, draw_noise, stream
from tests.oracles import KEY


def uniforms(step, players):
    noise = draw_noise(stream(KEY), jnp.int32(step), players)
    return np.array(jax.vmap(lambda index: noise.uniforms(index, 0, players))(jnp.arange(ROUNDS)))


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
