import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from jgt.games import simplex


@pytest.fixture(params=[2, 3, 6])
def logits(request):
    """(k, k, players), with action 0 at zero. Beyond two actions, player 0 lacks the last."""
    values = 3 * np.random.default_rng(0).normal(size=(request.param, request.param, 20))
    if request.param > 2:
        values[-1, :, 0] = -np.inf
    return values - values[:1]


def test_logit_response_and_best_action(logits):
    given = jnp.asarray(logits[1:])
    assert_allclose(simplex.complete(simplex.logit_response(given)), softmax(logits, 0), atol=1e-6)
    best = simplex.complete(simplex.best_action(given).astype(int))
    assert (best.argmax(axis=0) == logits.argmax(axis=0)).all()


def test_draws_follow_the_strategy(logits):
    strategy = softmax(logits[:, 0, 0])
    actions = simplex.draw(jnp.asarray(strategy[1:, None]), (jnp.arange(10_000) + 0.5) / 10_000)
    assert actions.sum(axis=0).max() == 1
    assert_allclose(actions.mean(axis=1), strategy[1:], atol=2e-4)


@pytest.mark.parametrize("scale", [1, 300])
def test_stationary_distribution(logits, scale):
    mass = np.array(simplex.complete(simplex.stationary(jnp.asarray(scale * logits[1:]))))
    assert_allclose(mass.sum(axis=0), 1, atol=1e-6)
    assert_allclose(np.einsum("bai,ai->bi", softmax(scale * logits, 0), mass), mass, atol=2e-6)
