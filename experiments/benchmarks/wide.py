"""Every feature, on inputs that nothing was tuned on: its cost, its growth, and each way in."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks import families
from experiments.benchmarks.cells import Rows, under
from experiments.benchmarks.timing import best_times, command, in_new_process, timed
from experiments.benchmarks.workloads import Run

_KERNELS = "bp", "gs", "mf", "mw_er"


def _solve(model: Any, solver: Any, steps: int | None) -> jgt.Solution:
    return jgt.solve(model, solver, key=jax.random.key(0), steps=steps, tol=0)


def _family(name: str, n: int) -> list[str]:
    seconds, model = timed(families.FAMILIES[name](n))
    numbers = sum(leaf.size for leaf in jax.tree.leaves(model))
    numbers *= model.shape[1] if isinstance(model, jgt.Potts) else 1
    steps, cells = int(np.clip(1e8 / numbers, 32, 4096)), []
    for solver in _KERNELS:
        first, again = (timed(functools.partial(_solve, model, solver, steps))[0] for _ in "12")
        cells.append(f"{1e9 * again / steps / numbers:.2g} ({first - again:.1f} s)")
    return [name, f"{model.shape[0]:,}", f"{seconds:.2f}", *cells]


def kinds(repeats: int) -> Rows:
    """In ns a step for each number of the model, and in brackets the seconds of set-up."""
    yield ["model", "variables", "build s", *(f"`{name}`" for name in _KERNELS), "peak GB"]
    for name in families.FAMILIES:
        for n in (1000, 100_000):
            row, peak = in_new_process(_family, name, n)
            yield [*row, f"{peak / 1e9:.1f}"]


def _on(edges: Callable[[int], np.ndarray], use: Callable[[Any], Any]) -> Callable[[int], Run]:
    def feature(n: int) -> Run:
        build = families.spins(edges(n))
        return lambda: use(build())

    return feature


def _stored(write: Any, read: Any, name: str, model: jgt.Model) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        write(model, path := Path(folder, name))
        return read(path)


def _fitted(model: Any) -> Any:
    samples = np.random.default_rng(0).integers(2, size=(16, model.shape[0]))
    return jgt.fit(model, samples, method="pseudo", steps=5, l2=0.1).model


def _gradient(model: Any) -> Any:
    return jax.grad(lambda x: (jgt.solve(x, "bp", tol=1e-3).marginals ** 2).sum())(model)


def _relaxed(n: int) -> Run:
    start, edges = np.random.default_rng(0).dirichlet(np.ones(3), n), families.regular(n)
    return lambda: jgt.relax(start, np.eye(3), edges, steps=32)


def _correlated(n: int) -> Run:
    edges = families.regular(n, 4)
    payoffs = np.random.default_rng(0).standard_normal((len(edges), 3, 3), np.float32)
    return lambda: (
        jgt.correlated(jgt.polymatrix(edges, payoffs), key=jax.random.key(0), steps=32).gap
    )


def _rule(name: str, steps: int) -> Callable[[int], Run]:
    return _on(families.regular, lambda model: _solve(model, name, steps))


_FEATURES: dict[str, tuple[Callable[[int], Run], int]] = {
    **{f"`{name}`": (_rule(name, 64), 10**6) for name in ("bp", "trw", "gs", "mf", "mw_sr")},
    "`bp`, a lattice": (_on(families.lattice, lambda model: _solve(model, "bp", 64)), 10**6),
    "`max_product`": (_rule("max_product", 16), 10**6),
    "`anneal`": (_rule("anneal", 32), 10**6),
    "`fp_ce`": (_rule("fp_ce", 3), 10**6),
    "`tempering`": (_rule("tempering", 32), 10**5),
    "`solve`, automatic": (_on(families.regular, jgt.solve), 10**6),
    "`solve`, a tree": (_on(families.tree, jgt.solve), 10**5),
    "`most_likely`, a tree": (_on(families.tree, jgt.most_likely), 10**5),
    "`sample`, a tree": (
        _on(families.tree, lambda x: jgt.sample(x, 8, key=jax.random.key(0))),
        10**5,
    ),
    "`grad` of `bp`": (_on(families.regular, _gradient), 10**6),
    "`fit`": (_on(families.regular, _fitted), 10**5),
    "`write`, `read`": (
        _on(families.regular, functools.partial(_stored, jgt.write, jgt.read, "model.uai")),
        10**5,
    ),
    "`save`, `load`": (
        _on(families.regular, functools.partial(_stored, jgt.save, jgt.load, "model.npz")),
        10**6,
    ),
    "`relax`": (_relaxed, 10**6),
    "`correlated`": (_correlated, 10**6),
}


def _feature(name: str, n: int) -> tuple[float, float]:
    run = _FEATURES[name][0](n)
    return timed(run)[0], timed(run)[0]


def growth(repeats: int) -> Rows:
    """From arrays to an answer in a new process, and then again; over those for a tenth of n."""
    yield ["work", "n", "first s", "growth", "again s", "growth", "peak GB", "growth"]
    for name, (_, n) in _FEATURES.items():
        runs = (in_new_process(_feature, name, size) for size in (n // 10, n))
        small, large = (np.array([*times, peak / 1e9]) for times, peak in runs)
        pairs = zip(large, large / small, strict=True)
        yield [name, f"{n:,}", *(x for a, b in pairs for x in (f"{a:.2g}", under(b, 12)))]


def doors(repeats: int) -> Rows:
    """The same 256 steps on 64 models of 512 spins, in ms a model; and a whole process for one."""
    yield ["", "a loop of `solve`", "`vmap`", "`sweep`", "`jgt solve`, seconds"]
    model: Any = families.FAMILIES["3-D lattice"](512)()
    models = [model.replace(weights=model.weights * (1 + i / 64)) for i in range(64)]
    batch, key = jgt.stack(models), jax.random.key(0)
    for name in ("bp", "gs", "mf", "mw_sr"):
        solve = functools.partial(_solve, solver=name, steps=256)
        runs: dict[str, Run] = {
            "loop": functools.partial(lambda solve: list(map(solve, models)), solve),
            "vmap": functools.partial(jax.jit(jax.vmap(solve)), batch),
            "sweep": functools.partial(jgt.sweep, batch, [name], key=key, steps=256, tol=0),
        }
        cells = [f"{1e3 * t / len(models):.2g}" for t in best_times(runs, repeats).values()]
        with tempfile.TemporaryDirectory() as folder:
            jgt.write(model, path := Path(folder, "model.uai"))
            seconds = command("solve", path, "--solver", name, "--steps", 256)[0]
        yield [f"`{name}`", *cells, f"{seconds:.1f}"]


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


SUITES = kinds, growth, doors, starts
