"""Certificates: the most that a player could gain by deviating from some play."""

import contextlib
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.batching import floats_as
from jgt.checks import check_interval, is_traced
from jgt.engine.solution import Estimate
from jgt.models.model import Model
from jgt.succinct.forms import Form, Tabular
from jgt.succinct.game import SuccinctGame, strategies_of
from jgt.succinct.potential import induced_game

AnyGame = SuccinctGame | Model

CONCEPTS = "pure", "nash", "ce", "cce"


def gap(game: AnyGame, play: Any, concept: str = "nash") -> jax.Array:
    """The largest of the `regrets`: 0 at an equilibrium, and otherwise in payoff units.

    >>> import jgt
    >>> chicken = jgt.normal_form([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    >>> float(gap(chicken, [0, 0], "pure")), float(gap(chicken, [[1/3, 1/3], [1/3, 0]], "ce"))
    (1.0, 0.0)
    """
    return regrets(game, play, concept).max(axis=-1)


def regrets(game: AnyGame, play: Any, concept: str = "nash") -> jax.Array:
    """(n,), the most that each player could gain by deviating. Concrete input is done in float64.

    Args:
        game: a game, a model for the game that it induces, or a batch with play for each.
        play: (n,) actions, (n, k) strategies, or a result of `solve`, `nash` or `correlated`.
            For "ce" and "cce", also a (k_1, ..., k_n) joint distribution.
        concept: "nash" takes the players as independent, and so does "pure", which refuses
            mixed play. Under "cce" a player deviates to one action throughout, and under "ce" to
            one action for each that it is told to play.
    """
    if concept not in CONCEPTS:
        raise ValueError(f"concept is {concept!r}, but it must be one of {', '.join(CONCEPTS)}")
    if checked_game(game).batch_shape:
        members = play if not isinstance(play, list | tuple) else jnp.asarray(play)
        return jax.vmap(functools.partial(regrets, concept=concept))(game, members)
    dtype, form, together = jnp.result_type(float), form_of(game), concept in ("ce", "cce")
    with contextlib.nullcontext() if is_traced([form, play]) else jax.enable_x64(True):
        if together and _is_joint(play, game.sizes):
            table = (induced_game(game) if isinstance(game, Model) else game).table()
            found = regrets_of(swaps_of_joint(table, play), form.allowed, concept)
            return found.astype(dtype)
        nodes = getattr(play, "strategies", getattr(play, "marginals", play))
        strategies = jnp.asarray(strategies_of(nodes, game.sizes))
        if concept == "pure" and not is_traced(strategies) and (strategies.max(axis=1) < 1).any():
            raise ValueError("this play is mixed; its concept is 'nash', not 'pure'")
        shared = _dependence(play, form) if together else (None, None)
        found = _regrets(*floats_as(jnp.result_type(float), (form, strategies, shared)), concept)
        return jnp.asarray(found, dtype)


def checked_game(game: Any) -> AnyGame:
    if not isinstance(game, SuccinctGame | Model):
        raise TypeError(f"expected a game or a model, not a {type(game).__name__}")
    return game


def form_of(game: AnyGame) -> Form:
    return Tabular(game.field().softened()) if isinstance(game, Model) else game.form()


def nash_regrets(form: Form, strategies: jax.Array) -> jax.Array:
    strategies /= strategies.sum(axis=1, keepdims=True)
    payoffs = form.payoffs(strategies)
    losses = jnp.where(form.allowed, payoffs, -jnp.inf).max(axis=1, keepdims=True) - payoffs
    # On a model, evidence may rule out a state that someone plays.
    ruled_out = (~form.allowed & (strategies > 0)).any(axis=1)
    return jnp.where(ruled_out, jnp.inf, (strategies * losses).sum(axis=1))


def regrets_of(swaps: jax.Array, allowed: jax.Array, concept: str) -> jax.Array:
    """From the (n, k, k) `swaps` of a form."""
    gains = swaps - jnp.diagonal(swaps, axis1=1, axis2=2)[:, :, None]
    gains = gains if concept == "ce" else gains.sum(axis=1, keepdims=True)
    return jnp.where(allowed[:, None], gains, 0).max(axis=2, initial=0).sum(axis=1)


def swaps_of_joint(table: np.ndarray, joint: Any) -> jax.Array:
    """The `swaps` of a (k_1, ..., k_n) distribution in a normal form."""
    k, joint, blocks = max(table.shape[1:]), jnp.asarray(joint, float), []
    for player, size in enumerate(table.shape[1:]):
        played, paid = (
            jnp.moveaxis(x, player, 0).reshape(size, -1) for x in (joint, table[player])
        )
        blocks.append(jnp.pad(jnp.matmul(played, paid.T, precision="highest"), (0, k - size)))
    return jnp.stack(blocks)


@functools.partial(jax.jit, static_argnums=3)
def _regrets(form: Any, strategies: jax.Array, shared: Any, concept: str) -> jax.Array:
    cliques, swaps = shared
    if cliques is not None:
        swaps = form.swaps(form.statistics_of(strategies, cliques))
    if swaps is None:
        # If the players are independent, all concepts have the same regrets.
        return nash_regrets(form, strategies)
    return regrets_of(swaps, form.allowed, concept)


def _dependence(play: Any, form: Form) -> tuple[Any, Any]:
    """The clique marginals of a result, or else its swaps; neither if players are independent."""
    cliques = getattr(play, "factor_marginals", None)
    if isinstance(form, Tabular) and cliques is not None:
        return cliques, None
    if isinstance(play, Estimate):
        raise ValueError(
            "this solution holds no clique marginals; for the gap of a rule's play on this game, "
            "use jgt.correlated(game, solver=...)"
        )
    return None, getattr(play, "swaps", None)


def _is_joint(play: Any, sizes: np.ndarray) -> bool:
    """Two players' strategies can have the shape of their joint distribution, but they sum to 2."""
    if not isinstance(play, list | tuple | np.ndarray | jax.Array) or len(sizes) == 1:
        return False
    shape = jnp.asarray(play).shape if is_traced(play) else np.array(play, object).shape
    if shape != tuple(sizes) or is_traced(play):
        return shape == tuple(sizes)
    if abs((total := np.sum(play)) - 1) > 1e-4 and shape != (len(sizes), sizes.max()):
        raise ValueError(f"the joint distribution sums to {total:g}, but it must sum to 1")
    check_interval("play", play, "[0, 1.0001]")
    return bool(abs(total - 1) <= 1e-4)
