"""A search for the best assignment, on the advice of weighted mini-buckets."""

from typing import ClassVar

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

        # An assignment is a row here, since every turn copies all of them.
        blank = model.blank(self.beam).T
        rows = len(field.unaries) * jnp.arange(self.beam, dtype=jnp.int32)

        def choose(turn: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            states, promises = carry

            def columns(variables: Array) -> Array:
                return look_up(states.ravel(), variables[..., None] + rows)

            children = promises + soft.advice(tables, turn, columns, temperatures[-1])
            promises, best = jax.lax.top_k(children.ravel(), self.beam)
            choices, parents = jnp.divmod(best, self.beam)
            variable = look_up(model.turns.variables, turn)
            states = look_up(states, parents).at[:, variable].set(choices.astype(states.dtype))
            return states, promises - promises[0]

        start = blank, jnp.full(self.beam, -jnp.inf).at[0].set(0)
        found = jax.lax.fori_loop(0, len(model.turns.variables) - 1, choose, start)[0]
        return one_hot_estimate(field, model.states_of(found[:1].T)[:, 0])
