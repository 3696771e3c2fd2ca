"""Every feature, on inputs that nothing was tuned on: its cost, and how that grows."""

import functools
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks import factor_peers, families, spin_peers
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.features import FEATURES, SOLVERS, solve
from experiments.benchmarks.timing import Costs, best_times, costs_of, in_new_process, timed
from experiments.benchmarks.workloads import Run, alone

_KERNELS = "bp", "gs", "mf", "mw_er"


def _numbers(model: Any) -> int:
    """Those that a step has to read, with a Potts model's k times."""
    held = sum(leaf.size for leaf in jax.tree.leaves(model))
    return int(held * (model.shape[1] if isinstance(model, jgt.Potts) else 1))


def _family(name: str, n: int) -> list[str]:
    seconds, model = timed(families.FAMILIES[name](n))
    steps, cells = int(np.clip(1e8 / _numbers(model), 32, 4096)), []
    for solver in _KERNELS:
        first, again = (timed(functools.partial(solve, model, solver, steps))[0] for _ in "12")
        cells.append(f"{1e9 * again / steps / _numbers(model):.2g} ({first - again:.1f} s)")
    return [name, f"{model.shape[0]:,}", f"{seconds:.2f}", *cells]


def kinds(repeats: int) -> Rows:
    """In ns a step for each number of the model, and in brackets the seconds of set-up."""
    yield ["model", "variables", "build s", *(f"`{name}`" for name in _KERNELS), "peak GB"]
    for name in families.FAMILIES:
        for n in (1000, 100_000):
            row, peak = in_new_process(_family, name, n)
            yield [*row, f"{peak / 1e9:.1f}"]


def _beside_peers(name: str, n: int, repeats: int) -> tuple[float, list[str]]:
    """The lesser of the two leads, and a row in microseconds a step."""
    model: Any = families.FAMILIES[name](n)()
    scopes, tables, unaries = families.as_tables(model)
    steps = int(np.clip(1e8 / _numbers(model), 256, 4096))
    few = int(np.clip(1e7 / tables.size, 8, 4096))
    pgmax, inputs = jax.jit(factor_peers.pgmax_bp(scopes, model.shape, few)), (tables, unaries)
    np.testing.assert_allclose(pgmax(*inputs), solve(model, "bp", few).marginals, atol=0.02)
    runs: dict[str, tuple[Run, int]] = {
        "bp": (functools.partial(solve, model, "bp", steps), steps),
        "gs": (functools.partial(solve, model, "gs", steps), steps),
        "PGMax": (functools.partial(pgmax, *jax.device_put(inputs)), few),
    }
    if isinstance(model, jgt.Ising):
        runs["dwave-samplers"] = spin_peers.dwave_gibbs(alone(model), steps), steps
        # THRML compiles each colour apart, which takes over a minute if there are hundreds.
        if len(factor_peers.colour_classes(scopes, model.shape[0])) < 100:
            runs["THRML"] = spin_peers.thrml_gibbs(alone(model), few), few
    else:
        sweeps = max(few, 64)
        runs["THRML"] = factor_peers.thrml_categorical(scopes, tables, unaries, sweeps), sweeps
    seconds = best_times({label: run for label, (run, _) in runs.items()}, repeats)
    times = {label: 1e6 * seconds[label] / count for label, (_, count) in runs.items()}
    sampler, cells = min(times.keys() - {"bp", "gs", "PGMax"}, key=times.__getitem__), []
    for ours, theirs in (pairs := (("bp", "PGMax"), ("gs", sampler))):
        cells += [f"{times[theirs]:.3g}", against(times[ours], times[theirs], 2)]
    lead = min(times[theirs] / times[ours] for ours, theirs in pairs)
    return lead, [name, f"{model.shape[0]:,}", *cells[:2], sampler, *cells[2:]]


def rivals(repeats: int) -> Rows:
    """BP and Gibbs sampling beside the fastest peer of each, with the smallest lead first."""
    yield ["µs a step", "variables", "PGMax", "`bp`", "fastest sampler", "its time", "`gs`"]
    cases = [(name, n, repeats) for name in families.FAMILIES for n in (300, 10_000)]
    yield from (row for _, row in sorted(in_new_process(_beside_peers, *x)[0] for x in cases))


def _costs(name: str, n: int) -> Costs:
    return costs_of((SOLVERS | FEATURES)[name].work(n))


_COLUMNS = "n", "build s", "compile s", "run s", "peak GB", "growth: first call", "run", "memory"


def _growth(name: str) -> tuple[float, list[str]]:
    """The seconds of a compiled run, and the `_COLUMNS`. Growth is from a tenth of n."""
    n = (SOLVERS | FEATURES)[name].n
    (small, least), (large, peak) = (in_new_process(_costs, name, size) for size in (n // 10, n))
    ratios = sum(large) / sum(small), large.run / small.run, peak / least
    cells = f"{large.build:.1f}", f"{large.compile:.1f}", f"{large.run:.2g}", f"{peak / 1e9:.1f}"
    return large.run, [f"{n:,}", *cells, *(under(round(x, 1), 12) for x in ratios)]


def solvers(repeats: int) -> Rows:
    """Each solver in a new process, with the dearest step for a variable first."""
    yield ["solver", "steps", "ns a variable and step", *_COLUMNS]
    rows = []
    for name, (_, n, steps) in SOLVERS.items():
        seconds, cells = _growth(name)
        rows.append((1e9 * seconds / n / steps, f"`{name}`", str(steps), cells))
    for cost, name, count, cells in sorted(rows, reverse=True):
        yield [name, count, f"{cost:,.0f}", *cells]


def features(repeats: int) -> Rows:
    """All other work, likewise."""
    yield ["work", *_COLUMNS]
    yield from ([name, *_growth(name)[1]] for name in FEATURES)


SUITES = rivals, kinds, solvers, features
