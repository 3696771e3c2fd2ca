import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import (
    dense_couplings,
    enumerate_model,
    hub_edges,
    random_edges,
    random_forest,
    random_model,
)


@pytest.mark.parametrize("seed", range(5))
def test_bp_is_exact_on_forests(seed):
    for strength in (1, 8, 300):
        model = random_model(seed, random_forest(seed, 12), 12, strength)
        solution, truth = jgt.solve(model, "bp"), enumerate_model(model)
        assert solution.converged
        assert_allclose(solution.marginals, truth.marginals, atol=1e-5)
        assert_allclose(solution.edge_marginals, truth.edge_marginals, atol=1e-5)
        assert_allclose(solution.log_z, truth.log_z, rtol=2e-6)


def plain_messages(model, rho, damping, steps):
    """Dense cavity fields in float64. `fields[i, j]` goes from j to i."""
    weights, biases = dense_couplings(model), np.array(model.biases, float)
    shares = dense_couplings(model.replace(weights=rho))
    scaled, fields = weights / np.where(shares > 0, shares, 1), np.zeros_like(weights)
    for _ in range(steps):
        cavities = ((biases + (shares * fields).sum(axis=1))[:, None] - fields).T
        fresh = np.logaddexp(cavities + scaled, -cavities - scaled) - np.logaddexp(
            cavities - scaled, scaled - cavities
        )
        fields = damping * fields + (1 - damping) * fresh / 2
    return (1 + np.tanh(biases + (shares * fields).sum(axis=1))) / 2


@pytest.mark.parametrize("rho", [None, 0.55, "each"])
@pytest.mark.parametrize("edges", [jgt.grid_edges(5), hub_edges(0, 200)], ids=["grid", "hubs"])
def test_both_arithmetics_follow_a_plain_oracle(edges, rho):
    if rho == "each":
        rho = np.random.default_rng(0).uniform(0.3, 1, len(edges))
    # Weak couplings at damping 1/2 run in odds; the others in logarithms.
    for strength, damping in (0.3, 0.5), (0.3, 0.2), (12, 0.5):
        model = random_model(0, edges, edges.max() + 1, strength)
        solver = jgt.BeliefPropagation(damping) if rho is None else jgt.TreeReweighted(damping, rho)
        expected = plain_messages(model, 1.0 if rho is None else rho, damping, 6)
        assert_allclose(
            jgt.solve(model, solver, steps=6, tol=0).marginals[:, 1], expected, atol=2e-5
        )


def test_odds_hold_up_to_the_edge_of_their_range():
    base = jgt.ising_grid(4, 1.0, 1.0, periodic=True)
    for weight in np.linspace(6, 12, 25):
        solution = jgt.solve(base.replace(weights=weight), "bp")
        assert solution.converged
        assert_allclose(solution.log_z, 32 * weight + 16, rtol=1e-6)


@pytest.mark.parametrize("k", [2, 3])
def test_a_hub_is_exact_however_sure_it_is(k):
    """The hub's belief leaves the range of floats long before its messages do."""
    star, random = [(0, leaf) for leaf in range(1, 201)], np.random.default_rng(0)
    for weight in (0.1, 3, 9, 20, 20.7, 23, 40):
        for lean in (0, 5):
            unaries = random.normal(size=(201, k)) + lean * np.eye(k)[0]
            model = jgt.potts(star, weight * random.choice([1, 1, -1], 200), unaries)
            found, truth = (jgt.solve(model, name) for name in ("bp", "exact"))
            assert found.converged
            assert_allclose(found.edge_marginals, truth.edge_marginals, atol=3e-4)


def test_a_state_from_a_stronger_model_is_safe():
    strong = jgt.ising_grid(4, 60.0, 1.0)
    weak = strong.replace(weights=0.1)
    warm = jgt.solve(weak, "bp", state=jgt.solve(strong, "bp").state)
    assert_allclose(warm.marginals, jgt.solve(weak, "bp").marginals, atol=1e-5)


@pytest.mark.parametrize("density", [0.2, 0.5, 1.0])
def test_trw_is_an_upper_bound(density):
    for seed in range(8):
        model = random_model(seed, random_edges(0, 10, density), 10, strength=0.2 * (1 + seed))
        solution = jgt.solve(model, "trw", steps=1_000_000)
        assert (solution.converged, solution.log_z_kind) == (True, "upper bound")
        assert solution.log_z >= enumerate_model(model).log_z - 1e-5


@pytest.mark.parametrize(("name", "method"), [("bp", "BP_PARALL"), ("mf", "MF_NAIVE_UNI")])
def test_against_libdai(name, method, data):
    model = jgt.read(data / "libdai" / "testfast.fg")
    report = (
        (data / "libdai" / "testfast.out").read_text().partition(f"\n{method} ")[2].splitlines()
    )
    expected = [re.findall(r"\d\.\d+e.\d+", line) for line in report[1:17]]
    solution = jgt.solve(model, name)
    assert_allclose(solution.marginals, np.array(expected, float), atol=6e-5)
    assert_allclose(
        solution.log_z - jgt.solve(model, "exact").log_z,
        float(report[0].split()[4]),
        rtol=5e-4,
        atol=5e-6,
    )
