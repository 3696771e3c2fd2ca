"""The program that runs a `Plan`: products forwards, then backwards for marginals or states."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.games.arithmetic import draw_state, first_of
from jgt.graph.layout import add_at, look_up
from jgt.inference.elimination.plan import Plan, Tiling
from jgt.inference.elimination.semirings import Semiring

Array = jax.Array

# Operands with more entries than this are worth a second core.
_LARGEST_TRAY = 8192


class _Arena(NamedTuple):
    """All tables and each product's largest entry; then `weights` or `states` for the way back.

    XLA judges a gather by the size of its source, and would wake a second core for every small
    tile. It never splits an update in place, so operands that fit are gathered onto a `tray`.
    """

    values: Array
    scales: Array
    tray: Array
    weights: Any = None
    states: Any = None


def eliminate(
    semiring: Semiring, plan: Plan, potentials: Array, *, vmapped: bool = False
) -> tuple[Array, Array, Array]:
    """Log Z, the marginal of each of the flat log `potentials` (none above 0), and the tables."""
    arena = _filled(semiring, plan, potentials)
    if vmapped:  # A batch's operands are large, and twice as slow by way of a tray.
        arena = arena._replace(tray=jnp.zeros(0))
    backwards = [functools.partial(_backward, semiring, plan, tiling) for tiling in plan.tilings]
    arena = _run(semiring, plan, backwards, arena._replace(weights=jnp.zeros_like(arena.values)))
    beliefs = semiring.marginals(arena.weights[: plan.leaves], arena.values[: plan.leaves])
    marginals = add_at(jnp.zeros_like(potentials), plan.sources, look_up(beliefs, plan.targets))
    return semiring.to_log(arena.scales).sum(), marginals, arena.values


def trace_back(
    semiring: Semiring, plan: Plan, potentials: Array, key: Array | None, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """The total in logarithms, and (variables, count) states: drawn with a key, else the best."""
    arena = _filled(semiring, plan, potentials)._replace(states=jnp.zeros(shape, jnp.int32))
    arena = _run(semiring, plan, [functools.partial(_choose, plan, key)], arena)
    return arena.scales.sum(), arena.states


def _filled(semiring: Semiring, plan: Plan, potentials: Array) -> _Arena:
    logs = add_at(jnp.zeros(plan.leaves), plan.targets, look_up(potentials, plan.sources))
    values = jnp.pad(
        semiring.from_log(logs), (0, plan.arena - plan.leaves), constant_values=semiring.zero
    )
    scales = jnp.append(jnp.full(len(plan.rows), semiring.zero), semiring.one)
    room = max(math.prod(x.shape[1] for x in side) for tiling in plan.tilings for side in tiling)
    return _Arena(values, scales, jnp.zeros(min(2 * room, _LARGEST_TRAY)))


def _run(
    semiring: Semiring, plan: Plan, backwards: Sequence[Callable[..., Any]], arena: _Arena
) -> _Arena:
    forwards = [functools.partial(_forward, semiring, plan, tiling) for tiling in plan.tilings]

    def one_round(arena: _Arena, bounds: Array) -> tuple[_Arena, None]:
        for kind, instruction in enumerate([*forwards, *backwards]):
            arena = jax.lax.fori_loop(bounds[kind], bounds[kind + 1], instruction, arena)
        return arena, None

    return jax.lax.scan(one_round, arena, plan.bounds)[0]


class _Tile:
    """One instruction's operands, and the place of its result."""

    def __init__(self, plan: Plan, tiling: Tiling, number: Array, arena: _Arena) -> None:
        tile = look_up(plan.order, number)
        self.product, *starts, self.start, self.adds = (look_up(x, tile) for x in plan.tiles)
        row = look_up(plan.rows, self.product)
        self.indices, self.tray, operands = [], arena.tray, []
        for start, tables in zip(starts, tiling, strict=True):
            first, second, third = (look_up(table, row) for table in tables)
            self.indices.append(index := (start + first)[:, None, None] + second[:, None] + third)
            operands.append(arena.values.at[index].get(mode="clip", wrap_negative_indices=False))
        left, right = operands
        if left.size + right.size <= len(self.tray):
            for at, operand in ((0, left), (left.size, right)):
                corner = [jnp.int32(at)]
                self.tray = jax.lax.dynamic_update_slice(self.tray, operand.ravel(), corner)
            right = self.tray[left.size : left.size + right.size].reshape(right.shape)
            left = self.tray[: left.size].reshape(left.shape)
        self.shape = (*left.shape[:2], right.shape[2])
        self.operands = left, right, look_up(arena.scales, look_up(plan.operands, self.product))

    def read(self, array: Array) -> Array:
        return jax.lax.dynamic_slice(array, [self.start], [math.prod(self.shape)]).reshape(
            self.shape
        )

    def write(self, array: Array, tile: Array) -> Array:
        return jax.lax.dynamic_update_slice(
            array, jnp.broadcast_to(tile, self.shape).ravel(), [self.start]
        )


