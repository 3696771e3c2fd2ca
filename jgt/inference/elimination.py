"""The program that runs a `Plan`: products forwards for log Z, then backwards for marginals."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.graph.layout import add_at, look_up
from jgt.inference.plan import Plan, Tiling
from jgt.inference.semirings import Semiring

Array = jax.Array


class _Arena(NamedTuple):
    values: Array
    weights: Array
    scales: Array


def eliminate(semiring: Semiring, plan: Plan, potentials: Array) -> tuple[Array, Array]:
    """Log Z, and the marginal of each entry of the flat log `potentials`, none above 0."""
    logs = add_at(jnp.zeros(plan.leaves), plan.targets, look_up(potentials, plan.sources))
    values = jnp.pad(
        semiring.from_log(logs), (0, plan.arena - plan.leaves), constant_values=semiring.zero
    )
    scales = jnp.append(jnp.full(len(plan.rows), semiring.zero), semiring.one)
    instructions = [
        functools.partial(direction, semiring, plan, tiling)
        for direction in (_forward, _backward)
        for tiling in plan.tilings
    ]

    def one_round(arena: _Arena, bounds: Array) -> tuple[_Arena, None]:
        for kind, instruction in enumerate(instructions):
            arena = jax.lax.fori_loop(bounds[kind], bounds[kind + 1], instruction, arena)
        return arena, None

    arena, _ = jax.lax.scan(one_round, _Arena(values, jnp.zeros_like(values), scales), plan.bounds)
    beliefs = semiring.marginals(arena.weights[: plan.leaves], arena.values[: plan.leaves])
    marginals = add_at(jnp.zeros_like(potentials), plan.sources, look_up(beliefs, plan.targets))
    return semiring.to_log(arena.scales).sum(), marginals


class _Tile:
    """One instruction's operands, and the place of its result."""

    def __init__(self, plan: Plan, tiling: Tiling, number: Array, arena: _Arena) -> None:
        tile = look_up(plan.order, number)
        self.product, *starts, self.start, self.adds = (look_up(x, tile) for x in plan.tiles)
        row = look_up(plan.rows, self.product)
        self.indices = []
        for start, tables in zip(starts, tiling, strict=True):
            first, second, third = (look_up(table, row) for table in tables)
            self.indices.append((start + first)[:, None, None] + second[:, None] + third)
        left, right = (
            arena.values.at[index].get(mode="clip", wrap_negative_indices=False)
            for index in self.indices
        )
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
    total = jnp.where(tile.adds, tile.read(arena.values), semiring.zero)
    values = tile.write(arena.values, semiring.add_product(total, *tile.operands))
    # XLA copies the whole arena unless each read either feeds the write or follows it.
    result = tile.read(values)
    top = jax.lax.stop_gradient(result.max())
    weight = jnp.where(
        look_up(plan.is_root, tile.product), semiring.root_weight(result[0, 0, 0]), 0
    )
    scales = arena.scales.at[tile.product].max(top, mode="promise_in_bounds")
    return _Arena(values, tile.write(arena.weights, weight), scales)


def _backward(semiring: Semiring, plan: Plan, tiling: Tiling, number: Array, arena: _Arena) -> Any:
    """Pass the weights of a tile on to its operands."""
    tile, weights = _Tile(plan, tiling, number, arena), arena.weights
    shares = semiring.pull_back(tile.read(weights), tile.read(arena.values), *tile.operands)
    # Both operands in one write, so that every read feeds it.
    index, share = (jnp.concatenate([x.ravel() for x in pair]) for pair in (tile.indices, shares))
    return arena._replace(
        weights=weights.at[index].add(share, mode="drop", wrap_negative_indices=False)
    )
