"""Gibbs sampling, mean field and best response."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import jgt
from tests.dynamics.games import random_polymatrix
from tests.oracles import (
    KEY,
    copies_in_loops,
    dense_couplings,
    enumerate_model,
    hub_edges,
    random_edges,
    random_model,
)

GRAPHS = {
    "sparse": (random_edges(1, 12, 0.25), 12),
    "complete": (random_edges(0, 18, 1.0), 18),
    "hubs": (hub_edges(0, 300), 300),
}
POTENTIAL_GAME = random_polymatrix(0, [3, 2, 4, 3], symmetric=True)


@pytest.mark.parametrize("name", ["sparse", "complete"])
def test_gibbs_against_exact_with_an_honest_error(name):
    model = random_model(0, *GRAPHS[name], strength=0.4)
    truth = jgt.solve(model) if name == "complete" else enumerate_model(model)
    solution = jgt.solve(model, jgt.Gibbs(burn_in=50, chains=16), key=KEY, steps=10_000)
    assert_allclose(solution.marginals, truth.marginals, atol=0.012)
    assert_allclose(solution.edge_marginals, truth.edge_marginals, atol=0.012)
    assert 1 / 3 < np.abs(solution.marginals - truth.marginals).mean() / solution.error < 3


def test_gibbs_draws_rare_states_as_often_as_it_should():
    solution = jgt.solve(jgt.ising([], [], np.full(1000, -6.5)), "gs", key=KEY, steps=100_000)
    assert_allclose(solution.state.tally.actions.sum(), 1e8 / (1 + np.exp(13)), rtol=0.3)


def test_burn_in_leaves_out_the_first_steps():
    model = random_model(0, *GRAPHS["sparse"])

    def counts(steps, burn_in):
        return jgt.solve(model, jgt.Gibbs(burn_in), key=KEY, steps=steps).marginals * (
            steps - burn_in
        )

    assert_allclose(counts(100, 37), counts(100, 0) - counts(37, 0), atol=1e-4)
    unfinished = jgt.solve(model, jgt.Gibbs(500), key=KEY, steps=37).marginals
    assert np.isin(unfinished, (0, 1)).all()


@pytest.mark.parametrize("name", GRAPHS)
def test_mean_field_climbs_to_a_logit_equilibrium(name):
    model = random_model(0, *GRAPHS[name])
    solution = jgt.solve(model, "mf", record=1, steps=300)
    means = np.array(solution.marginals, float) @ [-1, 1]
    assert solution.converged
    assert_allclose(means, np.tanh(model.biases + dense_couplings(model) @ means), atol=1e-5)
    assert (np.diff(solution.history.log_z) > -1e-6 * solution.log_z).all()


@pytest.mark.parametrize("seed", range(4))
def test_mean_field_is_a_lower_bound(seed):
    model, evidence = random_model(seed, *GRAPHS["sparse"], strength=0.5 * seed), {seed: 1}
    gap = enumerate_model(model, evidence).log_z - jgt.solve(model.observe(evidence), "mf").log_z
    assert gap > 1e-3 if seed else abs(gap) < 1e-5


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("key", [None, KEY])
def test_best_response_stops_at_a_local_map(name, key):
    model = random_model(0, *GRAPHS[name])
    solution = jgt.solve(model, "best_response", key=key)
    spins = np.array(solution.marginals) @ [-1, 1]
    assert solution.converged
    assert (np.abs(spins) == 1).all()
    assert (spins * (model.biases + dense_couplings(model) @ spins) >= 0).all()


@pytest.mark.parametrize("name", ["best_response", "mf", "bp"])
@pytest.mark.parametrize("state", [0, 1])
def test_a_start_picks_the_basin(name, state):
    solution = jgt.solve(jgt.ising_grid(3, 2.0, periodic=True), name, start=[state] * 9)
    assert (solution.marginals[:, state] > 0.99).all()


@pytest.mark.parametrize("name", ["gs", "mf", "mw_sr"])
@pytest.mark.parametrize("graph", ["complete", "hubs"])
def test_lanes_on_dense_and_stacked_blocks(name, graph):
    models = [random_model(seed, *GRAPHS[graph], strength=0.3) for seed in range(3)]
    batch = jax.vmap(lambda model: jgt.solve(model, name, key=KEY, steps=9))(jgt.stack(models))
    assert_allclose(
        batch.marginals[2], jgt.solve(models[2], name, key=KEY, steps=9).marginals, atol=1e-5
    )


def crowded_edges(kind):
    """Over 128 seats, so that there are two crowds. With a tail, they do not begin at seat 0."""
    core = random_edges(0, 140, 0.9 if kind == "holes" else 1.0)
    leaves = np.arange(140, 2000 if kind == "tail" else 140)
    return np.r_[core, np.c_[leaves, leaves % 5]], 140 + len(leaves)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("complete", "gs"), ("holes", "gs"), ("tail", "gs"), ("holes", "best_response")],
)
def test_a_crowd_ends_where_its_players_would_one_by_one(kind, name):
    (edges, size), random = crowded_edges(kind), np.random.default_rng(0)
    # Sums of sixteenths are exact in any order.
    weights, biases = (random.integers(-4, 5, count) / 16 for count in (len(edges), size))
    model, keys = jgt.ising(edges, weights, biases).observe({7: 1}), jax.random.split(KEY)
    assert len(model.game(sequential=True).crowded()[1]) > 1

    def run(key):
        return jgt.solve(model, name, key=key, steps=40, tol=0).edge_marginals

    assert_allclose(run(keys[0]), jax.vmap(run)(keys)[0], atol=1e-6)


def test_a_crowd_in_which_each_move_waits_for_the_last():
    pairs = np.stack(np.triu_indices(50, 1), axis=1)
    blank = jgt.ising(pairs, 0.0, np.zeros(50))
    order = blank.game(sequential=True).layout.nodes
    # Each spin follows the one that moves before it, which is the stronger of its two links.
    matrix = np.zeros((50, 50))
    matrix[order[:-1], order[1:]] = matrix[order[1:], order[:-1]] = np.arange(50, 1, -1)
    model = blank.replace(weights=matrix[*pairs.T], biases=99 * np.eye(50)[order[0]])
    assert jgt.solve(model, "best_response", start=[0] * 50, steps=1).marginals[:, 1].all()


def test_a_batch_of_wide_runs_equals_a_loop():
    model, chains = jgt.random_grid(KEY, 24), jgt.Gibbs(chains=8)
    assert chains.runs_alone(chains.prepare(model))

    def run(scale):
        return jgt.solve(model.replace(weights=scale * model.weights), chains, key=KEY, steps=9)

    batch = jax.vmap(run)(np.array([0.5, 2]))
    assert_allclose(batch.marginals[1], run(2).marginals, atol=1e-6)
    with pytest.raises(TypeError, match="no gradient"):
        jax.grad(lambda scales: jax.vmap(run)(scales).marginals.sum())(np.ones(2))


@pytest.mark.parametrize("name", ["gs", "mf"])
def test_a_block_does_not_copy_the_whole_profile(name):
    model = random_model(0, hub_edges(0, 3000), 3000)
    copies = copies_in_loops(lambda m: jgt.solve(m, name, key=KEY).marginals, model)
    assert max(copies, default=0) < 3000


def test_rules_on_more_than_two_actions():
    game, has = POTENTIAL_GAME, np.array(POTENTIAL_GAME.has)

    def responses(name):
        marginals = np.array(jgt.solve(game, name).marginals)
        return marginals, np.where(has, game.payoffs(marginals), -np.inf)

    marginals, payoffs = responses("mf")
    assert_allclose(marginals, softmax(payoffs, axis=1), atol=1e-5)
    marginals, payoffs = responses("best_response")
    assert (marginals == np.eye(4)[payoffs.argmax(axis=1)]).all()
    assert_allclose(responses("bl")[0], has / has.sum(axis=1, keepdims=True), atol=1e-6)

    profiles = np.eye(4)[np.array(list(itertools.product(*map(range, has.sum(axis=1)))))]
    chances = softmax([(game.payoffs(profile) * profile).sum() / 2 for profile in profiles])
    sampled = jgt.solve(game, jgt.Gibbs(chains=4), key=KEY, steps=20_000)
    assert_allclose(sampled.marginals, np.tensordot(chances, profiles, 1), atol=0.012)
    heads, tails = np.triu_indices(4, 1)
    pairs = np.einsum("s,sea,seb->eab", chances, profiles[:, heads], profiles[:, tails])
    assert_allclose(sampled.edge_marginals, pairs, atol=0.012)
