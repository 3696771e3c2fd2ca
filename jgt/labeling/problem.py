"""A transduction problem by seat, and what can be told from the reach of its labels."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from jgt.graph.forests import components
from jgt.graph.layout import look_up
from jgt.labeling.similarities import Similarities

Array = jax.Array
Carry = TypeVar("Carry")


class Problem(NamedTuple):
    """A graph, and (n, k) `targets`: one-hot for a labelled node, and otherwise zero."""

    graph: Similarities
    targets: Array

    @property
    def labelled(self) -> Array:
        return self.targets.any(axis=1, keepdims=True)

    def clamped(self, probabilities: Array) -> Array:
        return jnp.where(self.labelled, self.targets, probabilities)

    def reached(self) -> Array:
        """(n, 1), whether a node listens, through any chain, to a labelled one."""
        apart = (~self.labelled[:, 0]).astype(jnp.int32)
        return _settled(self.graph.least, apart)[:, None] == 0

    def components(self) -> "Components":
        """Those of a symmetric graph."""

        def step(firsts: Array) -> Array:
            # Each part joins the lowest ones that its nodes hear, which takes about log n steps.
            joins = jnp.stack([firsts, self.graph.least(firsts)])
            return look_up(components(joins, len(firsts)), firsts)

        return Components(_settled(step, jnp.arange(len(self.targets), dtype=jnp.int32)))


class Components(NamedTuple):
    """The first seat of each node's component."""

    firsts: Array

    def sums(self, values: Array) -> Array:
        """For each node, the sum of the (n, k) values over its component."""
        return look_up(jax.ops.segment_sum(values, self.firsts, len(values)), self.firsts)


class Outcome(NamedTuple):
    """A method's (n, k) probabilities and raw scores, by seat."""

    probabilities: Array
    scores: Array
    reached: Array
    converged: Array


def ratio(top: Array, bottom: Array) -> Array:
    """top / bottom, and 0 where that is a division by 0."""
    return jnp.where(bottom == 0, 0, top / jnp.where(bottom == 0, 1, bottom))


def root(values: Array) -> Array:
    """The square root, with a finite gradient at 0."""
    return jnp.where(values > 0, jnp.sqrt(jnp.where(values > 0, values, 1)), 0)


def until(
    done: Callable[[Carry], Array],
    step: Callable[[Any, Carry], Carry],
    given: Any,
    start: Carry,
    most: int,
) -> Carry:
    """Up to `most` of `step(given, carry)`. Unlike a while loop, it has reverse-mode gradients."""

    @jax.custom_jvp
    def run(given: Any, start: Carry) -> Any:
        def body(counted: tuple[Any, Carry]) -> tuple[Any, Carry]:
            return counted[0] + 1, step(given, counted[1])

        return jax.lax.while_loop(lambda c: (c[0] < most) & ~done(c[1]), body, (0, start))[1]

    def scanned(given: Any, start: Carry) -> Any:
        side = int(most**0.5) + 1

        @jax.checkpoint
        def one(carry: Carry, number: Array) -> tuple[Carry, None]:
            stop = done(carry) | (number >= most)
            return jax.lax.cond(stop, lambda: carry, lambda: step(given, carry)), None

        stretch = jax.checkpoint(lambda carry, numbers: jax.lax.scan(one, carry, numbers))
        return jax.lax.scan(stretch, start, jnp.arange(side * side).reshape(side, side))[0]

    run.defjvp(lambda primals, tangents: jax.jvp(scanned, primals, tangents))
    return run(given, start)  # type: ignore[no-any-return]


def _settled(step: Callable[[Array], Array], start: Array) -> Array:
    def body(pair: tuple[Array, Array]) -> tuple[Array, Array]:
        return pair[1], step(pair[1])

    return jax.lax.while_loop(lambda pair: (pair[0] != pair[1]).any(), body, (start - 1, start))[1]
