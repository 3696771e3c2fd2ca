import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY, random_model, random_tables
from tests.succinct.games import random_game

EDGES = jgt.grid_edges(3)


def model_of(kind):
    random = np.random.default_rng(0)
    if kind == "ising":
        return random_model(0, EDGES, 9, 0.5)
    if kind == "potts":
        return jgt.potts(EDGES, random.normal(size=12) / 2, random.normal(size=(9, 3)))
    if kind == "game":
        return random_game("polymatrix")[0]
    scopes = EDGES.tolist() + [[0, 4, 8]] * (kind == "factors")
    factors = random_tables(random, sizes := [2, 3, 3] * 3, scopes, 0.1, strength=0.5)[0]
    return jgt.factor_graph(sizes, factors)


@pytest.mark.parametrize(
    ("solver", "kind"),
    [
        *itertools.product((None, "bp", "mf"), ("ising", "potts", "factors")),
        *itertools.product(["trw"], ("ising", "potts", "pairs")),
        (jgt.SmoothFictitiousPlay(0.5), "game"),
    ],
)
def test_against_finite_differences(solver, kind):
    with jax.enable_x64(True):
        model, random = model_of(kind), np.random.default_rng(1)
        direction = jax.tree.map(lambda x: random.normal(size=x.shape), model)

        def answers(shift):
            moved = jax.tree.map(lambda x, d: x + shift * d, model, direction)
            solution = jgt.solve(moved, solver, tol=1e-12)
            log_z = 0.0 if solution.log_z is None else solution.log_z
            return (jnp.array([log_z, (solution.marginals[:, 0] ** 2).sum()]),) * 2

        run = jax.jit(jax.jacrev(answers, has_aux=True))
        expected = (run(1e-5)[1] - run(-1e-5)[1]) / 2e-5
        assert_allclose(run(0.0)[0], expected, rtol=1e-5, atol=1e-6)


def test_a_batch_in_which_one_run_has_not_converged():
    pairs = np.stack(np.triu_indices(4, 1), axis=1)

    def log_z(weights):
        solution = jgt.solve(
            jgt.ising(pairs, weights, [0.1] * 4), jgt.BeliefPropagation(0), steps=99
        )
        return solution.log_z, solution.edge_marginals

    weights = jnp.array([[0.2] * 6, [0.0] * 6, [-2.0] * 6])
    slopes, edges = jax.jit(jax.vmap(jax.grad(log_z, has_aux=True)))(weights)
    assert_allclose(slopes[:2], 2 * np.trace(edges[:2], axis1=2, axis2=3) - 1, atol=1e-5)
    assert np.isnan(slopes[2]).all()


@pytest.mark.parametrize(
    ("solver", "atol"), [("tempering", 0.03), ("mini_buckets", 0.03), ("boundary_mps", 1e-5)]
)
def test_the_gradient_of_an_estimated_log_z_is_the_marginals(solver, atol):
    model = model_of("ising")
    found = jax.grad(lambda m: jgt.solve(m, solver, key=KEY).log_z)(model)
    expected = jax.grad(lambda m: jgt.solve(m, "exact").log_z)(model)
    for name in ("weights", "biases", "offset"):
        assert_allclose(getattr(found, name), getattr(expected, name), atol=atol)
    with pytest.raises(TypeError, match="no gradient of marginals; exact, bp"):
        jax.grad(lambda m: jgt.solve(m, solver, key=KEY).marginals[0, 0])(model)


def test_gradient_play_is_the_optimisers_step():
    game, table = random_game("normal")
    after = jgt.solve(game, jgt.GradientPlay(optax.sgd(2.0)), steps=1).marginals[0]
    payoffs = table[0].mean(axis=(1, 2, 3)) / np.ptp(table[0])
    assert_allclose(after, jax.nn.softmax(2 * (payoffs - payoffs.mean()) / 3), atol=1e-6)
