"""Seeded models of about n variables, of kinds that are unlike the grids."""

from collections.abc import Callable

import numpy as np

import jgt

Build = Callable[[], jgt.Model]
"""It only calls jgt's builder. Its arrays are drawn before, so that they are not timed."""


def _simple(edges: np.ndarray) -> np.ndarray:
    return np.compress(edges[:, 0] != edges[:, 1], edges, axis=0)


def lattice(n: int) -> np.ndarray:
    return jgt.grid_edges((round(n ** (1 / 3)),) * 3)


def regular(n: int, degree: int = 6) -> np.ndarray:
    """A random pairing, less its few loops."""
    return _simple(np.random.default_rng(0).permutation(degree * n).reshape(-1, 2) // degree)


def power_law(n: int) -> np.ndarray:
    """Degrees with a mean of 6 and a tail of exponent 2.5."""
    return _simple((n * np.random.default_rng(0).random((3 * n, 2)) ** 3).astype(int))


def tree(n: int) -> np.ndarray:
    children = np.arange(1, n)
    return np.stack([np.random.default_rng(0).integers(children), children], axis=1)


def spins(edges: np.ndarray) -> Build:
    random, n = np.random.default_rng(1), edges.max() + 1
    weights = random.normal(size=len(edges)) * (n / len(edges)) ** 0.5 / 2
    biases = random.normal(size=n)
    return lambda: jgt.ising(edges, weights, biases)


def states(n: int, k: int, tables: bool) -> Build:
    random, edges = np.random.default_rng(1), regular(n)
    couplings = random.standard_normal((len(edges), *[k] * 2 * tables), np.float32) / 2
    unaries = random.normal(size=(n, k))
    return lambda: (jgt.pairwise if tables else jgt.potts)(edges, couplings, unaries)


def higher_order(n: int, arity: int, k: int) -> Build:
    random = np.random.default_rng(1)
    scopes = (
        random.integers(n, size=(n, 1)) + random.integers(1, n // arity, (n, arity)).cumsum(1)
    ) % n
    tables = random.standard_normal((n, *[k] * arity), np.float32) / 2
    return lambda: jgt.factor_graph([k] * n, [(scopes, tables)])


FAMILIES: dict[str, Callable[[int], Build]] = {
    "3-D lattice": lambda n: spins(lattice(n)),
    "6-regular": lambda n: spins(regular(n)),
    "power law": lambda n: spins(power_law(n)),
    "complete": lambda n: spins(np.stack(np.triu_indices(round((6 * n) ** 0.5), 1), axis=1)),
    "Potts, 3 states": lambda n: states(n, 3, tables=False),
    "Potts, 64 states": lambda n: states(n // 10, 64, tables=False),
    "tables, 5 states": lambda n: states(n // 2, 5, tables=True),
    "tables, 64 states": lambda n: states(n // 100 + 8, 64, tables=True),
    "3 spins a factor": lambda n: higher_order(n, 3, 2),
    "4 of 3 states a factor": lambda n: higher_order(n // 5, 4, 3),
}
