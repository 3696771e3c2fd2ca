import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt


def problem(seed, low=0.0):
    random = np.random.default_rng(seed)
    r = random.uniform(low, 1, (4, 4, 3, 3)) * (1 - np.eye(4))[:, :, None, None]
    return random.dirichlet(np.ones(3), 4), r


def test_the_update_of_rosenfeld_hummel_and_zucker():
    p, r = problem(0)
    p[0] = 0, 0.3, 0.7
    found = jgt.relax(p, r, steps=20, tol=0).marginals
    edges = np.argwhere(1 - np.eye(4))
    assert_allclose(jgt.relax(p, r[*edges.T], edges, steps=20, tol=0).marginals, found, atol=1e-6)
    for _ in range(20):
        p = p * np.einsum("ijlm,jm->il", r, p)
        p /= p.sum(axis=1, keepdims=True)
    assert_allclose(found, p, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_symmetric_consistency_never_falls(seed):
    p, r = problem(seed, low=-(seed % 2))
    r = r + r.transpose(1, 0, 3, 2)
    found = jgt.relax(p, r, steps=3000, record=3)
    averages = np.einsum("til,ijlm,tjm->t", found.history.marginals, r, found.history.marginals)
    assert np.diff(averages).min() > -1e-5
    judged = jgt.consistency(found.marginals, r)
    assert found.converged & judged.consistent & judged.strict
    assert_allclose(judged.average, averages[-1], atol=1e-4)


def test_consistent_labelings_are_the_nash_equilibria():
    r = problem(1, low=-1)[1].round()
    game, verdicts = jgt.labeling_game(r, (4, 3)), set()
    for x in itertools.product(range(3), repeat=4):
        p = np.eye(3)[list(x)]
        support = np.einsum("ijlm,jm->il", r, p)
        rivals = (support >= support[range(4), x][:, None]).sum(axis=1)
        stable = (support[range(4), x] == support.max(axis=1)).all()
        judged = jgt.consistency(p, r)
        assert judged.consistent == stable == (jgt.gap(game, x, "pure") == 0)
        assert judged.strict == (rivals == 1).all()
        verdicts.add((bool(stable), bool(judged.strict)))
    assert {(False, False), (True, False)} <= verdicts
    assert jgt.consistency(jgt.nash(game).strategies, r).consistent


def test_rounding_does_not_break_a_tie():
    found = jgt.relax(np.full((5, 3), 1 / 3), np.eye(3), steps=200, tol=0)
    assert_allclose(found.marginals, 1 / 3, atol=1e-6)
