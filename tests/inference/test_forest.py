"""Exact inference on pairwise forests, which takes a way of its own."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from jgt.inference.elimination.forest import as_forest
from tests.oracles import KEY, enumerate_factors, random_forest, random_model, random_tables


def forest_of(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 4, 8).tolist()
    scopes = [*random_forest(seed, 8).tolist(), *([v] for v in range(8)), []]
    factors, planted = random_tables(
        random, sizes, scopes, zeros=0.25, strength=1 + 99 * (seed % 2)
    )
    model = jgt.factor_graph(sizes, factors).observe(evidence := {5: int(planted[5])})
    assert as_forest(model.cliques)
    return model, scopes, enumerate_factors(sizes, factors, evidence)


@pytest.mark.parametrize("seed", range(4))
def test_against_enumeration(seed):
    model, scopes, truth = forest_of(seed)
    solution, best = jgt.solve(model), jgt.most_likely(model)
    assert_allclose(solution.log_z, truth.log_z, rtol=1e-6, atol=1e-5)
    for scope, joint in zip(scopes, solution.factor_marginals, strict=True):
        assert_allclose(joint, truth.marginal(scope), atol=1e-6)
    assert best.optimal
    assert truth.logs[tuple(best.assignment)] == truth.logs.max()
    counts = np.zeros_like(truth.logs)
    np.add.at(counts, tuple(np.array(jgt.sample(model, 40_000, key=KEY)).T), 1)
    assert not counts[truth.logs == -np.inf].any()
    assert_allclose(counts / counts.sum(), np.exp(truth.logs - truth.log_z), atol=0.01)


def test_tables_of_several_shapes(monkeypatch):
    monkeypatch.setattr("jgt.graph.cliques._GROUP_COST", 0)
    sizes, scopes = [5, 2, 3, 5, 2, 4], [[1, 0], [1, 2], [3, 0], [1, 4], [5, 3]]
    factors = random_tables(np.random.default_rng(0), sizes, scopes, zeros=0.2)[0]
    model, truth = jgt.factor_graph(sizes, factors), enumerate_factors(sizes, factors)
    assert len(model.cliques.shapes) > 1
    assert as_forest(model.cliques)
    assert_allclose(jgt.solve(model).marginals, truth.marginals, atol=1e-6)
    assert truth.logs[tuple(jgt.most_likely(model).assignment)] == truth.logs.max()


@jax.enable_x64(True)
def test_a_long_chain_and_its_gradient():
    """With no biases but the first, correlations are products of tanh w."""
    n = 20_000
    model = random_model(0, jgt.grid_edges((n,)), n).replace(biases=np.eye(1, n)[0] / 2)
    model = model.replace(weights=5 + model.weights)
    weights = np.array(model.weights, float)
    means = np.tanh(0.5) * np.cumprod(np.tanh(np.r_[np.inf, weights]))
    solution = jgt.solve(model)
    assert_allclose(solution.marginals[:, 1], (1 + means) / 2, atol=1e-10)
    assert_allclose(solution.log_z, np.log(2 * np.cosh(np.r_[0.5, weights])).sum(), rtol=1e-12)
    slope = jax.grad(lambda model: jgt.solve(model).marginals[-1, 1])(model).weights
    assert_allclose(slope, means[-1] / np.sinh(2 * weights), rtol=1e-6)
