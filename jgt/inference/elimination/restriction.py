"""A field cut down to the variables and states that elimination has to sum over."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.games.arithmetic import finite
from jgt.graph.cliques import Cliques
from jgt.graph.hypergraph import starts_of, strides_of
from jgt.graph.layout import add_at, look_up
from jgt.graph.structure import classes, entries_at


class Restriction(NamedTuple):
    """Where the entries of the smaller factors are in the flat order of the cliques.

    A *held* variable is not summed over. Its state is data, so one plan serves every state.

    Attributes:
        entries: (R,), each one's place if all held variables are in state 0.
        factors: (R,), its factor.
        shifts: (3, H), a factor, a held variable of it, and the stride of that variable.
        states: (n, k), the states that are summed over, in the order that the plan numbers them.
        summed: (n,), whether a variable is summed over.
        blank: (factors,) zeros.
    """

    entries: Any
    factors: Any
    shifts: Any
    states: Any
    summed: Any
    blank: Any

    def places(self, held: jax.Array) -> jax.Array:
        """Each entry's place, given (n,) states for the held variables."""
        factors, variables, strides = self.shifts
        shifts = add_at(jnp.asarray(self.blank), factors, strides * look_up(held, variables))
        return jnp.asarray(self.entries + look_up(shifts, self.factors))

    def potentials(self, flat: jax.Array, index: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The entries, shifted so that none is above 0; and the sum of the shifts."""
        logs = look_up(flat, index)
        tops = jax.ops.segment_max(
            jax.lax.stop_gradient(logs), self.factors, len(self.blank), indices_are_sorted=True
        )
        return logs - look_up(finite(tops), self.factors), finite(tops).sum()


def restrict(
    cliques: Cliques, live: np.ndarray, summed: np.ndarray
) -> tuple[Restriction, list[int], list[list[int]]]:
    """Keep the (n, k) `live` states of the `summed` variables; also give the sizes and scopes.

    Factors with no variable left share an extra variable, n, which has one state.
    """
    n, k = cliques.shape
    states = np.argsort(~live, axis=1, kind="stable") * summed[:, None]
    sizes = np.where(summed, live.sum(axis=1), 1)
    groups = [(np.zeros((1, 0), int), np.zeros(1, int), np.zeros(0, int))]
    groups.append((np.arange(n)[:, None], 1 + k * np.arange(n), np.ones(1, int)))
    for scopes, shape, start in zip(
        cliques.scopes, cliques.shapes, cliques.starts[1:], strict=False
    ):
        count = scopes.shape[1]
        groups.append((scopes.T, start + np.arange(count), count * strides_of(np.array(shape))))

    entries, shifts = [], []
    all_scopes: list[list[int]] = []
    for scopes, corners, strides in groups:
        for rows in classes(sizes[scopes]):
            mine, shape = scopes[rows], sizes[scopes[rows[0]]]
            steps = [
                states[v, :size] * x for v, size, x in zip(mine.T, shape, strides, strict=True)
            ]
            entries.append(entries_at(corners[rows], steps))
            row, place = np.nonzero(~summed[mine])
            shifts.append(np.stack([len(all_scopes) + row, mine[row, place], strides[place]]))
            all_scopes += mine[:, shape > 1].tolist() if (shape > 1).any() else [[n]] * len(rows)
    factors = np.concatenate(
        [
            np.repeat(np.arange(first, first + len(table)), table.shape[1])
            for first, table in zip(
                starts_of(np.array(list(map(len, entries)))), entries, strict=False
            )
        ]
    )
    flat = np.concatenate([table.ravel() for table in entries])
    tables = (
        flat,
        factors,
        np.concatenate(shifts, axis=1),
        states,
        summed,
        np.zeros(len(all_scopes)),
    )
    return Restriction(*(x.astype(np.int32) for x in tables)), [*sizes.tolist(), 1], all_scopes
