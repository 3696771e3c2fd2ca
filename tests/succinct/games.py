"""A small random game of each kind, beside a normal form that owes nothing to jgt."""

import itertools

import numpy as np

import jgt

KINDS = "polymatrix", "complete", "graphical", "hypermatrix", "symmetric", "sparse", "normal"


def expand(sizes, payoff):
    table = np.zeros((len(sizes), *sizes))
    for player, x in itertools.product(range(len(sizes)), np.ndindex(*sizes)):
        table[player, *x] = payoff(player, np.array(x))
    return table


def random_game(kind, seed=0):
    random, sizes = np.random.default_rng(seed), [3, 2, 1, 3]

    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    def of_terms(terms):
        return expand(sizes, lambda i, x: sum(t[*x[list(s)]] for s, t in terms if s[0] == i))

    def drawn(scopes):
        return [(scope, normal(*(sizes[i] for i in scope))) for scope in scopes]

    if kind == "polymatrix":
        terms = drawn([(0, 1), (1, 0), (3, 0), (0, 3), (0, 1), (1, 2), (1, 3), (2, 3)])
        return jgt.polymatrix(*zip(*terms, strict=True), sizes=sizes), of_terms(terms)
    if kind == "complete":
        blocks = normal(4, 4, 3, 3)
        terms = [((i, j), blocks[i, j]) for i, j in itertools.permutations(range(4), 2)]
        return jgt.polymatrix(None, blocks, sizes), of_terms(terms)
    if kind == "graphical":
        terms = drawn([(0, 3, 1), (1, 0), (2,), (3, 2, 1, 0)])
        return jgt.graphical([s[1:] for s, _ in terms], [t for _, t in terms]), of_terms(terms)
    if kind == "hypermatrix":
        terms = drawn([(1, 3, 0), (1, 0), (1,), (0, 1, 3), (0, 3), (3, 0, 2), (3, 1), (3, 1)])
        return jgt.hypermatrix(sizes, terms), of_terms(terms)
    if kind == "symmetric":
        codes = normal(4**3, 3)
        game = jgt.symmetric(4, lambda counts: codes[counts @ [1, 4, 16]], 3)
        return game, expand([3] * 4, lambda i, x: codes[(4 ** np.delete(x, i)).sum(), x[i]])
    table = normal(4, *sizes).astype(float)
    if kind == "normal":
        return jgt.normal_form(table), table
    table *= (listed := random.random(sizes) < 0.6)
    return jgt.sparse_game(sizes, np.argwhere(listed), table[:, listed].T), table


def random_strategies(sizes, seed=0):
    weights = np.random.default_rng(seed).random((len(sizes), max(sizes)))
    weights *= np.arange(max(sizes)) < np.array(sizes)[:, None]
    return weights / weights.sum(axis=1, keepdims=True)


def product(strategies, sizes):
    rows = [np.array(row[:size], float) for row, size in zip(strategies, sizes, strict=True)]
    return np.einsum(*itertools.chain(*((row / row.sum(), [i]) for i, row in enumerate(rows))))


def true_regrets(table, joint, concept):
    """By trying every deviation."""
    found = []
    for player, size in enumerate(joint.shape):
        maps = itertools.product(range(size), repeat=size)
        maps = maps if concept == "ce" else ([action] * size for action in range(size))
        best = max((joint * table[player].take(swap, player)).sum() for swap in maps)
        found.append(max(best - (joint * table[player]).sum(), 0))
    return np.array(found)
