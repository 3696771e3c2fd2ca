"""What a sweep gives: arrays on labelled axes, and tidy rows."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jgt.engine.solution import Status
from jgt.io.spreadsheets import csv_text
from jgt.io.text import FilePath, write_text
from jgt.sweeps.design import Axes

_NUMBERS = "steps", "residual", "log_z", "error"


@dataclasses.dataclass(frozen=True, repr=False)
class Runs:
    """One solver's results, as NumPy arrays whose first axes are `axes`.

    They mean what they do in a `Solution`. Those that the solver lacks, or that were not kept,
    are None.

    Attributes:
        axes: the labels along "model", each of the solver's parameters in the grid, and "seed".
            A mapping of batches puts "group" first.
        factor_marginals: for a factor graph, all entries end to end.
    """

    axes: Axes
    status: np.ndarray
    steps: np.ndarray
    residual: np.ndarray
    log_z: Any = None
    error: Any = None
    marginals: Any = None
    edge_marginals: Any = None
    factor_marginals: Any = None

    @property
    def converged(self) -> np.ndarray:
        return np.asarray(self.status == Status.CONVERGED)

    def __repr__(self) -> str:
        return f"Runs({', '.join(f'{name}: {len(x)}' for name, x in self.axes.items())})"


class Sweep(Mapping[str, Runs]):
    """Each solver's `Runs`, by its label."""

    def __init__(self, runs: Mapping[str, Runs]) -> None:
        self._runs = dict(runs)

    def __getitem__(self, label: str) -> Runs:
        return self._runs[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __repr__(self) -> str:
        return f"Sweep({self._runs})"

    def errors(self, truth: Any) -> dict[str, np.ndarray]:
        """Each run's mean total variation from the true marginals; NaN for a run that failed.

        `truth` is the (n, k) marginals of each model, or the label of the solver that has them.
        """
        if any(runs.marginals is None for runs in self.values()):
            raise ValueError("this sweep did not keep its marginals")
        first = next(iter(self.values()))
        rank = list(first.axes).index("model") + 1
        models, nodes = first.status.shape[:rank], first.marginals.shape[-2:]
        if isinstance(truth, str):
            if truth not in self:
                raise ValueError(f"truth is {truth!r}, but the solvers are {list(self)}")
            truth = _sound(self[truth]).reshape(*models, -1, *nodes).mean(axis=-3)
        if (shape := np.shape(truth)) != models + nodes and (models, shape) != ((1,), nodes):
            raise ValueError(f"truth has shape {shape}, but the models need {models + nodes}")

        def distance(runs: Runs) -> np.ndarray:
            spread = np.reshape(truth, models + (1,) * (len(runs.axes) - rank) + nodes)
            return np.asarray(np.abs(_sound(runs) - spread).sum(axis=-1).mean(axis=-1) / 2)

        return {label: distance(runs) for label, runs in self.items()}

    def rows(self, truth: Any = None) -> list[dict[str, Any]]:
        """A row for each run, as `pandas.DataFrame` takes them. What does not apply is None.

        With a `truth`, the column "true_error" holds the `errors`.
        """
        errors = {} if truth is None else self.errors(truth)
        names = dict.fromkeys(x for runs in self.values() for x in runs.axes if x != "seed")
        blank = dict.fromkeys(["solver", *names, "seed", "status", "converged", *_NUMBERS])
        rows = []
        for label, runs in self.items():
            arrays = {name: getattr(runs, name) for name in ("status", "converged", *_NUMBERS)}
            arrays["true_error"] = errors.get(label)
            columns = {name: x.ravel().tolist() for name, x in arrays.items() if x is not None}
            columns["status"] = [Status(code).name.lower() for code in columns["status"]]
            header = "solver", *runs.axes, *columns
            places = itertools.product([label], *runs.axes.values())
            for place, *values in zip(places, *columns.values(), strict=True):
                rows.append(blank | dict(zip(header, (*place, *values), strict=True)))
        return rows

    def to_csv(self, path: FilePath, truth: Any = None) -> None:
        """Write the `rows`."""
        rows = self.rows(truth)
        write_text(path, csv_text([rows[0].keys(), *(row.values() for row in rows)]))


def runs_of(axes: Axes, columns: Mapping[str, np.ndarray]) -> Runs:
    """From results in the order of the runs. One that takes no key serves for every seed."""
    *others, seeds = map(len, axes.values())

    def shaped(values: np.ndarray) -> np.ndarray:
        own = values.reshape(*others, len(values) // int(np.prod(others)), *values.shape[1:])
        return own if own.shape[len(others)] == seeds else own.repeat(seeds, axis=len(others))

    return Runs(axes, **{name: shaped(values) for name, values in columns.items()})


def _sound(runs: Runs) -> np.ndarray:
    return np.where((runs.status == Status.NON_FINITE)[..., None, None], np.nan, runs.marginals)
