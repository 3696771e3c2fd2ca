import json

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY, random_model
from tests.succinct.games import KINDS, product, random_game, true_regrets

CHICKEN = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
# Learning cycles here, ever more slowly.
SHAPLEY = jgt.normal_form([np.roll(np.eye(3), 1, 0), np.roll(np.eye(3), 1, 1)])


def nash_gap(table, found):
    return true_regrets(table, product(found.strategies, table.shape[1:]), "nash").max()


@pytest.mark.parametrize("kind", ["polymatrix", "hypermatrix", "symmetric", "sparse"])
def test_nash_against_the_normal_form(kind):
    for seed in range(1 if kind == "sparse" else 10):
        game, table = random_game(kind, seed)
        found = jgt.nash(game, key=KEY)
        assert found.converged
        assert nash_gap(table, found) < 1e-5
        assert_allclose(found.gap, nash_gap(table, found), atol=1e-6)


def test_a_batch_of_polymatrix_games_and_a_search_that_is_cut_short():
    blocks = np.random.default_rng(0).normal(size=(20, 12, 12, 3, 3)).astype(np.float32)
    blocks *= 1 - np.eye(12, dtype=np.float32)[:, :, None, None]

    @jax.jit
    def search(steps):
        return jax.vmap(lambda x: jgt.nash(jgt.polymatrix(None, x), key=KEY, steps=len(steps)))(
            blocks
        )

    for steps in (10_000, 2):
        found = search(np.zeros(steps))
        payoffs = np.einsum("gijab,gjb->gia", blocks.astype(float), found.strategies)
        gaps = (payoffs.max(axis=2) - (payoffs * found.strategies).sum(axis=2)).max(axis=1)
        assert_allclose(found.gap, gaps, atol=1e-5)
        assert found.converged.tolist() == (gaps < 1e-4).tolist()
        assert found.converged.all() == (steps > 2)


def test_a_large_zero_sum_game():
    random, ring = np.random.default_rng(0), np.arange(800)
    edges, tables = np.c_[ring, np.roll(ring, 1)], random.normal(size=(800, 2, 2))
    game = jgt.polymatrix(np.r_[edges, edges[:, ::-1]], np.r_[tables, -tables.swapaxes(1, 2)])
    found = jgt.nash(game, tol=1e-2)
    assert (found.method, found.converged) == ("regret matching", True)
    assert jgt.gap(game, found.strategies) < 1e-2


def test_a_symmetric_equilibrium_of_many_players():
    """Each action beats the next, and the mixture that evens that out is (1, 1, 2) / 4."""
    cycle = np.array([[0, 2, -1], [-2, 0, 1], [1, -1, 0]])
    found = jgt.nash(jgt.symmetric(100, lambda others: others @ cycle.T, 3))
    assert_allclose(found.strategies, [[0.25, 0.25, 0.5]] * 100, atol=1e-5)


def test_scale_and_flat_games():
    table = random_game("normal", 4)[1]
    small, large = (jgt.nash(jgt.normal_form(scale * table)).strategies for scale in (1e-3, 1e3))
    assert_allclose(small, large, atol=1e-5)
    flat = jgt.normal_form(np.full((2, 3, 3), 7))
    for found in (jgt.nash(flat), jax.jit(jgt.nash)(flat), jgt.correlated(flat, key=KEY)):
        assert found.converged
        assert [jgt.gap(flat, found, concept) for concept in ("nash", "ce", "cce")] == [0] * 3


def test_chicken():
    game, lights = jgt.normal_form(CHICKEN), np.array([[1, 1], [1, 0]]) / 3
    assert jgt.gap(game, lights, "ce") == 0
    assert (lights * CHICKEN).sum(axis=(1, 2)).tolist() == [5, 5]
    assert_allclose(jgt.correlated(game, solver="lp").payoffs, [5.25, 5.25])


@pytest.mark.parametrize("kind", KINDS[:1] + KINDS[3:6])
def test_samples_of_play_bear_out_its_certificate(kind):
    game, table = random_game(kind, 1)
    found = jgt.correlated(game, key=KEY, steps=200, tol=0)
    joint = np.zeros(game.sizes)
    np.add.at(joint, tuple(np.array(found.sample(100_000, key=KEY)).T), 1e-5)
    assert_allclose(true_regrets(table, joint, "ce"), found.regrets, atol=0.015)
    assert_allclose((table * joint).sum(axis=(1, 2, 3, 4)), found.payoffs, atol=0.015)
    assert jgt.correlated(game, key=KEY).converged


@pytest.mark.parametrize(("concept", "solver"), [("ce", None), ("cce", None), ("ce", "mw_sr")])
def test_a_replay_follows_cycling_play(concept, solver):
    found = jgt.correlated(SHAPLEY, concept, solver, key=KEY, steps=3000, tol=0)
    joint, samples = np.array(found.factor_marginals[0], float), found.sample(50_000, key=KEY)
    assert_allclose(found.regrets, true_regrets(SHAPLEY.table(), joint, concept), atol=1e-5)
    # Blum and Mansour's bound on swap regret is of the order of k sqrt(ln k / T).
    assert found.gap < (0.03 if solver is None else 6 * np.sqrt(np.log(3) / 3000))
    assert_allclose(
        np.bincount(samples @ np.array([3, 1]), minlength=9) / 5e4, joint.ravel(), atol=0.01
    )


def test_a_rule_reports_the_gap_of_its_play_on_a_model():
    model = random_model(0, [(0, 1), (1, 0)], 2, strength=2)
    solution = jgt.solve(model, "mw_er_cf", key=KEY, steps=200)
    joint = np.array(solution.edge_marginals[0], float)
    for concept in ("ce", "cce"):
        expected = true_regrets(jgt.induced_game(model).table(), joint, concept)
        assert_allclose(jgt.regrets(model, solution, concept), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("solver", "limit"), [("fictitious_play", 0.03), ("omw", 1e-4), ("prm", 5e-3)]
)
def test_rules_solve_a_zero_sum_game(solver, limit):
    table = np.random.default_rng(2).normal(size=(3, 4))
    game = jgt.normal_form([table, -table])
    assert jgt.gap(game, jgt.solve(game, solver)) < limit


def test_descent_narrows_the_gap_of_a_failed_search_within_its_steps():
    game = jgt.polymatrix(None, np.random.default_rng(0).normal(size=(40, 40, 3, 3)))
    search = jax.jit(jgt.nash, static_argnames="steps")(game, steps=60)
    brief, longer = (jgt.nash(game, steps=steps) for steps in (1, 60))
    assert longer.method == "pivoting and descent"
    assert longer.gap < min(search.gap, brief.gap) / 2


def test_gambits_games(data):
    known = json.loads((data / "games" / "known_equilibria.json").read_text())
    for path in sorted(data.glob("games/*.nfg")):
        game = jgt.read(path)
        table, found = game.table(), jgt.nash(game)
        assert nash_gap(table, found) <= 1e-5 * np.ptp(table), path.name
        listed = known.get(path.name, {})
        for strategies in listed.get("all", listed.get("some", [])):
            assert jgt.gap(game, strategies) < 1e-7
        if "all" in listed:
            assert abs(np.array(listed["all"]) - found.strategies).max(axis=(1, 2)).min() < 1e-5
