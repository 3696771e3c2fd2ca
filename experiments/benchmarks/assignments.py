"""`most_likely` on hard models: the score that it finds, and its time."""

import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks import spin_peers as peers
from experiments.benchmarks.cells import Rows, against
from experiments.benchmarks.timing import command, timed
from experiments.benchmarks.workloads import alone, data, table


def _known(family: str) -> dict[Path, int]:
    folder = data() / "maxcut"
    rows = table(folder / "best_known.tsv")
    return {folder / x["file"]: int(x["max_cut"]) for x in rows if x["file"].startswith(family)}


def gset(repeats: int) -> Rows:
    """The median of three calls once compiled, against dwave-samplers' 10 runs of 5,000 sweeps."""
    from dwave.samplers import SimulatedAnnealingSampler

    yield ["graph", "dwave's cut", "its seconds", "jgt's cut", "seconds", "% of the best in 20 s"]
    for path, best in _known("gset").items():
        model: Any = jgt.read(path, format="maxcut")
        (quadratic,) = peers.quadratic_models(alone(model))
        sample = functools.partial(SimulatedAnnealingSampler().sample, quadratic, num_reads=10)
        jgt.most_likely(model)
        runs = []
        for seed in range(3):
            theirs, reads = timed(functools.partial(sample, num_sweeps=5000, seed=seed))
            ours, found = timed(functools.partial(jgt.most_likely, model, key=jax.random.key(seed)))
            runs.append((model.offset - reads.first.energy, theirs, found.value, ours))
        cut, theirs, value, ours = np.median(runs, axis=0)
        share = 100 * jgt.most_likely(model, seconds=20).value / best
        yield [
            path.stem,
            f"{cut:.0f}",
            f"{theirs:.2f}",
            f"{value:.0f}" + " (**lower**)" * bool(value < cut),
            against(ours, theirs, 2),
            f"{share:.2f}" + " (**under 99.5**)" * bool(share < 99.5),
        ]


def biq_mac(repeats: int) -> Rows:
    """With the defaults, and where those miss the optimum, again with `seconds=20`."""
    missed: dict[int | None, list[str]] = {None: [], 20: []}
    for path, best in (known := _known("biqmac")).items():
        # Float32 cannot tell these cuts apart.
        with jax.enable_x64(True):
            model: Any = jgt.read(path, format="maxcut")
            for seconds, names in missed.items():
                if jgt.most_likely(model, seconds=seconds).value >= best:
                    break
                names.append(path.name)
    yield ["Biq Mac", "optima", "missed"]
    for seconds, names in missed.items():
        cells = f"{len(known) - len(names)} of {len(known)}", ", ".join(f"**{x}**" for x in names)
        yield [f"`seconds={seconds}`", *cells]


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


SUITES = gset, biq_mac, uai_map
