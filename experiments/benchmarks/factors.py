"""Comparisons on models with k states and on files."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks import factor_peers as peers
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.timing import best_times, command
from experiments.benchmarks.workloads import Run, data, table

_SIDE, _STATES, _STEPS = 64, 10, 512
# One model of each family. pyAgrum runs out of memory on the wider ones.
_FAMILIES = (
    "Alchemy_11 CSP_12 DBN_14 Grids_12 ObjectDetection_12 Pedigree_12 Promedus_29 Segmentation_14"
)


def states(repeats: int) -> Rows:
    """BP in ns a message and Gibbs in ns a variable, with 10 states on a 64x64 grid."""
    edges, random, key = jgt.grid_edges(_SIDE), np.random.default_rng(0), jax.random.key(0)
    unaries, weights = random.normal(size=(_SIDE**2, _STATES)), random.uniform(-1, 1, len(edges))
    tables = random.uniform(-1, 1, (len(edges), _STATES, _STATES))
    agreements = weights[:, None, None] * np.eye(_STATES)
    potts, general = jgt.potts(edges, weights, unaries), jgt.pairwise(edges, tables, unaries)
    few = _STEPS // 16
    pgmax = jax.jit(peers.pgmax_bp(edges, potts.shape, few))
    inputs = jax.device_put((tables, unaries))
    np.testing.assert_allclose(pgmax(*inputs), jgt.solve(general, "bp").marginals, atol=1e-3)
    thrml = peers.thrml_categorical(edges, agreements, unaries, _STEPS)
    frequencies = np.eye(_STATES, dtype=np.float32)[thrml()].mean(axis=0)
    assert np.abs(frequencies - jgt.solve(potts, "bp").marginals).mean() < 0.015

    solve = functools.partial(jgt.solve, key=key, steps=_STEPS, tol=0)
    runs = {"PGMax": lambda: pgmax(*inputs), "THRML": thrml}
    messages = 2 * len(edges)
    cases = {
        "`bp`, Potts": (lambda: solve(potts, "bp"), messages, "PGMax", 15),
        "`bp`, tables": (lambda: solve(general, "bp"), messages, "PGMax", 3),
        "`gs`, Potts": (lambda: solve(potts, "gs"), _SIDE**2, "THRML", 3),
    }
    times = best_times(runs | {name: case[0] for name, case in cases.items()}, repeats)
    times["PGMax"] *= _STEPS / few
    yield ["ns an update", "peer", "its time", "jgt"]
    for name, (_, updates, peer, target) in cases.items():
        ours, theirs = (1e9 * times[x] / _STEPS / updates for x in (name, peer))
        yield [name, peer, f"{theirs:.3g}", against(ours, theirs, target)]


def uai_exact(repeats: int) -> Rows:
    """Exact marginals with evidence once compiled, in ms."""
    yield ["ms", "pyAgrum", "`exact`"]
    for name in _FAMILIES.split():
        path = data() / "uai" / "marginals" / f"{name}.uai"
        model: Any = jgt.read(path)
        (evidence,) = jgt.read_evidence(f"{path}.evid")
        factors = zip(model.scopes, map(np.asarray, model.tables), strict=True)
        runs: dict[str, Run] = {
            "ours": functools.partial(jgt.solve, model.observe(evidence), "exact"),
            "peer": peers.pyagrum_marginals(model.sizes, factors, evidence),
        }
        for row, theirs in zip(np.array(runs["ours"]().marginals), runs["peer"](), strict=True):
            np.testing.assert_allclose(row[: len(theirs)], theirs, atol=1e-5)
        times = {k: 1e3 * t for k, t in best_times(runs, repeats).items()}
        yield [name, f"{times['peer']:.3g}", against(times["ours"], times["peer"], 2)]


def uai_cold(repeats: int) -> Rows:
    """`jgt solve` as a process, on each published model whose min-fill tables are within 2^26."""
    widths = {row["file"]: row["log2_max_table"] for row in table(data() / "uai" / "models.tsv")}
    seconds, errors = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for name, width in widths.items():
            if name.startswith("marginals") and width != "n/a" and float(width) <= 26:
                path, output = data() / "uai" / name, Path(folder, "answer")
                seconds[path.stem] = command("solve", path, "-o", output)[0]
                ours, theirs = (np.array(jgt.read_result(x)[0]) for x in (output, f"{path}.MAR"))
                errors.append(np.abs(ours - theirs).max())
    slowest = max(seconds, key=seconds.__getitem__)
    yield ["models", "median seconds", f"slowest ({slowest})", "largest error"]
    median = f"{np.median(list(seconds.values())):.2g}"
    yield [str(len(seconds)), median, under(seconds[slowest], 10), under(max(errors), 1e-4)]


def reading(repeats: int) -> Rows:
    """Seconds to read a UAI file of about 50 MB."""
    yield ["file", "MB", "seconds"]
    random = np.random.default_rng(0)
    for side, k in ((46, 32), (560, 2)):
        edges = jgt.grid_edges(side)
        model = jgt.pairwise(edges, random.normal(size=(len(edges), k, k)), np.zeros((side**2, k)))
        with tempfile.TemporaryDirectory() as folder:
            jgt.write(model, path := Path(folder, "model.uai"))
            seconds = best_times({"read": functools.partial(jgt.read, path)}, 1)["read"]
            size = path.stat().st_size / 1e6
        yield [f"{side}x{side} grid, {k} states", f"{size:.0f}", under(seconds, 5)]


SUITES = states, uai_exact, uai_cold, reading
