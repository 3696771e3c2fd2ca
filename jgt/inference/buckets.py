"""Weighted mini-buckets: a bound on log Z, whose tables advise how to build an assignment.

Where a table would be too wide, its variable is split into R copies, each summed at a temperature
of 1 / R. By Hölder's inequality the result bounds Z from above (Liu and Ihler, 2011).
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.games.arithmetic import Logs, finite
from jgt.graph.cliques import Cliques
from jgt.graph.layout import add_at, look_up
from jgt.graph.splitting import split
from jgt.graph.structure import Vector, per_graph
from jgt.inference.elimination.program import eliminate, options
from jgt.inference.elimination.semirings import Logarithmic
from jgt.inference.elimination.slicing import Job, job_in_order, live_array
from jgt.inference.exact import live_states
from jgt.models.field import Field
from jgt.models.model import Model

Array = jax.Array

# All copies move at once, so each goes only half of the way, and never far in log probability.
_STEP, _FARTHEST = 0.5, 3.0


class Turns(NamedTuple):
    """The T variables that have a choice, in the order in which they choose.

    Attributes:
        variables: (T,).
        products: those that sum a copy of each, end to end.
        starts: (T + 1,), where each one's products begin.
    """

    variables: Any
    products: Any
    starts: Any


class Bound(NamedTuple):
    """The bound on log Z, the (n, k) beliefs that go with it, and all tables."""

    log_z: Array
    beliefs: Array
    tables: Array


class Buckets(NamedTuple):
    """A field, and the elimination of a thin model in which it has V variables and copies.

    Attributes:
        owners: (V + 1,), the variable that each stands for. The first n are themselves.
        copies: (P,), how many there are of the variable that each product sums.
    """

    field: Field
    job: Job
    owners: Any
    copies: Any
    turns: Turns

    def bound(self, temperatures: Array) -> Bound:
        """Eliminate once at each temperature. In between, copies move towards equal beliefs."""
        field, job, owners = self.field, self.job, self.owners[:-1]
        counts = jnp.bincount(owners, length=len(field.unaries))[:, None].astype(float)

        def mean(values: Array) -> Array:
            return add_at(jnp.zeros_like(field.unaries), owners, values) / counts

        def tighten(carry: tuple[Array, Bound], temperature: Array) -> Any:
            unaries = carry[0]
            thin = dataclasses.replace(field, unaries=unaries)
            flat = thin.flat()
            index = job.restriction.places(job.held(flat, job.slices[0]))
            potentials, shifts = job.restriction.potentials(flat, index)
            semiring = Logarithmic(Logs(), temperature / self.copies)
            log_z, chances, tables = eliminate(semiring, job.plan, potentials)
            beliefs = thin.unflat(add_at(jnp.zeros_like(flat), index, chances))[0]
            logs = jnp.log(beliefs + 1e-12)
            moves = jnp.clip(mean(logs)[owners] - logs, -_FARTHEST, _FARTHEST)
            # The copies' unaries must go on adding up to the variable's own.
            moves = (moves - mean(moves)[owners]) * _STEP * temperature / counts[owners]
            return (unaries + moves, Bound(log_z + shifts, mean(beliefs), tables)), None

        nothing = Bound(field.constant, field.unaries, jnp.zeros(job.plan.arena))
        start = (field.unaries / counts)[owners], nothing
        return jax.lax.scan(tighten, start, temperatures)[0][1]

    def advice(self, tables: Array, turn: Array, states: Any, temperature: Any) -> Array:
        """What each state (k, N) of a turn's variable adds to the bound, for N assignments.

        `states` gives their (..., N) states of some variables. Over all turns, the bound and the
        advice taken add up to the assignment's score.
        """
        plan = self.job.plan

        def add(place: Array, total: Array) -> Array:
            product = look_up(self.turns.products, place)
            variables = look_up(self.owners, look_up(plan.trace.variables, product))
            logs = options(plan, tables, product, states(variables))[0]
            own = temperature / look_up(self.copies, product)
            return total + logs - finite(own * Logs().total(logs / own, (0,)))

        first, last = (look_up(self.turns.starts, turn + i) for i in (0, 1))
        nothing = jnp.zeros((plan.most_summed, len(states(jnp.int32(0)))))
        return jax.lax.fori_loop(first, last, add, nothing)  # type: ignore[no-any-return]

    def blank(self, count: int) -> Array:
        """(n, count) assignments in which nothing is chosen. They number the live states only."""
        n, k = self.field.unaries.shape
        if max(n, k) * count > 2**30:
            raise ValueError(f"{count} assignments of {n} variables pass the limit of 2^30 states")
        return jnp.zeros((n, count), np.min_scalar_type(k))

    def states_of(self, chosen: Array) -> Array:
        """The model's own states, from such assignments."""
        n, restriction = len(chosen), self.job.restriction
        states = jnp.take_along_axis(restriction.states[:n], chosen, axis=1, mode="clip")
        held = self.field.allowed.argmax(axis=1).astype(jnp.int32)
        return jnp.where(restriction.summed[:n, None], states, held[:, None])


def buckets_of(model: Model, width: float) -> Buckets:
    planned = _planned(model.cliques, live_states(model), width)
    return Buckets(model.field(), *jax.device_put(planned))


@per_graph
def _planned(cliques: Cliques, live: Vector, width: float) -> tuple[Any, ...]:
    has = live_array(cliques, live)
    found = split(cliques, np.log2(has.sum(axis=1)), width)
    # The plan has one more variable, with one state, which any row of states may stand for.
    owners = np.array([*found.originals, 0], np.int32)
    thin = Cliques(cliques.sizes[owners[:-1]], found.scopes, list(cliques.shapes))
    job = job_in_order(thin, has[owners[:-1]], found.turns, stepwise=True)

    products, place = np.nonzero(job.plan.trace.sizes > 1)
    summed = owners[job.plan.trace.variables[products, place]]
    copies, counts = np.ones(len(job.plan.rows), np.int32), np.bincount(owners[:-1])
    copies[products] = counts[summed]
    variables = np.array([v for v in reversed(found.turns) if v < len(has)], np.int32)
    turn_of = np.zeros(len(has), int)
    turn_of[variables] = np.arange(len(variables))
    turns = variables, products[np.argsort(turn_of[summed])], np.cumsum([0, *counts[variables]])
    # A spare entry gives a model with no choice something to index.
    return job, owners, copies, Turns(*(np.pad(x, (0, 1)).astype(np.int32) for x in turns))
