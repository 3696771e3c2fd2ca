"""Particles that build assignments on the advice of weighted mini-buckets."""

import functools
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval, whole_number
from jgt.dynamics.gibbs import mean_error
from jgt.engine.noise import key_at, stream
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.arithmetic import Logs, draw_state, finite, normalised
from jgt.graph.hypergraph import strides_of
from jgt.graph.layout import add_at, look_up
from jgt.inference.buckets import Bound, Buckets, buckets_of
from jgt.models.field import Field
from jgt.models.model import Model
from jgt.reductions import total

Array = jax.Array

_PASSES = 6
# Runs are pooled in groups, whose spread is believed once the mass is shared by enough of them.
_GROUPS, _ENOUGH = 8, 6

Guided = tuple[Buckets, Bound]


class Particles(NamedTuple):
    """The state of `MiniBuckets`.

    Attributes:
        runs: the number that count.
        masses: (G,), the log of the sum of each group's estimates of Z over its bound.
        nodes: (G, n, k), each group's marginals.
        joints: those of the factors, from all groups.
    """

    step: Array
    seed: Array
    runs: Array
    masses: Array
    nodes: Array
    joints: list[Array]


@pytree
class MiniBuckets(Solver[Guided, Particles]):
    """`mini_buckets`: sequential Monte Carlo, led by an elimination whose tables are cut narrow.

    In a step, particles choose their states one variable after another, by those tables. Weights
    make up for what the cuts left out, and the particles are resampled whenever those grow uneven.
    A step's estimate of Z is unbiased, and its marginals count in proportion to it (Lindsten,
    Helske and Vihola, 2018). Hard zeros are exact, which suits it to pedigrees and noisy-or models.

    The residual is `error`, which comes from the spread of independent steps. If no particle
    survives the first eight, it stops with the status `INFEASIBLE`.

    Attributes:
        width: the log2 of the largest table.
        particles: their number. With 0, the result is the upper bound of Liu and Ihler (2011) on
            log Z, and its beliefs.

    >>> import jgt
    >>> model = jgt.ising([(0, 1)], [1.0], [0.3, 0.0])
    >>> solution = jgt.solve(model, "mini_buckets", key=jax.random.key(0))
    >>> print(f"{solution.marginals[1, 1]:.1f} {solution.log_z:.4f}")
    0.6 1.8644
    """

    width: float = static(default=14)
    particles: int = static(default=4096)

    default_steps: ClassVar[int] = 512
    default_tol: ClassVar[float] = 2e-3
    check_every: ClassVar[int] = 1
    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "particles", whole_number("particles", self.particles, least=0))
        check_interval("width", self.width, "[1, 20]")

    @property
    def name(self) -> str:
        return "mini_buckets"

    def prepare(self, model: Model) -> Guided:
        buckets = buckets_of(jax.lax.stop_gradient(model), self.width)
        return buckets, jax.jit(Buckets.bound)(buckets, jnp.ones(_PASSES))

    def init(
        self,
        model: Guided,
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Particles:
        seed = stream(self.required(key)) if self.particles else jnp.uint32(0)
        field, beliefs, zero = model[0].field, model[1].beliefs, jnp.int32(0)
        joints = field.independent(beliefs) if field.origin.wants_joints else []
        masses = jnp.full(_GROUPS, -jnp.inf, float)
        return Particles(zero, seed, zero, masses, jnp.stack([beliefs] * _GROUPS), joints)

    def step(self, model: Guided, state: Particles) -> tuple[Particles, Info]:
        if not self.particles:
            return state._replace(step=state.step + 1), Info(jnp.zeros(()))
        # Under vmap, the loops would copy all particles at every variable.
        run = jax.custom_batching.sequential_vmap(functools.partial(_run, self.particles))
        mass, states = run(model[0], model[1].tables, stream(key_at(state.seed, state.step)))
        nodes, joints = _frequencies(model[0].field, states)

        def pooled(old: Array, new: Array, old_mass: Array) -> Array:
            return old + normalised(jnp.stack([old_mass, mass]), (0,))[1] * (new - old)

        group, whole = state.step % _GROUPS, Logs().total(state.masses, (0,))
        before = state.masses[group]
        state = state._replace(
            step=state.step + 1,
            runs=state.runs + 1,
            masses=state.masses.at[group].set(Logs().plus(before, mass)),
            nodes=state.nodes.at[group].set(pooled(state.nodes[group], nodes, before)),
            joints=[pooled(*pair, whole) for pair in zip(state.joints, joints, strict=True)],
        )
        _, error, believed = _summary(state)
        hopeless = (state.runs >= _GROUPS) & (state.masses.max() == -jnp.inf)
        return state, Info(jnp.where(hopeless, 0, jnp.where(believed, error, jnp.inf)))

    def forget(self, state: Particles) -> Particles:
        return state._replace(runs=0 * state.runs, masses=jnp.full_like(state.masses, -jnp.inf))

    def read(self, model: Guided, state: Particles) -> Estimate:
        field, bound = model[0].field, model[1]
        nodes, error, _ = _summary(state)
        marginals = field.report(nodes, state.joints)._replace(possible=bound.log_z != -jnp.inf)
        if not self.particles:
            return Estimate(*marginals, bound.log_z, log_z_kind="upper bound")
        mass = Logs().total(state.masses, (0,)) - jnp.log(jnp.maximum(state.runs, 1))
        lost = (mass == -jnp.inf) & (state.runs > 0)
        doubt = jnp.where(lost, Status.INFEASIBLE, Status.RUNS_DISAGREE * (error > 0.05))
        return Estimate(*marginals, bound.log_z + finite(mass), error, doubt, log_z_kind="estimate")


def _run(count: int, model: Buckets, tables: Array, seed: Array) -> tuple[Array, Array]:
    """The log of an estimate of Z over its bound, and (n, count) states of equal weight."""
    last = len(model.turns.variables) - 1
    # A gather of columns would transpose the states twice.
    rows = count * jnp.arange(len(model.field.unaries), dtype=jnp.int32)[:, None]

    def choose(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        turn, states, logs = carry
        advice = model.advice(tables, turn, functools.partial(look_up, states), 1.0)
        choice = draw_state(key_at(seed, 2 * turn), advice).astype(states.dtype)
        states = states.at[look_up(model.turns.variables, turn)].set(choice)
        return turn + 1, states, logs + Logs().total(advice, (0,))

    def even(carry: tuple[Array, Array, Array]) -> Array:
        return (carry[0] < last) & ((normalised(carry[2], (0,)) ** 2).sum() < 2 / count + 1e-6)

    def resample(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        turn, states, logs = jax.lax.while_loop(even, choose, (*carry[:2], jnp.zeros(count)))
        sums = jnp.cumsum(normalised(logs, (0,)))
        marks = (jnp.arange(1, count + 1) - jax.random.uniform(key_at(seed, 2 * turn + 1))) / count
        parents = jnp.searchsorted(sums, marks * sums[-1]).clip(max=count - 1)
        mass = carry[2] + Logs().total(logs, (0,)) - math.log(count)
        return turn, look_up(states.ravel(), rows + parents), mass

    start = jnp.int32(0), model.blank(count), jnp.zeros(())
    _, states, mass = jax.lax.while_loop(lambda carry: carry[0] < last, resample, start)
    return mass, model.states_of(states)


def _frequencies(field: Field, states: Array) -> tuple[Array, list[Array]]:
    """Of each variable's states (n, k) and each group's joint states, in (n, count) states."""

    def counted(scopes: Array, shape: tuple[int, ...]) -> Array:
        def one(scope: Array) -> Array:
            index = strides_of(np.array(shape)).astype(np.int32) @ look_up(states, scope)
            return add_at(jnp.zeros(math.prod(shape), jnp.int32), index, jnp.int32(1))

        counts = jax.lax.map(one, scopes.T).T.reshape(*shape, scopes.shape[1])
        return jnp.divide(counts, jnp.array(states.shape[1], float))

    n, k = field.unaries.shape
    groups = field.groups if field.origin.wants_joints else ()
    return counted(jnp.arange(n)[None], (k,)).T, [counted(g.scopes, g.shape) for g in groups]


def _summary(state: Particles) -> tuple[Array, Array, Array]:
    """The marginals, their error, and whether enough groups have a share in them to believe it."""
    some = state.masses.max() > -jnp.inf
    shares = jnp.where(some, normalised(state.masses, (0,)), jnp.arange(_GROUPS) == 0)
    nodes, unevenness = total(shares[:, None, None] * state.nodes, 0), (shares**2).sum()
    squares = total((shares[:, None, None] * (state.nodes - nodes)) ** 2, 0)
    # One group cannot tell its own error.
    error = jnp.where(unevenness < 0.9, mean_error(squares / (1 - unevenness)), 0.5)
    return nodes, error, unevenness < 1 / _ENOUGH
