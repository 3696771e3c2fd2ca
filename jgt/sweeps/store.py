"""A sweep's folder: `sweep.json`, and an .npz file for each finished chunk."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jgt.io.archive import read_arrays
from jgt.io.text import FilePath, FormatError, replacing, write_text
from jgt.sweeps.chunks import Columns
from jgt.sweeps.results import Sweep, runs_of

VERSION = 1
_MANIFEST = "sweep.json"


def claim(folder: Path, inputs: dict[str, str], parts: list[dict[str, Any]]) -> None:
    """Make a folder this sweep's, unless it is another's or holds something else.

    Args:
        inputs: a fingerprint for each argument.
        parts: each solver's label, axes and number of runs.
    """
    if (folder / _MANIFEST).exists():
        stored = _manifest(folder)["inputs"]
        if other := [name for name, digest in inputs.items() if stored.get(name) != digest]:
            raise ValueError(
                f"{folder} holds a different sweep, with other {' and '.join(other)}; "
                "give this one a folder of its own"
            )
        return
    folder.mkdir(parents=True, exist_ok=True)
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} is not empty and holds no sweep; choose another folder")
    manifest = {"version": VERSION, "inputs": inputs, "parts": parts}
    write_text(folder / _MANIFEST, json.dumps(manifest) + "\n")


def save(folder: Path, part: int, runs: np.ndarray, columns: Columns) -> None:
    with replacing(folder / f"{part}-{runs[0]}.npz") as draft:
        np.savez(draft, runs=runs, **columns)  # type: ignore[arg-type]


def saved(folder: Path, part: int) -> Iterator[tuple[np.ndarray, Columns]]:
    """The numbers and the results of the runs in each chunk that is whole."""
    for path in sorted(folder.glob(f"{part}-*.npz")):
        try:
            columns = read_arrays(path)
            runs = columns.pop("runs")
        except (FormatError, KeyError):
            warnings.warn(f"{path} is damaged, so its runs count as not done", stacklevel=2)
        else:
            yield runs, columns


def load_sweep(folder: FilePath) -> Sweep:
    """The results of a finished sweep, from its folder alone."""
    found = {}
    for number, part in enumerate(_manifest(Path(folder))["parts"]):
        chunks = list(saved(Path(folder), number))
        runs = np.concatenate([np.zeros(0, int), *(runs for runs, _ in chunks)])
        places = np.unique(runs, return_index=True)[1]
        if len(places) < part["runs"]:
            raise ValueError(
                f"{folder} has {len(places)} of the {part['runs']} runs of {part['label']}; "
                "call sweep again to finish it"
            )
        columns = {x: np.concatenate([c[x] for _, c in chunks])[places] for x in chunks[0][1]}
        found[part["label"]] = runs_of(part["axes"], columns)
    return Sweep(found)


def _manifest(folder: Path) -> Any:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        if manifest["version"] <= VERSION:
            return {name: manifest[name] for name in ("inputs", "parts")}
    except (ValueError, KeyError, TypeError):
        raise FormatError(f"{path} is damaged") from None
    raise FormatError(f"{path} has version {manifest['version']}, which needs a newer jgt")
