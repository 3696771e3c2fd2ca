"""`sweep`: models x hyperparameters x seeds."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jgt.checks import check_interval, whole_number
from jgt.io.text import FilePath
from jgt.sweeps import store
from jgt.sweeps.chunks import Columns, Program
from jgt.sweeps.design import Part, batch_of, parts_of
from jgt.sweeps.fingerprint import fingerprint
from jgt.sweeps.results import Sweep, runs_of


def sweep(
    models: Any,
    solvers: Any,
    *,
    grid: Mapping[str, Any] | None = None,
    seeds: int = 1,
    key: jax.Array,
    steps: int | Mapping[str, int] | None = None,
    tol: float | Mapping[str, float] | None = None,
    folder: FilePath | None = None,
    keep: Iterable[str] = ("marginals",),
    memory: float = 2**30,
    chunk: int | None = None,
    progress: bool | None = None,
) -> Sweep:
    """Solve every model with every solver, at every point of a grid and with every seed.

    Each solver is compiled once, and its runs are shared among all devices and processes. Seed s
    of model m has the key `fold_in(fold_in(key, m), s)`, whatever the solver and the chunks.

    Args:
        models: of one structure: a model, a batch, a list, or a mapping from labels to models or
            to batches of one size.
        solvers: a name or an instance, a list of them, or a mapping from labels to them.
        grid: values for the solvers' parameters. Each goes to the solvers that have it.
        seeds: the runs at each point.
        steps, tol: as in `solve`; or a mapping from some of the solvers' labels to theirs.
        folder: where to save each chunk. The same call resumes from what is there.
        keep: the arrays to keep besides each run's numbers: any of "marginals",
            "edge_marginals" and "factor_marginals".
        memory: the bytes for the runs in flight on each device. The results are extra.
        chunk: the runs in a chunk. None chooses from `memory`.
        progress: whether to show a bar. None does so on a terminal.

    >>> import jgt
    >>> grids = [jgt.ising_grid(3, weights=w, biases=0.1) for w in (0.1, 0.2)]
    >>> found = sweep(grids, ["exact", "bp"], grid={"damping": [0, 0.5]}, key=jax.random.key(0))
    >>> found["bp"], len(found.rows()), bool(found.errors("exact")["bp"].max() < 0.01)
    (Runs(model: 2, damping: 2, seed: 1), 6, True)
    """
    from tqdm import tqdm

    check_interval("memory", memory, "(0, inf)")
    chunk = None if chunk is None else whole_number("chunk", chunk, least=1)
    kept = (keep,) if isinstance(keep, str) else tuple(keep)
    for name in set(kept) - {"marginals", "edge_marginals", "factor_marginals"}:
        raise ValueError(f"cannot keep {name!r}; only marginals, edge_marginals, factor_marginals")
    if jax.random.key_data(key).ndim != 1:
        raise ValueError("sweep takes one key, from which it derives that of each run")
    batch, axes = batch_of(models)
    parts = parts_of(batch, axes, solvers, grid, seeds, steps, tol)
    programs = [Program(batch, part, key, kept, memory) for part in parts]

    # The first process owns the folder, so the others need not see it.
    path = Path(folder) if folder is not None and jax.process_index() == 0 else None
    tables = [_Table(program) for program in programs]
    refusal = None
    try:
        if path is not None:
            inputs = {"models": batch, "key": programs[0].key, "keep": sorted(kept)}
            _resume(path, inputs, parts, tables)
    except (ValueError, OSError) as error:
        refusal = error
    if _from_first(np.array(refusal is not None)):
        raise refusal or ValueError(f"the first process could not use {folder}")
    for table in tables if folder is not None else ():
        table.done, table.columns = _from_first((table.done, table.columns))

    total, done = sum(len(t.done) for t in tables), sum(int(t.done.sum()) for t in tables)
    hidden = True if jax.process_index() else None if progress is None else not progress
    with tqdm(total=total, initial=done, unit="run", disable=hidden) as bar:
        for number, (program, table) in enumerate(zip(programs, tables, strict=True)):
            bar.set_description(program.part.label)
            waiting = np.flatnonzero(~table.done)
            for runs, columns in program.run(waiting, chunk) if len(waiting) else ():
                table.fill(runs, columns)
                if path is not None:
                    store.save(path, number, runs, columns)
                bar.update(len(runs))
    return Sweep({p.label: runs_of(p.axes, t.columns) for p, t in zip(parts, tables, strict=True)})


class _Table:
    """A solver's results so far."""

    def __init__(self, program: Program) -> None:
        count = math.prod(program.part.shape)
        self.done = np.zeros(count, bool)
        self.columns = {k: np.zeros((count, *x.shape), x.dtype) for k, x in program.blank.items()}

    def fill(self, runs: np.ndarray, columns: Columns) -> None:
        self.done[runs] = True
        for name in self.columns.keys() & columns.keys():
            self.columns[name][runs] = columns[name]


def _resume(folder: Path, inputs: dict[str, Any], parts: list[Part], tables: list[_Table]) -> None:
    inputs["solvers"] = [(part.label, part.solver) for part in parts]
    inputs["axes"] = [part.axes for part in parts]
    inputs["steps or tol"] = [(part.steps, part.tol) for part in parts]
    listed = [{"label": p.label, "axes": p.axes, "runs": math.prod(p.shape)} for p in parts]
    store.claim(folder, {name: fingerprint(value) for name, value in inputs.items()}, listed)
    for number, table in enumerate(tables):
        for runs, columns in store.saved(folder, number):
            table.fill(runs, columns)


def _from_first(tree: Any) -> Any:
    """The first process's arrays, in every process."""
    if jax.process_count() == 1:
        return tree
    return jax.tree.map(np.array, multihost_utils.broadcast_one_to_all(tree))
