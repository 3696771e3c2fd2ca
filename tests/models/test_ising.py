import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import jgt
from tests.oracles import (
    KEY,
    dense_couplings,
    enumerate_model,
    hub_edges,
    random_edges,
    random_model,
)

PAIR = jgt.ising([(0, 1)], [1.0], [0.0, 0.0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: jgt.ising([(0, 1), (1, 2), (2, 0)], [1, 2], [0] * 3),
            r"weights has shape \(2,\).*\(3,\)",
        ),
        (lambda: jgt.ising([(0, 1), (1, 3)], [1, 2], [0] * 3), r"edges\[1, 1\] is 3.* 0 to 2"),
        (lambda: jgt.ising([(-1, 1)], [1], [0] * 3), r"edges\[0, 0\] is -1"),
        (lambda: jgt.ising([(0, 1.5)], [1], [0] * 3), r"edges\[0, 1\] is 1.5"),
        (lambda: jgt.ising([(0, 2**32 + 1)], [1], [0] * 3), r"edges\[0, 1\] is 4294967297"),
        (lambda: jgt.ising([(0, 1, 2)], [1], [0] * 3), r"shape \(E, 2\)"),
        (lambda: jgt.ising([("a", "b")], [1], [0] * 3), "edges must be whole numbers"),
        (lambda: jgt.ising([(0, 0)], [5], [0]), r"edges\[0\] joins variable 0 to itself"),
        (lambda: jgt.ising([(0, 1), (1, 2)], [1, np.nan], [0] * 3), r"weights\[1\] is nan"),
        (lambda: jgt.ising([(0, 1)], [1e39], [0] * 2), r"weights\[0\] is 1e\+39"),
        (lambda: jgt.ising([(0, 1)], [1j], [0] * 2), "weights must be real"),
        (lambda: jgt.ising([(0, 1)], [1], [0, np.inf]), r"biases\[1\] is inf"),
        (lambda: jgt.ising([], [], []), "one for each spin"),
        (
            lambda: jax.jit(lambda e: jgt.ising(e, [1], [0, 0]))(jnp.array([(0, 1)])),
            "cannot be traced",
        ),
        (lambda: jgt.ising_from_matrix([[0, 1], [2, 0]]), r"couplings\[0, 1\] is 1.0.* symmetric"),
        (lambda: jgt.ising_from_matrix([[0, 1], [1, 3]]), r"couplings\[1, 1\] is 3.0"),
        (lambda: jgt.ising_from_matrix([[0, np.nan], [0, 0]]), r"couplings\[0, 1\] is nan"),
        (lambda: jgt.ising_from_matrix(np.zeros((2, 3))), "square"),
        (lambda: jgt.ising_grid((3, 0), 1.0), "side of the grid is 0"),
        (lambda: jgt.ising_grid((2, 3), 1.0, np.zeros((3, 2))), r"biases has shape \(3, 2\)"),
        (lambda: jgt.random_grid(KEY, 3, "glass"), "kind is 'glass'"),
        (lambda: PAIR.replace(weights=[1, 2]), r"weights has shape \(2,\)"),
        (lambda: PAIR.observe({2: 0}), "variable 2"),
        (lambda: PAIR.observe({0: -1}), "state -1 of variable 0"),
        (lambda: PAIR.score([1, -1]), r"assignment\[1\] is -1"),
        (lambda: PAIR.score([1]), r"assignment has shape \(1,\)"),
        (lambda: jgt.stack([PAIR, jgt.ising([(1, 0)], [1], [0, 0])]), r"models\[1\]"),
        (lambda: jgt.stack([]), "no models"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_model_keeps_its_own_copy():
    edges, weights = np.array([(0, 1)] * 4096, np.int32), np.ones(4096, np.float32)
    model = jgt.ising(edges, weights, [0, 0, 0])
    edges[:, 1], weights[:] = 2, 5
    assert (model.edges[:, 1] == 1).all()
    assert (model.weights == 1).all()


@pytest.mark.parametrize(
    "form", [np.array, np.triu, np.tril, scipy.sparse.csr_array, scipy.sparse.coo_matrix, jnp.array]
)
def test_matrices(form):
    model = random_model(0, random_edges(0, 9, 0.4), 9)
    matrix = dense_couplings(model)
    built = jgt.ising_from_matrix(form(matrix), model.biases)
    assert len(built.edges) == len(model.edges)
    assert_allclose(dense_couplings(built), matrix)


@pytest.mark.parametrize("form", [np.array, np.triu, np.tril])
def test_a_traced_matrix(form):
    matrix = dense_couplings(random_model(0, random_edges(0, 5, 0.5), 5))
    assert_allclose(dense_couplings(jax.jit(jgt.ising_from_matrix)(form(matrix))), matrix)


def test_score():
    model = random_model(0, random_edges(0, 6, 0.6), 6).replace(offset=2.5)
    truth = enumerate_model(model)
    assert_allclose(model.score(truth.states), truth.scores, atol=1e-5)
    observed = model.observe({1: 0}).observe({1: 1, 3: 0})
    possible = (truth.states[:, [1, 3]] == [1, 0]).all(axis=1)
    assert_allclose(
        observed.score(truth.states), np.where(possible, truth.scores, -np.inf), atol=1e-5
    )


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize(
    "edges",
    [hub_edges(0, 400), random_edges(0, 40, 0.8), jgt.grid_edges(47), random_edges(0, 30, 0.05)],
    ids=["hubs", "dense", "padded", "components"],
)
def test_payoffs_are_the_potentials_that_a_spin_touches(edges, sequential):
    size = edges.max() + 1
    model, up = random_model(0, edges, size), np.random.default_rng(1).random(size)
    game, matrix = model.game(sequential), dense_couplings(model)
    baseline, advantages = game.payoffs(game.seat(np.c_[1 - up, up]))
    pull, seats = model.biases + matrix @ (2 * up - 1), game.layout.seats
    assert_allclose(baseline[seats], -pull, atol=1e-5)
    assert_allclose((baseline + advantages[0])[seats], pull, atol=1e-5)
    assert_allclose(
        game.ceiling[seats], np.abs(model.biases) + np.abs(matrix).sum(axis=1), rtol=1e-5
    )


def test_generators():
    def draw(kind, **options):
        return jax.jit(lambda key, w: jgt.random_grid(key, 40, kind, w, **options))(KEY, 3.0)

    quartiles = [0, 0.25, 0.5, 0.75, 1]
    assert_allclose(np.quantile(draw("mixed").weights, quartiles), np.linspace(-3, 3, 5), atol=0.2)
    assert_allclose(
        np.quantile(draw("attractive").weights, quartiles), np.linspace(0, 3, 5), atol=0.1
    )
    constant = draw("constant", attraction=0.2)
    assert_array_equal(np.unique(constant.weights), [-3, 3])
    assert_allclose(np.mean(constant.weights > 0), 0.2, atol=0.03)
    assert_allclose(np.quantile(constant.biases, quartiles), np.linspace(-1, 1, 5), atol=0.1)
