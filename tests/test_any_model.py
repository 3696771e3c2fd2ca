"""Every solver on models with k states, higher-order factors, hard zeros and evidence."""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import (
    DISTINCT,
    KEY,
    MAXIMISERS,
    PAIRWISE_ONLY,
    enumerate_factors,
    random_factor_tree,
    random_factors,
)

NO = -np.inf
TIED = [[0, NO], [NO, 0]]


@pytest.mark.parametrize("solver", DISTINCT)
def test_a_batch_equals_a_loop_and_respects_the_structure(solver):
    sizes, factors, evidence = random_factors(3, 6, 2 if solver in PAIRWISE_ONLY else 3, 3)
    model = jgt.factor_graph(sizes, factors).observe(evidence or {0: 0})
    models = [model.replace(tables=[t * scale for _, t in factors]) for scale in (1, 0.3)]
    keys = jax.random.split(KEY, 2)
    batch = jax.jit(lambda m: jgt.solve(m, solver, key=keys, steps=40))
    both, one = batch(jgt.stack(models)), jgt.solve(models[1], solver, key=keys[1], steps=40)
    assert_allclose(both.marginals[1], one.marginals, atol=1e-5)
    assert_allclose(one.marginals.sum(axis=1), 1, atol=1e-5)
    assert not one.marginals[np.arange(max(sizes)) >= np.array(sizes)[:, None]].any()
    assert all(one.marginals[item] == 1 for item in (evidence or {0: 0}).items())
    exported = jax.export.export(batch, platforms=("cuda", "tpu"))(jgt.stack(models))
    assert "callback" not in exported.mlir_module()


@pytest.mark.parametrize("solver", ["gs", "mf", "mw_sr", "nr", "bp", "max_product"])
def test_potts_equals_its_tables(solver):
    edges, random = jgt.grid_edges(3), np.random.default_rng(0)
    weights, unaries = random.normal(size=(2, len(edges))), random.normal(size=(9, 4))

    def run(build, couplings):
        def one(values):
            return jgt.solve(build(edges, values, unaries), solver, key=KEY, steps=20, tol=0)

        return jax.vmap(one)(couplings).marginals

    tables = weights[..., None, None] * np.eye(4)
    assert_allclose(run(jgt.potts, weights), run(jgt.pairwise, tables), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_messages_are_exact_on_trees(seed):
    sizes, factors, evidence = random_factor_tree(seed, zeros=0.3 * (seed > 0))
    model = jgt.factor_graph(sizes, factors).observe(evidence)
    truth, solution = enumerate_factors(sizes, factors, evidence), jgt.solve(model, "bp")
    assert_allclose(solution.marginals, truth.marginals, atol=1e-5)
    assert_allclose(solution.log_z, truth.log_z, atol=1e-4)
    assert_allclose(solution.factor_marginals[-1], truth.marginal(factors[-1][0]), atol=1e-5)
    best = jgt.most_likely(model, "max_product")
    assert best.optimal
    assert_allclose([best.value, truth.logs[tuple(best.assignment)]], truth.logs.max(), atol=1e-5)


@pytest.mark.parametrize("seed", range(2))
def test_bounds_and_gibbs_on_loops(seed):
    sizes, factors, evidence = random_factors(10 + seed, 5, 2, zeros=0.1 * seed)
    model = jgt.factor_graph(sizes, factors).observe(evidence)
    truth = enumerate_factors(sizes, factors, evidence)
    assert (
        jgt.solve(model, "mf").log_z - 1e-5 <= truth.log_z <= jgt.solve(model, "trw").log_z + 1e-5
    )
    chains = jgt.solve(model, jgt.Gibbs(100, chains=8), key=KEY)
    assert_allclose(chains.marginals, truth.marginals, atol=0.015)
    for (scope, _), joint in zip(factors, chains.factor_marginals, strict=True):
        assert_allclose(joint, truth.marginal(scope), atol=0.015)


@pytest.mark.parametrize("solver", sorted(PAIRWISE_ONLY))
def test_a_pairwise_solver_names_another(solver):
    with pytest.raises(ValueError, match="factor on 3 variables; exact, bp"):
        jgt.solve(jgt.factor_graph([2] * 3, [((0, 1, 2), np.ones((2,) * 3))]), solver, key=KEY)


@pytest.mark.parametrize("solver", DISTINCT)
def test_impossible_evidence_is_never_an_answer(solver):
    model = jgt.factor_graph([2, 2], [((0, 1), TIED)]).observe({0: 0, 1: 1})
    solution = jgt.solve(model, solver, key=KEY, steps=5)
    assert solution.status == jgt.Status.IMPOSSIBLE
    assert np.isnan(solution.marginals).all()
    assert solution.log_z is None or solution.log_z == NO


@pytest.mark.parametrize("solver", ["exact", "bp", "trw", "mf"])
def test_hard_zeros_and_their_gradients(solver):
    factors = [((0,), [NO, 0]), ((0, 1), TIED), ((1, 2), np.log([[2, 1], [1, 3]]))]
    model = jgt.factor_graph([2] * 3, factors)

    def answers(model):
        solution = jgt.solve(model, solver, steps=50, tol=0)
        return jnp.stack([solution.log_z, solution.marginals[2, 1]]), solution

    jacobian, solution = jax.jacrev(answers, has_aux=True)(model)
    assert_allclose(solution.marginals[:, 1], [1, 1, 0.75], atol=1e-6)
    assert_allclose(solution.log_z, np.log(4), atol=1e-5)
    assert np.isfinite(jacobian.tables.values).all()
    assert_allclose(jacobian.tables[2][:, 1], [[0.25, 0.75], [-3 / 16, 3 / 16]], atol=1e-4)


def test_only_a_proof_says_impossible():
    triangle = jgt.potts([(0, 1), (1, 2), (2, 0)], NO, np.zeros((3, 2)))
    assert jgt.solve(triangle).status == jgt.most_likely(triangle).status == jgt.Status.IMPOSSIBLE
    assert jgt.solve(triangle, "gs", key=KEY, steps=50).status == jgt.Status.INFEASIBLE
    for solver in sorted(MAXIMISERS):
        best = jgt.most_likely(triangle, solver, key=KEY, steps=50)
        assert (best.status, best.value, best.optimal) == (jgt.Status.INFEASIBLE, NO, False)


def test_chains_that_cannot_meet_say_so():
    tied = jgt.factor_graph([2, 2], [((0, 1), TIED)])
    assert jgt.solve(tied, jgt.Gibbs(10, 16), key=KEY).status == jgt.Status.RUNS_DISAGREE
    with pytest.warns(UserWarning, match="chains disagree"):
        jgt.sample(tied, 1, "gs", key=KEY, thin=1)


def test_chains_that_are_only_slow_raise_no_alarm():
    pairs = jgt.ising(np.arange(200).reshape(-1, 2), 1.0, np.zeros(200))
    with warnings.catch_warnings(action="error"):
        samples = jgt.sample(pairs, 32, "gs", key=KEY)
    assert_allclose((samples[:, ::2] == samples[:, 1::2]).mean(), 0.8808, atol=0.02)
