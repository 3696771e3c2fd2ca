"""A model as solvers see it: repeated scopes merged, and evidence applied."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree, static
from jgt.games.arithmetic import Maxima, expectation, finite
from jgt.games.factors import Factors, outer
from jgt.games.game import MARGIN, Marginals
from jgt.graph.layout import add_at, look_up
from jgt.models.origins import Origin
from jgt.reductions import total

# A sweep carries a zero one factor further. The limit keeps a long chain from costing n^2.
_MOST_SWEEPS = 100


@pytree
class Field:
    """score(x) = constant + sum_i unaries[i, x_i] + the groups' log potentials.

    Attributes:
        unaries: (n, k); -inf for a state that is missing, unobserved or ruled out. Every
            variable has a finite one.
        groups: in the order of the model's `Cliques`.
        constant: -inf if the evidence is proven impossible.
        hard: whether the groups may hold -inf.
        free: whether the unaries are known to hold none.
        owned: whether each factor pays only its first variable. Then it is a game, with no score.
    """

    unaries: jax.Array
    groups: tuple[Factors, ...]
    constant: jax.Array
    origin: Origin
    hard: bool = static()
    free: bool = static()
    owned: bool = static(default=False)

    @property
    def allowed(self) -> jax.Array:
        return self.unaries != -jnp.inf

    @property
    def support(self) -> jax.Array:
        """(k, n), 0 for each allowed state and -inf for the others."""
        return jnp.where(self.allowed.T, jnp.zeros_like(self.constant), -jnp.inf)

    def flat(self) -> jax.Array:
        """All log potentials, in the flat order of the cliques."""
        parts = self.constant, self.unaries, *(group.tables for group in self.groups)
        return jnp.concatenate([part.ravel() for part in parts])

    def unflat(self, flat: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
        """Numbers in that order, as (n, k) for the variables and a table for each group."""
        shapes = [self.unaries.shape, *((*group.shape, group.count) for group in self.groups)]
        parts = jnp.split(flat[1:], np.cumsum(list(map(math.prod, shapes[:-1]))))
        nodes, *joints = map(jnp.reshape, parts, shapes)
        return nodes, joints

    def score(self, states: jax.Array) -> jax.Array:
        """The log potential of (n,) states."""
        own = look_up(self.unaries, (jnp.arange(len(states)), states)).sum()
        return self.constant + own + sum(group.at(states).sum() for group in self.groups)

    def expected_score(self, nodes: jax.Array) -> jax.Array:
        """The mean log potential under independent (n, k) distributions."""
        own = expectation(nodes, self.unaries).sum(axis=1).sum()
        shared = sum(group.mean(group.columns(nodes.T)).sum() for group in self.groups)
        return self.constant + own + shared

    def independent(self, nodes: jax.Array) -> list[jax.Array]:
        """The groups' marginals if the variables are independent."""
        return [outer(group.columns(nodes.T)) for group in self.groups]

    def report(self, nodes: jax.Array, joints: Sequence[jax.Array] | None = None) -> Marginals:
        """The caller's marginals, from those of the groups; without any, independent ones."""
        shared: tuple[Any, Any] = None, None
        if self.origin.wants_joints:
            shared = self.origin.restore(nodes, joints or self.independent(nodes))
        return Marginals(nodes, *shared, self.constant != -jnp.inf)

    def by_group(self, pairs: jax.Array) -> list[jax.Array]:
        """A pairwise field's (k, k, L) tables, as those of each group."""
        ends = np.cumsum([group.count for group in self.groups])
        parts = zip(jnp.split(pairs, ends[:-1], axis=2), self.groups, strict=True)
        return [tables[: group.shape[0], : group.shape[1]] for tables, group in parts]

    def per_group(self, values: jax.Array | None) -> list[jax.Array]:
        """For each group (F,), from one value for each clique, one for all, or None for ones."""
        ends = np.cumsum([group.count for group in self.groups])
        every = jnp.broadcast_to(
            jnp.ones_like(self.constant) if values is None else values, ends[-1]
        )
        return jnp.split(every, ends[:-1])

    def gathered(self, per_place: Sequence[Sequence[jax.Array]]) -> jax.Array:
        """(k, n) sums of the (k_i, F) values that each group has for each place that it pays."""
        sums = jnp.zeros_like(self.unaries.T)
        for group, values in zip(self.groups, per_place, strict=True):
            for variables, value in zip(group.scopes[: self.owned or None], values, strict=False):
                sums = add_at(sums, (slice(len(value)), variables), value)
        return sums

    def best_case(self, sign: int = 1) -> jax.Array:
        """(k, n), the most that each state can get from the groups' potentials times `sign`."""
        groups = [group.holding(sign * group.values) for group in self.groups]
        return self.gathered([g.send(Maxima(), g.columns(self.support)) for g in groups])

    def payoff_range(self) -> tuple[jax.Array, jax.Array]:
        """The least and the most (n,) that each variable's factors can add up to."""
        least = jnp.where(self.allowed.T, self.unaries.T - self.best_case(-1), jnp.inf)
        return least.min(axis=0), (self.unaries.T + self.best_case()).max(axis=0)

    def typical(self) -> jax.Array:
        """Half the mean range of a factor's finite log potentials, or a variable's quarter."""
        spans = [jnp.zeros(1), *(group.top() - group.bottom() for group in self.groups)]
        own = jnp.ptp(finite(self.unaries), axis=1)
        return jnp.maximum(jnp.concatenate(spans).mean() / 2, own.mean() / 4)

    def pruned(self) -> Self:
        """Rule out each state that some factor forbids, whatever states the others have left."""
        still = jax.lax.stop_gradient(self)

        def sweep(carry: tuple[jax.Array, jax.Array, jax.Array]) -> Any:
            dead, _, sweeps = carry
            rest = dataclasses.replace(still, unaries=jnp.where(dead, -jnp.inf, still.unaries))
            more = dead | (-jnp.inf == rest.best_case().T)
            return more, (more != dead).any() & (sweeps < _MOST_SWEEPS), sweeps + 1

        start = ~self.allowed, jnp.array(True), jnp.int32(1)
        dead = jax.lax.while_loop(lambda carry: carry[1], sweep, start)[0]
        return dataclasses.replace(self, unaries=jnp.where(dead, -jnp.inf, self.unaries))

    def softened(self) -> Self:
        """Each hard zero as a penalty, which no gain in a variable's finite potentials can pay."""
        if not self.hard:
            return self
        still = jax.lax.stop_gradient(self)
        least = jnp.where(self.allowed, still.unaries, jnp.inf).min(axis=1)
        spans = still.unaries.max(axis=1) - least
        for group in still.groups:
            spans = add_at(spans, group.scopes, group.top() - group.bottom())

        def soft(group: Factors) -> Factors:
            penalty = MARGIN + 2 * look_up(spans, group.scopes).max(axis=0)
            values = jnp.where(group.values == -jnp.inf, group.top() - penalty, group.values)
            return group.holding(values)

        return dataclasses.replace(self, groups=tuple(map(soft, self.groups)), hard=False)

    def centred(self) -> Self:
        """A finite pairwise field whose tables hold interactions only: over the allowed states,
        their rows and columns have mean 0. A variable with one such state is thus cut loose."""
        shares = self.allowed.T / self.allowed.sum(axis=1, dtype=self.unaries.dtype)
        groups, effects, constant = [], [], self.constant
        for group in self.groups:
            heads, tails = group.columns(shares)
            rows, columns = total(group.tables * tails, 1), total(group.tables * heads[:, None], 0)
            mean = total(rows * heads, 0)
            tables = group.tables - rows[:, None] - (columns - mean)
            tied = outer([(share > 0) & (share < 1) for share in (heads, tails)])
            groups.append(Factors(group.scopes, tables * tied))
            effects.append((rows - mean, columns - mean))
            constant += mean.sum()
        unaries = self.unaries + self.gathered(effects).T
        return dataclasses.replace(self, unaries=unaries, groups=tuple(groups), constant=constant)


