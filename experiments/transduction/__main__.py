"""Error against the number of labels. A node that no label reaches counts as an error."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import jgt
from experiments.options import markdown, parser_for, run
from experiments.transduction.datasets import STANDARD, Dataset, load, split

_METHODS = "gtg", "gfhf", "lgc", "laprls", "sgt", "poisson"


def errors_on(data: Dataset, counts: Sequence[int], splits: int) -> dict[str, np.ndarray]:
    """Each method's (counts, splits) errors on the unlabelled nodes."""
    runs: dict[str, Any] = {
        "logit": (data.symmetric, None),
        "logit (sizes)": (data.symmetric, None, np.bincount(data.truth)),
        **{method: (data.symmetric, method) for method in _METHODS},
    }
    if data.directed is not None:
        runs["gtg (directed)"] = data.directed, "gtg"

    def error(labels: np.ndarray, graph: Any, *method: Any) -> float:
        return float(
            (jgt.transduce(graph, labels, *method).labels != data.truth)[labels < 0].mean()
        )

    sets = [[split(data.truth, count, seed) for seed in range(splits)] for count in counts]
    return {
        name: np.array([[error(x, *how) for x in row] for row in sets])
        for name, how in runs.items()
    }


def study(options: argparse.Namespace) -> None:
    if not options.files and not options.data:
        raise ValueError("name some .npz files, or the folder of the standard ones with --data")
    names = ["webkb_cornell"] if options.quick else STANDARD.split()
    files = options.files or [options.data / f"{name}.npz" for name in names]
    counts, splits = ((1, 5), 2) if options.quick else ((1, 2, 5, 10, 20), options.splits)
    datasets = {path.stem: load(path) for path in files}
    found = {name: errors_on(data, counts, splits) for name, data in datasets.items()}

    columns = min(len(found), 3)
    rows = -(-len(found) // columns)
    figure = Figure(figsize=(2 + 4 * columns, 3.2 * rows), layout="constrained")
    legend: dict[str, Any] = {}
    for number, (name, errors) in enumerate(found.items(), 1):
        ax = jgt.plot.error_against(
            counts, errors, "labels a class", figure.add_subplot(rows, columns, number)
        )
        ax.set(title=name, xscale="log", ylabel="error")
        ax.set_xticks(counts, list(map(str, counts)))
        legend |= dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
        ax.legend().remove()
    place: Any = "outside right upper"
    figure.legend(legend.values(), legend, loc=place, frameon=False)
    figure.savefig(options.output / "errors.png", dpi=90)
    table = [["Error (%) with 1 / 5 labels a class", *(f"`{method}`" for method in legend)]]
    for name, errors in found.items():
        cells = {
            m: " / ".join(f"{100 * x[counts.index(c)].mean():.0f}" for c in (1, 5))
            for m, x in errors.items()
        }
        table.append([name, *(cells.get(method, "") for method in legend)])
    (options.output / "errors.md").write_text(markdown(table), encoding="utf-8")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__, "transduction")
    parser.add_argument("files", type=Path, nargs="*", help=".npz files with y, and X or edges")
    parser.add_argument("--data", type=Path, help="the folder of the standard files")
    parser.add_argument("--splits", type=int, default=20, help="of each count (default: 20)")
    run(parser, study, arguments)


if __name__ == "__main__":
    main()
