"""Gradients against PGMax's, and a fit to all of MNIST."""

from typing import Any

import jax
import numpy as np

import jgt
from experiments import mnist
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.factor_peers import pgmax_bp
from experiments.benchmarks.timing import best_times, timed
from experiments.benchmarks.workloads import data, grids, over_models


def gradients(repeats: int) -> Rows:
    """A loss on BP's marginals of 32 grids of 28x28, in ms. PGMax unrolls as many steps."""
    edges, weights, biases = grids(28, 32)
    weights, signs = weights / 4, np.array([-1.0, 1.0])
    steps = int(
        jax.vmap(lambda *x: jgt.solve(jgt.ising(edges, *x), "bp").steps)(weights, biases).max()
    )
    pgmax = pgmax_bp(edges, (biases.shape[1], 2), steps)

    def ours(weights: jax.Array, biases: jax.Array) -> Any:
        return (jgt.solve(jgt.ising(edges, weights, biases), "bp").marginals[:, 1] ** 2).sum()

    def theirs(weights: jax.Array, biases: jax.Array) -> Any:
        tables = weights[:, None, None] * np.outer(signs, signs)
        return (pgmax(tables, biases[:, None] * signs)[:, 1] ** 2).sum()

    functions = {
        "forward": ours,
        "ours": jax.value_and_grad(ours),
        "peer": jax.value_and_grad(theirs),
    }
    runs = {name: over_models(function, weights, biases) for name, function in functions.items()}
    np.testing.assert_allclose(runs["ours"]()[1], runs["peer"]()[1], atol=1e-3)
    times = {name: 1e3 * t for name, t in best_times(runs, min(repeats, 3)).items()}
    yield ["steps", "forward ms", "PGMax's value and gradient", "jgt's", "over its forward"]
    cells = (
        f"{times['forward']:.3g}",
        f"{times['peer']:.3g}",
        against(times["ours"], times["peer"], 5),
    )
    yield [str(steps), *cells, under(times["ours"] / times["forward"], 4)]


def fitting(repeats: int) -> Rows:
    """Pseudo-likelihood of a 28x28 grid on 60,000 images, beside a far longer run from its end."""
    states = mnist.load(data() / "mnist")[0][0].reshape(-1, 784) >= 128
    seconds, found = timed(lambda: jgt.fit(jgt.ising_grid(28, 0.0), states, l2=1e-4))
    best = jgt.fit(found.model, states, l2=1e-4, tol=1e-7, steps=300).history.min()
    yield ["steps", "seconds", "loss", "over the optimum (%)"]
    loss = found.history.min()
    yield [
        str(len(found.history)),
        under(seconds, 60),
        f"{loss:.4f}",
        under(100 * (loss / best - 1), 0.1),
    ]


SUITES = gradients, fitting
