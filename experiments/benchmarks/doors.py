"""The same work through each way in: a loop, vmap, a sweep and the command line."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks import families
from experiments.benchmarks.cells import Rows
from experiments.benchmarks.features import solve
from experiments.benchmarks.timing import best_times, command, in_new_process
from experiments.benchmarks.workloads import Run

_SMALL, _LARGE = ("3-D lattice", 512, 64), ("6-regular", 30_000, 8)
_OTHERS = ("Potts, 3 states", 500, 64), ("3 spins a factor", 500, 64), ("power law", 500, 64)
_CASES = [
    *((name, 64, *case) for name in ("bp", "gs", "mf") for case in (_SMALL, _LARGE, *_OTHERS)),
    *((name, 64, *_SMALL) for name in ("mw_sr", "nr", "omw", "prm", "max_product", "anneal")),
    *((name, 64, *_LARGE) for name in ("mw_sr", "anneal")),
    *((name, 8, *_SMALL) for name in ("fp_ce", "tempering")),
    ("gs", 64, "complete", 500, 64),
    ("coalitions", 8, "3-D lattice", 64, 16),
    *(("exact", 1, *case) for case in (("strip", 500, 64), ("tree", 500, 64), ("tree", 30_000, 8))),
]


def _three_ways(name: str, steps: int, family: str, n: int, count: int, repeats: int) -> list[str]:
    model = (families.FAMILIES | families.THIN)[family](n)()
    models = [jax.tree.map(lambda x, i=i: x * (1 + i / count), model) for i in range(count)]
    batch, one = jgt.stack(models), functools.partial(solve, solver=name, steps=steps)
    runs: dict[str, Run] = {
        "loop": lambda: [one(model).marginals for model in models],
        "vmap": functools.partial(jax.jit(jax.vmap(lambda model: one(model).marginals)), batch),
        "sweep": lambda: jgt.sweep(batch, name, key=jax.random.key(0), steps=steps, tol=0),
    }
    return [f"{1e3 * seconds / count:.3g}" for seconds in best_times(runs, repeats).values()]


def doors(repeats: int) -> Rows:
    """In ms a model, once compiled."""
    yield ["solver", "steps", "models", "a loop of `solve`", "`vmap`", "`sweep`"]
    for name, steps, family, n, count in _CASES:
        cells = in_new_process(_three_ways, name, steps, family, n, count, repeats)[0]
        yield [f"`{name}`", str(steps), f"{family}, {n:,} x {count}", *cells]


def _table(n: int) -> str:
    features, labels = families.points(n)
    cells = np.c_[features.round(4), np.where(labels < 0, "", labels.astype(str))]
    return "\n".join(["a,b,c,d,kind", *map(",".join, cells.tolist())])


def _spins(family: str) -> Any:
    return lambda n: (families.FAMILIES | families.THIN)[family](n)()


_COMMANDS = [
    ("solve", "a tree", "a.uai", _spins("tree"), (100, 100_000)),
    ("solve --task MAP", "a strip", "a.uai", _spins("strip"), (100, 30_000)),
    ("solve --task PR", "a Bayesian network", "a.bif", families.bif_text, (100, 30_000)),
    ("solve --solver bp", "6-regular", "a.uai", _spins("6-regular"), (100, 100_000)),
    ("solve --task MAP", "a cut", "a.maxcut", families.maxcut_text, (100, 30_000)),
    ("equilibrium", "two players", "a.nfg", families.two_players, (5, 100)),
    ("equilibrium --concept ce", "two players", "a.nfg", families.two_players, (5, 40)),
    ("label --label-column kind", "rows", "a.csv", _table, (300, 100_000)),
]


def commands(repeats: int) -> Rows:
    """Whole processes in seconds: with an empty cache of programs, and then again."""
    yield ["`jgt`", "input", *["n", "first", "again"] * 2]
    for words, kind, name, make, sizes in _COMMANDS:
        cells = []
        for n in sizes:
            with tempfile.TemporaryDirectory() as folder:
                families.save(make(n), path := Path(folder, name))
                times = (command(*words.split(), path, cache=folder)[0] for _ in "12")
                cells += [f"{n:,}", *(f"{seconds:.1f}" for seconds in times)]
        yield [f"`{words}`", kind, *cells]


def starts(repeats: int) -> Rows:
    """Whole processes, in seconds."""
    lines = {
        "`jgt --help`": ["-m", "jgt", "--help"],
        "`import jax`": ["-c", "import jax"],
        "`import jgt`": ["-c", "import jgt"],
        "`from jgt import solve`": ["-c", "from jgt import solve"],
    }
    start = functools.partial(subprocess.run, check=True, capture_output=True)
    runs = {name: functools.partial(start, [sys.executable, *x]) for name, x in lines.items()}
    yield list(lines)
    yield [f"{seconds:.2f}" for seconds in best_times(runs, repeats).values()]


SUITES = doors, commands, starts
