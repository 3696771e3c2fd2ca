"""`jgt compare`: the solvers on a batch of hard grids, against the exact marginals."""

import argparse
import functools
import time
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.marginals import solve
from jgt.cli.options import add_seed, check_output, count
from jgt.engine.solution import Solution
from jgt.models.generators import KINDS, random_grid
from jgt.models.ising import Ising
from jgt.plot import style

_SAMPLED = ("gs", "mw_er", "mw_er_cf", "mw_sr", "mw_sr_cf", "nr")
_THESIS = ("bl", "mf", "bp", "trw", *_SAMPLED, "fp_ce", "fp_msne")
_SOLVERS = ("exact", *_THESIS, "tempering", "boundary_mps")


class _Row(NamedTuple):
    """One solver's mean steps, its (kinds, models) errors, and its seconds for a model."""

    solver: str
    steps: float
    errors: np.ndarray
    seconds: float


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print each solver's error and time on random grids, and draw them."
    for flag, kind, default, meaning in (
        ("--size", count, 12, "the side of each grid"),
        ("--models", count, 16, "the models of each class"),
        ("--strength", float, 4.0, "the largest weight"),
        ("--steps", count, 10_000, "the steps of gs, mw_* and nr; tempering takes a fifth"),
        ("--output", Path, "compare.png", "the picture to write"),
    ):
        parser.add_argument(
            flag, type=kind, default=default, help=f"{meaning} (default: {default})"
        )
    add_seed(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    check_output(options.output)
    if options.output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"cannot write {options.output}: its name must end in .png, .pdf or .svg")
    for_models, for_runs = jax.random.split(options.key, (2, len(KINDS), options.models))
    grid = functools.partial(random_grid, shape=options.size, strength=options.strength)
    classes = [
        jax.vmap(functools.partial(grid, kind=kind))(keys)
        for kind, keys in zip(KINDS, for_models, strict=True)
    ]
    models = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *classes)

    rows, truth = [], None
    for name in tqdm(_SOLVERS, desc="solvers", leave=False, disable=None):
        steps = options.steps if name in _SAMPLED else None
        steps = -(-options.steps // 5) if name == "tempering" else steps
        solution, seconds = _timed(name, steps, models, for_runs.ravel())
        marginals = np.asarray(solution.marginals)
        truth = marginals if truth is None else truth
        errors = np.abs(marginals - truth).mean(axis=(1, 2)).reshape(len(KINDS), -1)
        rows.append(_Row(name, float(np.mean(solution.steps)), errors, seconds / errors.size))

    title = (
        f"Mean marginal error on {options.size}x{options.size} grids at w = {options.strength:g}, "
        f"{options.models} models a class"
    )
    print(f"{title}\n\n{_table(rows)}")
    _draw(rows, title, options.output)
    print(f"\nTimes leave out compilation. The picture is in {options.output}")


def _timed(name: str, steps: int | None, models: Ising, keys: jax.Array) -> tuple[Solution, float]:
    batch = jax.vmap(lambda model, key: solve(model, name, key=key, steps=steps))
    compiled = jax.jit(batch).lower(models, keys).compile()
    began = time.perf_counter()
    solution = jax.block_until_ready(compiled(models, keys))
    return solution, time.perf_counter() - began


def _table(rows: list[_Row]) -> str:
    lines: list[tuple[str, ...]] = [("solver", *KINDS, "steps", "ms/model")]
    for row in rows:
        errors = (f"{error:.3f}" for error in row.errors.mean(axis=1))
        lines.append((row.solver, *errors, f"{row.steps:.0f}", f"{1e3 * row.seconds:.2f}"))
    return "\n".join(
        f"{name:<12}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in lines
    )


def _draw(rows: list[_Row], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    *panels, timing = figure.subplots(1, len(KINDS) + 1, sharey=True)
    names = [row.solver for row in rows]
    colours = [style(name)["color"] for name in names]
    errors = np.array([row.errors for row in rows])
    for index, (axes, kind) in enumerate(zip(panels, KINDS, strict=True)):
        means, spread = errors[:, index].mean(axis=1), errors[:, index].std(axis=1)
        axes.barh(names, means, xerr=spread / errors.shape[2] ** 0.5, color=colours)
        axes.axvline(means[names.index("bl")], color="0.4", linestyle=":")
        axes.set(
            title=kind,
            xlabel="error (dotted: guessing 0.5)",
            xlim=(0, 0.1 + errors.mean(axis=2).max()),
        )
    timing.barh(names, [1e3 * row.seconds for row in rows], color=colours)
    timing.set(title="time", xlabel="ms a model", xscale="log")
    timing.invert_yaxis()
    figure.suptitle(f"{title}, with standard errors")
    figure.savefig(path, dpi=120)
