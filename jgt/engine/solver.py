"""The `Solver` protocol."""

import abc
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from jgt.engine.solution import Estimate
from jgt.frozen import pytree

Prepared = TypeVar("Prepared")
State = TypeVar("State")


class Info(NamedTuple):
    """What a step reports but does not carry: the distance from a fixed point, before damping."""

    residual: jax.Array


def no_residual(step: jax.Array) -> Info:
    """The report of a solver that seeks no fixed point, in the shape of its step counter."""
    return Info(jnp.full(step.shape, jnp.inf, float))


@pytree
class Solver(abc.ABC, Generic[Prepared, State]):
    """An algorithm as a pure step over an immutable state.

        prepared    = solver.prepare(model)
        state       = solver.init(prepared, key, steps=horizon)
        state, info = solver.step(prepared, state)      # the body of a lax.scan
        estimate    = solver.read(prepared, state)

    A state has an integer field `step`, the number of steps taken. Randomness is a function of
    the key and that number, so a resumed run equals an unbroken one.
    """

    default_steps: ClassVar[int] = 1000
    default_tol: ClassVar[float] = 0.0
    """The residual at which to stop; 0 for a solver that seeks no fixed point."""
    check_every: ClassVar[int] = 16
    """The steps between two looks at the residual."""
    is_exact: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = True
    """Whether the estimate is a differentiable function of the model."""
    is_implicit: ClassVar[bool] = False
    """Whether a converged state is a fixed point of `iterate`, which moves smoothly."""
    is_anytime: ClassVar[bool] = True
    """Whether it can go on for as long as there is time, without knowing how long that is."""
    needs_model: ClassVar[bool] = False
    """Whether it works on a model's structure, and so not on a game."""
    uses_key: ClassVar[bool] = True
    """Whether a run may depend on its key."""
    takes_lanes: ClassVar[bool] = False
    """Whether `advance` accepts trailing batch axes; see `jgt.engine.lanes`."""
    lane_multiple: ClassVar[int] = 1
    """Lanes are padded to this, where a remainder outside the CPU's vectors would cost more."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def proves_optimal(self, model: Any) -> bool:
        """Whether the one-hot marginals of a converged run are a most likely assignment."""
        return False

    def runs_alone(self, model: Prepared) -> bool:
        """Whether a batch is quicker one member after another than in step."""
        return False

    @abc.abstractmethod
    def prepare(self, model: Any) -> Prepared:
        """Put a model into the form that this solver works on."""

    @abc.abstractmethod
    def init(
        self,
        model: Prepared,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> State:
        """The state before the first of `steps` steps, from (n, k) probabilities `start`."""

    @abc.abstractmethod
    def step(self, model: Prepared, state: State) -> tuple[State, Info]:
        """Update every player or message once."""

    @abc.abstractmethod
    def read(self, model: Prepared, state: State) -> Estimate:
        """The estimate that a state holds."""

    def advance(self, model: Prepared, state: State, count: Any) -> tuple[State, Info]:
        """Take `count` steps. A solver overrides this where steps are cheaper in bulk."""

        def one(_: Any, carry: tuple[State, Info]) -> tuple[State, Info]:
            return self.step(model, carry[0])

        return jax.lax.fori_loop(0, count, one, (state, no_residual(steps_of(state))))  # type: ignore[no-any-return]

    def extend(self, state: State, steps: int) -> State:
        """Make room in a state for `steps` more steps."""
        return state

    def forget(self, state: State) -> State:
        """The same position without its averages, from which to solve a model that has changed."""
        return state

    def iterate(self, model: Prepared, state: State) -> State:
        """A map whose fixed point a converged state is, for implicit gradients."""
        return self.step(model, state)[0]

    def required(self, key: jax.Array | None) -> jax.Array:
        """The key of a random solver, which never makes one up."""
        if key is None:
            raise ValueError(f"{self.name} is random, so it needs a key: key=jax.random.key(0)")
        return key


def steps_of(state: Any) -> jax.Array:
    """The number of steps that a state has taken."""
    return jnp.asarray(state.step)


class NoState(NamedTuple):
    step: jax.Array


@pytree
class DirectSolver(Solver[Prepared, NoState]):
    """A solver whose `read` does all the work, so that a step changes nothing."""

    default_steps: ClassVar[int] = 1
    is_anytime: ClassVar[bool] = False
    uses_key: ClassVar[bool] = False

    def init(
        self,
        model: Prepared,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> NoState:
        return NoState(jnp.zeros((), jnp.int32))

    def step(self, model: Prepared, state: NoState) -> tuple[NoState, Info]:
        return state, Info(jnp.zeros(()))

    def advance(self, model: Prepared, state: NoState, count: Any) -> tuple[NoState, Info]:
        return self.step(model, state)
