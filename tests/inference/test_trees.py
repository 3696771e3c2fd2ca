import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY, copies_in_loops, enumerate_model, random_edges, random_model

EDGES = random_edges(0, 9, 0.4)


def test_tree_map_against_enumeration():
    models = [random_model(seed, EDGES, 9, strength=2) for seed in range(30)]
    random = np.random.default_rng(0)

    def best(model, weights, kept):
        tree = jgt.maximum_spanning_tree(EDGES, weights, 9) & kept
        return tree, jgt.map_on_tree(model.observe({2: 0}), tree)

    shape = len(models), len(EDGES)
    trees, found = jax.jit(jax.vmap(best))(
        jgt.stack(models), random.random(shape), random.random(shape) < 0.9
    )
    for model, tree, states in zip(models, trees, found, strict=True):
        truth = enumerate_model(model.replace(weights=model.weights * tree), {2: 0})
        assert states.tolist() == truth.states[truth.scores.argmax()].tolist()


@pytest.mark.parametrize("unit", [1.0, 0.1, 1e-4, 1e4])
def test_tree_map_is_uniform_among_ties(unit):
    model = jgt.ising([(0, 1), (1, 2), (1, 3), (3, 4)], [1, 1, 1, 0], [1, -1, 1, -1, 0])
    truth = enumerate_model(model)
    best = truth.scores == truth.scores.max()
    scaled = model.replace(weights=unit * model.weights, biases=unit * model.biases)
    draws = jax.vmap(lambda key: jgt.map_on_tree(scaled, key=key))(jax.random.split(KEY, 20_000))
    counts = np.bincount(np.array(draws) @ 2 ** np.arange(4, -1, -1), minlength=32)
    assert best.sum() > 4
    assert_allclose(counts / 20_000, best / best.sum(), atol=0.01)
    assert not counts[~best].any()


def test_tree_map_refuses_a_cycle():
    with pytest.raises(ValueError, match="cycle"):
        jgt.map_on_tree(jgt.ising_grid(2, 1.0))
    with pytest.raises(ValueError, match="there are 4 edges"):
        jgt.map_on_tree(jgt.ising_grid(2, 1.0), [True])


@pytest.mark.parametrize("batch", [1, 2])
def test_a_step_of_the_dynamic_program_copies_nothing_large(batch):
    chain = jgt.stack([jgt.ising_grid((5000,), 1.0)] * batch)
    assert max(copies_in_loops(jax.vmap(jgt.map_on_tree), chain), default=0) < 5000


@pytest.mark.parametrize("concept", ["ce", "msne"])
@pytest.mark.parametrize(
    ("rule", "apply"),
    [("max", np.positive), ("min", np.negative), ("abs", np.abs), (jnp.square, np.square)],
)
def test_every_round_follows_the_text(concept, rule, apply):
    model, solver, rounds = random_model(0, EDGES, 9, strength=2), jgt.TreePlay(concept, rule), 25
    field, weights, (heads, tails) = solver.prepare(model), np.array(model.weights, float), EDGES.T
    state, step = solver.init(field, KEY, steps=rounds), jax.jit(solver.step)
    played = [np.array(state.states[1])]
    sums, trees, responses = (2 * played[0] - 1)[heads] * (2 * played[0] - 1)[tails], [], []
    for _ in range(rounds):
        after, _info = step(field, state)
        trees.append(
            np.unpackbits(np.array(after.trees[len(trees)]), count=len(EDGES)).astype(bool)
        )
        scores = apply(weights * sums)
        heaviest = np.array(jgt.maximum_spanning_tree(EDGES, scores, 9))
        assert_allclose(np.sort(scores[trees[-1]]), np.sort(scores[heaviest]), rtol=1e-5)

        truth = enumerate_model(model.replace(weights=weights * trees[-1]))
        responses.append(truth.states[truth.scores.argmax()])
        played.append(np.array(after.states[1] - state.states[1]))
        products = (2 * played[-1] - 1)[heads] * (2 * played[-1] - 1)[tails]
        added = np.array(after.agreement - state.agreement) * np.sign(weights)
        assert any(
            (response == played[-1]).all()
            and (added == products * (tree | (concept == "msne"))).all()
            for tree, response in zip(trees, responses, strict=True)
        )
        sums, state = sums + added, after
    assert_allclose(solver.read(field, state).marginals[:, 1], np.mean(played, axis=0), atol=1e-6)


def test_a_full_history_says_so():
    solver = jgt.TreePlay()
    field = solver.prepare(random_model(0, EDGES, 9))
    full, _ = solver.advance(field, solver.init(field, KEY, steps=3), 3)
    assert full.trees.nbytes == 3 * -(-len(EDGES) // 8)
    assert np.isfinite(solver.read(field, full).marginals).all()
    assert np.isnan(solver.read(field, solver.step(field, full)[0]).marginals).all()
