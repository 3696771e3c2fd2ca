"""Payoffs and counts on graphs with enough players and colours for stacks of blocks."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY, hub_edges


def payoffs_by_hand(scopes, tables, chances):
    earned, axes = np.zeros_like(chances), range(1, tables.ndim)
    for own in axes:
        others = [x for i in axes if i != own for x in (chances[scopes[:, i - 1]], [0, i])]
        np.add.at(earned, scopes[:, own - 1], np.einsum(tables, [0, *axes], *others, [0, own]))
    return earned


@pytest.mark.optimised
@pytest.mark.parametrize(("arity", "k"), [(2, 3), (2, 12), (3, 2), (4, 3)])
def test_payoffs_against_actions_and_strategies(arity, k):
    random, n = np.random.default_rng(0), 400
    pairs = hub_edges(0, n)
    scopes = np.c_[pairs, (pairs[:, 1:] + np.arange(1, arity - 1)) % n]
    scopes = scopes[(scopes[:, :1] != scopes[:, 1:]).all(axis=1)]
    tables = random.normal(size=(len(scopes), *[k] * arity))
    game = jgt.factor_graph([k] * n, [(scopes, tables)]).game(sequential=True)
    assert any(stack.blocks > 1 and stack.size > 8 for stack in game.layout.stacks)
    mixed, pure = random.dirichlet(np.ones(k), n), np.eye(k)[random.integers(k, size=n)]
    for chances, strategies in (mixed, game.seat(mixed)), (pure, game.seat(pure) == 1):
        baseline, advantages = jax.jit(type(game).payoffs)(game, strategies)
        found = np.vstack([baseline, baseline + advantages]).T[game.layout.seats]
        assert_allclose(found, payoffs_by_hand(scopes, tables, chances), atol=1e-4)


@pytest.mark.parametrize("k", [3, 17])
def test_joint_play_is_counted_as_it_was_played(k):
    random, edges = np.random.default_rng(0), np.array([(0, 1), (2, 1), (0, 2)])
    model = jgt.pairwise(edges, random.normal(size=(3, k, k)), np.zeros((3, k)))
    gibbs = jgt.Gibbs(burn_in=5, chains=2)
    game = gibbs.prepare(model)

    def step(state, _):
        state = gibbs.step(game, state)[0]
        return state, jax.vmap(game.unseat, -1)(state.actions)

    played = np.array(jax.lax.scan(step, gibbs.init(game, KEY), length=45)[1])[5:]
    expected = np.einsum("tcea,tceb->eab", played[:, :, edges[:, 0]], played[:, :, edges[:, 1]])
    found = jgt.solve(model, gibbs, key=KEY, steps=45).edge_marginals
    assert_allclose(found, expected / 80, atol=1e-6)
