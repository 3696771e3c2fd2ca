"""The automatic choice on hard models: its error, its honesty and its time."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

import jgt
from experiments.benchmarks import spin_peers as peers
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.grid_peer import quimb_marginals
from experiments.benchmarks.timing import command, timed
from experiments.benchmarks.workloads import alone, data

_KINDS, _KEY = ("mixed", "attractive", "constant"), jax.random.key(1)


def _grids(side: int, kind: str, count: int) -> list[jgt.Ising]:
    return [jgt.random_grid(jax.random.key(100 + i), side, kind, 4.0) for i in range(count)]


def _is_honest(converged: Any, estimate: Any, error: float) -> bool:
    return bool(not converged or error <= 3 * estimate + 0.002)


def _error(found: Any, truth: Any) -> float:
    return float(np.abs(np.asarray(found) - truth).sum(axis=1).mean() / 2)


def _frustrated() -> Iterator[tuple[str, list[jgt.Ising]]]:
    for side, count in ((12, 5), (16, 2)):
        yield from ((f"{side}x{side} {kind}", _grids(side, kind, count)) for kind in _KINDS)
    random, complete = np.random.default_rng(0), np.stack(np.triu_indices(20, 1), axis=1)
    for name, edges, n in (("complete, 20", complete, 20), ("4x4x4", jgt.grid_edges((4,) * 3), 64)):
        draws = [(random.choice([-2, 2], len(edges)), random.uniform(-1, 1, n)) for _ in range(3)]
        yield name, [jgt.ising(edges, *numbers) for numbers in draws]


def tempering(repeats: int) -> Rows:
    """With its defaults; and for its honesty, also with a hundredth of their steps."""
    yield ["models", "mean error", "worst", "log Z", "median s", "dwave's 1e6 sweeps", "honest"]
    solve: Any = functools.partial(jgt.solve, solver="tempering", key=_KEY)
    for name, models in _frustrated():
        solve(models[0])
        rows, honest = [], 0
        for model in models:
            truth = jgt.solve(model, "exact")
            seconds, found = timed(functools.partial(solve, model))
            short = solve(model, steps=jgt.Tempering.default_steps // 100)
            errors = [_error(run.marginals, truth.marginals) for run in (found, short)]
            for run, error in zip((found, short), errors, strict=True):
                honest += _is_honest(run.converged, run.error, error)
            rows.append((errors[0], abs(found.log_z - truth.log_z), seconds))
        (mean, _, _), (worst, apart, _) = np.mean(rows, axis=0), np.max(rows, axis=0)
        ours = np.median(rows, axis=0)[2]
        clocks = [f"{ours:.2f}", ""]
        if name.startswith("12"):
            theirs = timed(peers.dwave_gibbs(alone(models[0]), 10**6))[0]
            clocks = [against(ours, theirs, 1), f"{theirs:.2f}"]
        log_z = under(apart, np.inf if name.endswith(_KINDS) else 0.1)
        cells = under(mean, 0.01), under(worst, 0.01), log_z
        yield [f"{name} x {len(models)}", *cells, *clocks, f"{honest} of {2 * len(models)}"]


def wide_grids(repeats: int) -> Rows:
    """The default on 28x28, against itself with a bond of 32; and quimb with a bond of 16."""
    yield ["28x28", "quimb's error", "its seconds", "worst error of 3", "seconds"]
    quimb_marginals(_grids(8, "mixed", 1)[0], 8, 4)
    for kind in _KINDS:
        models = _grids(28, kind, 3)
        truths = [jgt.solve(model, jgt.BoundaryMPS(32)).marginals for model in models]
        jgt.solve(models[0])
        times, found = zip(*(timed(functools.partial(jgt.solve, x)) for x in models), strict=True)
        error = max(_error(x.marginals, truth) for x, truth in zip(found, truths, strict=True))
        theirs, marginals = timed(functools.partial(quimb_marginals, models[0], 28, 16))
        peer = f"{_error(marginals, truths[0]):.1e}", f"{theirs:.2f}"
        yield [kind, *peer, under(error, 1e-4), against(times[0], theirs, 2)]
    seconds, large = timed(lambda: jgt.solve(_grids(100, "mixed", 1)[0]))
    own = f"{large.error:.1e} (its own estimate)"
    yield ["100x100 mixed, first call", "", "", own, f"{seconds:.1f}"]


def _within(path: Path, seconds: float) -> tuple[dict[str, Any], float, float]:
    """What `jgt solve` reports within a budget, its true error, and the seconds that it took."""
    taken, text = command("solve", path, "--seconds", seconds, "--json", check=False)
    if not text:
        return {"converged": False, "error": None}, np.inf, taken
    found, truth = json.loads(text), np.array(jgt.read_result(f"{path}.MAR").marginals)
    rows = [np.pad(row, (0, truth.shape[1] - len(row))) for row in found["marginals"]]
    return found, _error(rows, truth), taken


def uai_wide(repeats: int) -> Rows:
    """`jgt solve --seconds 20` on each published model; the exact ones share the last row."""
    yield ["model", "solver", "status", "error", "estimate", "of log10 Z", "seconds", "honest"]
    exact = []
    for answer in sorted((data() / "uai" / "marginals").glob("*.MAR")):
        found, error, taken = _within(path := answer.with_suffix(""), 20)
        apart = abs(found["log_z"] - jgt.read_result(f"{path}.PR").log_z) / np.log(10)
        runs = (found, error), _within(path, 0.2)[:2]
        honest = sum(_is_honest(x["converged"], x["error"], true) for x, true in runs)
        if found["solver"] == "exact":
            exact.append((error, apart, taken, honest))
            continue
        cells = under(error, 0.01), f"{found['error']:.2g}", under(apart, 0.1), f"{taken:.0f}"
        yield [path.stem, f"`{found['solver']}`", found["status"], *cells, f"{honest} of 2"]
    error, apart, taken, _ = np.max(exact, axis=0)
    cells = under(error, 0.01), "0", under(apart, 0.1), f"{taken:.0f}"
    honest = sum(row[3] for row in exact)
    yield [
        f"worst of {len(exact)}",
        "`exact`",
        "converged",
        *cells,
        f"{honest} of {2 * len(exact)}",
    ]


def error_and_time(repeats: int) -> Rows:
    """Draws error-against-time.png: four mixed 12x12 grids at w = 4, one at a time."""
    models, budgets = _grids(12, "mixed", 4), (100, 3000, 100_000)
    truths = [jgt.solve(model, "exact").marginals for model in models]

    def point(runs: list[Any]) -> tuple[float, list[float]]:
        runs[0]()
        times, answers = zip(*map(timed, runs), strict=True)
        ups = [np.ravel(x.marginals[:, 1] if hasattr(x, "marginals") else x) for x in answers]
        # Exact answers would fall off a log scale.
        return float(np.mean(times)), [
            max(np.abs(x - t[:, 1]).mean(), 1e-4) for x, t in zip(ups, truths, strict=True)
        ]

    plans: dict[str, Any] = dict.fromkeys(
        ["exact", "boundary_mps", "bl", "mf", "bp", "trw", "fp_ce", "fp_msne"], (None,)
    )
    plans |= {"mini_buckets": (1, 16), "coalitions": (100, 1000)}
    plans |= dict.fromkeys(
        ["gs", "nr", "mw_er", "mw_er_cf", "mw_sr", "mw_sr_cf", "tempering"], budgets
    )
    curves = {
        name: [
            point([functools.partial(jgt.solve, x, name, key=_KEY, steps=n) for x in models])
            for n in steps
        ]
        for name, steps in plans.items()
    }
    curves["bp (PGMax)"] = [point([peers.pgmax_bp(alone(x), 1000) for x in models])]
    curves["gs (THRML)"] = [point([peers.thrml_gibbs(alone(x), 100_000) for x in models])]
    curves["exact (dwave-samplers)"] = [point([peers.dwave_exact(alone(x)) for x in models])]
    figure = Figure(figsize=(8.5, 4.8), layout="constrained")
    runs: Any = {name: tuple(zip(*points, strict=True)) for name, points in curves.items()}
    ax = jgt.plot.error_against_time(runs, figure.subplots())
    ax.set(title="Mixed 12x12 grids at w = 4 (errors under 1e-4 are drawn there)", ylim=(5e-5, 1))
    figure.savefig("error-against-time.png", dpi=100)
    yield ["picture"]
    yield ["error-against-time.png"]


SUITES = tempering, wide_grids, uai_wide, error_and_time
