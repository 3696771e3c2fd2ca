"""The arithmetic of mixed strategies over k actions.

Inside a run, an array over actions has that axis first and leaves out action 0, so two actions
cost one number a player. A *strategy* holds the probabilities of actions 1 to k - 1, and action
0 has the rest. An *action* is a boolean strategy. *Logits* and *advantages* are relative to
action 0, and -inf for an action that a player does not have.
"""

import jax
import jax.numpy as jnp

from jgt.reductions import largest, sums_below, total

_RESTLESS = 0.9


def complete(strategies: jax.Array, whole: jax.Array | int = 1) -> jax.Array:
    """Put action 0 back: (k - 1, ...) to (k, ...), so that each column sums to `whole`."""
    return prepend(jnp.maximum(whole - sum_actions(strategies), 0), strategies)


def prepend(first: jax.Array, rest: jax.Array) -> jax.Array:
    """Action 0's row on top of the others. For two rows XLA fuses a select, not a concatenation."""
    if len(rest) == 1:
        return jnp.where(jnp.arange(2).reshape(2, *[1] * first.ndim) == 0, first, rest)
    return jnp.concatenate([first[None], rest])


def sum_actions(array: jax.Array) -> jax.Array:
    """Sum over the first axis."""
    return total(array, 0)


def max_actions(array: jax.Array) -> jax.Array:
    """The maximum over the first axis."""
    return largest(array, 0)


def logit_response(logits: jax.Array) -> jax.Array:
    """The strategy that plays each action in proportion to exp(logit)."""
    if len(logits) == 1:
        return jax.nn.sigmoid(logits)
    top = jax.lax.stop_gradient(jnp.maximum(max_actions(logits), 0))
    weights = jnp.exp(logits - top)
    return weights / (jnp.exp(-top) + sum_actions(weights))


def restless_response(logits: jax.Array, actions: jax.Array) -> jax.Array:
    """One that leaves the last `actions` sooner than a logit response p, and keeps p invariant.

    The chance of moving from a to b is 0.9 p(b) / (1 - min(p(a), p(b))), after Liu (1996). Without
    the 0.9, two equally good actions would simply alternate.
    """
    if len(logits) == 1:
        move = _RESTLESS * jnp.exp(jnp.minimum(jnp.where(actions, -logits, logits), 0))
        # One use of `move` keeps it in the kernel that draws.
        return actions + jnp.where(actions, -1, 1) * move
    chances, own = complete(logit_response(logits)), prepend(~actions.any(axis=0), actions)
    rarer = jnp.minimum(chances, sum_actions(chances * own))
    moves = jnp.where(own, 0, _RESTLESS * chances / (1 - rarer))
    return jnp.where(own, 1 - sum_actions(moves), moves)[1:]


def logits_of(strategies: jax.Array) -> jax.Array:
    """The inverse of `logit_response`. Action 0 keeps a trace of mass, to be the reference."""
    first = jnp.maximum(complete(strategies)[0], jnp.finfo(strategies.dtype).tiny)
    return jnp.log(strategies) - jnp.log(first)


def draw(strategies: jax.Array, uniforms: jax.Array) -> jax.Array:
    """An action from each strategy, given one uniform number in (0, 1) for each."""
    if len(strategies) == 1:
        return uniforms < strategies
    # What rounding leaves of the total must not go to action 0, which may be forbidden.
    whole = 1 - 2 * len(strategies) * jnp.finfo(strategies.dtype).eps
    passed = sums_below(strategies, lambda sums, _: (sums <= uniforms) & (sums < whole))
    return jax.nn.one_hot(passed, len(strategies), axis=0, dtype=bool)


def numbered(actions: jax.Array) -> jax.Array:
    """The numbers of actions, from 0 to k - 1."""
    numbers = jnp.arange(1, len(actions) + 1, dtype=jnp.int32)
    return sum_actions(jnp.where(actions, numbers.reshape(-1, *[1] * (actions.ndim - 1)), 0))


def profile_of(strategies: jax.Array) -> jax.Array:
    """The (m,) numbers of actions, or the (m, k) probabilities of strategies."""
    if strategies.dtype == bool:
        return numbered(strategies)
    first = complete(strategies)[0]
    # Uniform play is often an unstable rest point, which rounding must not tip towards an action.
    rounding = jax.lax.stop_gradient(strategies[0] - first)
    tied = jnp.abs(rounding) < jnp.minimum(first / 2, 2 * jnp.finfo(first.dtype).eps)
    return prepend(first + jnp.where(tied, rounding, 0), strategies).swapaxes(0, 1)


def best_action(advantages: jax.Array) -> jax.Array:
    """The first action with the highest payoff."""
    if len(advantages) == 1:
        return advantages > 0
    first = jax.nn.one_hot(advantages.argmax(axis=0), len(advantages), axis=0, dtype=bool)
    return first & (advantages > 0)


def entropy(probabilities: jax.Array) -> jax.Array:
    """The terms -p ln p, with a finite gradient at p = 0."""
    return -probabilities * jnp.log(jnp.where(probabilities > 0, probabilities, 1))


def stationary(logits: jax.Array) -> jax.Array:
    """The stationary strategy of the chain that leaves action a by the logits `logits[:, a]`."""
    if len(logits) == 1:
        # The mean stay in each action. The limit keeps both finite.
        stays = (
            1 + jnp.exp(jnp.minimum(-logits[:, 0], 80)),
            1 + jnp.exp(jnp.minimum(logits[:, 1], 80)),
        )
        return stays[1] / (stays[0] + stays[1])
    return balanced(jax.nn.softmax(jnp.insert(logits, 0, 0, axis=0), axis=0))


def balanced(rates: jax.Array) -> jax.Array:
    """The stationary strategy when `rates[b, a]`, at most 1, is that of moving from a to b."""
    # The elimination of Grassmann, Taksar and Heyman, which never subtracts. Every action keeps
    # a trace of a way to action 0, so that the chain has one closed class.
    moves = rates.at[0].max(1e-30).swapaxes(0, 1)
    inflows = []
    while len(moves) > 1:
        outflow = moves[-1, :-1].sum(axis=0)
        inflows.append((moves[:-1, -1], outflow))
        moves = moves[:-1, :-1] + moves[:-1, -1:] * (moves[-1:, :-1] / outflow)
    mass = jnp.ones_like(moves[0])
    for inflow, outflow in reversed(inflows):
        mass = jnp.concatenate([mass * outflow, sum_actions(mass * inflow)[None]])
        mass /= mass.sum(axis=0)
    return mass[1:]
