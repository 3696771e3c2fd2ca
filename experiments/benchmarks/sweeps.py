"""`sweep` against the same work by hand."""

import functools
import time

import jax

import jgt
from experiments.benchmarks.cells import Rows, under
from experiments.benchmarks.timing import best_times, timed
from experiments.benchmarks.workloads import grids


def sweeps(repeats: int) -> Rows:
    """Its time over that of one jit(vmap), and the cores that it keeps busy."""
    yield ["work", "seconds by hand", "`sweep` / by hand", "cores busy"]
    for side, count, name, steps in (
        (12, 512, "gs", 10_000),
        (12, 512, "bp", 10_000),
        (12, 512, "exact", 1),
        (28, 100, "mw_er", 5000),
    ):
        batch, key = grids(side, count), jax.random.key(0)
        models = jax.vmap(functools.partial(jgt.ising, batch.edges))(batch.weights, batch.biases)
        solve = functools.partial(jgt.solve, solver=name, steps=steps, tol=0)
        by_hand = jax.jit(lambda models, key, solve=solve: solve(models, key=key).marginals)
        swept = functools.partial(jgt.sweep, models, name, key=key, steps=steps, tol=0)
        times = best_times(
            {"hand": functools.partial(by_hand, models, key), "ours": swept}, repeats
        )
        began, seconds = time.process_time(), timed(swept)[0]
        busy, ratio = (time.process_time() - began) / seconds, times["ours"] / times["hand"]
        yield [f"`{name}`, {batch.label}", f"{times['hand']:.2f}", under(ratio, 1.1), f"{busy:.1f}"]


SUITES = (sweeps,)
