"""A plain oracle is fed the play of a real run, and must arrive at the same strategies."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.dynamics.games import random_polymatrix
from tests.oracles import KEY, dense_couplings, random_edges, random_model

ISING = random_model(0, random_edges(0, 8, 0.4), 8, strength=2)
POLYMATRIX = random_polymatrix(0, [3, 2, 4, 4])
NAMES = ["mw_er", "mw_er_cf", "mw_sr", "mw_sr_cf", "nr"]


def play(model, solver, steps):
    """For each player: the actions (T + 1,), the strategies (T, k) and their payoffs in [0, 1]."""
    game = solver.prepare(model)

    def step(state, _):
        after, _info = solver.step(game, state)
        return after, (game.unseat(after.actions), game.unseat(after.memory.strategies))

    first = solver.init(game, KEY)
    actions, strategies = jax.lax.scan(step, first, length=steps)[1]
    actions = np.concatenate([game.unseat(first.actions)[None], actions])
    if model is ISING:
        matrix = dense_couplings(model)
        reach = np.abs(model.biases) + np.abs(matrix).sum(axis=1)
        pull = np.array(model.biases) + actions @ [-1, 1] @ matrix
        rewards = (pull[..., None] * [-1, 1] + reach[:, None]) / (2 * reach[:, None])
        sizes = [2] * 8
    else:
        low, high = (np.array(bound)[:, None] for bound in model.bounds())
        rewards = (np.array([model.payoffs(profile) for profile in actions]) - low) / (high - low)
        sizes = np.sum(model.has, axis=1).tolist()
    return [
        (actions[:, i].argmax(axis=1), np.array(strategies)[:, i, :k], rewards[:-1, i, :k])
        for i, k in enumerate(sizes)
    ]


def external(actions, rewards, rate):
    p = np.ones(rewards.shape[1])
    for t, reward in enumerate(rewards, 1):
        p = p * (1 - rate(t) * (1 - reward))
        yield (p := p / p.sum())


def swap(actions, rewards, rate):
    k = rewards.shape[1]
    p, learners = np.full(k, 1 / k), np.ones((k, k))
    for t, reward in enumerate(rewards, 1):
        learners = learners * (1 - rate(t) * np.outer(p, 1 - reward))
        learners /= learners.sum(axis=1, keepdims=True)
        yield (p := np.linalg.solve(learners.T - np.eye(k) + 1, np.ones(k)))


def matching(actions, rewards, rate):
    k = rewards.shape[1]
    regrets = np.zeros((k, k))
    for t, (action, reward) in enumerate(zip(actions, rewards, strict=False), 1):
        regrets[action] += reward - reward[action]
        p = np.maximum(regrets[action] / t, 0) / (k - 1)
        p[action] = 1 - p.sum()
        yield 0.99 * p + 0.01 / k


@pytest.mark.parametrize(("model", "k"), [(ISING, 2), (POLYMATRIX, 4)], ids=["spins", "4 actions"])
@pytest.mark.parametrize("name", [*NAMES, "schedule"])
def test_against_an_oracle(name, model, k):
    def rate(t):
        if name == "schedule":
            return 0.5 - 0.4 * min(t - 1, 100) / 100
        return 0.01 if name.endswith("cf") else np.sqrt(min(np.log(2), np.log(k) / t))

    solver = jgt.SOLVERS.get(name, jgt.MultiplicativeWeights(optax.linear_schedule(0.5, 0.1, 100)))
    oracle = matching if name == "nr" else swap if "sr" in name else external
    for actions, strategies, rewards in play(model, solver, 200):
        assert actions.max() < rewards.shape[1]
        assert_allclose(strategies, list(oracle(actions, rewards, rate)), atol=2e-5)


def worst_regrets(model, solver, horizons):
    """The largest average regret of any player: external for `mw_er*`, and otherwise swap."""

    def regret(actions, rewards):
        earned = np.eye(rewards.shape[1])[actions].T @ rewards / len(rewards)
        best = earned.sum(axis=0).max() if "er" in solver.name else earned.max(axis=1).sum()
        return best - np.trace(earned)

    players = play(model, solver, max(horizons))
    return [max(regret(a[:t], r[:t]) for a, _, r in players) for t in horizons]


@pytest.mark.parametrize("model", [ISING, POLYMATRIX], ids=["spins", "4 actions"])
@pytest.mark.parametrize("name", NAMES)
def test_regret_falls(name, model):
    solver = jgt.RegretMatching(exploration=0) if name == "nr" else jgt.SOLVERS[name]
    early, late = worst_regrets(model, solver, (100, 30_000))
    assert late < min(early / 3, 0.03)


@pytest.mark.parametrize(("model", "k"), [(ISING, 2), (POLYMATRIX, 4)], ids=["spins", "4 actions"])
@pytest.mark.parametrize("exploration", [0.01, 0.001])
def test_exploration_leaves_regret_of_the_order_of_its_root(model, k, exploration):
    (regret,) = worst_regrets(model, jgt.RegretMatching(exploration), [30_000])
    assert exploration**0.5 / 10 < regret < (k - 1) * exploration**0.5


@pytest.mark.parametrize("name", NAMES)
def test_marginals_are_the_frequencies_of_play(name):
    actions = np.array([taken[1:] for taken, _, _ in play(ISING, jgt.SOLVERS[name], 200)])
    solution, one_hot = jgt.solve(ISING, name, key=KEY, steps=200), np.eye(2)[actions]
    assert_allclose(solution.marginals, one_hot.mean(axis=1), atol=1e-6)
    pairs = np.einsum("eta,etb->eab", *one_hot[ISING.edges.T]) / 200
    assert_allclose(solution.edge_marginals, pairs, atol=1e-6)


def test_a_weight_recovers_from_far_below_the_smallest_float():
    solver, spin = jgt.MultiplicativeWeights(0.5), jgt.ising([], [], [1.0])
    state = jgt.solve(spin, solver, key=KEY, steps=2000).state
    turned = jgt.solve(spin.replace(biases=[-1.0]), solver, state=state, steps=6000)
    assert_allclose(turned.marginals[0], [0.5, 0.5], atol=0.01)


def test_a_schedule_under_vmap_and_one_out_of_range():
    solver = jgt.SwapRegret(optax.cosine_decay_schedule(0.5, 100, alpha=0.1))
    batch = jgt.solve(jgt.stack([ISING] * 2), solver, key=KEY, steps=99)
    alone = jgt.solve(ISING, solver, key=jax.random.split(KEY)[1], steps=99)
    assert_allclose(batch.marginals[1], alone.marginals, atol=1e-6)
    wild = jgt.solve(ISING, jgt.MultiplicativeWeights(lambda t: jnp.float32(5)), key=KEY, steps=99)
    assert wild.status == jgt.Status.NON_FINITE
