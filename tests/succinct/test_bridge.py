"""Properties 1 to 5 and Remark 1 of Wang's thesis (2017, chapter III), by enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import entr

import jgt
from tests.oracles import KEY, all_scores, enumerate_factors, random_factors
from tests.succinct.games import KINDS, product, random_game, true_regrets

SIZES, FACTORS, _ = random_factors(7, count=5, largest=3, zeros=0)
MODEL, TRUTH = jgt.factor_graph(SIZES, FACTORS), enumerate_factors(SIZES, FACTORS)
PLAYERS = range(len(SIZES))


def assert_potential(table, potential):
    for player, payoffs in enumerate(table):
        assert_allclose(np.ptp(payoffs - potential, axis=player), 0, atol=1e-5)


def test_1_the_game_is_no_larger_than_the_model():
    leaves = 60
    star = jgt.pairwise([(0, i + 1) for i in range(leaves)], np.eye(3), np.zeros((leaves + 1, 3)))
    assert star.game().entries.size == 9 * leaves + 1


def test_2_the_score_is_the_potential():
    game = jgt.induced_game(MODEL)
    assert_potential(game.table(), TRUTH.logs)
    assert jgt.is_potential(game)
    assert_allclose(all_scores(jgt.induced_model(game)), TRUTH.logs - TRUTH.logs.flat[0], atol=1e-5)


def test_remark_1_pure_equilibria_are_the_local_maxima():
    local = np.all([TRUTH.logs.max(i, keepdims=True) == TRUTH.logs for i in PLAYERS], axis=0)
    stable = [jgt.gap(MODEL, x, "pure") == 0 for x in np.ndindex(*SIZES)]
    assert local.ravel().tolist() == stable
    found = jgt.nash(MODEL, key=KEY)
    assert (found.strategies.max(axis=1).min(), found.gap) == (1, 0)
    assert local[*found.strategies.argmax(axis=1)]


def test_3_to_5_equilibria_are_variational_optima():
    mixing = jgt.ising([(0, 1), (1, 2)], [1.0, 0.5], [0.2, -0.1, 0.1])
    logs = all_scores(mixing) - np.logaddexp.reduce(all_scores(mixing).ravel())
    # The CE of least welfare, and a mixed equilibrium, are the ones that put this to a test.
    table = jgt.induced_game(mixing).table()
    others = [-3 * table.sum(axis=0).mean(i, keepdims=True) for i in range(3)]
    spread = [np.broadcast_to(x, (2, 2, 2)) for x in others]
    correlated = np.array(jgt.correlated(jgt.normal_form(table + spread), solver="lp").joint, float)
    independent = product([[0.7, 0.3], [0.6, 0.4], [0, 1]], [2] * 3)
    assert true_regrets(table, independent, "nash").max() < 1e-6

    def divergence(q):
        return -(q * logs).sum() - entr(q).sum()

    for q in (correlated, independent):
        for player in range(3):
            rest = q.sum(axis=player, keepdims=True)
            owns = [np.array([p, 1 - p]) for p in np.linspace(0, 1, 11)]
            moved = [np.moveaxis(np.moveaxis(rest, player, -1) * own, -1, player) for own in owns]
            assert -(q * logs).sum() <= min(-(x * logs).sum() for x in moved) + 1e-6
            best = min(divergence(x) + entr(own).sum() for x, own in zip(moved, owns, strict=True))
            bound = best - (entr(q).sum() - entr(rest).sum())
            assert divergence(q) <= bound + 1e-6
            assert q is correlated or abs(divergence(q) - bound) < 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_a_random_game_has_no_potential(kind):
    assert not jgt.is_potential(random_game(kind)[0])
    with pytest.raises(ValueError, match="no exact potential"):
        jgt.induced_model(random_game(kind)[0])


def test_potentials_behind_terms_that_differ():
    random = np.random.default_rng(0)
    common = random.normal(size=(2, 3, 2))
    table = np.array(
        [common + random.normal(size=common.shape).sum(i, keepdims=True) for i in range(3)]
    )
    assert_potential(table, all_scores(jgt.induced_model(jgt.normal_form(table))))
    table[2, 1, 2, 1] += 1e-3
    assert not jgt.is_potential(jgt.normal_form(table))
    congestion = jgt.symmetric(4, lambda others: -(others**2) * [1, 2, 3], 3)
    assert_potential(congestion.table(), all_scores(jgt.induced_model(congestion)))


def test_hard_zeros_and_evidence_stay_out_of_equilibria():
    sizes, factors, _ = random_factors(3, count=4, zeros=0.2)
    model = jgt.factor_graph(sizes, factors)
    model = model.observe({0: int(jgt.most_likely(model).assignment[0])})
    joint = jgt.correlated(model, solver="lp").joint
    assert not joint[all_scores(model) == -np.inf].any()
