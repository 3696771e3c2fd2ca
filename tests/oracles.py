"""Answers that owe nothing to jgt's code, and the random inputs that they are compared on."""

import itertools
import re
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import logsumexp

import jgt

KEY = jax.random.key(0)
MAXIMISERS = {
    "best_response",
    "max_product",
    "anneal",
    "recombine",
    "beam_search",
    "coalition_response",
}
FOR_GAMES = {"replicator", "fictitious_play", "smooth_fp", "omw", "prm", "gradient_play"}
GRIDS_ONLY = {"boundary_mps"}
# Each of these runs the code of another with other numbers.
VARIANTS = {"mw_er_cf", "mw_sr_cf", "fp_msne"}
DISTINCT = [name for name in jgt.SOLVERS if name not in VARIANTS | GRIDS_ONLY]
PAIRWISE_ONLY = {"trw", "fp_ce", "fp_msne"}


class Truth(NamedTuple):
    states: np.ndarray
    scores: np.ndarray
    log_z: float
    marginals: np.ndarray
    edge_marginals: np.ndarray


def enumerate_model(model, evidence=None):
    """Every assignment of an Ising model, in float64."""
    states = np.array(list(itertools.product((0, 1), repeat=len(model.biases))))
    for variable, state in (evidence or {}).items():
        states = states[states[:, variable] == state]
    spins, (heads, tails) = 2.0 * states - 1, model.edges.T
    scores = spins @ np.array(model.biases, float) + float(model.offset)
    scores += spins[:, heads] * spins[:, tails] @ np.array(model.weights, float)
    log_z = logsumexp(scores)
    chances, one_hot = np.exp(scores - log_z), np.eye(2)[states]
    pairs = np.einsum("s,sea,seb->eab", chances, one_hot[:, heads], one_hot[:, tails])
    return Truth(states, scores, log_z, np.einsum("s,sia->ia", chances, one_hot), pairs)


class Joint(NamedTuple):
    """The log potential of every assignment, as an array with one axis a variable."""

    logs: np.ndarray

    @property
    def log_z(self):
        return np.logaddexp.reduce(self.logs.ravel())

    def marginal(self, scope):
        return np.einsum(np.exp(self.logs - self.log_z), range(self.logs.ndim), list(scope))

    @property
    def marginals(self):
        rows = [self.marginal([v]) for v in range(self.logs.ndim)]
        return np.array([np.pad(row, (0, max(self.logs.shape) - len(row))) for row in rows])


def enumerate_factors(sizes, factors, evidence=None):
    states, logs = np.indices(sizes), np.zeros(sizes)
    for scope, table in factors:
        logs += np.asarray(table, float)[tuple(states[list(scope)])]
    for variable, state in (evidence or {}).items():
        logs[states[variable] != state] = -np.inf
    return Joint(logs)


def random_tables(random, sizes, scopes, zeros=0.0, strength=1.0):
    """Factors in which one planted assignment avoids every zero; and that assignment."""
    planted, factors = random.integers(sizes), []
    for scope in scopes:
        shape = [sizes[v] for v in scope]
        table = np.where(
            random.random(shape) < zeros, -np.inf, strength * random.normal(size=shape)
        )
        table[tuple(planted[list(scope)])] = strength * random.normal()
        factors.append((scope, table.astype(np.float32)))
    return factors, planted


def random_factors(seed, count=7, arity=3, largest=4, zeros=0.2, strength=1.0):
    """Sizes, factors and evidence, with one-state variables and empty and repeated scopes."""
    random = np.random.default_rng(seed)
    sizes = random.integers(1, largest + 1, count).tolist()
    lengths = random.integers(0, min(arity, count) + 1, count + 2)
    scopes = [random.choice(count, length, replace=False).tolist() for length in lengths]
    factors, planted = random_tables(random, sizes, [*scopes, scopes[0][::-1]], zeros, strength)
    return sizes, factors, {v: int(planted[v]) for v in range(count) if random.random() < 0.2}


def random_factor_tree(seed, count=8, arity=3, zeros=0.2, strength=1.0):
    """As `random_factors`, with no cycle."""
    random = np.random.default_rng(seed)
    sizes, scopes, reached = random.integers(2, 4, count).tolist(), [[v] for v in range(count)], 1
    while reached < count:
        new = range(reached, min(count, reached + random.integers(1, arity)))
        scopes.append(random.permutation([random.integers(reached), *new]).tolist())
        reached += len(new)
    factors, planted = random_tables(random, sizes, [*scopes, scopes[-1][::-1]], zeros, strength)
    return sizes, factors, {3: int(planted[3])}


def random_edges(seed, size, density):
    """Distinct pairs, in a random order and direction."""
    random = np.random.default_rng(seed)
    pairs = np.stack(np.triu_indices(size, 1), axis=1)
    return random.permuted(random.permutation(pairs[random.random(len(pairs)) < density]), axis=1)


def random_forest(seed, size):
    random = np.random.default_rng(seed)
    edges = [(random.integers(child), child) for child in range(1, size) if random.random() < 0.9]
    return random.permuted(random.permutation(size)[np.array(edges, int).reshape(-1, 2)], axis=1)


def hub_edges(seed, size):
    """Preferential attachment: degrees from 3 to a large share of the graph."""
    random, ends, edges = np.random.default_rng(seed), [0, 1, 2], []
    for node in range(3, size):
        for other in set(random.choice(ends, 3).tolist()):
            edges.append((other, node))
            ends += [other, node]
    return np.array(edges)


def random_model(seed, edges, size, strength=1.0):
    random = np.random.default_rng(seed)
    weights = random.uniform(-strength, strength, len(edges))
    return jgt.ising(edges, weights, random.uniform(-1, 1, size))


def dense_couplings(model):
    matrix = np.zeros((len(model.biases),) * 2)
    np.add.at(matrix, tuple(model.edges.T), np.array(model.weights, float))
    return matrix + matrix.T


def copies_in_loops(function, *arguments):
    """The sizes of the arrays that the compiled program's innermost loops copy whole."""
    text = jax.jit(function).lower(*arguments).compile().as_text()
    bodies = set(re.findall(r"body=(%[\w.\-]+)", text))
    loops = [part for part in text.split("\n\n") if part.strip().split(" ")[0] in bodies]
    assert loops
    innermost = "".join(loop for loop in loops if " while(" not in loop)
    shapes = re.findall(r"\[([\d,]+)\]\S* copy\(", innermost)
    return [int(np.prod([int(n) for n in shape.split(",")])) for shape in shapes]


def all_scores(model):
    """What a model says of every assignment, as an array with one axis a variable."""
    return np.asarray(model.score(np.moveaxis(np.indices(model.sizes), 0, -1)))
