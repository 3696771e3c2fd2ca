"""Models from the objects of networkx and dimod. Neither library is imported."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from jgt.models.factor_graph import factor_graph
from jgt.models.ising import ising
from jgt.models.model import Model
from jgt.models.names import Names


def from_networkx(
    graph: Any,
    build: Callable[[Any, Any, Any], Model] = ising,
    *,
    weight: str = "weight",
    bias: str = "bias",
) -> Model:
    """`build(edges, weights, biases)`, such as `ising` or `potts`, on a networkx graph.

    `weight` and `bias` name the attributes to read; where missing, they are 1 and 0. Parallel
    and opposite edges add up. For `pairwise` tables that are not symmetric, use a directed graph.
    The nodes are the model's `names`: in rising order if all are integers, else in the graph's.
    """
    names = _names(graph.nodes)
    edges = list(graph.edges(data=weight, default=1.0))
    for node in (head for head, tail, _ in edges if head == tail):
        raise ValueError(f"node {node!r} has an edge to itself")
    biases = np.broadcast_arrays(*(graph.nodes[node].get(bias, 0.0) for node in names.variables))
    ends = [(names.numbers[head], names.numbers[tail]) for head, tail, _ in edges]
    model = build(ends, [value for _, _, value in edges], np.array(biases))
    return dataclasses.replace(model, names=names)


def from_dimod(model: Any, beta: float = 1.0) -> Model:
    """The model whose score is -`beta` times the energy of a dimod model.

    A `BinaryQuadraticModel` gives an Ising model; a `BinaryPolynomial` or a
    `DiscreteQuadraticModel` a factor graph. State 0 stands for -1 or 0, and state 1 for 1. The
    variables are the `names`, in the order that `from_networkx` gives nodes.
    """
    if hasattr(model, "change_vartype"):
        names, spins = _names(model.variables), model.change_vartype("SPIN", inplace=False)
        biases, (*ends, weights), offset = spins.to_numpy_vectors(list(names.variables))
        weights, biases = (-beta * np.asarray(x, float) for x in (weights, biases))
        built = ising(np.stack(ends, axis=1), weights, biases, offset=-beta * float(offset))
        return dataclasses.replace(built, names=names)
    if hasattr(model, "num_cases"):
        names, offset = _names(model.variables), model.offset
        sizes, adjacent = list(map(model.num_cases, names.variables)), model.adj
        terms = [((u,), model.get_linear(u)) for u in names.variables]
        for u in names.variables:
            later = (v for v in adjacent[u] if names.numbers[u] < names.numbers[v])
            terms += [((u, v), model.get_quadratic(u, v, array=True)) for v in later]  # type: ignore[misc]
    elif hasattr(model, "to_hising"):
        names, offset = _names(model.variables), 0.0
        sizes, values = [2] * len(names.variables), np.array(sorted(model.vartype.value))
        for term in (term for term in model if len(term) > 24):
            raise ValueError(f"a term has {len(term)} variables, and the limit is 24")
        terms = [
            (tuple(term), c * math.prod(np.ix_(*[values] * len(term)))) for term, c in model.items()
        ]
    else:
        raise TypeError(
            "from_dimod takes a BinaryQuadraticModel, a DiscreteQuadraticModel or a "
            f"BinaryPolynomial, not {type(model).__name__}"
        )
    factors = [([names.numbers[v] for v in scope], -beta * table) for scope, table in terms]
    return factor_graph(sizes, factors, offset=-beta * offset, names=names)


def _names(labels: Iterable[Hashable]) -> Names:
    listed: list[Any] = list(labels)
    if not listed:
        raise ValueError("the model has no variables")
    return Names(sorted(listed) if all(isinstance(x, int | np.integer) for x in listed) else listed)
