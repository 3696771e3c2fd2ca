"""The kinds of figure in the thesis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import jgt
from experiments.thesis.statistics import CRITICAL, standard_error

Curves = tuple[Sequence[Any], Mapping[str, Any], str]
"""The arguments of `jgt.plot.error_against`."""


def curves(path: Path, title: str, panels: Mapping[str, Curves], **scales: str) -> None:
    """Panels of errors, with one legend if they all show the same solvers."""
    figure = Figure(figsize=(2 + 4.4 * len(panels), 4.2), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    alike = len({tuple(errors) for _, errors, _ in panels.values()}) == 1
    for ax, (name, arguments) in zip(axes, panels.items(), strict=True):
        jgt.plot.error_against(*arguments, ax=ax).set(title=name, **scales)
        if alike and ax is not axes[-1]:
            ax.get_legend().remove()
        ax.label_outer()
    figure.suptitle(f"{title} (95% intervals)")
    figure.savefig(path, dpi=100)


def pictures(path: Path, title: str, rows: Mapping[str, Mapping[str, Any]], side: int) -> None:
    """Rows of marginals, with white for +1."""
    columns = len(next(iter(rows.values())))
    figure = Figure(figsize=(0.4 + 1.1 * columns, 0.5 + 1.35 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        jgt.plot.marginal_images(images, (side, side), axes)[0].set_ylabel(name)
    figure.suptitle(title)
    figure.savefig(path, dpi=100)


def ranking(path: Path, title: str, errors: Mapping[str, Any]) -> None:
    """One error for each solver, in the order given."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    ax = figure.subplots()
    for solver, samples in errors.items():
        width = CRITICAL * standard_error(samples)
        ax.errorbar(samples.mean(), solver, xerr=width, capsize=3, **jgt.plot.style(solver))
    ax.set(title=f"{title} (95% intervals)", xlabel="mean marginal error", xscale="log")
    ax.invert_yaxis()
    ax.grid(alpha=0.25)
    figure.savefig(path, dpi=100)
