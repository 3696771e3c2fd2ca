"""`sample`: draws from a model."""

import functools
import warnings
from typing import Any

import jax
import jax.numpy as jnp

from jgt.api.choice import affordable_exact
from jgt.api.solvers import choose, keys_for, require_model
from jgt.checks import is_traced, whole_number
from jgt.dynamics.anneal import Cooling, rationalities
from jgt.dynamics.gibbs import Gibbs, unmixed
from jgt.dynamics.rule import infeasible
from jgt.dynamics.sampled import SampledState
from jgt.engine.driver import AnySolver, is_finite
from jgt.engine.noise import stream
from jgt.engine.solution import Status
from jgt.games.game import Game
from jgt.inference.elimination.assignments import assignments
from jgt.inference.elimination.forest import Forest
from jgt.inference.elimination.slicing import Job
from jgt.inference.exact import Exact
from jgt.models.field import Field
from jgt.models.model import Model

_FAILURES = {
    Status.NON_FINITE: "the model holds a number that is not finite",
    Status.IMPOSSIBLE: "the model, with its evidence, has no state of positive probability",
    Status.INFEASIBLE: "no chain found a state of positive probability; try a longer burn_in",
}


def sample(
    model: Model,
    count: int,
    solver: AnySolver | str | None = None,
    *,
    key: jax.Array,
    thin: int = 10,
) -> jax.Array:
    """(count, n) states. They are exact and independent wherever elimination fits.

    Otherwise the rows come from Gibbs chains in turn, which cool from random play during their
    burn-in. If the chains disagree there is a warning. If there is nothing to draw, that raises a
    ValueError; under jit or vmap, and in a batch, the states are -1 instead.

    Args:
        solver: "exact", "gs", or an instance of either. None is "exact" where that fits. "gs"
            is `Gibbs(burn_in=1000, chains=32)`.
        thin: the steps that a chain takes from one sample to the next.

    >>> import jgt
    >>> tied = jgt.factor_graph([2, 2], [((0, 1), jnp.log(jnp.eye(2)))])
    >>> sample(tied.observe({0: 1}), 2, key=jax.random.key(0)).tolist()
    [[1, 1], [1, 1]]
    """
    count, thin = whole_number("count", count, least=0), whole_number("thin", thin, least=1)
    require_model(model, "sample")
    chains = Gibbs(burn_in=1000, chains=32)
    solver = (affordable_exact(model, None) or chains) if solver is None else solver
    chosen = choose(model, chains if solver == "gs" else solver)
    if model.batch_shape:
        draw = functools.partial(sample, count=count, solver=chosen, thin=thin)
        return jax.vmap(lambda model, key: draw(model, key=key))(model, keys_for(model, key))
    if isinstance(chosen, Exact):
        states, status = _exact(model.field(), chosen.job(model, traced=True), key, count)
    elif isinstance(chosen, Gibbs):
        states, status = _from_chains(chosen, chosen.prepare(model), key, count, thin)
    else:
        raise ValueError(f"{chosen.name} cannot draw samples; exact and gs can")
    if not is_traced(status):
        if int(status) in _FAILURES:
            raise ValueError(f"there is nothing to sample: {_FAILURES[Status(int(status))]}")
        if status == Status.RUNS_DISAGREE:
            warnings.warn("the chains disagree, so these samples may be biased", stacklevel=2)
    return jnp.asarray(states)


@functools.partial(jax.jit, static_argnames="count")
def _exact(
    field: Field, job: Job | Forest, key: jax.Array, count: int
) -> tuple[jax.Array, jax.Array]:
    job = jax.lax.optimization_barrier(job)
    states, possible = assignments(job, field.flat(), stream(key), max(count, 1))
    return _unless_failed(states[:count], jnp.where(possible, 0, Status.IMPOSSIBLE), field)


@functools.partial(jax.jit, static_argnames=("count", "thin"))
def _from_chains(
    gibbs: Gibbs, game: Game, key: jax.Array, count: int, thin: int
) -> tuple[jax.Array, jax.Array]:
    state = Cooling(chains=gibbs.chains).init(game, key)
    hot = jnp.minimum(jnp.log(rationalities(game, state.actions[..., 0])[0]), 0)
    burn_in = gibbs.uncounted
    knots, rounds = (hot, hot, 0.0, 0.0), jnp.maximum(burn_in // 2, 1)
    # The end of the burn-in is counted, since a few samples cannot show whether chains agree.
    rule = Cooling(burn_in - burn_in // 4, gibbs.chains, knots, rounds, restless=False)
    state = rule.advance(game, state, burn_in)[0]
    # Chains that are still infeasible go on from the states of the others.
    lost = jax.vmap(infeasible, (None, -1))(game, state.actions)
    donors = jnp.argsort(lost)[jnp.arange(gibbs.chains) % jnp.maximum((~lost).sum(), 1)]
    actions, tally = jax.tree.map(lambda x: x[..., donors], (state.actions, state.tally))
    state = state._replace(actions=actions, tally=tally)

    def draw(state: SampledState, _: None) -> tuple[SampledState, jax.Array]:
        state = rule.advance(game, state, thin)[0]
        return state, jax.vmap(game.unseat, -1)(state.actions).argmax(axis=2).astype(jnp.int32)

    state, states = jax.lax.scan(draw, state, length=-(-count // gibbs.chains))
    status = jnp.where(unmixed(game, state), Status.RUNS_DISAGREE, 0)
    status = jnp.where(lost.all(), Status.INFEASIBLE, status)
    possible = game.report(game.unseat(game.uniform())).possible
    status = jnp.where(possible is None or possible, status, Status.IMPOSSIBLE)
    return _unless_failed(jax.lax.collapse(states, 0, 2)[:count], status, game)


def _unless_failed(states: jax.Array, status: jax.Array, model: Any) -> tuple[jax.Array, jax.Array]:
    status = jnp.where(is_finite(model), status, Status.NON_FINITE)
    return jnp.where(jnp.isin(status, jnp.array(list(_FAILURES))), -1, states), status