@functools.partial(jax.jit, static_argnames=("hard", "free", "centred"))
def make_field(
    origin: Origin,
    numbers: Any,
    offset: jax.Array,
    sizes: Any,
    evidence: tuple[jax.Array | None, jax.Array | None],
    *,
    hard: bool,
    free: bool,
    centred: bool,
) -> Field:
    """A model's field, given the observed states (-1 for none) and the log likelihoods."""
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    origin, sizes = jax.lax.optimization_barrier((origin, sizes))
    unaries, groups, constant = origin.assemble(numbers)
    field = Field(unaries, groups, offset + constant, origin, hard, free)
    if free:
        return field
    observed, likelihoods = evidence
    states = jnp.arange(unaries.shape[1])
    allowed = states < sizes[:, None]
    if observed is not None:
        allowed &= (observed[:, None] == states) | (observed[:, None] < 0)
        unaries += jnp.where(jnp.isnan(observed), jnp.nan, 0)[:, None]
    unaries += 0 if likelihoods is None else likelihoods
    unaries = jnp.where(allowed | jnp.isnan(unaries), unaries, -jnp.inf)
    field = dataclasses.replace(field, unaries=unaries)
    field = field.pruned() if hard else field
    # A variable with no state left gets its first one back, so that solvers run as usual.
    lost = ~field.allowed.any(axis=1, keepdims=True)
    field = dataclasses.replace(
        field,
        unaries=jnp.where(lost & (states == 0), finite(field.unaries), field.unaries),
        constant=jnp.where(lost.any(), -jnp.inf, field.constant),
    )
    return field.softened().centred() if centred else field
