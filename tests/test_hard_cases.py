"""Small inputs of the kinds that break inference tools, in float32 with default settings."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import DISTINCT, KEY, MAXIMISERS, enumerate_model

CHAIN = [(0, 1), (1, 2)]
COMPONENTS = jgt.ising([(0, 1), (2, 3)], [1, -1], [0.3, 0, -0.2, 0, 0.5])
# Each is a forest, so BP and TRW are exact too.
FORESTS = {
    "strong": (jgt.ising(CHAIN, [500, 500], [0.1, 0, 0]), [0.549834] * 3, 1000.698),
    "integer": (jgt.ising(np.zeros((0, 2), int), [], np.array([1])), [0.880797], 1.126928),
    "components": (COMPONENTS, [0.645656, 0.610931, 0.401312, 0.575160, 0.731059], 4.517621),
    "free": (jgt.ising([(0, 1)], [1], np.zeros(4)), [0.5] * 4, 3.206369),
    "no edges": (jgt.ising([], [], np.zeros(4)), [0.5] * 4, 2.772589),
    "repeated": (jgt.ising([(0, 1), (1, 0)], [0.5, 0.5], [0.3, 0]), [0.645656, 0.610931], 1.864416),
    "evidence": (
        jgt.ising(CHAIN, [1, 1], np.zeros(3)).observe({0: 1}),
        [1, 0.880797, 0.790013],
        2.253856,
    ),
}


@pytest.mark.parametrize("solver", [None, "bp", "trw"])
@pytest.mark.parametrize("case", FORESTS)
def test_forests(case, solver):
    model, marginals, log_z = FORESTS[case]
    solution = jgt.solve(model, solver)
    assert solution.converged
    assert_allclose(solution.marginals[:, 1], marginals, atol=2e-6)
    assert_allclose(solution.log_z, log_z, rtol=1e-6)


@pytest.mark.parametrize("solver", DISTINCT)
def test_players_without_edges_or_payoffs(solver):
    steps = 4 if solver in MAXIMISERS | {"mini_buckets"} else 4000
    solution = jgt.solve(FORESTS["no edges"][0], solver, key=KEY, steps=steps)
    assert solution.edge_marginals.shape == (0, 2, 2)
    assert solution.status != jgt.Status.NON_FINITE
    assert_allclose(solution.marginals.sum(axis=1), 1, atol=1e-6)
    if solver not in MAXIMISERS:
        assert_allclose(solution.marginals, 0.5, atol=0.04)


@pytest.mark.parametrize("solver", ["exact", "bp"])
def test_long_chain(solver):
    solution = jgt.solve(jgt.ising_grid((2000,), weights=4), solver)
    assert_allclose(solution.log_z, 7997.3636, atol=1e-3)


@pytest.mark.optimised
def test_long_run():
    solution = jgt.solve(jgt.ising([], [], [20]), "gs", key=KEY, steps=20_000_000)
    assert solution.marginals.tolist() == [[0, 1]]
    assert solution.state.tally.actions.item() == solution.steps == 20_000_000


def test_components_have_a_map():
    assert jgt.map_on_tree(COMPONENTS).tolist() == [1, 1, 0, 1, 1]


def test_oscillation():
    model = jgt.ising_from_matrix(-2 * (1 - np.eye(4)), 0.1)
    assert jgt.solve(model, jgt.BeliefPropagation(0.0)).status == jgt.Status.OUT_OF_STEPS
    damped = jgt.solve(model, "bp")
    assert damped.converged
    assert_allclose(damped.marginals[:, 1], 0.500615, atol=2e-6)
    assert_allclose(jgt.solve(model).marginals[:, 1], 0.501199, atol=2e-6)


def test_odd_cycle():
    triangle = jgt.ising([*CHAIN, (2, 0)], -1, np.zeros(3))
    lower, exact, upper = (jgt.solve(triangle, name).log_z for name in ("mf", "exact", "trw"))
    assert_allclose(exact, 2.797846, atol=1e-6)
    assert lower <= exact <= upper


@pytest.mark.parametrize("start", [[0, 0], [0, 1], [1, 0], [1, 1]])
def test_update_order(start):
    pair = jgt.ising([(0, 1)], [4], [0, 0])
    table = jgt.solve(pair, "gs", key=KEY, start=start, steps=400_000).edge_marginals[0]
    assert_allclose(2 * np.trace(table) - 1, 0.999329, atol=2.5e-4)


def test_ties():
    pair = jgt.ising([(0, 1)], [-1], [0, 0])
    table = jgt.solve(pair, "fp_ce", key=KEY, steps=4000).edge_marginals[0]
    assert_allclose(table, [[0, 0.5], [0.5, 0]], atol=0.03)
    assert jgt.solve(pair, "best_response").marginals[:, 1].tolist() in ([0, 1], [1, 0])


def test_too_wide():
    model = jgt.ising_from_matrix(1 - np.eye(45))
    with pytest.raises(jgt.TooWideError, match=r"width 44 .* 5\.6e\+14 bytes.* bp or gs"):
        jgt.solve(model, "exact")
    assert jgt.solve(model, steps=1).solver == "tempering"


def ring_and_hub(size):
    nodes = np.arange(size)
    return np.r_[np.c_[nodes, np.roll(nodes, 1)], np.c_[nodes, np.full(size, size)]]


@pytest.mark.parametrize("solver", ["gs", "mw_er", "bp", "trw", "fp_ce"])
@pytest.mark.parametrize(
    "edges", [[(0, leaf) for leaf in range(1, 1001)], ring_and_hub(200_000)], ids=["star", "wheel"]
)
def test_hubs_cost_memory_in_proportion_to_the_edges(edges, solver):
    model = jgt.ising(edges, 0.01, np.full(np.max(edges) + 1, 0.1))
    solution = jgt.solve(model, solver, key=KEY, steps=2)
    held = jax.tree.leaves((jgt.SOLVERS[solver].prepare(model), solution.state))
    assert sum(leaf.nbytes for leaf in held) < 150 * len(edges)
    assert np.isfinite(solution.marginals).all()


@pytest.mark.parametrize("solver", ["exact", "bp"])
def test_a_star_by_hand(solver):
    star = jgt.ising([(0, leaf) for leaf in range(1, 1001)], 0.05, np.full(1001, 0.01))
    hub = np.array([-0.01, 0.01]) + 1000 * np.log(2 * np.cosh(0.01 + np.array([-0.05, 0.05])))
    solution = jgt.solve(star, solver)
    assert_allclose(solution.log_z, np.logaddexp(*hub), rtol=1e-6)
    assert_allclose(solution.marginals[0], np.exp(hub - np.logaddexp(*hub)), atol=2e-5)


def test_large_models_are_built_and_refused_by_exact():
    sides = np.stack(np.meshgrid(np.arange(784), 784 + np.arange(500)), axis=-1)
    for model, width in (
        (jgt.ising(sides.reshape(-1, 2), 0.1, np.zeros(1284)), 500),
        (jgt.ising_grid(1000, 0.1), 1000),
    ):
        with pytest.raises(jgt.TooWideError, match=f"width {width} "):
            jgt.solve(model, "exact")


def test_gradient():
    gradient = jax.grad(lambda model: jgt.solve(model).log_z)(jgt.ising([(0, 1)], [1], [0, 0]))
    assert_allclose(gradient.weights, [0.761594], atol=1e-6)


@pytest.mark.parametrize("solver", ["gs", "mf", "best_response", "fp_ce", "mw_er", "mw_sr", "nr"])
def test_evidence_reaches_the_neighbours(solver):
    model = jgt.ising(CHAIN, [1, 1], np.zeros(3))
    for state in (0, 1):
        solution = jgt.solve(
            model.observe({0: state}),
            solver,
            key=KEY,
            start=[state] * 3 if solver == "best_response" else None,
        )
        assert solution.marginals[0, state] == 1
        if solver == "gs":
            assert_allclose(
                solution.marginals, enumerate_model(model, {0: state}).marginals, atol=0.03
            )
        strong = jgt.solve(model.replace(weights=[5, 1]).observe({0: state}), solver, key=KEY)
        assert strong.marginals[1, state] > 0.8


@pytest.mark.parametrize(
    "call",
    [
        lambda: jgt.action_counts(1000, 12),
        lambda: jgt.most_likely(COMPONENTS, jgt.BeamSearch(beam=2**29)),
        lambda: jgt.solve(COMPONENTS, jgt.MiniBuckets(particles=2**29), key=KEY),
    ],
)
def test_huge_requests_are_refused(call):
    with pytest.raises(ValueError, match=r"2\^(29|30)"):
        call()
