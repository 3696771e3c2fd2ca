"""Seeded models of about n variables, of kinds that are unlike the grids."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import jgt

Build = Callable[[], jgt.Model]
"""It only calls jgt's builder. Its arrays are drawn before, so that they are not timed."""


def _simple(scopes: np.ndarray) -> np.ndarray:
    """Without loops, and without the repeats that PGMax refuses."""
    ordered = np.sort(scopes, axis=1)
    first = np.unique(np.ravel_multi_index(ordered.T, ordered.max(0) + 1), return_index=True)[1]
    return np.take(scopes, np.sort(first[ordered[first, 0] != ordered[first, 1]]), axis=0)


def lattice(n: int) -> np.ndarray:
    return jgt.grid_edges((round(n ** (1 / 3)),) * 3)


def regular(n: int, degree: int = 6) -> np.ndarray:
    """A random pairing, less its few loops and repeats."""
    return _simple(np.random.default_rng(0).permutation(degree * n).reshape(-1, 2) // degree)


def power_law(n: int) -> np.ndarray:
    """Degrees with a mean of 6 and a tail of exponent 2.5."""
    return _simple((n * np.random.default_rng(0).random((3 * n, 2)) ** 3).astype(int))


def tree(n: int) -> np.ndarray:
    children = np.arange(1, n)
    return np.stack([np.random.default_rng(0).integers(children), children], axis=1)


def strip(n: int) -> np.ndarray:
    """A lattice of 2 x 3 x n / 6, which is thin."""
    return jgt.grid_edges((n // 6, 2, 3))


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
    strides = random.integers(1, n // arity, (n, arity))
    scopes = _simple((random.integers(n, size=(n, 1)) + strides.cumsum(axis=1)) % n)
    tables = random.standard_normal((len(scopes), *[k] * arity), np.float32) / 2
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
THIN: dict[str, Callable[[int], Build]] = {
    "tree": lambda n: spins(tree(n)),
    "strip": lambda n: spins(strip(n)),
}


def as_tables(model: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One of these models as the peers take it: (F, a) scopes, their tables, and the unaries."""
    if isinstance(model, jgt.FactorGraph):
        return model.scopes[0], np.array(model.tables[0]), np.zeros(model.shape, np.float32)
    unaries, tables = (x.astype(np.float32) for x in model.expanded())
    return model.edges, tables, unaries


def points(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Five overlapping clouds in four dimensions, with a label on one point in 50."""
    random, truth = np.random.default_rng(0), np.arange(n) % 5
    features = random.normal(size=(n, 4)) + 2 * random.normal(size=(5, 4))[truth]
    return features, np.where(np.arange(n) < n / 50, truth, -1)


def two_players(actions: int) -> Any:
    return jgt.normal_form(np.random.default_rng(0).normal(size=(2, actions, actions)))


def save(made: Any, path: Path) -> None:
    """Text as it is, and a model or a game in the path's format."""
    path.write_text(made) if isinstance(made, str) else jgt.write(made, path)


def maxcut_text(n: int) -> str:
    edges = regular(n) + 1
    return f"{n} {len(edges)}\n" + "".join(f"{i} {j} 1\n" for i, j in edges.tolist())


def bif_text(n: int) -> str:
    """A Bayesian network in which each variable has the two before it as its parents."""
    blocks = [f"variable v{i} {{ type discrete [ 2 ] {{ no, yes }}; }}" for i in range(n)]
    blocks += [f"probability ( v{i} ) {{ table 0.5, 0.5; }}" for i in (0, 1)]
    cases = "no, no", "no, yes", "yes, no", "yes, yes"
    for i, chances in enumerate(np.random.default_rng(0).uniform(0.1, 0.9, (n - 2, 4)).tolist()):
        rows = (f"({x}) {p:.3f}, {1 - p:.3f};" for x, p in zip(cases, chances, strict=True))
        blocks.append(f"probability ( v{i + 2} | v{i}, v{i + 1} ) {{ {' '.join(rows)} }}")
    return "\n".join(blocks)
