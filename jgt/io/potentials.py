"""A model as plain potentials, which is what the UAI and libDAI formats hold."""

import math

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


def written_factors(model: Model) -> tuple[Hypergraph, list[str]]:
    """Factors whose Z is the model's, and the words of their tables end to end.

    Evidence becomes factors on one variable. A table beyond the range of floats is rescaled, and
    constant factors on variable 0 make up for that and for the offset.
    """
    if model.batch_shape or is_traced([model]):
        raise ValueError("only one concrete model can be written, not a batch or a traced one")
    factors, logs = model.listed()
    style = "{:.9g}" if logs.dtype == np.float32 else "{!r}"
    factors, logs = _with_unaries(factors, logs, *_evidence(model))
    lows = np.minimum.reduceat(np.where(logs == -np.inf, np.inf, logs), factors.offsets[:-1])
    highs = np.maximum.reduceat(logs, factors.offsets[:-1])
    for index in np.flatnonzero(~(highs - lows <= 2 * _REACH))[:1]:
        raise ValueError(
            f"cannot write factor {index}: its log potentials run from {lows[index]:g} to "
            f"{highs[index]:g}, which is more than plain floating-point numbers can span"
        )
    shifts = np.add(lows, highs, np.zeros_like(lows), where=np.maximum(highs, -lows) > _REACH) / 2
    constant = float(model.offset) + shifts.sum()
    logs -= shifts.repeat(np.diff(factors.offsets))
    if not abs(constant) <= _REACH * _MOST_CONSTANTS:
        raise ValueError(f"cannot write the constant exp({constant:g}) as plain numbers")
    pieces = np.zeros(math.ceil(abs(constant) / _REACH), int)
    shares = np.full(len(pieces) * model.sizes[0], constant) / len(pieces)
    factors, logs = _with_unaries(factors, logs, pieces, shares)
    return factors, list(map(style.format, np.exp(logs).tolist()))


def _with_unaries(
    factors: Hypergraph, logs: np.ndarray, variables: np.ndarray, more: np.ndarray
) -> tuple[Hypergraph, np.ndarray]:
    """With a further factor on each of these variables."""
    arities = np.concatenate([np.diff(factors.starts), np.ones_like(variables)])
    scopes = np.concatenate([factors.variables, variables])
    return Hypergraph(factors.sizes, arities, scopes), np.concatenate([logs, more])


def _evidence(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The variables that have any, and their log tables end to end."""
    evidence, logs, states = model.evidence, np.zeros(model.shape), np.arange(model.shape[1])
    if evidence.logs is not None:
        logs += evidence.logs
    if evidence.states is not None:
        observed = np.asarray(evidence.states)[:, None]
        logs[(observed >= 0) & (observed != states)] = -np.inf
    variables = np.flatnonzero(logs.any(axis=1))
    return variables, logs[variables][states < model.sizes[variables, None]]
