"""Exact inference on a model made thin by splitting variables, whose copies pass messages."""

import math
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval, whole_number
from jgt.dynamics.gibbs import mean_error
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.arithmetic import Logs, finite, normalised, safe_log, shift
from jgt.graph.cliques import Cliques
from jgt.graph.splitting import split
from jgt.graph.structure import Vector, per_graph
from jgt.inference.elimination.slicing import Job, job_in_order, live_array
from jgt.inference.elimination.sum_product import sum_product
from jgt.inference.exact import live_states
from jgt.models.field import Field
from jgt.models.model import Model

Array = jax.Array

# The log of the least chance that a message gives to a state, unless that is ruled out.
_FLOOR = -60.0
_TRUSTED, _DAMPING = 0.01, 0.3


class Splits(NamedTuple):
    """M different splittings of a field, side by side as one model with V variables.

    Attributes:
        owners: (V,), m n + the variable that each stands for. The first M n are themselves.
    """

    field: Field
    job: Job
    owners: Any


class Exchange(NamedTuple):
    """The steps taken, and the (V, k) log messages that the thin model sends to each copy."""

    step: Array
    messages: Array
    log_z: Array
    marginals: Array


@pytree
class SplitVariables(Solver[Splits, Exchange]):
    """`split`: mini-bucket elimination, with messages between the copies of each variable.

    Where a table would be too wide, a variable is split in two. Each step solves the thin model
    exactly, and gives each copy, as its unary, what the others have learned (Choi and Darwiche,
    2006). With no split it is exact, and with all it is `bp`. Hard zeros are exact.

    `error` comes from the disagreement of different splittings. They can share a bias, so it may
    be far too small. The status is `RUNS_DISAGREE` above 0.01, and otherwise `UNVERIFIED`, unless
    nothing was split.

    Attributes:
        width: the log2 of the largest table.
        count: the number of splittings.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([(0, 1)], [1.0], [0.3, 0.0]), "split")
    >>> print(f"{solution.marginals[1, 1]:.4f} {solution.log_z:.4f}")
    0.6109 1.8644
    """

    width: float = static(default=16)
    count: int = static(default=3)

    default_steps: ClassVar[int] = 30
    default_tol: ClassVar[float] = 1e-3
    check_every: ClassVar[int] = 1
    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True
    uses_key: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", whole_number("count", self.count, least=2))
        check_interval("width", self.width, "[1, 24]")

    @property
    def name(self) -> str:
        return "split"

    def prepare(self, model: Model) -> Splits:
        planned = _planned(model.cliques, live_states(model), self.count, self.width)
        return Splits(model.field(), *planned)

    def init(
        self,
        model: Splits,
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Exchange:
        messages = jnp.zeros((len(model.owners), model.field.unaries.shape[1]))
        marginals = jnp.zeros_like(self._flat(model, messages))
        return Exchange(jnp.zeros((), jnp.int32), messages, jnp.zeros(()), marginals)

    def step(self, model: Splits, state: Exchange) -> tuple[Exchange, Info]:
        owners, unaries = model.owners, jnp.tile(model.field.unaries, (self.count, 1))
        beliefs = unaries + jax.ops.segment_sum(state.messages, owners, len(unaries))
        copied = (jnp.bincount(owners, length=len(unaries)) > 1)[:, None]
        given = jnp.where(copied[owners], beliefs[owners] - state.messages, unaries[owners])
        log_z, marginals = sum_product(model.job, self._flat(model, given))
        nodes = marginals[1 : 1 + given.size].reshape(given.shape)

        sent = jnp.where(given > -jnp.inf, safe_log(nodes) - finite(given), -jnp.inf)
        sent = jnp.maximum(sent - shift(sent.max(axis=1, keepdims=True)), _FLOOR)
        # Damping the chances, and not their logs, lets a message near zero recover.
        damped = jnp.logaddexp(sent + math.log(1 - _DAMPING), state.messages + math.log(_DAMPING))
        messages = jnp.where(state.step > 0, damped, sent) * copied[owners]
        # The thin model counts a split variable's belief once for each of its copies.
        extra = jnp.bincount(owners, length=len(unaries)) - 1
        log_z -= (extra * finite(Logs().total(beliefs, (1,)))).sum()
        apart = jnp.abs(nodes - normalised(beliefs, (1,))[owners]) * copied[owners]
        return Exchange(state.step + 1, messages, log_z, marginals), Info(apart.max())

    def read(self, model: Splits, state: Exchange) -> Estimate:
        field, count = model.field, self.count
        sizes = [state.messages.size, *(count * group.tables.size for group in field.groups)]
        nodes, *joints = jnp.split(state.marginals[1:], np.cumsum(sizes)[:-1])
        runs = nodes[: count * field.unaries.size].reshape(count, *field.unaries.shape)
        joints = [
            joint.reshape(*group.shape, count, group.count).mean(axis=-2)
            for joint, group in zip(joints, field.groups, strict=True)
        ]
        # Splittings share some of their bias, so their mean is taken to be no better than one.
        error = mean_error(runs.var(axis=0, ddof=1))
        possible = (state.log_z != -jnp.inf) & (field.constant != -jnp.inf)
        marginals = field.report(runs.mean(axis=0), joints)._replace(possible=possible)
        log_z, whole = field.constant + state.log_z / count, len(model.owners) == runs[..., 0].size
        doubt = jnp.where(error > _TRUSTED, Status.RUNS_DISAGREE, 0 if whole else Status.UNVERIFIED)
        return Estimate(*marginals, log_z, error, doubt, log_z_kind="estimate")

    def _flat(self, model: Splits, unaries: Array) -> Array:
        tables = [jnp.tile(group.tables, self.count).ravel() for group in model.field.groups]
        return jnp.concatenate([jnp.zeros(1), unaries.ravel(), *tables])


@per_graph
def _planned(cliques: Cliques, live: Vector, count: int, width: float) -> tuple[Job, np.ndarray]:
    has, n = live_array(cliques, live), len(cliques.sizes)
    owners, turns, scopes = [np.arange(count * n)], [], []
    for seed in range(count):
        found = split(cliques, np.log2(has.sum(axis=1)), width, seed)
        copies = np.array(found.originals[n:], int)
        names = np.r_[seed * n + np.arange(n), sum(map(len, owners)) + np.arange(len(copies))]
        owners.append(seed * n + copies)
        turns += names[found.turns].tolist()
        scopes.append([names[group] for group in found.scopes])
    every, groups = np.concatenate(owners), list(map(np.hstack, zip(*scopes, strict=True)))
    thin = Cliques(cliques.sizes[every % n], groups, list(cliques.shapes))
    return job_in_order(thin, has[every % n], turns, traced=False), every.astype(np.int32)
