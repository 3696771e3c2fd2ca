"""Comparisons on Ising models. Each yields the rows of a table."""

import functools

import numpy as np

from experiments.benchmarks import spin_peers as peers
from experiments.benchmarks.cells import Rows, against, by_columns, under
from experiments.benchmarks.timing import best_times, first_call
from experiments.benchmarks.workloads import Batch, Run, grids, jgt_solve, regular_graphs

SIZES = (12, 1), (12, 50), (12, 256), (256, 1)
RULES = "gs", "mf", "mw_er", "mw_er_cf", "nr", "mw_sr", "mw_sr_cf"
_UPDATES = 50_000_000


def _steps(batch: Batch, solver: str) -> int:
    """Enough steps that a call's fixed costs do not count."""
    return 15 if solver.startswith("fp") else _UPDATES // batch.biases.size


def _check(ours: Run, theirs: Run, tolerance: float) -> None:
    """Make sure that a peer does the same work."""
    expected = np.asarray(theirs())
    marginals = np.asarray(ours().marginals)[..., 1].reshape(-1, expected.shape[1])
    np.testing.assert_allclose(marginals[: len(expected)], expected, atol=tolerance)


def messages(repeats: int) -> Rows:
    """BP and TRW, in ns a message."""
    _check(jgt_solve(grids(12, 2), "bp", 10), peers.pgmax_bp(grids(12, 2), 10), 1e-3)
    columns = {}
    for batch in (grids(*size) for size in SIZES):
        steps = _steps(batch, "bp")
        runs = {name: jgt_solve(batch, name, steps) for name in ("bp", "trw")}
        times = best_times({**runs, "peer": peers.pgmax_bp(batch, steps // 10)}, repeats)
        unit = 1e9 / (2 * batch.weights.size)
        peer = unit * times["peer"] / (steps // 10)
        ours = [against(unit * times[name] / steps, peer, 20) for name in runs]
        columns[batch.label] = [f"{peer:.3g}", *ours]
    return by_columns(["ns a message", "PGMax", "`bp`", "`trw`"], columns)


def players(repeats: int) -> Rows:
    """Gibbs sampling and the other rules, in ns a player, against the faster Gibbs sampler."""
    weak = grids(4, 2)._replace(weights=grids(4, 2).weights / 10)
    _check(jgt_solve(weak, "gs", 100_000), peers.thrml_gibbs(weak, 100_000), 0.02)
    columns = {}
    for batch in (grids(*size) for size in SIZES):
        steps = _steps(batch, "gs")
        runs = {name: jgt_solve(batch, name, steps) for name in RULES}
        others = {"thrml": peers.thrml_gibbs, "dwave": peers.dwave_gibbs}
        times = best_times(
            runs | {name: make(batch, steps) for name, make in others.items()}, repeats
        )
        times = {name: 1e9 * time / steps / batch.biases.size for name, time in times.items()}
        gibbs, rule = (2, 1.5) if batch.label == "12x12" else (5, 3)
        targets = gibbs, rule, rule, rule, rule, rule / 2, rule / 2
        peer = min(times[name] for name in others)
        ours = [against(times[name], peer, x) for name, x in zip(RULES, targets, strict=True)]
        columns[batch.label] = [*(f"{times[name]:.3g}" for name in others), *ours]
    return by_columns(
        ["ns a player", "THRML", "dwave-samplers", *(f"`{r}`" for r in RULES)], columns
    )


def trees(repeats: int) -> Rows:
    """A whole round of tree play against scipy's spanning tree alone, in microseconds a model."""
    columns = {}
    for batch in (grids(*size) for size in SIZES[1:]):
        steps, models = _steps(batch, "fp_ce"), len(batch.biases)
        runs = {"ours": jgt_solve(batch, "fp_ce", steps), "peer": peers.scipy_trees(batch)}
        times = best_times(runs, repeats)
        ours, peer = 1e6 * times["ours"] / steps / models, 1e6 * times["peer"] / models
        columns[batch.label] = [f"{peer:.3g}", against(ours, peer, 1 if models > 1 else 0.2)]
    return by_columns(["µs a model", "scipy's tree", "a round of `fp_ce`"], columns)


def exact(repeats: int) -> Rows:
    """Exact marginals, in ms a model."""
    yield ["ms a model", "peer", "its time", "`exact`"]
    for batch, name, make, target in (
        (grids(12, 50), "dwave-samplers", peers.dwave_exact, 20),
        (grids(12, 256), "dwave-samplers", peers.dwave_exact, 20),
        (grids(16, 1), "pyAgrum", peers.pyagrum_exact, 10),
    ):
        runs = {"ours": jgt_solve(batch, "exact"), "peer": make(batch)}
        _check(runs["ours"], runs["peer"], 1e-5)
        times = {k: 1e3 * t / len(batch.biases) for k, t in best_times(runs, repeats).items()}
        yield [
            batch.label,
            name,
            f"{times['peer']:.3g}",
            against(times["ours"], times["peer"], target),
        ]


def irregular(repeats: int) -> Rows:
    """The time on a random 4-regular graph over that on the grid with as many nodes."""
    names, columns = ["bp", "trw", "gs", "mf", "mw_er", "mw_sr", "nr", "fp_ce"], {}
    for size in SIZES:
        pair, cells = {"grid": grids(*size), "regular": regular_graphs(*size)}, []
        for name in names:
            solve = functools.partial(jgt_solve, solver=name, steps=_steps(pair["grid"], name))
            times = best_times({kind: solve(batch) for kind, batch in pair.items()}, repeats)
            cells.append(under(times["regular"] / times["grid"], 2))
        columns[pair["grid"].label] = cells
    return by_columns(["4-regular / grid", *(f"`{name}`" for name in names)], columns)


def first_calls(repeats: int) -> Rows:
    """Seconds from arrays to a first answer in a new process: set-up, compilation and the run."""
    yield ["seconds", "12x12, default steps", "256x256, 15 steps"]
    for name in ("exact", "bl", "bp", "trw", "best_response", *RULES, "fp_ce", "fp_msne"):
        large = "too wide" if name == "exact" else under(first_call(256, name, 15)[0], 5)
        yield [f"`{name}`", under(first_call(12, name, None)[0], 2), large]


def widest(repeats: int) -> Rows:
    """Exact marginals of a 20x20 grid in a new process."""
    seconds, peak = first_call(20, "exact", None)
    yield ["first call", "seconds", "peak GB"]
    yield ["`exact`, 20x20", under(seconds, 15), under(peak / 1e9, 4)]


SUITES = messages, players, trees, exact, widest, irregular, first_calls
