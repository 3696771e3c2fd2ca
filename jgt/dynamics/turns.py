"""Rounds of play: who moves when, and what a player sees on its turn."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from jgt.games.game import MARGIN, Game, Payoffs
from jgt.games.simplex import logit_response, prepend, sum_actions
from jgt.graph.layout import Stack
from jgt.reductions import total

Held = TypeVar("Held")


class Turn(NamedTuple):
    """What a block of m players knows when it moves.

    Attributes:
        payoffs: those of each action, against what the others now play.
        own: (k - 1, m), the block's own strategies or last actions.
        round: the number of this round, from 1.
        share: 1 / round, its weight in an average over the rounds.
        floor, ceiling, allowed: the block's part of the game's.
    """

    payoffs: Payoffs
    own: jax.Array
    round: jax.Array
    share: jax.Array
    floor: jax.Array
    ceiling: jax.Array
    allowed: jax.Array | None

    def gains(self) -> jax.Array:
        """The advantages (k - 1, m), in units of the range of the player's payoff."""
        return self._of_allowed(self.payoffs.advantages / self._span())

    def losses(self) -> tuple[jax.Array, jax.Array]:
        """One minus the normalised payoff, in [0, 1]: of action 0 (m,) and the rest (k - 1, m).

        A player whose payoff cannot vary loses nothing. Of actions that it does not have, action 0
        loses all, so that the weights relative to it stay large, and the others nothing.
        """
        scale = 1 / self._span()
        first = (self.ceiling - self.payoffs.baseline) * scale
        rest = self._of_allowed(first - self.payoffs.advantages * scale)
        return first if self.allowed is None else jnp.where(self.allowed[0], first, 1), rest

    def logit_response(self, rationality: Any) -> jax.Array:
        """The strategies that play each action in proportion to exp(rationality * payoff)."""
        return logit_response(self.logits(rationality))

    def logits(self, rationality: Any) -> jax.Array:
        """The advantages times a rationality, which may be 0 even if actions are missing."""
        advantages = self.payoffs.advantages
        if self.allowed is None:
            return jnp.asarray(rationality * advantages)
        logits = rationality * self._of_allowed(advantages) + jnp.where(self.allowed[0], 0, MARGIN)
        return jnp.where(self.allowed[1:], logits, -jnp.inf)

    def regrets(self, strategies: jax.Array) -> jax.Array:
        """What each action gains over (k, m) probabilities, in units of the payoff's range."""
        first, rest = self.losses()
        losses = prepend(first, rest)
        regrets = sum_actions(losses * strategies) - losses
        return regrets if self.allowed is None else regrets * self.allowed

    def _span(self) -> jax.Array:
        return jnp.where(self.ceiling > self.floor, self.ceiling - self.floor, jnp.inf)

    def _of_allowed(self, values: jax.Array) -> jax.Array:
        return values if self.allowed is None else jnp.where(self.allowed[1:], values, 0)


