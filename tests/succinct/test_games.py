import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY
from tests.succinct.games import KINDS, product, random_game, random_strategies, true_regrets


def true_payoffs(table, strategies):
    found = np.zeros(np.shape(strategies))
    for player, size in enumerate(table.shape[1:]):
        for action in range(size):
            joint = product(strategies, table.shape[1:])
            found[player, action] = (joint * table[player].take([action], player)).sum()
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_payoffs_and_gaps_equal_the_normal_form(kind):
    for seed in range(3):
        game, table = random_game(kind, seed)
        assert_allclose(game.table(), table, atol=1e-6)
        mixed = random_strategies(game.sizes, seed)
        assert_allclose(game.payoffs(mixed), true_payoffs(table, mixed), atol=1e-5)
        pure = mixed.argmax(axis=1)
        for play, rows in ((mixed, mixed), (pure, np.eye(3)[pure])):
            expected = true_regrets(table, product(rows, game.sizes), "nash")
            assert_allclose(jgt.regrets(game, play, "nash"), expected, atol=1e-6)
        joint = np.random.default_rng(seed).dirichlet(np.ones(table[0].size)).reshape(game.sizes)
        for concept in ("ce", "cce"):
            expected = true_regrets(table, joint, concept)
            assert_allclose(jgt.regrets(game, joint, concept), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["hypermatrix", "symmetric", "sparse"])
@pytest.mark.parametrize("solver", ["gs", "mw_sr"])
def test_a_batch_equals_a_loop(kind, solver):
    game, keys = random_game(kind)[0], jax.random.split(KEY)
    batch = jgt.solve(
        jgt.stack([jax.tree.map(lambda x: -x, game), game]), solver, key=keys, steps=40
    )
    assert_allclose(batch.marginals[1], jgt.solve(game, solver, key=keys[1], steps=40).marginals)
    assert not batch.marginals[:, np.arange(3) >= game.sizes[:, None]].any()


@pytest.mark.parametrize("kind", ["hypermatrix", "symmetric", "sparse"])
def test_a_step_of_smooth_fictitious_play(kind):
    game, table = random_game(kind)
    start = random_strategies(game.sizes)
    after = jgt.solve(game, jgt.SmoothFictitiousPlay(0.7), start=start, steps=1).marginals
    weights = np.exp(0.7 * true_payoffs(table, start)) * (start > 0)
    assert_allclose(2 * after - start, weights / weights.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_what_rules_see_of_pure_play(kind):
    game, table = random_game(kind)
    actions = np.eye(3)[random_strategies(game.sizes, 5).argmax(axis=1)]
    for sequential in (False, True):
        prepared = game.game(sequential)
        baseline, advantages = jax.jit(type(prepared).payoffs)(prepared, prepared.seat(actions) > 0)
        seen = np.vstack([baseline, baseline + advantages]).T[prepared.layout.seats]
        assert_allclose(np.nan_to_num(seen, neginf=0), true_payoffs(table, actions), atol=1e-5)


def test_hundreds_of_symmetric_players():
    game = jgt.symmetric(300, lambda others: -others * [1, 2, 3], 3)
    mixed = random_strategies(game.sizes)
    assert_allclose(game.payoffs(mixed), (mixed - mixed.sum(axis=0)) * [1, 2, 3], rtol=1e-4)
    with pytest.raises(ValueError, match=r"about 10\^145.6 payoffs"):
        jgt.normal_form(game)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: jgt.polymatrix([(0, 0)], np.eye(2)), "joins player 0 to itself"),
        (lambda: jgt.polymatrix([(0, 1)], np.ones((2, 2, 2))), r"needs \(1, 2, 2\)"),
        (lambda: jgt.polymatrix([(0, 2)], np.eye(2), [2, 2]), r"edges\[0, 1\] is 2"),
        (lambda: jgt.polymatrix([(0, 1)], [[[0, np.inf], [0, 0]]]), "is inf"),
        (lambda: jgt.hypermatrix([2], [((), 1.0)]), "must list the player"),
        (lambda: jgt.graphical([[1], [0]], [np.eye(2), np.eye(3)]), r"terms\[0\] has shape"),
        (lambda: jgt.normal_form(np.ones((3, 2, 2))), "not .n, k_1"),
        (lambda: jgt.sparse_game([2, 2], [[0, 1], [0, 1]], np.eye(2)), "repeats profiles"),
        (lambda: jgt.symmetric(3, np.ones((2, 2))), r"needs \(3, 2\)"),
        (lambda: jgt.symmetric(500, np.negative, 6), "the limit"),
        (lambda: jgt.gap(random_game("normal")[0], [0, 2, 0, 0]), "no such action"),
        (lambda: jgt.gap(random_game("symmetric")[0], np.ones((4, 3)) / 3, "pure"), "is mixed"),
        (lambda: jgt.solve(random_game("normal")[0], "bp"), "needs a model"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()
