"""`transduce`: labels for all the nodes of a similarity graph, from those of a few."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import (
    check_interval,
    finite_array,
    is_traced,
    real_array,
    refuse_entries,
    whole_number,
)
from jgt.frozen import pytree, static
from jgt.graph.layout import look_up
from jgt.labeling import linear, play, spectral
from jgt.labeling.problem import Outcome, Problem
from jgt.labeling.similarities import Similarities, as_similarities

METHODS: dict[str, Callable[..., Outcome]] = {
    "logit": play.logit,
    "gtg": play.gtg,
    "gfhf": linear.gfhf,
    "lgc": linear.lgc,
    "laprls": linear.laprls,
    "sgt": spectral.sgt,
    "poisson": linear.poisson,
}
_INTERVALS = {"alpha": "(0, 1)", "tol": "[0, inf)"}


@pytree
class Transduction:
    """The labels that `transduce` found.

    Attributes:
        labels: (n,), with -1 for an unreached node.
        probabilities: (n, k), for `classes`. They are uniform for an unreached node.
        unreached: (n,), whether no chain of similarities leads from a node to a labelled one.
        classes: (k,), the labels that were given, in rising order.
        scores: (n, k), the method's own numbers, before they became probabilities.
        converged: False if the method ran out of steps, or met a number that is not finite.
        method: what ran.
    """

    labels: jax.Array
    probabilities: jax.Array
    unreached: jax.Array
    classes: jax.Array
    scores: jax.Array
    converged: jax.Array
    method: str = static()


def transduce(
    graph: Any,
    labels: Any,
    method: str | None = None,
    class_sizes: Any = None,
    *,
    classes: int | None = None,
    **options: Any,
) -> Transduction:
    """Label a graph's nodes. It can be jitted, vmapped, and differentiated in the similarities.

    Args:
        graph: (n, n), dense or scipy sparse, or a `similarity_graph`. Row i is what i listens to,
            and the diagonal does not count.
        labels: (n,) whole numbers, with -1 for an unlabelled node. The others keep theirs.
        method: "logit", "gtg", "gfhf", "lgc", "laprls", "sgt" or "poisson". None is "logit", or
            "gtg" for a directed or signed graph without `class_sizes`.
        class_sizes: (k,) counts or shares of all nodes, for "logit".
        classes: for traced labels, k; the classes are then 0 to k - 1.
        options: the method's own, such as `alpha` for "lgc".

    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> transduce(path, [7, -1, -1, 3]).labels.tolist()
    [7, 7, 3, 3]
    """
    graph = as_similarities(graph)
    numbers, names = _numbered(labels, len(graph.seats), classes, class_sizes)
    method = method or ("gtg" if graph.regular is False and class_sizes is None else None)
    if (name := method or "logit") not in METHODS:
        raise ValueError(f"unknown method {method!r}; the methods are: {' '.join(METHODS)}")
    if graph.regular is False and name not in ("logit", "gtg"):
        raise ValueError(f"{name} needs symmetric similarities that are not negative; gtg does not")
    known = set(list(inspect.signature(METHODS[name]).parameters)[1:]) - {"shares"}
    for option in options.keys() - known:
        raise TypeError(f"{name} has no option {option!r}; it has {sorted(known)}")
    for option in options.keys() - {"steps", "kernel", "vectors"}:
        check_interval(option, options[option], _INTERVALS.get(option, "(0, inf)"))
    steps = whole_number("steps", options.pop("steps"), least=0) if "steps" in options else None
    if class_sizes is not None:
        if name != "logit":
            raise ValueError(f"{name} cannot use class_sizes; the default method can")
        options["shares"] = _shares(class_sizes, names)
    if options.get("kernel") is not None:
        options["kernel"] = finite_array("kernel", options["kernel"])
        if options["kernel"].shape != (len(graph.seats),) * 2:
            raise ValueError(f"kernel has shape {options['kernel'].shape}, not that of the graph")
    if name == "sgt":
        if is_traced([graph]):
            raise ValueError("sgt finds eigenvectors with scipy, so its graph cannot be traced")
        count = whole_number("vectors", options.get("vectors", 80), least=1)
        options["vectors"] = spectral.spectra(graph, count)
    found: Transduction = _run(graph, numbers, names, options, method=method, steps=steps)
    return found


@functools.partial(jax.jit, static_argnames=("method", "steps"))
def _run(
    graph: Similarities, numbers: jax.Array, names: jax.Array, options: Any, method: Any, steps: Any
) -> Transduction:
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    graph, k = jax.lax.optimization_barrier(graph), len(names)
    targets = jax.nn.one_hot(look_up(numbers, graph.nodes), k)
    options = options if steps is None else {**options, "steps": steps}

    def outcome(name: str, regular: bool | None, **options: Any) -> Outcome:
        return METHODS[name](
            Problem(dataclasses.replace(graph, regular=regular), targets), **options
        )

    def irregular() -> Outcome:
        if method is None and "shares" not in options:
            return outcome("gtg", False)
        found = outcome(name, False, **options)
        return found if name == "logit" else found._replace(probabilities=found.scores * jnp.nan)

    name = method or "logit"
    if graph.regular is None and name != "gtg":
        found = jax.lax.cond(graph.is_regular(), lambda: outcome(name, True, **options), irregular)
    else:
        found = outcome(name, graph.regular, **options)
    probabilities = jnp.where(found.reached, found.probabilities, 1 / k)
    probabilities = Problem(graph, targets).clamped(probabilities)
    sound = jnp.isfinite(probabilities).all(axis=1)
    labels = jnp.where(found.reached[:, 0] & sound, names[probabilities.argmax(axis=1)], -1)
    labels, probabilities, unreached, scores = (
        look_up(x, graph.seats) for x in (labels, probabilities, ~found.reached[:, 0], found.scores)
    )
    converged = (
        found.converged & sound.all() & (targets.any(axis=0).sum() > 1) & (numbers < k).all()
    )
    return Transduction(labels, probabilities, unreached, names, scores, converged, name)


def _numbered(labels: Any, n: int, classes: int | None, class_sizes: Any) -> tuple[Any, Any]:
    """The labels as numbers from 0, and what each number stands for."""
    given: Any = jnp.asarray(labels) if is_traced(labels) else np.asarray(labels)
    if given.shape != (n,):
        raise ValueError(f"labels has shape {given.shape}, but the graph has {n} nodes")
    if is_traced(labels):
        if classes is None and class_sizes is None:
            raise ValueError("traced labels need the number of classes: classes=...")
        count = len(class_sizes) if classes is None else classes
        return given.astype(int), np.arange(whole_number("classes", count, least=2))
    if given.dtype.kind not in "biuf":
        raise ValueError(
            f"labels must be whole numbers, not {given.dtype}; see jgt.GraphTransducer"
        )
    bad = ~(
        (given == given.astype(float).round()) & (given >= -1.0) & (given < (classes or 2.0**31))
    )
    refuse_entries("labels", given, bad, "it must be a class's number from 0, or -1 for none")
    names = np.unique(given[given >= 0]).astype(np.int32)
    if len(names) < 2:
        raise ValueError(
            f"the labels have {len(names)} class, and at least 2 are needed; -1 means unlabelled, "
            "so write labels of -1 and +1 as 0 and 1"
        )
    names = names if classes is None else np.arange(classes, dtype=np.int32)
    return np.where(given >= 0, np.searchsorted(names, given), -1).astype(np.int32), names


def _shares(class_sizes: Any, names: np.ndarray) -> Any:
    """One for each class. Sizes from `bincount` may also have places for absent classes."""
    sizes = real_array("class_sizes", class_sizes)
    if sizes.shape not in (names.shape, (names[-1] + 1,)):
        raise ValueError(f"class_sizes has shape {sizes.shape}, but there are {len(names)} classes")
    sizes = sizes if sizes.shape == names.shape else sizes[names]
    check_interval("class_sizes", sizes, "(0, inf)")
    return sizes
