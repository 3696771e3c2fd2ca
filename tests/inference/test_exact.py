import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jgt
from jgt.games.arithmetic import Logs
from jgt.inference.elimination import schedule, tiles
from jgt.inference.elimination.plan import Planner
from jgt.inference.elimination.program import eliminate
from jgt.inference.elimination.semirings import Linear, Logarithmic
from tests.oracles import (
    KEY,
    copies_in_loops,
    enumerate_model,
    hub_edges,
    random_edges,
    random_model,
)


def assert_exact(solution, truth):
    assert solution.converged
    assert_allclose(solution.marginals, truth.marginals, atol=1e-6)
    assert_allclose(solution.edge_marginals, truth.edge_marginals, atol=1e-6)
    assert_allclose(solution.log_z, truth.log_z, rtol=1e-6, atol=1e-6)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 14), st.sampled_from([0.1, 0.3, 0.6, 1.0]))
def test_against_enumeration(seed, size, density):
    for strength in (1, 30, 2000):
        model = random_model(seed, random_edges(seed, size, density), size, strength)
        assert_exact(jgt.solve(model, "exact"), enumerate_model(model))


def test_evidence_against_enumeration():
    model, evidence = random_model(0, random_edges(0, 10, 0.5), 10), {0: 1, 3: 0, 4: 0, 9: 1}
    assert_exact(jgt.solve(model.observe(evidence)), enumerate_model(model, evidence))


def test_every_scale_of_frustration_in_one_batch():
    """Somewhere on the way plain float64 underflows, and that must never go unnoticed."""
    edges = jgt.grid_edges((3, 4), periodic=True)
    signs = np.random.default_rng(0).choice([-1, 1], len(edges))
    base = random_model(0, edges, 12)
    models = [base.replace(weights=signs * w) for w in np.geomspace(5, 800, 40)]
    batch = jgt.solve(jgt.stack(models))
    for index, model in enumerate(models):
        truth = enumerate_model(model)
        assert_exact(jgt.solve(model), truth)
        assert_allclose(batch.marginals[index], truth.marginals, atol=1e-6)


@pytest.mark.parametrize("semiring", [Linear(), Logarithmic(Logs())], ids=["linear", "log"])
@pytest.mark.parametrize("seed", range(5))
def test_small_tiles_and_checkpoints_on_any_factors(seed, semiring, monkeypatch):
    monkeypatch.setattr(tiles, "_LARGEST_TILE", 8)
    monkeypatch.setattr(schedule, "_KEEP_ALL", 0)
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 4, 10).tolist()
    scopes = [random.choice(10, random.integers(1, 4), replace=False).tolist() for _ in range(14)]
    tables = [-random.random([sizes[v] for v in scope]) for scope in scopes]
    plan = Planner(sizes, scopes, random.permutation(10).tolist(), stepwise=False).plan()
    assert len(plan.order) > 2 * len(plan.tiles.product) > 2 * len(plan.rows)

    joint = np.einsum(
        *itertools.chain(*zip(map(np.exp, tables), scopes, strict=True)),
        *itertools.chain(*[(np.ones(k), [v]) for v, k in enumerate(sizes)]),
        range(10),
    )
    expected = np.concatenate(
        [np.einsum(joint / joint.sum(), range(10), scope).ravel() for scope in scopes]
    )
    with jax.enable_x64(True):
        flat = jnp.concatenate([table.ravel() for table in tables])
        log_z, marginals, _ = jax.jit(eliminate, static_argnums=0)(semiring, plan, flat)
    assert_allclose(log_z, np.log(joint.sum()), atol=1e-12)
    assert_allclose(marginals, expected, atol=1e-12)


def test_a_frustrated_grid_against_the_transfer_matrix():
    side = 10
    model = jgt.random_grid(KEY, side, "constant", 4.0)
    across, down = np.split(np.array(model.weights, float), 2)
    rows = 2.0 * np.array(list(itertools.product((0, 1), repeat=side))) - 1
    own = (
        rows @ np.array(model.biases, float).reshape(side, side).T
        + (rows[:, 1:] * rows[:, :-1]) @ across.reshape(side, -1).T
    )
    front = own[:, 0]
    for row, weights in enumerate(down.reshape(-1, side), 1):
        front = np.logaddexp.reduce(front[:, None] + rows * weights @ rows.T) + own[:, row]
    solution = jgt.solve(model)
    assert_allclose(solution.log_z, np.logaddexp.reduce(front), rtol=1e-6)
    assert_allclose(
        solution.marginals[-side:, 1],
        np.exp(front - np.logaddexp.reduce(front)) @ (rows > 0),
        atol=1e-6,
    )


def test_checkpoints_keep_a_wide_grid_within_the_limit():
    model = jgt.ising_grid(20, 1.0)
    assert jgt.Exact(memory=2**27, work=1).fits(model)
    with pytest.raises(jgt.TooWideError, match=r"width 20 .* limit of 6\.7e\+07"):
        jgt.solve(model, jgt.Exact(memory=2**26, work=1))


@pytest.mark.optimised
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    "edges",
    [jgt.grid_edges(12), jgt.grid_edges((3000,)), hub_edges(0, 55), random_edges(0, 16, 1.0)],
    ids=["grid", "chain", "hubs", "complete"],
)
def test_an_instruction_does_not_copy_the_arena(edges, batch):
    model = random_model(0, edges, edges.max() + 1)
    arena = jgt.Exact().prepare(model)[1].arena
    copies = copies_in_loops(lambda models: jgt.solve(models).marginals, jgt.stack([model] * batch))
    assert max(copies, default=0) < min(arena, 3000)


def test_float32_gradients_under_jit_and_vmap():
    models = jgt.stack(
        [random_model(seed, random_edges(0, 6, 0.7), 6, 10.0**seed) for seed in range(4)]
    )
    gradient = jax.jit(jax.vmap(jax.grad(lambda model: jgt.solve(model).marginals[0, 1])))(models)
    for index in range(4):
        truth = enumerate_model(jax.tree.map(lambda leaf, index=index: leaf[index], models))
        spins, chances = 2 * truth.states - 1, np.exp(truth.scores - truth.log_z)
        covariance = (chances * (truth.states[:, 0] - truth.marginals[0, 1])) @ spins
        assert_allclose(gradient.biases[index], covariance, atol=1e-6)
