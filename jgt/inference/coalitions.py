"""Coalition moves: a thin subgraph's players resample, or best respond, jointly and exactly."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval, whole_number
from jgt.dynamics.gibbs import disagree, mean_error
from jgt.engine.noise import START, key_at, stream
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver, no_residual
from jgt.frozen import pytree, static
from jgt.graph.cliques import Cliques
from jgt.graph.ordering import thin_subgraphs
from jgt.graph.structure import Vector, per_graph
from jgt.inference.assignment import one_hot_estimate
from jgt.inference.elimination.assignments import assignments
from jgt.inference.elimination.slicing import Job, job_in_order, live_array, live_graph
from jgt.inference.exact import live_states
from jgt.models.field import Field
from jgt.models.model import Model

Array = jax.Array


class Teams(NamedTuple):
    """M coalitions, as one elimination on M copies of a field. So they share one program.

    Attributes:
        members: (M, n), whether each variable is in each coalition.
    """

    field: Field
    job: Job
    members: Any

    def move(self, states: Array, seed: Array | None, noise: Any = 0.0) -> Array:
        """Coalition m moves in row m of (M, n) states: by a draw from a seed, or else to its best.

        `noise` adds to the (M, n, k) unaries.
        """
        field, count = self.field.softened(), len(self.members)
        stays = jax.nn.one_hot(states, field.unaries.shape[1], dtype=bool)
        unaries = jnp.where(stays | (self.members[..., None] == 1), field.unaries + noise, -jnp.inf)
        tables = [jnp.tile(group.tables, count).ravel() for group in field.groups]
        flat = jnp.concatenate([jnp.zeros(1), unaries.ravel(), *tables])
        return assignments(self.job, flat, seed, 1)[0].reshape(states.shape)


def teams_of(model: Model, count: int, width: float) -> Teams:
    return Teams(model.field(), *_planned(model.cliques, live_states(model), count, width))


@per_graph
def _planned(cliques: Cliques, live: Vector, count: int, width: float) -> tuple[Job, np.ndarray]:
    (graph, bits), n = live_graph(cliques, live), len(cliques.sizes)
    orders = thin_subgraphs(graph, max(width, bits.max()), bits, count)
    turns = [n * copy + node for copy, order in enumerate(orders) for node in order.nodes]
    scopes = [np.hstack([scopes + n * copy for copy in range(count)]) for scopes in cliques.scopes]
    copies = Cliques(np.tile(cliques.sizes, count), scopes, list(cliques.shapes))
    job = job_in_order(copies, np.tile(live_array(cliques, live), (count, 1)), turns)
    return job, np.isin(np.arange(n * count), turns).reshape(count, n).astype(np.int8)


class Chains(NamedTuple):
    """The state of M chains, which pass from one coalition to the next.

    Attributes:
        states: (M, n).
        kept: for samples, each chain's counts of play; for a search, its best states.
    """

    step: Array
    seed: Array
    states: Array
    kept: Any


@pytree
class _CoalitionSolver(Solver[Teams, Chains]):
    count: int = static(default=4)
    width: float = static(default=8)

    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", whole_number("count", self.count, least=2))
        check_interval("width", self.width, "[1, 20]")

    def prepare(self, model: Model) -> Teams:
        return teams_of(model, self.count, self.width)

    def _first(self, model: Teams, key: Array | None, start: Array | None) -> Chains:
        seed, shape = stream(self.required(key)), model.members.shape
        logits = model.field.support.T + (0 if start is None else jnp.log(start + 1e-30))
        states = jax.random.categorical(key_at(seed, START), logits, shape=shape).astype(jnp.int32)
        return Chains(jnp.zeros((), jnp.int32), seed, states, states)

    def _moved(self, model: Teams, state: Chains, seed: Array | None, noise: Any = 0.0) -> Array:
        moved = model.move(jnp.roll(state.states, state.step, axis=0), seed, noise)
        return jnp.roll(moved, -state.step, axis=0)


@pytree
class Coalitions(_CoalitionSolver):
    """`coalitions`: `gs` in which a whole coalition draws its joint action, given all the others.

    A coalition is most of the variables, chosen so that elimination on it is cheap. Its draw is
    exact, so it leaves the distribution invariant, and passes hard constraints that stop single
    players. In a step each chain takes one move. The marginals are the frequencies of play.

    Attributes:
        count: the number of coalitions, and of chains. Every variable is in one at least.
        width: the log2 of the largest table of a coalition. For spins, 1 gives forests.
        burn_in: how many of the first steps are not counted.

    >>> import jgt
    >>> tied = jgt.factor_graph([2, 2], [((0, 1), jnp.log(jnp.diag(jnp.array([1.0, 4.0]))))])
    >>> print(f"{jgt.solve(tied, 'coalitions', key=jax.random.key(0)).marginals[0, 1]:.1f}")
    0.8
    """

    burn_in: Any = 20

    @property
    def name(self) -> str:
        return "coalitions"

    def init(
        self,
        model: Teams,
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Chains:
        state = self._first(model, key, start)
        return state._replace(kept=_counts(model.field, state.states))

    def step(self, model: Teams, state: Chains) -> tuple[Chains, Info]:
        states = self._moved(model, state, stream(key_at(state.seed, state.step)))
        counting = state.step > self.burn_in
        kept = jax.tree.map(lambda a, b: counting * a + b, state.kept, _counts(model.field, states))
        return Chains(state.step + 1, state.seed, states, kept), no_residual(state.step)

    def forget(self, state: Chains) -> Chains:
        return state._replace(kept=jax.tree.map(jnp.zeros_like, state.kept))

    def read(self, model: Teams, state: Chains) -> Estimate:
        field, (counts, joints) = model.field, state.kept
        chains = counts / (rounds := counts[0, 0].sum().astype(float))
        error = mean_error(chains.var(axis=0, ddof=1) / self.count)
        lost = jax.vmap(field.score)(state.states) == -jnp.inf
        apart = lost.any() | disagree(chains, rounds)
        doubt = jnp.where(lost.all(), Status.INFEASIBLE, Status.RUNS_DISAGREE * apart)
        marginals = field.report(
            chains.mean(axis=0), [x.mean(axis=0, dtype=float) / rounds for x in joints]
        )
        return Estimate(*marginals, error=error, doubt=doubt)


def _counts(field: Field, states: Array) -> Any:
    def chain(states: Array) -> Any:
        nodes = jax.nn.one_hot(states, field.unaries.shape[1], dtype=jnp.int32)
        return nodes, field.independent(nodes) if field.origin.wants_joints else []

    return jax.vmap(chain)(states)


@pytree
class CoalitionResponse(_CoalitionSolver):
    """`coalition_response`: coalitions take their best joint action, given all the others.

    The chains do so in cycles. In the first half of one, noise that fades is added to the unaries,
    to leave a local optimum. All but one then go on from the best states so far, which the one-hot
    marginals hold. The first cycle has no noise. `count` and `width` are as in `Coalitions`.

    >>> import jgt
    >>> ring = jgt.ising_grid((7,), -1.0, periodic=True)
    >>> float(jgt.most_likely(ring, "coalition_response", key=jax.random.key(0)).value)
    5.0
    """

    default_steps: ClassVar[int] = 96

    @property
    def name(self) -> str:
        return "coalition_response"

    def init(
        self,
        model: Teams,
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Chains:
        return self._first(model, key, start)

    def step(self, model: Teams, state: Chains) -> tuple[Chains, Info]:
        field, length = model.field.softened(), 4 * self.count
        cycle, phase = jnp.divmod(state.step, length)
        # Each chain and cycle has its own strength, from a third to three times a typical link's.
        sizes = jax.random.uniform(key_at(state.seed, 2**31 - 1 - cycle), (self.count, 1, 1))
        strength = model.field.typical() * 9**sizes / 3 * jnp.maximum(1 - 2 * phase / length, 0)
        noise = jax.random.gumbel(
            key_at(state.seed, state.step), (self.count, *field.unaries.shape)
        )
        states = self._moved(model, state, None, (cycle > 0) * strength * noise)
        scores = jax.vmap(field.score)(jnp.concatenate([states, state.kept]))
        now, before = jnp.split(scores, 2)
        kept = jnp.where((now >= before)[:, None], states, state.kept)
        best = kept[jnp.maximum(now, before).argmax()]
        states = jnp.where(
            (phase == length - 1) & (jnp.arange(self.count) > 0)[:, None], best, states
        )
        return Chains(state.step + 1, state.seed, states, kept), no_residual(state.step)

    def read(self, model: Teams, state: Chains) -> Estimate:
        scores = jax.vmap(model.field.score)(state.kept)
        return one_hot_estimate(model.field, state.kept[scores.argmax()])
