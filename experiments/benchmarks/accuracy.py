"""The automatic choice on hard models: its error, its honesty and its time."""

import csv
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
from experiments.benchmarks.timing import command, timed
from experiments.benchmarks.workloads import Batch, data

_KINDS, _KEY = ("mixed", "attractive", "constant"), jax.random.key(1)


def _grids(side: int, kind: str, count: int) -> list[jgt.Ising]:
    return [jgt.random_grid(jax.random.key(100 + i), side, kind, 4.0) for i in range(count)]


def _batch(model: jgt.Ising) -> Batch:
    return Batch(model.edges, np.array(model.weights)[None], np.array(model.biases)[None])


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
    """With its defaults. It is honest if it has not converged, or errs by 3 `error` + 0.002."""
    yield [
        "models",
        "mean error",
        "worst",
        "worst log Z",
        "median s",
        "dwave's 1e6 sweeps",
        "honest",
    ]
    for name, models in _frustrated():
        solve: Any = functools.partial(jgt.solve, solver="tempering", key=_KEY)
        solve(models[0])
        rows, honest = [], []
        for model in models:
            truth, (seconds, found) = (
                jgt.solve(model, "exact"),
                timed(functools.partial(solve, model)),
            )
            rows.append(
                (_error(found.marginals, truth.marginals), abs(found.log_z - truth.log_z), seconds)
            )
            for run in (found, solve(model, steps=jgt.Tempering.default_steps // 100)):
                honest.append(
                    not run.converged
                    or _error(run.marginals, truth.marginals) <= 3 * run.error + 0.002
                )
        (errors, logs, times), peer = (
            np.transpose(rows),
            peers.dwave_gibbs(_batch(models[0]), 10**6),
        )
        theirs, ours = timed(peer)[0] if name.startswith("12") else 0, float(np.median(times))
        cells = [
            under(errors.mean(), 0.01),
            under(errors.max(), 0.01),
            under(logs.max(), np.inf if name.endswith(_KINDS) else 0.1),
        ]
        clocks = [against(ours, theirs, 1), f"{theirs:.2f}"] if theirs else [f"{ours:.2f}", ""]
        yield [name, *cells, *clocks, f"{sum(honest)} of {len(honest)}"]


def _quimb(model: jgt.Ising, side: int, bond: int) -> Any:
    """Boundary environments of each row, and then each spin's marginal within its row."""
    import quimb.tensor as qtn

    signs, tensors = np.array([-1.0, 1.0]), []
    legs: list[list[tuple[str, np.ndarray]]] = [[] for _ in model.biases]
    for number, ((i, j), w) in enumerate(
        zip(model.edges, np.array(model.weights, float), strict=True)
    ):
        left, values, right = np.linalg.svd(np.exp(w * np.outer(signs, signs) - abs(w)))
        legs[i].append((f"e{number}", left * values**0.5))
        legs[j].append((f"e{number}", right.T * values**0.5))
    probes = []
    for node, (bias, own) in enumerate(zip(np.array(model.biases, float), legs, strict=True)):
        halves = [x for axis, (_, half) in enumerate(own, 1) for x in (half, [0, axis])]
        parts = np.einsum(np.exp(bias * signs), [0], *halves, range(len(own) + 1))
        x, y = divmod(node, side)
        tensors.append(
            qtn.Tensor(
                parts.sum(axis=0), [name for name, _ in own], [f"I{x},{y}", f"X{x}", f"Y{y}"]
            )
        )
        probes.append(qtn.Tensor(parts, ["spin", *(name for name, _ in own)]))
    network = qtn.TensorNetwork(tensors).view_as(
        qtn.TensorNetwork2D, Lx=side, Ly=side, site_tag_id="I{},{}", x_tag_id="X{}", y_tag_id="Y{}"
    )
    rows, found = (
        network.compute_x_environments(max_bond=bond, cutoff=1e-28, equalize_norms=1.0),
        [],
    )
    for x in range(side):
        strip = rows["xmin", x] | network.select(f"X{x}") | rows["xmax", x]
        columns = [list(strip.select(f"Y{y}")) for y in range(side)]
        rights: list[list[Any]] = [[]]
        for column in columns[:0:-1]:
            rights.append([qtn.tensor_contract(*rights[-1], *column).normalize()])
        seen: list[Any] = []
        for y, column in enumerate(columns):
            rest = [tensor for tensor in column if tensor.inds != tensors[x * side + y].inds]
            weights = qtn.tensor_contract(*seen, *rest, probes[x * side + y], *rights.pop()).data
            found.append(weights / weights.sum())
            seen = [qtn.tensor_contract(*seen, *column).normalize()] if rights else []
    return np.array(found)


def wide_grids(repeats: int) -> Rows:
    """The default on 28x28, against itself with a bond of 48; and quimb with a bond of 16."""
    yield ["28x28", "quimb's error", "its seconds", "worst error of 3", "seconds"]
    for kind in _KINDS:
        models = _grids(28, kind, 3)
        truths = [jgt.solve(model, jgt.BoundaryMPS(48)).marginals for model in models]
        jgt.solve(models[0])
        times, found = zip(*(timed(functools.partial(jgt.solve, x)) for x in models), strict=True)
        error = max(_error(x.marginals, truth) for x, truth in zip(found, truths, strict=True))
        theirs, marginals = timed(functools.partial(_quimb, models[0], 28, 16))
        peer = f"{_error(marginals, truths[0]):.1e}", f"{theirs:.2f}"
        yield [kind, *peer, under(error, 1e-4), against(times[0], theirs, 2)]
    seconds, large = timed(lambda: jgt.solve(_grids(100, "mixed", 1)[0]))
    yield [
        "100x100 mixed, first call",
        "",
        "",
        f"{large.error:.1e} (its own estimate)",
        f"{seconds:.1f}",
    ]


def uai_wide(repeats: int) -> Rows:
    """`jgt solve --seconds 20` on the published models whose min-fill tables pass 2^26."""
    yield ["model", "solver", "status", "error", "its estimate", "error of log10 Z", "seconds"]
    with (data() / "uai" / "models.tsv").open() as file:
        widths = {
            row["file"]: row["log2_max_table"] for row in csv.DictReader(file, delimiter="\t")
        }
    for name, width in widths.items():
        if name.startswith("marginals") and width != "n/a" and float(width) > 26:
            seconds, text = command(
                "solve", path := data() / "uai" / name, "--seconds", 20, "--json"
            )
            found, truth = json.loads(text), np.array(jgt.read_result(f"{path}.MAR").marginals)
            rows = [np.pad(row, (0, truth.shape[1] - len(row))) for row in found["marginals"]]
            apart = abs(found["log_z"] - jgt.read_result(f"{path}.PR").log_z) / np.log(10)
            errors = under(_error(rows, truth), 0.01), f"{found['error']:.2g}", under(apart, 0.1)
            yield [path.stem, found["solver"], found["status"], *errors, f"{seconds:.0f}"]


def cuts(repeats: int) -> Rows:
    """Gset: `most_likely` once compiled, against dwave-samplers' 10 runs of 5,000 sweeps."""
    from dwave.samplers import SimulatedAnnealingSampler

    yield ["graph", "dwave's cut", "its seconds", "jgt's cut", "seconds", "% of the best in 20 s"]
    with (data() / "maxcut" / "best_known.tsv").open() as file:
        known = {row["file"]: int(row["max_cut"]) for row in csv.DictReader(file, delimiter="\t")}
    optima = []
    for name, best in known.items():
        model = jgt.read(data() / "maxcut" / name, format="maxcut")
        first = jgt.most_likely(model)
        if name.startswith("biqmac"):
            optima.append(model.score(first.assignment) >= best * (1 - 1e-7))
            continue
        (quadratic,), sample = (
            peers.quadratic_models(_batch(model)),
            SimulatedAnnealingSampler().sample,
        )
        theirs, runs = timed(
            functools.partial(sample, quadratic, num_reads=10, num_sweeps=5000, seed=0)
        )
        ours, found = timed(lambda model=model: jgt.most_likely(model).value)  # type: ignore[misc]
        share, cut = (
            100 * jgt.most_likely(model, seconds=20).value / best,
            model.offset - runs.first.energy,
        )
        value = f"{found:.0f}" + " (**lower**)" * bool(found < cut)
        cells = (
            value,
            against(ours, theirs, 2),
            f"{share:.2f}" + " (**under 99.5**)" * bool(share < 99.5),
        )
        yield [Path(name).stem, f"{cut:.0f}", f"{theirs:.2f}", *cells]
    yield ["Biq Mac", "", "", f"{sum(optima)} of {len(optima)} optima", "", ""]


def uai_map(repeats: int) -> Rows:
    """`jgt solve --task MAP --seconds 20`, against the scores of the given assignments."""
    gains = {}
    for path in sorted((data() / "uai" / "map").glob("*.uai")):
        with jax.enable_x64(True):
            given = float(
                jgt.read(path, f"{path}.evid").score(jgt.read_result(f"{path}.MAP").assignment)
            )
        text = command("solve", path, "--task", "MAP", "--seconds", 20, "--json", check=False)[1]
        gains[path.stem] = (json.loads(text)["value"] if text else -np.inf) - given
    yield ["better", "equal", "worse"]
    worse = ", ".join(f"**{name}** ({gain:.3g})" for name, gain in gains.items() if gain < -1e-6)
    better, equal = (
        sum(map(test, gains.values())) for test in (lambda x: x > 1e-6, lambda x: abs(x) <= 1e-6)
    )
    yield [str(better), str(equal), worse or "0"]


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
        ["exact", "boundary_mps", "mf", "bp", "trw", "fp_ce"], (None,)
    )
    plans |= dict.fromkeys(["gs", "nr", "mw_er_cf", "mw_sr_cf", "tempering"], budgets)
    curves = {
        name: [
            point([functools.partial(jgt.solve, x, name, key=_KEY, steps=n) for x in models])
            for n in steps
        ]
        for name, steps in plans.items()
    }
    curves["bp (PGMax)"] = [point([peers.pgmax_bp(_batch(x), 1000) for x in models])]
    curves["gs (THRML)"] = [point([peers.thrml_gibbs(_batch(x), 100_000) for x in models])]
    curves["exact (dwave-samplers)"] = [point([peers.dwave_exact(_batch(x)) for x in models])]
    figure = Figure(figsize=(8.5, 4.8), layout="constrained")
    runs: Any = {name: tuple(zip(*points, strict=True)) for name, points in curves.items()}
    ax = jgt.plot.error_against_time(runs, figure.subplots())
    ax.set(title="Mixed 12x12 grids at w = 4 (errors under 1e-4 are drawn there)", ylim=(5e-5, 1))
    figure.savefig("error-against-time.png", dpi=100)
    yield ["picture"]
    yield ["error-against-time.png"]


SUITES = tempering, wide_grids, uai_wide, cuts, uai_map, error_and_time
