"""Answers that owe nothing to jgt's code, and the random inputs that they are compared on."""

import itertools
import re
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import logsumexp

import jgt

KEY = jax.random.key(0)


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
