"""The correlated equilibrium of highest welfare, from the normal form."""

from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse

_MOST_COEFFICIENTS = 2**22


def is_small(sizes: np.ndarray) -> bool:
    """Whether the program for players with so many actions is within the limit."""
    return len(sizes) < 32 and bool(
        np.prod(sizes, dtype=float) * np.sum(sizes) <= _MOST_COEFFICIENTS
    )


def best_joint(table: np.ndarray, concept: str) -> np.ndarray:
    """The (k_1, ..., k_n) distribution, given the (n, k_1, ..., k_n) payoffs."""
    shape, cells = table.shape[1:], table[0].size
    if not is_small(np.array(shape)):
        raise ValueError(
            f"the linear program would have {cells * sum(shape)} coefficients, over the limit of "
            "2^22; leave out the solver, for no-regret play"
        )
    blocks = []
    for player, (payoffs, size) in enumerate(zip(table, shape, strict=True)):
        told = np.indices(shape, sparse=True)[player] + np.zeros(shape, int)
        rows = told.ravel() * (concept == "ce"), np.arange(cells)
        for action in range(size):
            gain = (payoffs.take([action], player) - payoffs).ravel() / (np.ptp(payoffs) or 1)
            blocks.append(scipy.sparse.csr_array((gain, rows), (size, cells)))
    gains: Any = scipy.sparse.vstack(blocks)
    welfare = table.sum(axis=0).ravel()
    costs = (welfare.max() - welfare) / (np.ptp(welfare) or 1)
    found = scipy.optimize.linprog(costs, gains, np.zeros(gains.shape[0]), np.ones((1, cells)), [1])
    if found.x is None:
        raise ValueError(f"the linear program failed: {found.message}")
    joint = np.maximum(found.x, 0)
    return np.asarray(joint / joint.sum()).reshape(shape)
