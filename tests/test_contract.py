"""What every solver promises."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jgt
from tests.oracles import DISTINCT, KEY, random_model

STEPS = 40
# A triangle, a tail, a repeated and reversed edge, a second component and a free spin.
EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 2), (4, 5)]
MODELS = [random_model(seed, EDGES, 7) for seed in range(5)]
KEYS = jax.random.split(KEY, len(MODELS))
SOLVERS = {name: jgt.SOLVERS[name] for name in DISTINCT} | {
    "gs": jgt.Gibbs(burn_in=7, chains=3),
    "recombine": jgt.Recombination(chains=3, rounds=10),
    "mini_buckets": jgt.MiniBuckets(width=2, particles=64),
}


@pytest.fixture(params=SOLVERS)
def solver(request):
    return SOLVERS[request.param]


def solve(model, solver, key=KEY, **options):
    return jgt.solve(model, solver, key=key, **{"steps": STEPS, **options})


def assert_same(got, expected, index=()):
    for name in ("marginals", "edge_marginals", "log_z", "error", "status", "steps"):
        if getattr(expected, name) is None:
            assert getattr(got, name) is None
        else:
            values = np.asarray(getattr(got, name))[index]
            assert_allclose(values, getattr(expected, name), atol=1e-5, err_msg=name)


def test_results_are_distributions_that_agree(solver):
    solution = solve(MODELS[0], solver)
    nodes, edges = np.array(solution.marginals), np.array(solution.edge_marginals)
    assert (nodes.shape, edges.shape, nodes.dtype) == ((7, 2), (6, 2, 2), np.float32)
    assert min(nodes.min(), edges.min()) >= 0
    assert_allclose(nodes.sum(axis=1), 1, atol=1e-6)
    # Tempering counts 160 draws for its edges, and averages probabilities for its nodes.
    noise = 4 * 0.5 / 160**0.5 if solver.name == "tempering" else 1e-3
    assert_allclose(edges.sum(axis=2), nodes[MODELS[0].edges[:, 0]], atol=noise)
    assert_allclose(edges.sum(axis=1), nodes[MODELS[0].edges[:, 1]], atol=noise)
    assert_array_equal(edges[3], edges[4].T)
    assert solution.solver == solver.name
    assert (solution.log_z is None) == (solution.log_z_kind is None)


def test_the_same_key_gives_the_same_result(solver):
    first, again, other = (solve(MODELS[0], solver, key).marginals for key in (KEY, KEY, KEYS[1]))
    assert_array_equal(first, again)
    if isinstance(solver, jgt.SampledRule | jgt.TreePlay):
        assert (first != other).any()
        with pytest.raises(ValueError, match="needs a key"):
            jgt.solve(MODELS[0], solver)


def test_jit_and_vmap_equal_a_loop_and_one_bad_model_spoils_no_other(solver):
    def one(weights, biases, key):
        return solve(jgt.ising(EDGES, weights, biases), solver, key)

    models = jgt.stack(MODELS)
    run = jax.jit(jax.vmap(one))
    batch = run(models.weights.at[4, 0].set(jnp.nan), models.biases, KEYS)
    for index in range(4):
        assert_same(batch, solve(MODELS[index], solver, KEYS[index]), index)
    assert batch.status[4] == jgt.Status.NON_FINITE


def test_it_lowers_for_accelerators_without_the_host(solver):
    batch = jax.jit(jax.vmap(lambda w: solve(MODELS[0].replace(weights=w), solver).marginals))
    exported = jax.export.export(batch, platforms=("cuda", "tpu"))(jgt.stack(MODELS).weights)
    assert "callback" not in exported.mlir_module()


@pytest.mark.parametrize("solver", ["exact", "bp", "mf", "gs", "nr", "fp_ce"], indirect=True)
def test_nested_vmaps_over_models_and_keys(solver):
    over_keys = jax.vmap(lambda model, key: solve(model, solver, key), (None, 0))
    batch = jax.vmap(over_keys, (0, None))(jgt.stack(MODELS[:2]), KEYS[:3])
    for model, key in np.ndindex(2, 3):
        assert_same(batch, solve(MODELS[model], solver, KEYS[key]), (model, key))


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (jgt.BeliefPropagation, [0.0, 0.5, 0.8]),
        (lambda rho: jgt.TreeReweighted(rho=rho), [0.4, 0.55, 1.0]),
        (jgt.MeanField, [0.0, 0.3, 0.9]),
        (lambda burn_in: jgt.Gibbs(burn_in, chains=2), [0, 13, 35]),
        (jgt.MultiplicativeWeights, [0.01, 0.2, 0.7]),
        (jgt.SwapRegret, [0.01, 0.2, 0.7]),
        (jgt.RegretMatching, [0.0, 0.1, 0.5]),
    ],
)
def test_vmap_over_hyperparameters_equals_a_loop(build, values, compilations):
    batch = jax.vmap(lambda value: solve(MODELS[0], build(value)))(jnp.array(values))
    solve(MODELS[0], build(values[0]))
    compilations.clear()
    loop = [solve(MODELS[0], build(value)) for value in values]
    assert not compilations
    for index, solution in enumerate(loop):
        assert_same(batch, solution, index)
    assert (loop[0].marginals != loop[2].marginals).any()


def test_new_weights_do_not_compile_again(solver, compilations):
    solve(random_model(0, EDGES, 7), solver)
    compilations.clear()
    solve(random_model(1, EDGES, 7), solver)
    solve(MODELS[2].replace(weights=np.arange(6), biases=np.zeros(7)), solver)
    assert not compilations
    jax.jit(lambda x: x + 1)(0)
    assert compilations


def test_resuming_equals_an_unbroken_run(solver):
    first = solve(MODELS[0], solver, tol=0)
    resumed = jgt.solve(MODELS[0], solver, state=first.state, steps=13, tol=0)
    assert_same(resumed, solve(MODELS[0], solver, steps=STEPS + 13, tol=0))


def test_a_scan_of_steps_equals_solve_and_its_history(solver):
    prepared = solver.prepare(MODELS[0])

    def step(state, _):
        state, _info = solver.step(prepared, state)
        return state, solver.read(prepared, state).marginals

    _, marginals = jax.lax.scan(step, solver.init(prepared, KEY, steps=STEPS), length=STEPS)
    solution = solve(MODELS[0], solver, tol=0, record=7)
    assert_allclose(solution.history.marginals, marginals[6::7], atol=1e-5)
    assert_allclose(solution.marginals, marginals[-1], atol=1e-5)


def test_evidence_is_honoured_and_float64_follows_jax(solver):
    with jax.enable_x64(True):
        model = random_model(0, EDGES, 7).observe({2: 0, 5: 1})
        solution = jax.device_get(solve(model, solver, start=[0, 1, 1, 0, 1, 0, 0]))
    assert solution.marginals[[2, 5]].tolist() == [[1, 0], [0, 1]]
    assert_allclose(solution.edge_marginals[5], np.outer(solution.marginals[4], [0, 1]))
    assert solution.marginals.dtype == solution.edge_marginals.dtype == np.float64
    assert_allclose(solution.marginals.sum(axis=1), 1, atol=1e-12)


@pytest.mark.parametrize("strength", [0.0, 500.0, 1e6])
def test_extreme_couplings_stay_finite(solver, strength):
    model = MODELS[0].replace(weights=np.sign(MODELS[0].weights) * strength, biases=np.zeros(7))
    solution = solve(model, solver)
    results = solution.marginals, solution.edge_marginals, solution.log_z
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(results))
    assert solution.status != jgt.Status.NON_FINITE
