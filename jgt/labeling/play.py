"""The graph transduction game: unlabelled nodes earn by agreeing with those they listen to."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from jgt.dynamics.replicator import replicate
from jgt.labeling.linear import potentials, standardised
from jgt.labeling.problem import Outcome, Problem, ratio, root, until
from jgt.reductions import column_sums, largest, total

Array = jax.Array

_HOPS, _ROUGH = 5, 0.03


def gtg(problem: Problem, steps: int = 10_000, tol: Any = 1e-4) -> Outcome:
    """Erdem and Pelillo (2012): replicator dynamics from uniform play, on S = D^-1/2 W D^-1/2.

    It stops when the 2-norm of a step is under `tol`, and no longer growing.
    """
    graph, present = problem.graph, problem.targets.any(axis=0)
    # A node that listens to nobody is still heard. A row's own scale cancels in the update.
    degrees = graph.degrees()
    voices = ratio(jnp.ones(()), root(jnp.where(degrees > 0, degrees, graph.heard())))
    lift = graph.mapped(lambda weights: jnp.maximum(-weights, 0)) @ voices

    def step(given: tuple[Problem, Array, Array], carry: tuple[Array, Array, Array]) -> Any:
        (problem, voices, lift), (before, moved, _) = given, carry
        support = jnp.maximum(problem.graph @ (voices * before) + lift, 0)
        after = problem.clamped(replicate(before, support, axis=1))
        return after, jax.lax.stop_gradient(jnp.sqrt(total((after - before) ** 2, 0, 1))), moved

    def done(carry: tuple[Array, Array, Array]) -> Array:
        return jnp.asarray((carry[1] < tol) & (carry[1] <= carry[2]))

    start = problem.clamped(present / present.sum(dtype=float)), -jnp.ones(()), -2 * jnp.ones(())
    end = until(done, step, (problem, voices, lift), start, steps)
    return Outcome(end[0], end[0], problem.reached(), done(end))


def logit(
    problem: Problem,
    shares: Array | None = None,
    steps: int | None = None,
    rationality: Any = None,
) -> Outcome:
    """Logit play with a price for each class, from the solution u of Poisson learning.

        p <- softmax(rationality * beta_k * P^5 p + anchor * u + prices),    P = D^-1 W

    beta_k is where k classes begin to order in a mean-field Potts model. With the classes' `shares`
    the prices enforce them. Without, a class's price is minus the log of its share, which keeps
    one from flooding the graph and yet lets the sizes differ.
    """
    graph, k = problem.graph, problem.targets.shape[1]
    rounds, sharpness, anchor, grip = (5, 3.0, 2.0, 0.5) if shares is None else (20, 1.42, 0.5, 1.0)
    critical = 2.0 if k == 2 else 2 * (k - 1) * math.log(k - 1) / (k - 2)
    beta = critical * (sharpness if rationality is None else rationality)
    if graph.regular is False:
        first = gtg(problem)
        scores, hops = standardised(first.probabilities - 1 / k) * first.reached, 1
        possible = problem.targets.any(axis=0) & first.reached
    else:
        components = problem.components()
        scores, hops = standardised(potentials(problem, components, _ROUGH)), _HOPS
        possible = components.sums(problem.targets) > 0
    reached, degrees = possible.any(axis=1, keepdims=True), graph.degrees()
    free, given = reached & ~problem.labelled, total(problem.targets, 0)
    wanted = reached.sum() * (jnp.full(k, 1 / k) if shares is None else shares / shares.sum())

    def respond(logits: Array, prices: Array) -> tuple[Array, Array]:
        logits = jnp.where(possible | ~reached, logits, -jnp.inf)
        top = jax.lax.stop_gradient(largest(logits, 1))
        weights = jnp.exp(logits - top[:, None])

        def chances(prices: Array) -> Array:
            priced = weights * jnp.exp(prices)
            return priced / total(priced, 1)[:, None]

        def adjust(prices: Array, _: None) -> tuple[Array, None]:
            mass = jnp.maximum(given + column_sums(free * chances(prices)), 1e-6)
            return jnp.clip(grip * (prices + jnp.log(wanted / mass)), -30, 30), None

        prices = jax.lax.scan(adjust, prices, length=2 if shares is None else 6)[0]
        return problem.clamped(chances(prices)), prices

    def step(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        def hop(values: Array, _: None) -> tuple[Array, None]:
            return inverse * (graph @ values), None

        heard = jax.lax.scan(hop, carry[0], length=hops)[0]
        return respond(beta * heard + anchor * scores, carry[1]), None

    inverse, start = ratio(jnp.ones(()), degrees), respond(3 * scores, jnp.zeros(k))
    probabilities = jax.lax.scan(step, start, length=rounds if steps is None else steps)[0][0]
    return Outcome(probabilities, probabilities, reached, jnp.isfinite(probabilities).all())
