"""`most_likely` and `sample`."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import jgt
from tests.oracles import KEY, MAXIMISERS, enumerate_factors, random_factors, random_tables


def assert_drawn_from(samples, truth):
    chances = np.exp(truth.logs - truth.log_z).ravel()
    cells = np.ravel_multi_index(np.transpose(samples), truth.logs.shape)
    counts, expected = np.bincount(cells, minlength=len(chances)), chances * len(samples)
    assert not counts[chances == 0].any()
    common = expected >= 5
    pooled = [np.append(x[common], x[~common].sum() + 1) for x in (counts, expected)]
    assert chisquare(*pooled).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_against_enumeration(seed):
    sizes, factors, evidence = random_factors(20 + seed, 6, 2 + seed, zeros=0.1 * seed)
    model = jgt.factor_graph(sizes, factors).observe(evidence)
    truth = enumerate_factors(sizes, factors, evidence)
    for solver in (None, *sorted(MAXIMISERS)):
        best = jgt.most_likely(model, solver, key=KEY)
        assert_allclose(best.value, truth.logs[tuple(best.assignment)], atol=1e-5)
        if best.optimal or solver in (None, "anneal"):
            assert_allclose(best.value, truth.logs.max(), atol=1e-5)
        assert best.optimal or solver is not None
    assert_drawn_from(jgt.sample(model, 20_000, key=KEY), truth)


def test_chains_draw_from_the_model():
    sizes, factors, evidence = random_factors(5, 5, zeros=0)
    model = jgt.factor_graph(sizes, factors).observe(evidence)
    samples = jgt.sample(model, 20_001, "gs", key=KEY, thin=20)
    assert samples.shape == (20_001, 5)
    assert_drawn_from(samples, enumerate_factors(sizes, factors, evidence))


def test_slices_give_the_same_answers():
    sizes, random = [2, 3] * 6, np.random.default_rng(0)
    pairs = np.stack(np.triu_indices(12, 1), axis=1).tolist()
    factors, planted = random_tables(random, sizes, pairs, zeros=0.02)
    model, evidence = jgt.factor_graph(sizes, factors), {4: planted[4]}
    truth, solver = enumerate_factors(sizes, factors, evidence), jgt.Exact(memory=300_000)
    model = model.observe(evidence)
    assert len(solver.job(model, traced=False).slices) > 1
    solution = jgt.solve(model, solver)
    assert_allclose(solution.marginals, truth.marginals, atol=1e-6)
    assert_allclose(solution.log_z, truth.log_z, atol=1e-5)
    assert_allclose(jgt.most_likely(model, solver).value, truth.logs.max(), atol=1e-5)
    assert_drawn_from(jgt.sample(model, 5000, solver, key=KEY), truth)
    assert not jgt.Exact(memory=300_000, work=1000).fits(model)


@pytest.mark.parametrize("solver", ["exact", "max_product", "anneal"])
def test_the_best_assignment_is_not_each_best_state(solver):
    model = jgt.factor_graph([2, 2], [((0, 1), np.log([[1, 5], [4, 4]]))])
    assert jgt.most_likely(model, solver, key=KEY).assignment.tolist() == [0, 1]


@pytest.mark.parametrize("solver", ["exact", *sorted(MAXIMISERS)])
def test_ties_decode_to_one_assignment(solver):
    chain = jgt.potts([(0, 1), (2, 1), (2, 3)], -1.0, np.zeros((4, 3)))
    best = jgt.most_likely(chain, solver, key=KEY)
    assert (best.value, best.optimal) == (0, True)


def test_scale_and_batches_change_nothing():
    grid = jgt.random_grid(KEY, 6, "mixed", 2.0)
    scaled = [grid.replace(weights=s * grid.weights, biases=s * grid.biases) for s in (1e-3, 1e3)]
    expected = jgt.most_likely(grid).assignment
    for solver in ("exact", "anneal"):
        best = jax.jit(jgt.most_likely, static_argnums=1)(jgt.stack(scaled), solver, key=KEY)
        assert (best.assignment == expected).all()


def test_nothing_to_sample():
    triangle = jgt.potts([(0, 1), (1, 2), (2, 0)], -np.inf, np.zeros((3, 2)))
    with pytest.raises(ValueError, match="no state of positive probability"):
        jgt.sample(triangle, 3, key=KEY)
    with pytest.raises(ValueError, match="no chain found"):
        jgt.sample(triangle, 3, "gs", key=KEY)
    assert (jax.jit(lambda m: jgt.sample(m, 3, key=KEY))(triangle) == -1).all()
