"""The two losses, as pure functions. Each is a mean over the samples."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.gradients import mean_score
from jgt.api.marginals import solve
from jgt.api.solvers import require_model
from jgt.batching import floats_of
from jgt.engine.driver import AnySolver
from jgt.engine.lanes import add_lane
from jgt.engine.solution import Solution
from jgt.games.game import Game
from jgt.games.simplex import max_actions, sum_actions
from jgt.graph.layout import look_up
from jgt.learning.samples import Samples, checked_samples
from jgt.models.model import Model

# The states that pseudo-likelihood takes at a time, which then stay in the cache.
_AT_ONCE = 2**19


def negative_log_likelihood(
    model: Model,
    samples: Any,
    mask: Any = None,
    solver: AnySolver | str | None = None,
    *,
    key: jax.Array | None = None,
    steps: int | None = None,
) -> jax.Array:
    """log Z less the mean score of (m, n) states. Where `mask` is false, a state is summed out.

    The gradient is the marginals that `solve` gives, less those of the samples. With a solver that
    has no log Z, such as "gs", only that gradient means anything.

    >>> import jgt
    >>> print(f"{negative_log_likelihood(jgt.ising([], [], [0.0, 0.0]), [[0, 1]]):.4f}")
    1.3863
    """
    require_model(model, "negative_log_likelihood")
    data, options = checked_samples(samples, mask, model.sizes), {"key": key, "steps": steps}
    return log_z(model, solver, **options)[0] - seen_log_z(model, data, solver, **options)


def log_z(model: Model, solver: Any, **options: Any) -> tuple[jax.Array, Solution]:
    """A solver's log Z, or 0, whose gradient is its marginals whether or not it has converged."""
    solution = jax.lax.stop_gradient(solve(jax.lax.stop_gradient(model), solver, **options))
    score = mean_score(model, solution)
    value = 0 if solution.log_z is None else solution.log_z
    return value + (score - jax.lax.stop_gradient(score)), solution


def seen_log_z(model: Model, data: Samples, solver: Any, **options: Any) -> jax.Array:
    """The mean, over the samples, of log Z given what is observed."""
    if data.mask is None:
        return model.score(data.states).mean()
    given = jnp.where(data.mask, data.states, -1)
    each = jax.checkpoint(lambda row: log_z(model.observe(row), solver, **options)[0])
    return jnp.asarray(jax.lax.map(each, given, batch_size=256).mean())


def negative_pseudo_likelihood(model: Model, samples: Any, mask: Any = None) -> jax.Array:
    """Minus the sum of log P(x_i | the others): how well logit response explains (m, n) states.

    With a `mask`, a variable counts in the samples where it and all its neighbours are observed.

    >>> import jgt
    >>> print(f"{negative_pseudo_likelihood(jgt.ising([(0, 1)], [1.0], [0, 0]), [[1, 1]]):.4f}")
    0.2539
    """
    require_model(model, "negative_pseudo_likelihood")
    data = checked_samples(samples, mask, model.sizes)
    return pseudo_loss(model, data.states, usable(model, data.mask))


def usable(model: Model, mask: Any) -> Any:
    """(m, n), whether a variable and all its neighbours are observed."""
    if mask is None:
        return None
    if isinstance(mask, np.ndarray):
        return mask & (~mask @ (model.cliques.graph.adjacency > 0) == 0)
    heads, tails = model.cliques.graph.links.T
    return mask.at[:, heads].min(mask[:, tails]).at[:, tails].min(mask[:, heads])


def pseudo_loss(model: Model, states: Any, counted: Any) -> jax.Array:
    # A spin game pins observed variables only when it is read.
    fixed = None if model.free else model.field().allowed.sum(axis=1) == 1
    return jnp.asarray(_pseudo_loss(model.game(), states, counted, fixed))


@jax.jit
def _pseudo_loss(game: Game, states: jax.Array, counted: Any, fixed: Any) -> jax.Array:
    (m, n), nodes, game = states.shape, game.layout.nodes, add_lane(game, 0)
    size = min(m, max(_AT_ONCE // (n * game.actions) // 32 * 32, 32))
    pieces, choices = -(-m // size), np.arange(1, game.actions, dtype=states.dtype)[:, None, None]

    def seated(values: jax.Array) -> jax.Array:
        """(pieces, N, size), with zeros for spare seats and samples."""
        padded = jnp.pad(values, ((0, pieces * size - m), (0, 1))).reshape(pieces, size, n + 1)
        return look_up(padded.swapaxes(1, 2), (slice(None), nodes))

    def piece(game: Game, states: jax.Array, counted: jax.Array) -> jax.Array:
        actions = states == choices
        logits = game.payoffs(actions).advantages
        own = sum_actions(jnp.where(actions, logits, 0))
        top = jax.lax.stop_gradient(jnp.maximum(max_actions(logits), 0))
        losses = top - own + jnp.log(jnp.exp(-top) + sum_actions(jnp.exp(logits - top)))
        return jnp.where(counted, losses, 0).sum()

    counted = jnp.ones((m, n), bool) if counted is None else counted
    counted = counted if fixed is None else counted & ~fixed
    return _summed(piece, game, (seated(states), seated(counted))) / m


def _summed(piece: Any, game: Game, arrays: Any) -> jax.Array:
    """The sum over pieces. Each one's gradient is found beside its value, and none is stored."""

    @jax.custom_jvp
    def total(game: Game, arrays: Any) -> jax.Array:
        return jnp.asarray(jax.lax.map(lambda mine: piece(game, *mine), arrays).sum())

    @total.defjvp
    def change(primals: Any, tangents: Any) -> Any:
        numbers, rebuilt = floats_of(primals[0])

        def add(sums: list[jax.Array], mine: Any) -> tuple[list[jax.Array], jax.Array]:
            value, slopes = jax.value_and_grad(lambda x: piece(rebuilt(x), *mine))(numbers)
            return list(map(jnp.add, sums, slopes)), value

        sums, values = jax.lax.scan(add, list(map(jnp.zeros_like, numbers)), primals[1])
        pairs = zip(sums, floats_of(tangents[0])[0], strict=True)
        return values.sum(), sum((slope * move).sum() for slope, move in pairs)

    return jnp.asarray(total(game, arrays))
