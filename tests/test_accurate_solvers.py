"""The solvers behind the automatic choice, and the choice itself."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from jgt.api.choice import for_marginals
from jgt.games.simplex import complete, logit_response, restless_response
from jgt.graph.grids import as_grid
from jgt.inference.recombination import crossed
from tests.oracles import KEY, enumerate_factors, enumerate_model, random_tables
from tests.test_assignments import assert_drawn_from

RANDOM = np.random.default_rng(0)
COMPLETE = np.stack(np.triu_indices(60, 1), axis=1)


def distance(solution, marginals):
    return abs(solution.marginals - marginals).sum(axis=1).mean() / 2


def loopy(zeros):
    sizes, pairs = [2, 3, 2, 2, 3, 2], list(itertools.combinations(range(6), 2))
    factors = random_tables(np.random.default_rng(1), sizes, [*pairs, (0, 2, 4)], zeros, 0.5)[0]
    return jgt.factor_graph(sizes, factors), enumerate_factors(sizes, factors)


@pytest.mark.optimised
def test_tempering_on_a_frustrated_complete_graph():
    edges = COMPLETE[COMPLETE[:, 1] < 14]
    model = jgt.ising(edges, RANDOM.choice([-2, 2], len(edges)), RANDOM.uniform(-1, 1, 14))
    truth = enumerate_model(model, {3: 0})
    solution = jgt.solve(model.observe({3: 0}), "tempering", key=KEY)
    assert solution.converged
    assert distance(solution, truth.marginals) < min(0.01, 3 * solution.error + 0.002)
    assert abs(solution.log_z - truth.log_z) < 0.1
    assert abs(solution.edge_marginals - truth.edge_marginals).mean() < 0.01
    assert not jgt.solve(model.observe({3: 0}), "tempering", key=KEY, seconds=0).converged


@pytest.mark.optimised
def test_tempering_passes_hard_zeros():
    model, truth = loopy(0.15)
    solution = jgt.solve(model, "tempering", key=KEY)
    assert distance(solution, truth.marginals) < 0.01
    assert abs(solution.log_z - truth.log_z) < 0.1


def test_a_coalitions_move_leaves_the_distribution_invariant():
    model, truth = loopy(0.1)
    teams, count = jgt.Coalitions(count=3, width=2).prepare(model), 20_000
    assert teams.members.any(axis=0).all()
    assert not teams.members.all(axis=1).any()
    chances = np.exp(truth.logs - truth.log_z).ravel()
    before = np.stack(
        np.unravel_index(RANDOM.choice(len(chances), (count, 3), p=chances), model.sizes), -1
    )
    after = np.array(jax.jit(jax.vmap(teams.move))(before, np.arange(count, dtype=np.uint32)))
    assert ((after != before).any(axis=0) <= teams.members).all()
    assert (after != before).any(axis=2).mean() > 0.3
    for coalition in range(3):
        assert_drawn_from(after[:, coalition], truth)


def test_coalitions_sample_and_search():
    model, truth = loopy(0.1)
    sampled = jgt.solve(model, jgt.Coalitions(width=3), key=KEY, steps=4000)
    assert distance(sampled, truth.marginals) < 0.02
    best = jgt.most_likely(model, jgt.CoalitionResponse(width=2), key=KEY)
    assert_allclose(best.value, truth.logs.max(), atol=1e-5)


@pytest.mark.parametrize("k", [2, 4])
def test_restless_play_keeps_the_logit_response_invariant(k):
    logits = 3 * RANDOM.normal(size=(k - 1, 50))
    chances = np.array(complete(logit_response(logits)))
    lasts = np.eye(k, dtype=bool)[:, 1:, None].repeat(50, axis=2)
    moves = np.array([complete(restless_response(logits, last)) for last in lasts])
    assert_allclose(np.einsum("am,abm->bm", chances, moves), chances, atol=1e-6)
    assert np.einsum("am,aam->", chances, moves) < (chances**2).sum()


@pytest.mark.optimised
def test_mini_buckets_bound_log_z_and_their_particles_mend_it():
    model, truth = loopy(0.1)
    whole, thin = (jgt.solve(model, jgt.MiniBuckets(width, 0)) for width in (14, 3))
    assert_allclose(whole.marginals, truth.marginals, atol=1e-5)
    assert_allclose(whole.log_z, truth.log_z, atol=1e-4)
    assert (thin.log_z_kind, thin.log_z > truth.log_z + 0.1) == ("upper bound", True)
    found = jgt.solve(model, jgt.MiniBuckets(3), key=KEY)
    assert found.converged
    assert distance(found, truth.marginals) < 3 * found.error < distance(thin, truth.marginals)
    assert_allclose(found.log_z, truth.log_z, atol=0.02)
    assert_allclose(found.factor_marginals[-1], truth.marginal((0, 2, 4)), atol=0.01)


def test_a_beam_that_holds_everything_is_exact_however_narrow_its_tables():
    model, truth = loopy(0.1)
    assert_allclose(jgt.most_likely(model, jgt.BeamSearch(2)).value, truth.logs.max(), atol=1e-5)


def test_a_beam_keeps_track_of_early_choices_on_a_long_ring():
    edges, random = jgt.grid_edges((60,), periodic=True), np.random.default_rng(0)
    tables = 2 * random.normal(size=(60, 3, 3))
    model = jgt.pairwise(edges, tables, np.zeros((60, 3))).observe({17: 2})
    found, best = (jgt.most_likely(model, x) for x in (jgt.BeamSearch(2, beam=256), "exact"))
    assert found.assignment.tolist() == best.assignment.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_crossing_finds_the_best_mixture_of_whole_coalitions(seed):
    random = np.random.default_rng(seed)
    scopes = [(0, 1, 2), (2, 3), (3, 4, 5), (5, 6), (6, 7), (7, 8, 0)]
    model = jgt.factor_graph([3] * 9, random_tables(random, [3] * 9, scopes, 0)[0])
    coalitions = np.array([0, 1, 1, 0, 2, 2, 0, 3, 3])
    first = random.integers(3, size=9)
    second = (first + (coalitions > 0)) % 3
    takes = np.array(list(itertools.product((False, True), repeat=4)))[:, coalitions]
    best = model.score(np.where(takes, second, first)).max()
    assert_allclose(model.score(jax.jit(crossed)(model.field(), first, second)), best, atol=1e-5)


def test_recombination_finds_the_ground_state_of_a_glass():
    model = jgt.random_grid(KEY, 12, "mixed", 4.0)
    found = jgt.most_likely(model, jgt.Recombination(rounds=30), key=KEY, steps=20)
    assert_allclose(found.value, jgt.most_likely(model, "exact").value, rtol=1e-6)


@pytest.mark.parametrize(("shape", "k"), [((9, 11), 2), ((5, 4), 3)])
def test_boundary_mps_on_a_grid_in_any_order(shape, k):
    names = RANDOM.permutation(np.prod(shape))
    edges = RANDOM.permuted(RANDOM.permutation(names[jgt.grid_edges(shape)]), axis=1)
    tables = 3 * RANDOM.normal(size=(len(edges), k, k))
    unaries = RANDOM.normal(size=(len(names), k))
    tables[0, 0, 0] = -np.inf if k == 3 else 0
    model = jgt.pairwise(edges, tables, unaries).observe({5: 1})
    exact, found = jgt.solve(model, "exact"), jgt.solve(model, jgt.BoundaryMPS(8))
    assert found.converged
    assert_allclose(found.edge_marginals, exact.edge_marginals, atol=1e-4)
    assert_allclose(found.log_z, exact.log_z, atol=1e-3)
    if k == 2:
        rough = jgt.solve(model, jgt.BoundaryMPS(1))
        assert not rough.converged
        assert distance(rough, exact.marginals) < 3 * rough.error


def test_what_is_no_open_grid():
    edges = jgt.grid_edges((4, 5))
    crossed = edges.copy()
    crossed[[5, 9], 1] = edges[[9, 5], 1]
    for other in (
        edges[1:],
        np.r_[edges, [[6, 12]]],
        crossed,
        jgt.grid_edges((4, 5), periodic=True),
    ):
        assert as_grid(jgt.Graph(20, other)) is None


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: jgt.ising_grid(12, 4.0), "exact"),
        (lambda: jgt.ising_grid(28, 4.0), "boundary_mps"),
        (lambda: jgt.ising(COMPLETE, 1.0, np.zeros(60)), "tempering"),
        (lambda: jgt.potts(jgt.grid_edges(20, True), -np.inf, np.zeros((400, 4))), "mini_buckets"),
        (lambda: jgt.ising_grid((40, 40, 40), 0.1), "bp"),
    ],
)
def test_the_choice_is_the_same_under_a_trace(build, name):
    names = [for_marginals(model := build(), None)[0].name]
    jax.eval_shape(lambda model: names.append(for_marginals(model, None)[0].name), model)
    assert names == [name, name]


def test_seconds_need_a_concrete_model():
    with pytest.raises(ValueError, match="outside jit"):
        jax.jit(lambda model: jgt.solve(model, seconds=1))(jgt.ising_grid(2, 1.0))
    best = jgt.most_likely(jgt.ising(COMPLETE, -1.0, np.zeros(60)), seconds=0.1)
    assert (best.solver, best.assignment.sum()) == ("recombine", 30)


@pytest.mark.optimised
def test_the_choice_moves_on_when_no_particle_survives():
    edges = np.random.default_rng(0).integers(400, size=(880, 2))
    model = jgt.potts(edges[edges[:, 0] != edges[:, 1]], -np.inf, np.zeros((400, 3)))
    assert for_marginals(model, None)[0].name == "mini_buckets"
    assert jgt.solve(model, steps=1).solver == "tempering"


def test_recombination_on_a_chain_with_weak_distant_links():
    edges, random = COMPLETE[COMPLETE[:, 1] < 16], np.random.default_rng(0)
    model = jgt.ising(edges, random.normal(size=120) / np.ptp(edges, axis=1) ** 3.0, np.zeros(16))
    found = jgt.most_likely(model, jgt.Recombination(2, rounds=1), key=KEY, steps=20)
    assert_allclose(found.value, enumerate_model(model).scores.max(), atol=1e-5)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_boundary_mps_lowers_without_the_host(platform):
    # JAX builds a TPU's SVD while it lowers, which is after a local `enable_x64` has ended.
    with jax.enable_x64(platform == "tpu"):
        grid = jgt.ising_grid(4, 1.0)
        run = jax.jit(lambda w: jgt.solve(grid.replace(weights=w), "boundary_mps").marginals)
        exported = jax.export.export(run, platforms=[platform])(grid.weights)
    assert "callback" not in exported.mlir_module()


def test_mini_buckets_past_their_limit_are_refused_before_they_allocate():
    with pytest.raises(ValueError, match=r"over 2\^28; lower the width"):
        jgt.solve(jgt.ising_grid((19, 400), 1.0), jgt.MiniBuckets(width=20, particles=0))
