"""The methods that solve a linear system in a symmetric graph's Laplacian."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.labeling.problem import Components, Outcome, Problem, ratio, root, until
from jgt.reductions import column_sums, total

Array = jax.Array

# A solve is accurate relative to its largest values. Those below this share of them are not kept.
_TRUSTED, _MOST_LAYERS = 1e-3, 4096
_FEWEST = 24


def gfhf(problem: Problem) -> Outcome:
    """Zhu, Ghahramani and Lafferty (2003): each unlabelled node is the mean of its neighbours."""
    graph, reached = problem.graph, problem.reached()
    free, sources = reached & ~problem.labelled, graph @ problem.targets
    scores = problem.targets + _solve(problem, graph.degrees(), free, sources)
    weights = jnp.maximum(scores, 0)
    sums = total(weights, 1)[:, None]
    return Outcome(ratio(weights, sums), scores, reached, ((abs(sums - 1) < 0.01) | ~reached).all())


def lgc(problem: Problem, alpha: Any = 0.99) -> Outcome:
    """Zhou et al. (2004): (I - alpha S) F = (1 - alpha) Y, where S = D^-1/2 W D^-1/2."""
    degrees = problem.graph.degrees()
    sources = root(degrees) * problem.targets * (1 - alpha) / alpha
    found = _in_layers(problem, degrees / alpha, sources)
    return found._replace(scores=root(degrees) * found.scores)


def laprls(
    problem: Problem, ambient: Any = 1e-6, intrinsic: Any = 1.0, kernel: Any = None
) -> Outcome:
    """Belkin, Niyogi and Sindhwani (2006): least squares, plus f.K^-1 f and f.L f times weights.

    L is in units of the mean degree. Without a `kernel` K, it is the graph's own (I + L)^-1.
    """
    graph, degrees = problem.graph, problem.graph.degrees()
    unit = jnp.where(degrees.any(), degrees.mean(), 1)
    if kernel is None:
        weight = (ambient + intrinsic) / unit
        diagonal = degrees + (problem.labelled + ambient) / weight
        return _in_layers(problem, diagonal, problem.targets / weight)
    kernel = kernel[graph.nodes][:, graph.nodes]
    matrix = problem.labelled * kernel + intrinsic * (degrees * kernel - graph @ kernel) / unit
    solved = jnp.linalg.solve(matrix + ambient * jnp.eye(len(kernel)), problem.targets)
    scores = jnp.matmul(kernel, solved, precision="highest")
    return from_scores(scores, problem.targets.any(axis=0) & problem.reached())


def poisson(problem: Problem) -> Outcome:
    """Calder, Cook, Thorpe and Slepcev (2020): L u = Y less its mean, in each component."""
    components = problem.components()
    return from_scores(potentials(problem, components), components.sums(problem.targets) > 0)


def potentials(problem: Problem, components: Components, tol: float | None = None) -> Array:
    """The (n, k) solution of Poisson learning, whose mean by degree is 0 in each component."""
    degrees, counts = problem.graph.degrees(), components.sums(problem.targets)
    sources = problem.targets - problem.labelled * ratio(counts, total(counts, 1)[:, None])
    volumes = components.sums(degrees)
    scores = _solve(problem, degrees, degrees > 0, sources, tol)
    return scores - ratio(components.sums(degrees * scores), volumes)


def standardised(scores: Array) -> Array:
    return ratio(scores, root((scores**2).mean()))


def from_scores(scores: Array, possible: Array) -> Outcome:
    """Probabilities that rise with scores that have no scale, over the (n, k) possible classes."""
    logits = 3 * standardised(scores - scores.mean(axis=1, keepdims=True))
    reached = possible.any(axis=1, keepdims=True)
    probabilities = jax.nn.softmax(logits, where=possible | ~reached)
    return Outcome(probabilities, scores, reached, jnp.isfinite(scores).all())


def _in_layers(problem: Problem, diagonal: Array, sources: Array) -> Outcome:
    """(diagonal - W) F = sources, where F may fall by any number of orders of magnitude.

    Each solve settles the nodes with large values. They then feed the rest, which are rescaled.
    """

    def layer(given: tuple[Problem, Array], carry: Any) -> Any:
        free, sources, scale, probabilities, scores = carry
        top = jax.lax.stop_gradient(jnp.where(free, ratio(sources, given[1]), 0).max())
        values = jnp.maximum(_solve(*given, free, ratio(sources, top)), 0)
        sums = total(values, 1)[:, None]
        values *= (settled := free & (sums >= _TRUSTED * sums.max()))
        free &= ~settled
        sources = free * (ratio(sources, top) + given[0].graph @ values)
        probabilities += ratio(values, sums)
        return free, sources, scale * top, probabilities, scores + scale * top * values

    reached, zeros = problem.reached(), jnp.zeros_like(sources)
    start = reached & (diagonal > 0), sources, jnp.ones(()), zeros, zeros
    free, *_, probabilities, scores = until(
        lambda carry: ~carry[0].any(), layer, (problem, diagonal), start, _MOST_LAYERS
    )
    return Outcome(probabilities, scores, reached, ~free.any())


class _Iterate(NamedTuple):
    values: Array
    residual: Array
    direction: Array
    norm: Array
    taken: Array
    touched: Array
    depth: Array


def _solve(
    problem: Problem, diagonal: Array, free: Array, sources: Array, tol: float | None = None
) -> Array:
    """(diagonal - W) F = sources on the free nodes, and 0 on the rest. Gradients are implicit."""
    inverse = jax.lax.stop_gradient(free * ratio(jnp.ones(()), diagonal))
    floor = float(4 * jnp.finfo(sources.dtype).eps) ** 2

    def operator(values: Array) -> Array:
        return free * (diagonal * values - problem.graph @ (free * values))

    def conjugate_gradients(operator: Callable[[Array], Array], sources: Array, tol: Any) -> Array:
        first = column_sums(sources * sources * inverse)

        def step(now: _Iterate) -> _Iterate:
            moved = operator(now.direction)
            # A singular system would drift once its residual is only rounding.
            length = ratio(now.norm, column_sums(now.direction * moved)) * (
                now.norm > floor * first
            )
            residual = now.residual - length * moved
            norm = column_sums(residual * residual * inverse)
            direction = inverse * residual + ratio(norm, now.norm) * now.direction
            values = now.values + length * now.direction
            touched = (total(abs(values), 1) > 0).sum()
            depth = jnp.where(touched > now.touched, now.taken + 1, now.depth)
            return _Iterate(values, residual, direction, norm, now.taken + 1, touched, depth)

        def unfinished(now: _Iterate) -> Array:
            # A rough solve must still cross the graph and come back.
            early = now.taken < jnp.maximum(2 * now.depth, _FEWEST)
            wanted = floor if tol is None else jnp.where(early, floor, tol**2)
            return (now.norm > wanted * first).any() & (now.taken < 10 * len(sources) + 100)

        zero, zeros = jnp.zeros((), int), jnp.zeros_like(sources)
        start = _Iterate(zeros, sources, inverse * sources, first, zero, zero, zero)
        return jax.lax.while_loop(unfinished, step, start).values

    def solve(operator: Callable[[Array], Array], sources: Array) -> Array:
        return conjugate_gradients(operator, free * sources, tol)

    return jnp.asarray(jax.lax.custom_linear_solve(operator, sources, solve, symmetric=True))
