"""A search for the best assignment, on the advice of weighted mini-buckets."""

import functools
import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval, whole_number
from jgt.engine.solution import Estimate
from jgt.engine.solver import DirectSolver, NoState
from jgt.frozen import pytree, static
from jgt.graph.layout import look_up
from jgt.inference.assignment import one_hot_estimate
from jgt.inference.buckets import Buckets, buckets_of
from jgt.models.model import Model

Array = jax.Array

# The bound is tightened while it cools from sums to nearly maxima, in units of a typical factor.
_FIRST, _LAST, _PASSES = 1.0, 0.03, 16


@pytree
class BeamSearch(DirectSolver[Buckets]):
    """`beam_search`: an assignment, built one variable at a time from the most promising so far.

    The promise of a partial assignment is an upper bound on its best completion, from the tables
    of `mini_buckets`. It sees far enough ahead to pass hard zeros that stop local moves. The
    one-hot marginals hold the result.

    Attributes:
        width: the log2 of the largest table.
        beam: how many partial assignments are kept.

    >>> import jgt
    >>> ring = jgt.ising_grid((7,), -1.0, periodic=True)
    >>> float(jgt.most_likely(ring, "beam_search").value)
    5.0
    """

    width: float = static(default=14)
    beam: int = static(default=1024)

    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "beam", whole_number("beam", self.beam, least=1))
        check_interval("width", self.width, "[1, 20]")

    @property
    def name(self) -> str:
        return "beam_search"

    def prepare(self, model: Model) -> Buckets:
        return buckets_of(model, self.width)

    def read(self, model: Buckets, state: NoState) -> Estimate:
        field, soft = model.field, model._replace(field=model.field.softened())
        temperatures = jnp.maximum(field.typical(), 1e-6) * jnp.geomspace(_FIRST, _LAST, _PASSES)
        tables = soft.bound(temperatures).tables
        advice = functools.partial(soft.advice, tables, temperature=temperatures[-1])
        return one_hot_estimate(field, model.states_of(_best(model, advice, self.beam))[:, 0])


class _Beam(NamedTuple):
    """Partial assignments, one a row.

    To copy whole ones at every turn would take quadratic time, so the turns come in stretches.

    Attributes:
        origins: (beam,), the assignment before this stretch that each one extends.
        recent: (beam, turns), its choices in this stretch.
        promises: (beam,), relative to the best.
    """

    origins: Array
    recent: Array
    promises: Array


def _best(model: Buckets, advice: Callable[..., Array], size: int) -> Array:
    """The (n, 1) choices that end with the most promise."""
    blank, chooser = model.blank(size).T, model.turns.variables[:-1]
    n, turns = blank.shape[1], len(chooser)
    span, rows = math.isqrt(turns) + 1, jnp.arange(size, dtype=jnp.int32)
    turn_of = jnp.full(n, -1, jnp.int32).at[chooser].set(jnp.arange(turns, dtype=jnp.int32))
    padded = jnp.pad(chooser, (0, span), constant_values=n)

    def stretch(carry: tuple[Array, Array], first: Array) -> tuple[tuple[Array, Array], None]:
        earlier, promises = carry

        def choose(turn: Array, beam: _Beam) -> _Beam:
            def states(variables: Array) -> Array:
                slots = look_up(turn_of, variables)[..., None] - first
                old = look_up(earlier.ravel(), variables[..., None] + n * beam.origins)
                new = look_up(beam.recent.ravel(), jnp.maximum(slots, 0) + span * rows)
                return jnp.where(slots < 0, old, new)

            promises, best = jax.lax.top_k((beam.promises + advice(turn, states)).ravel(), size)
            choices, parents = jnp.divmod(best, size)
            chosen, kept = choices.astype(blank.dtype)[:, None], look_up(beam.recent, parents)
            recent = jnp.where(jnp.arange(span) == turn - first, chosen, kept)
            return _Beam(look_up(beam.origins, parents), recent, promises - promises[0])

        beam = _Beam(rows, jnp.zeros((size, span), blank.dtype), promises)
        beam = jax.lax.fori_loop(first, jnp.minimum(first + span, turns), choose, beam)
        variables = jax.lax.dynamic_slice_in_dim(padded, first, span)
        later = look_up(earlier, beam.origins).at[:, variables].set(beam.recent, mode="drop")
        return (later, beam.promises), None

    start = blank, jnp.full(size, -jnp.inf).at[0].set(0)
    return jax.lax.scan(stretch, start, jnp.arange(0, turns, span, jnp.int32))[0][0][:1].T