def play(
    game: Game,
    held: Held,
    step: jax.Array,
    count: Any,
    show: Callable[[Held], jax.Array],
    move: Callable[[Turn, Held, jax.Array, Any], Held],
) -> Held:
    """Play `count` rounds after round `step`.

    Args:
        held: what the players hold: arrays whose last axis, lanes aside, runs over seats.
        show: the strategies or actions that players who hold something show to the others.
        move: `move(turn, held, index, start)` is what a block holds after its turn, where
            `index` counts this call's rounds from 0 and `start` is the block's first seat.
    """
    shown = show(held)
    # Chains in lanes share their kernels already, and mixed strategies would need a pass a player.
    one_pure_chain = shown.dtype == bool and math.prod(shown.shape[2:]) == 1
    game, sways = game.crowded() if one_pure_chain else (game, {})
    stacks, axis = game.layout.stacks, -1 - game.lanes

    def seats(tree: Any, start: Any, size: int) -> Any:
        cut = functools.partial(jax.lax.dynamic_slice_in_dim, allow_negative_indices=False)
        return jax.tree.map(lambda x: cut(x, start, size, x.ndim + axis), tree)

    def publish(profile: jax.Array, mine: Held, start: Any) -> jax.Array:
        paste = functools.partial(jax.lax.dynamic_update_slice_in_dim, allow_negative_indices=False)
        return paste(profile, game.encode(show(mine)), start, 0)

    def turn(index: Any, number: int, profile: jax.Array, block: tuple[Any, Held]) -> Any:
        position, mine = block
        start = stacks[number].start + position * stacks[number].size
        limits = seats((game.floor, game.ceiling, game.allowed), start, stacks[number].size)
        payoffs, now = game.block_payoffs(profile, number, position), step + index + 1

        def moved(payoffs: Payoffs) -> Held:
            return move(Turn(payoffs, show(mine), now, 1 / now, *limits), mine, index, start)

        if sway := sways.get(number):
            mine = _in_turn(
                mine, lambda change: moved(sway(payoffs, change)), lambda x: game.encode(show(x))
            )
        else:
            mine = moved(payoffs)
        if game.actions > 2:
            mine = stacks[number].stored(mine, position)
        return publish(profile, mine, start) if game.layout.sequential else profile, mine

    def one_round(index: Any, carry: tuple[jax.Array, list[Any]]) -> tuple[jax.Array, list[Any]]:
        profile, pieces = carry[0], list(carry[1])
        for number, stack in enumerate(stacks):
            body = functools.partial(turn, jnp.int32(index), number)
            if stack.blocks == 1:
                profile, pieces[number] = body(profile, (0, pieces[number]))
            else:
                positions = jnp.arange(stack.blocks, dtype=jnp.int32)
                profile, pieces[number] = jax.lax.scan(body, profile, (positions, pieces[number]))
        if not game.layout.sequential:
            for stack, piece in zip(stacks, pieces, strict=True):
                profile = publish(profile, piece, stack.start)
        return profile, pieces

    def split(stack: Stack, whole: jax.Array) -> jax.Array:
        """A stack's seats, with several blocks along a new first axis."""
        piece, at = seats(whole, stack.start, stack.stop - stack.start), whole.ndim + axis
        shape = *piece.shape[:at], stack.blocks, stack.size, *piece.shape[at + 1 :]
        return piece if stack.blocks == 1 else jnp.moveaxis(piece.reshape(shape), at, 0)

    def join(*pieces: jax.Array) -> jax.Array:
        def flat(stack: Stack, piece: jax.Array) -> jax.Array:
            if stack.blocks == 1:
                return piece
            at = piece.ndim + axis - 1
            return jax.lax.collapse(jnp.moveaxis(piece, 0, at), at, at + 2)

        return jnp.concatenate(list(map(flat, stacks, pieces)), axis)

    # What a stack holds is carried apart from the profile. XLA then computes a block's move in
    # one fused, threaded kernel, which it will not do straight into the array that it reads.
    pieces = [jax.tree.map(functools.partial(split, stack), held) for stack in stacks]
    _, pieces = jax.lax.fori_loop(0, count, one_round, (game.encode(shown), pieces))
    joined: Held = jax.tree.map(join, *pieces)
    return joined


def _in_turn(
    held: Held, moved: Callable[[jax.Array], Held], profile: Callable[[Held], jax.Array]
) -> Held:
    """What a block of neighbours holds once they have moved one after another.

    All respond at once to the change in the profile of those before them, until none changes its
    mind. Each pass settles one more player at least, and in practice a few passes settle all. That
    is far quicker than kernels for each player.
    """

    def again(carry: tuple[Held, jax.Array, jax.Array]) -> tuple[Held, jax.Array, jax.Array]:
        _, last, passes = carry
        after = moved(last)
        change = (profile(after) - before).astype(float)
        return after, change, (passes - 1) * (total(jnp.abs(change - last).ravel(), 0) > 0)

    before = profile(held)
    start = held, jnp.zeros_like(before, float), jnp.int32(len(before))
    return jax.lax.while_loop(lambda carry: carry[2] > 0, again, start)[0]
