"""jgt's own format: a model's arrays as they are, in an .npz file with no pickle."""

import json
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import is_traced
from jgt.graph.graph import Graph
from jgt.graph.hypergraph import Hypergraph
from jgt.graph.structure import Vector
from jgt.io.text import FilePath, FormatError, replacing
from jgt.models.evidence import Evidence
from jgt.models.factor_graph import FactorGraph
from jgt.models.ising import Ising
from jgt.models.model import Model
from jgt.models.names import Names
from jgt.models.pairwise import Pairwise, Potts
from jgt.models.tables import Listing, Tables

VERSION = 1
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Ising, Potts, Pairwise, FactorGraph)}


def save(model: Model, path: FilePath) -> None:
    """Write a model or a batch without loss, with its evidence and names."""
    if type(model) not in _KINDS.values() or is_traced([model]):
        raise ValueError("only a concrete model can be saved as .npz")
    names = model.names and [model.names.variables, model.names.states]
    header = {"version": VERSION, "kind": type(model).__name__, "hard": model.hard, "names": names}
    try:
        text = json.dumps(header, default=np.generic.item)
    except TypeError:
        raise ValueError(
            "only names that are text, numbers or tuples of them can be saved"
        ) from None
    arrays = {
        name: jax.tree.leaves(getattr(model, name))[0] for name in (*model.parameters, "offset")
    }
    arrays |= {"header": text, "sizes": model.sizes, **vars(model.evidence)}
    arrays["fixed"] = model.evidence.fixed and model.evidence.fixed.values
    if isinstance(model, FactorGraph):
        listing = model.tables.listing
        arrays |= {"arities": np.diff(listing.factors.starts), "bulk": listing.bulk}
        arrays["variables"] = listing.factors.variables
    else:
        arrays["edges"] = model.edges
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **{name: x for name, x in arrays.items() if x is not None})


def load(path: FilePath) -> Model:
    """A model from `save`, in JAX's default float type."""
    try:
        arrays = read_arrays(path)
        header = json.loads(arrays.pop("header").item())
        if header["version"] <= VERSION:
            return _built(header, arrays)
    except (ValueError, TypeError, LookupError):
        raise FormatError(f"{path} is damaged, or is no model that jgt saved") from None
    raise FormatError(f"{path} has version {header['version']}, which needs a newer jgt")


def read_arrays(path: FilePath) -> dict[str, np.ndarray]:
    """All of an .npz file, or a `FormatError`."""
    with Path(path).open("rb") as file:
        try:
            return dict(np.load(file))
        except MemoryError:
            raise
        except Exception as error:  # Damage to a zip file shows as errors of a dozen kinds.
            raise FormatError(f"{path} is damaged: {error}") from None


def _built(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    kind, sizes = _KINDS[header["kind"]], arrays["sizes"]
    floats = {name: jnp.asarray(x, float) for name, x in arrays.items() if x.dtype.kind == "f"}
    numbers: dict[str, Any] = {name: floats[name] for name in (*kind.parameters, "offset")}
    if kind is FactorGraph:
        factors = Hypergraph(sizes, arrays["arities"], arrays["variables"])
        numbers["tables"] = Tables(numbers["tables"], Listing(factors, arrays["bulk"]))
    else:
        numbers["graph"] = Graph(len(sizes), arrays["edges"])
        numbers["states"] = int(sizes[0]) if np.ptp(sizes) == 0 else Vector(sizes)
    fixed = Vector(arrays["fixed"]) if "fixed" in arrays else None
    evidence = Evidence(floats.get("states"), floats.get("logs"), fixed)
    names = header["names"] and Names(*map(_tuples, header["names"]))
    return kind(**numbers, evidence=evidence, names=names, hard=header["hard"])  # type: ignore[no-any-return]


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
