import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import jgt
from tests.oracles import KEY, enumerate_factors, random_factors, random_model

PAIR = jgt.ising([(0, 1)], 0.0, [0.0, 0.0])
COUNTS = [[1, 1]] * 4 + [[0, 0]] * 4 + [[1, 0], [0, 1]]
PLANTED = random_model(0, [(0, 1), (1, 2), (2, 3)], 4)


@pytest.fixture(scope="module")
def samples():
    return np.array(jgt.sample(PLANTED, 3000, key=KEY))


def test_both_losses_against_enumeration():
    sizes, factors, _ = random_factors(2, count=5, zeros=0.1)
    model, truth = jgt.factor_graph(sizes, factors), enumerate_factors(sizes, factors)
    states = np.argwhere(truth.logs > -np.inf)[::5][:9]
    mask = np.random.default_rng(0).random(states.shape) < 0.8
    near = np.eye(5, dtype=bool) | (model.cliques.graph.adjacency.toarray() > 0)

    def given(x, seen):
        return logsumexp(
            truth.logs[*(s if known else slice(None) for s, known in zip(x, seen, strict=True))]
        )

    for seen in (np.ones_like(mask), mask):
        rows = list(zip(states, seen, strict=True))
        expected = truth.log_z - np.mean([given(*row) for row in rows])
        assert_allclose(jgt.negative_log_likelihood(model, states, seen), expected, rtol=1e-5)
        terms = [
            given(x, np.arange(5) != i) - truth.logs[*x]
            for x, known in rows
            for i in range(5)
            if known[near[i]].all()
        ]
        for loss in (jgt.negative_pseudo_likelihood, jax.jit(jgt.negative_pseudo_likelihood)):
            assert_allclose(loss(model, states, seen), sum(terms) / len(rows), rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "atol"),
    [
        ({}, 1e-4),
        ({"method": "pseudo"}, 1e-4),
        ({"solver": "bp", "steps": 300}, 1e-3),
        ({"solver": jgt.Gibbs(chains=32), "steps": 300}, 0.03),
        ({"method": "pseudo", "batch_size": 5, "steps": 600}, 0.03),
    ],
)
def test_counts_by_hand(options, atol):
    found = jgt.fit(PAIR, COUNTS, **options)
    assert_allclose([*found.model.biases, *found.model.weights], [0, 0, 0.693147], atol=atol)
    assert found.converged == (atol == 1e-4)


def test_missing_values_and_ties(samples):
    mask = np.random.default_rng(0).random(samples.shape) < 0.7
    found = jgt.fit(
        PLANTED.replace(weights=0), np.where(mask, samples, -1), mask, tie={"biases": -1}
    )
    assert (found.method, found.model.biases.tolist()) == ("likelihood", PLANTED.biases.tolist())
    assert_allclose(found.model.weights, PLANTED.weights, atol=0.1)
    weights = jgt.fit(PLANTED, samples, method="pseudo", tie={"weights": [5, 2, 5]}).model.weights
    assert weights[0] == weights[2] != weights[1]


def test_penalties():
    """The slope of the loss in w is tanh(w) - 0.6."""
    ridge = jgt.fit(PAIR, COUNTS, l2=0.5).model.weights[0]
    assert_allclose(np.tanh(ridge) + 0.5 * ridge, 0.6, atol=1e-3)
    lasso = jgt.fit(PAIR.replace(biases=[0.3, -0.2]), COUNTS, l1=0.2).model
    assert lasso.biases.tolist() == [0, 0]
    assert_allclose(np.tanh(lasso.weights), 0.4, atol=2e-3)


def test_a_diverging_fit_stops_and_says_so():
    with pytest.warns(UserWarning, match="diverged"):
        found = jgt.fit(PAIR, COUNTS, method="pseudo", optimizer=optax.sgd(1e4))
    assert found.status == jgt.Status.NON_FINITE
    assert (len(found.history), found.model.weights[0]) == (2, 0)


@pytest.mark.parametrize(
    ("model", "states", "options", "message"),
    [
        (PAIR, [[1, -1]], {}, r"samples\[0, 1\] is -1.*spins_to_states"),
        (PAIR, [[1, 2]], {}, "no state of its variable"),
        (PAIR, [1, 0], {}, r"not \(m, 2\)"),
        (PAIR, [[1, 0]], {"mask": [[1, 0]]}, "booleans"),
        (PAIR, [[1, 0]], {"mask": [[True, False]], "method": "pseudo"}, "no sample observes"),
        (PAIR, [[1, 0]], {"l1": {"weight": 1}}, "l1 names 'weight'"),
        (jgt.potts([(0, 1)], -np.inf, np.eye(2)), [[0, 1], [1, 1]], {}, r"samples\[1\] has prob"),
    ],
)
def test_bad_input(model, states, options, message):
    with pytest.raises(ValueError, match=message):
        jgt.fit(model, states, **options)


@pytest.mark.parametrize("batch_size", [None, 5])
def test_a_second_fit_does_not_compile(batch_size, compilations):
    jgt.fit(PAIR, COUNTS, steps=3, batch_size=batch_size)
    compilations.clear()
    jgt.fit(PAIR.replace(weights=0.5), COUNTS[::-1], steps=3, batch_size=batch_size, l2=0.1)
    assert not compilations