def _forward(semiring: Semiring, plan: Plan, tiling: Tiling, number: Array, arena: _Arena) -> Any:
    """Write a tile of a product, and reset its weights."""
    tile = _Tile(plan, tiling, number, arena)
    own = semiring.for_product(tile.product)
    total = jnp.where(tile.adds, tile.read(arena.values), semiring.zero)
    values = tile.write(arena.values, own.add_product(total, *tile.operands))
    # XLA copies the whole arena unless each read either feeds the write or follows it.
    result = tile.read(values)
    top = jax.lax.stop_gradient(result.max())
    scales = arena.scales.at[tile.product].max(top, mode="promise_in_bounds")
    if arena.weights is None:
        return arena._replace(values=values, scales=scales, tray=tile.tray)
    is_root = look_up(plan.is_root, tile.product)
    weight = jnp.where(is_root, semiring.root_weight(result[0, 0, 0]), 0)
    return _Arena(values, scales, tile.tray, tile.write(arena.weights, weight))


def _backward(semiring: Semiring, plan: Plan, tiling: Tiling, number: Array, arena: _Arena) -> Any:
    """Pass the weights of a tile on to its operands."""
    tile, weights = _Tile(plan, tiling, number, arena), arena.weights
    own = semiring.for_product(tile.product)
    shares = own.pull_back(tile.read(weights), tile.read(arena.values), *tile.operands)
    # Both operands in one write, so that every read feeds it.
    index, share = (jnp.concatenate([x.ravel() for x in pair]) for pair in (tile.indices, shares))
    weights = weights.at[index].add(share, mode="drop", wrap_negative_indices=False)
    return arena._replace(tray=tile.tray, weights=weights)


def options(plan: Plan, values: Array, product: Array, states: Array) -> tuple[Array, Array]:
    """The log potential (X, count) of each joint state that a product sums over, and its digits.

    `states` (W, count) are those of the product's variables, with 0 for the ones to choose.
    """
    starts, _, strides, sizes, places = (look_up(x, product) for x in plan.trace)
    # A matrix product is not fused into the gather, which would repeat it for every option.
    corners = starts[:, None] + strides @ states.astype(jnp.int32)
    numbers = jnp.arange(plan.most_summed, dtype=jnp.int32)
    digits = numbers // places[:, None] % sizes[:, None]
    offsets = (strides[..., None] * digits).sum(axis=1, dtype=jnp.int32)
    left, right = look_up(values, offsets[..., None] + corners[:, None])
    return jnp.where(numbers[:, None] < sizes.prod(), left + right, -jnp.inf), digits


def _choose(plan: Plan, key: Array | None, number: Array, arena: _Arena) -> _Arena:
    """Choose the states that a product sums over, given those of its result."""
    product = look_up(plan.order, number)
    variables = look_up(plan.trace.variables, product)
    logs, digits = options(plan, arena.values, product, look_up(arena.states, variables))
    if key is None:
        choice = first_of(logs == logs.max(axis=0))
    else:
        choice = draw_state(jax.random.fold_in(key, product), logs)
    return arena._replace(states=add_at(arena.states, variables, digits[:, choice]))
