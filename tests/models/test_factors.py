import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY, all_scores, enumerate_factors, random_factors

RANDOM = np.random.default_rng(0)
EDGES = [(0, 1), (2, 1), (1, 0), (3, 2), (0, 3)]


@pytest.mark.parametrize("seed", range(6))
def test_exact_answers_against_enumeration(seed):
    sizes, factors, evidence = random_factors(seed, arity=2 + seed % 3)
    model = jgt.factor_graph(sizes, factors).observe(evidence)
    truth, solution = enumerate_factors(sizes, factors, evidence), jgt.solve(model)
    assert_allclose(all_scores(model), truth.logs, atol=1e-5)
    assert_allclose(solution.log_z, truth.log_z, atol=1e-5)
    assert_allclose(solution.marginals, truth.marginals, atol=1e-6)
    for (scope, _), joint in zip(factors, solution.factor_marginals, strict=True):
        assert_allclose(joint, truth.marginal(scope), atol=1e-6)


@pytest.mark.parametrize("sizes", [[2] * 4, [3, 2, 1, 3]])
def test_the_builders_agree(sizes):
    k, weights = max(sizes), RANDOM.normal(size=len(EDGES))
    unaries, tables = RANDOM.normal(size=(4, k)), weights[:, None, None] * np.eye(k)
    factors = [((v,), unaries[v, :size]) for v, size in enumerate(sizes)]
    factors += [
        ((i, j), t[: sizes[i], : sizes[j]]) for (i, j), t in zip(EDGES, tables, strict=True)
    ]
    truth = enumerate_factors(sizes, factors)
    models = [
        jgt.potts(EDGES, weights, unaries, sizes=sizes),
        jgt.pairwise(EDGES, tables, unaries, sizes=sizes),
        jgt.factor_graph(sizes, factors),
    ]
    for model in models:
        assert_allclose(all_scores(model), truth.logs, atol=1e-5)
        assert model.is_spin_model == (k == 2)
    for solver in ("bp", jgt.TreeReweighted(rho=0.7), "mf"):
        first, *others = (jgt.solve(model, solver) for model in models)
        for other in others:
            assert_allclose(other.log_z, first.log_z, atol=1e-4)
            assert_allclose(other.edge_marginals, first.edge_marginals, atol=1e-4)


def test_factors_in_bulk_and_their_gradients():
    scopes, tables = [[0, 1, 2], [3, 2, 1]], RANDOM.normal(size=(2, 2, 2, 2))
    tables[0, 1, 1] = -np.inf
    model = jgt.factor_graph([2] * 4, [(scopes, tables), ([[0], [3]], [0.0, 1.0])])
    single = [*zip(scopes, tables, strict=True), ([0], [0, 1]), ([3], [0, 1])]
    truth = enumerate_factors([2] * 4, single)
    gradient = jax.grad(lambda t: jgt.solve(model.replace(tables=[t, model.tables[1]])).log_z)
    assert_allclose(gradient(jnp.array(tables)), list(map(truth.marginal, scopes)), atol=1e-6)


def test_binary_tables_keep_their_own_gradient():
    model = jgt.pairwise(EDGES[:2], RANDOM.normal(size=(2, 2, 2)), RANDOM.normal(size=(3, 2)))
    gradient = jax.grad(lambda m: jgt.solve(m, "bp", steps=60, tol=0).log_z)(model)
    exact = jgt.solve(model)
    assert_allclose(gradient.tables, exact.edge_marginals, atol=1e-5)
    assert_allclose(gradient.unaries, exact.marginals, atol=1e-5)


def test_a_batch_of_evidence_compiles_once(compilations):
    sizes, factors, _ = random_factors(1, zeros=0)
    model, likelihoods = jgt.factor_graph(sizes, factors), RANDOM.random((7, max(sizes)))
    soft = [((v,), np.log(likelihoods[v, :size])) for v, size in enumerate(sizes)]
    batch = jax.jit(jax.vmap(lambda x: jgt.solve(model.observe(x, likelihoods=likelihoods))))
    for _ in range(2):
        compilations.clear()
        cases = np.where(RANDOM.random((3, 7)) < 0.4, RANDOM.integers(sizes, size=(3, 7)), -1)
        solution = jax.device_get(batch(cases))
        for case, marginals, log_z in zip(cases, solution.marginals, solution.log_z, strict=True):
            seen = {v: state for v, state in enumerate(case) if state >= 0}
            truth = enumerate_factors(sizes, factors + soft, seen)
            assert_allclose(marginals, truth.marginals, atol=1e-6)
            assert_allclose(log_z, truth.log_z, atol=1e-5)
    assert not compilations


def test_variables_of_one_state():
    model = jgt.factor_graph([1, 1], [((0, 1), [[2.0]]), ((), 1.0)])
    for name in jgt.SOLVERS:
        solution = jgt.solve(model, name, key=KEY)
        assert (solution.marginals.tolist(), solution.log_z) == ([[1], [1]], 3)


def test_models_pickle():
    model = jgt.factor_graph([2, 3], [((1, 0), np.ones((3, 2)))], names=jgt.Names("ab"))
    copy = pickle.loads(pickle.dumps(model.observe({"b": 2})))
    assert jax.tree.structure(copy) == jax.tree.structure(model.observe({"b": 0}))
    assert jgt.solve(copy).marginals[1].tolist() == [0, 0, 1]


PAIR = jgt.factor_graph([2, 3], [((0, 1), np.zeros((2, 3)))])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: jgt.factor_graph([2, 0], []), r"sizes\[1\] is 0"),
        (lambda: jgt.factor_graph([2], [((1,), [0, 0])]), r"scope of factors\[0\]\[0\] is 1"),
        (
            lambda: jgt.factor_graph([2], [((), 0), ((0,), [0, np.nan])]),
            r"factors\[1\]\[1\] is nan",
        ),
        (lambda: jgt.factor_graph([2], [((), 0), (("a",), [0, 0])]), r"factors\[1\] must be whole"),
        (lambda: jgt.factor_graph([2] * 31, [((), 0), (range(31), 0)]), r"factors\[1\] would have"),
        (lambda: jgt.factor_graph([2], [((0, 0), np.eye(2))]), "names variable 0 twice"),
        (lambda: jgt.factor_graph([2, 3], [((0, 1), np.eye(2))]), r"needs \(2, 3\)"),
        (lambda: jgt.factor_graph([2], [((0,), [0, np.inf])]), r"\[1\] is inf"),
        (lambda: jgt.factor_graph([2, 3], [([[0], [1]], [0, 0])]), "differ in their variables"),
        (lambda: jgt.factor_graph([2] * 40, [(range(40), 0)]), r"more than 2\^30 entries"),
        (lambda: jgt.potts([(0, 1)], [np.nan], np.eye(2)), r"weights\[0\] is nan"),
        (lambda: jgt.potts([(0, 1)], [1], [0, 0]), r"unaries must have shape \(n, k\)"),
        (lambda: jgt.pairwise([(0, 1)], np.ones((1, 3, 3)), np.eye(2)), "tables has shape"),
        (lambda: PAIR.observe({0: 2}), "cannot observe state 2 of variable 0"),
        (lambda: PAIR.observe([2, 0]), r"states\[0\] is 2"),
        (lambda: PAIR.observe(likelihoods={1: [1, 1]}), r"needs \(3,\)"),
        (lambda: PAIR.observe(likelihoods={0: [1, -1]}), "is -1"),
        (lambda: PAIR.score([2, 0]), "fewer states"),
        (lambda: PAIR.replace(tables=[]), "there are 0 tables"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()
