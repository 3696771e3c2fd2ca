"""Rounds of play: who moves when, and what a player sees on its turn."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from jgt.games.game import Game, Payoffs

Held = TypeVar("Held")


class Turn(NamedTuple):
    """What a block of m players knows when it moves.

    Attributes:
        payoffs: those of each action, against what the others now play.
        own: (k - 1, m), the block's own strategies or last actions.
        round: the number of this round, from 1.
        floor, ceiling, allowed: the block's part of the game's.
    """

    payoffs: Payoffs
    own: jax.Array
    round: jax.Array
    floor: jax.Array
    ceiling: jax.Array
    allowed: jax.Array | None

    def losses(self) -> tuple[jax.Array, jax.Array]:
        """One minus the normalised payoff, in [0, 1]: of action 0 (m,) and the rest (k - 1, m).

        A player whose payoff cannot vary, and an action that it does not have, lose nothing.
        """
        span = self.ceiling - self.floor
        scale = 1 / jnp.where(span > 0, span, jnp.inf)
        first = (self.ceiling - self.payoffs.baseline) * scale
        rest = first - self.payoffs.advantages * scale
        return first, rest if self.allowed is None else jnp.where(self.allowed, rest, 0)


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
    stacks = game.layout.stacks
    axis = -1 - game.lanes

    def part(tree: Any, start: Any, size: int) -> Any:
        cut = functools.partial(jax.lax.dynamic_slice_in_dim, allow_negative_indices=False)
        return jax.tree.map(lambda x: cut(x, start, size, x.ndim + axis), tree)

    def put(whole: jax.Array, piece: jax.Array, start: Any, at: int) -> jax.Array:
        paste = jax.lax.dynamic_update_slice_in_dim
        return paste(whole, piece, start, at % whole.ndim, allow_negative_indices=False)

    def turn(index: jax.Array, number: int, block: Any, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        profile, of_stack = carry
        size = stacks[number].size
        start = stacks[number].start + block * size
        mine = part(of_stack, block * size, size)
        payoffs = game.block_payoffs(profile, number, block)
        limits = part((game.floor, game.ceiling, game.allowed), start, size)
        mine = move(Turn(payoffs, show(mine), step + index + 1, *limits), mine, index, start)
        if game.layout.sequential:
            profile = put(profile, game.encode(show(mine)), start, 0)
        return profile, jax.tree.map(lambda x, y: put(x, y, block * size, axis), of_stack, mine)

    def one_round(index: jax.Array, carry: tuple[Any, list[Any]]) -> tuple[Any, list[Any]]:
        profile, pieces = carry[0], list(carry[1])
        for number, stack in enumerate(stacks):
            body, before = functools.partial(turn, index, number), (profile, pieces[number])
            after = body(0, before) if stack.blocks == 1 else _repeat(stack.blocks, body, before)
            profile, pieces[number] = after
        if not game.layout.sequential:
            for stack, piece in zip(stacks, pieces, strict=True):
                profile = put(profile, game.encode(show(piece)), stack.start, 0)
        return profile, pieces

    # Each stack's part is carried apart from the profile. XLA then computes a block's move in
    # one fused, threaded kernel, which it will not do straight into the array that it reads.
    pieces = [part(held, stack.start, stack.stop - stack.start) for stack in stacks]
    _, pieces = _repeat(count, one_round, (game.encode(show(held)), pieces))
    joined: Held = jax.tree.map(lambda *xs: jnp.concatenate(xs, axis=axis), *pieces)
    return joined


def _repeat(count: Any, body: Callable[[jax.Array, Any], Any], carry: Any) -> Any:
    return jax.lax.fori_loop(0, count, lambda i, x: body(jnp.int32(i), x), carry)
