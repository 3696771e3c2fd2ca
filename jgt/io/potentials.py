"""A model as plain potentials, which is what the UAI and libDAI formats hold."""

import math
from collections.abc import Iterator

import numpy as np

from jgt.checks import is_traced
from jgt.graph.hypergraph import Hypergraph
from jgt.io.words import Words
from jgt.models.factor_graph import FactorGraph, from_entries
from jgt.models.model import Model
from jgt.models.names import Names

# The logarithm of a number that every reader's float64 holds with all its digits.
_REACH = 700.0
_MOST_CONSTANTS = 10_000


def checked_model(
    words: Words,
    factors: Hypergraph,
    scopes: np.ndarray,
    logs: np.ndarray,
    names: Names | None = None,
) -> FactorGraph:
    """The model of a file, given the position of each factor's scope."""
    for factor, variable in factors.repeats():
        name = names.variables[variable] if names else variable
        words.fail(f"factor {factor} names variable {name} twice", scopes[factor])
    words.afford(len(factors.sizes) * float(factors.sizes.max()), "the marginals", 0)
    return from_entries(factors, logs, names)


def written_factors(model: Model) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each factor's scope and its table of words, such that Z is the model's.

    Evidence becomes factors on one variable. A table beyond the range of floats is rescaled, and
    constant factors on variable 0 make up for that and for the offset.
    """
    if model.batch_shape or is_traced([model]):
        raise ValueError("only one concrete model can be written, not a batch or a traced one")
    factors, entries = model.listed()
    style = "{:.9g}" if entries.dtype == np.float32 else "{!r}"

    def words(scope: list[int], logs: np.ndarray) -> tuple[list[int], np.ndarray]:
        return scope, np.array(list(map(style.format, np.exp(logs).tolist())), object)

    constant = float(model.offset)
    for index, (scope, logs) in enumerate([*_tables(factors, entries), *_evidence(model)]):
        kept = logs[logs != -np.inf]
        low, high = kept.min(initial=np.inf), kept.max(initial=-np.inf)
        if not high - low <= 2 * _REACH:
            raise ValueError(
                f"cannot write factor {index}: its log potentials run from {low:g} to {high:g}, "
                "which is more than plain floating-point numbers can span"
            )
        shift = (low + high) / 2 if max(high, -low) > _REACH else 0.0
        constant += shift
        yield words(scope, logs - shift)
    if not abs(constant) <= _REACH * _MOST_CONSTANTS:
        raise ValueError(f"cannot write the constant exp({constant:g}) as plain numbers")
    for _ in range(pieces := math.ceil(abs(constant) / _REACH)):
        yield words([0], np.full(model.sizes[0], constant / pieces))


def _tables(factors: Hypergraph, entries: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    tables = np.split(entries.astype(float), factors.offsets[1:])
    return ((factors.scope(index).tolist(), tables[index]) for index in range(len(factors)))


def _evidence(model: Model) -> Iterator[tuple[list[int], np.ndarray]]:
    evidence, logs = model.evidence, np.zeros(model.shape)
    if evidence.logs is not None:
        logs += evidence.logs
    if evidence.states is not None:
        states = np.asarray(evidence.states)[:, None]
        logs[(states >= 0) & (states != np.arange(model.shape[1]))] = -np.inf
    return (([v], logs[v, : model.sizes[v]]) for v in np.flatnonzero(logs.any(axis=1)).tolist())
