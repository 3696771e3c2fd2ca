"""The random models of Wang's thesis (2017, section 4.1.1)."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.graph.graph import grid_edges, grid_sides
from jgt.models.ising import Ising, ising

KINDS = ("mixed", "attractive", "constant")


def random_grid(
    key: jax.Array,
    shape: int | tuple[int, ...],
    kind: str = "mixed",
    strength: Any = 2.0,
    *,
    attraction: Any = 0.5,
    periodic: bool = False,
) -> Ising:
    """A grid with biases uniform in [-1, 1], and weights by `kind`, with w = `strength`.

    - "mixed": uniform in [-w, w].
    - "attractive": uniform in [0, w].
    - "constant": +w with probability `attraction` (the thesis's q), and otherwise -w.

    The key, the strength and the attraction may be traced, so `jax.vmap` makes a batch.

    >>> keys = jax.random.split(jax.random.key(0), 50)
    >>> jax.vmap(lambda key: random_grid(key, 12, "constant", 4.0))(keys).weights.shape
    (50, 264)
    """
    if kind not in KINDS:
        raise ValueError(f"kind is {kind!r}, but it must be one of {', '.join(KINDS)}")
    check_interval("strength", strength, "[0, inf)")
    check_interval("attraction", attraction, "[0, 1]")
    edges = grid_edges(shape, periodic)
    for_weights, for_biases = jax.random.split(key)
    weights = jax.random.uniform(for_weights, (len(edges),))
    if kind == "mixed":
        weights = 2 * weights - 1
    elif kind == "constant":
        weights = jnp.where(weights < attraction, 1.0, -1.0)
    biases = jax.random.uniform(for_biases, (math.prod(grid_sides(shape)),), minval=-1, maxval=1)
    return ising(edges, strength * weights, biases)
