"""The models that are timed, and jgt's way of solving them."""

import csv
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import jgt

Run = Callable[[], Any]


def data() -> Path:
    """The folder of public data."""
    if not (folder := os.environ.get("JGT_DATA")):
        raise FileNotFoundError("set JGT_DATA to the folder of public data")
    return Path(folder)


def table(path: Path) -> list[dict[str, str]]:
    """The rows of one of its tab-separated files."""
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


class Batch(NamedTuple):
    """Ising models on one graph: edges (E, 2), weights (B, E) and biases (B, n)."""

    edges: np.ndarray
    weights: np.ndarray
    biases: np.ndarray

    @property
    def label(self) -> str:
        models, spins = self.biases.shape
        side = round(spins**0.5)
        return f"{side}x{side}" + (f" x {models}" if models > 1 else "")


def alone(model: jgt.Ising) -> Batch:
    return Batch(model.edges, np.array(model.weights)[None], np.array(model.biases)[None])


def grids(side: int, models: int) -> Batch:
    """Open grids of the thesis's mixed class at w = 4."""
    return _mixed(jgt.grid_edges(side), side * side, models)


def regular_graphs(side: int, models: int) -> Batch:
    """As `grids`, on a random 4-regular graph: random pairings until one is a simple graph."""
    random = np.random.default_rng(0)
    while True:
        edges = np.sort(random.permutation(4 * side * side).reshape(-1, 2) // 4, axis=1)
        pairs = edges[:, 0] * side * side + edges[:, 1]
        if (edges[:, 0] < edges[:, 1]).all() and len(np.unique(pairs)) == len(pairs):
            return _mixed(edges, side * side, models)


def _mixed(edges: np.ndarray, spins: int, models: int) -> Batch:
    random = np.random.default_rng(1)
    weights = random.uniform(-4, 4, (models, len(edges))).astype(np.float32)
    return Batch(edges, weights, random.uniform(-1, 1, (models, spins)).astype(np.float32))


def over_models(one: Callable[..., Any], *arrays: Any) -> Run:
    """Compile `one` for a batch; a single model is not charged for a vmap."""
    if len(arrays[0]) == 1:
        compiled, inputs = jax.jit(lambda *xs: one(*xs)[None]), [x[0] for x in arrays]
    else:
        compiled, inputs = jax.jit(jax.vmap(one)), list(arrays)
    inputs = jax.device_put(inputs)
    return lambda: compiled(*inputs)


def jgt_solve(batch: Batch, solver: str, steps: int | None = None) -> Run:
    """A call of `jgt.solve` as users make it: bare for one model, in jit(vmap) for a batch."""

    def solve(model: jgt.Ising, key: jax.Array) -> jgt.Solution:
        return jgt.solve(model, solver, key=key, steps=steps, tol=0)

    pairs = zip(batch.weights, batch.biases, strict=True)
    models = [jgt.ising(batch.edges, weights, biases) for weights, biases in pairs]
    if len(models) == 1:
        key = jax.random.key(0)
        return lambda: solve(models[0], key)
    compiled, stacked = jax.jit(jax.vmap(solve)), jgt.stack(models)
    keys = jax.random.split(jax.random.key(0), len(models))
    return lambda: compiled(stacked, keys)
