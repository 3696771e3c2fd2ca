"""Exact inference by variable elimination."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval, is_traced
from jgt.engine.solution import Estimate
from jgt.engine.solver import DirectSolver, NoState
from jgt.frozen import pytree, static
from jgt.graph.structure import Vector
from jgt.inference.elimination.assignments import assignments
from jgt.inference.elimination.forest import Forest, Unplanned, as_forest
from jgt.inference.elimination.slicing import ENTRY_BYTES, Job, Strategy, is_cheap, strategy
from jgt.inference.elimination.sum_product import sum_product
from jgt.models.field import Field
from jgt.models.model import Model


class TooWideError(ValueError):
    """Exact inference on this model would need more memory or time than it may use."""


@pytree
class Exact(DirectSolver[tuple[Field, Job | Forest]]):
    """`exact`: marginals and log Z by variable elimination, in time exponential in the width.

    It computes in float64 whatever JAX's default, and falls back on logarithms for a model whose
    potentials span too much even for that. A batch runs in pieces, so it needs little more
    memory than one model. Reverse-mode gradients of all results work.

    Attributes:
        memory: the most bytes for tables. A wider model is sliced: solved once for each joint
            state of a few variables.
        work: the most table entries in all slices; a CPU gets through some 10^8 a second. Past
            that, the model raises `TooWideError` before it allocates.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([(0, 1)], [1.0], [0.3, 0.0]), jgt.Exact())
    >>> print(f"{solution.marginals[1, 1]:.4f} {solution.log_z:.4f}")
    0.6109 1.8644
    """

    memory: float = static(default=4 * 2**30)
    work: float = static(default=2**35)

    is_exact: ClassVar[bool] = True
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_interval("memory", self.memory, "(0, inf)")
        check_interval("work", self.work, "[1, inf)")

    @property
    def name(self) -> str:
        return "exact"

    def fits(self, model: Model) -> bool:
        """Whether elimination can solve this model within `memory` and `work`."""
        return self._strategy(model).refusal is None

    def cost(self, model: Model) -> tuple[float, bool]:
        """The entries of all its tables before slicing, and whether it is sliced."""
        chosen = self._strategy(model)
        return chosen.entries, bool(chosen.sliced)

    def prepare(self, model: Model) -> tuple[Field, Job | Forest]:
        return model.field(), self.job(model, traced=False)

    def job(self, model: Model, traced: bool) -> Job | Forest:
        """The plan for marginals, or with `traced` for assignments."""
        chosen = self._strategy(model)
        if chosen.refusal:
            others = "max_product or anneal" if traced else "bp or gs"
            raise TooWideError(f"{chosen.refusal}; use an approximate solver, such as {others}")
        return chosen.job(traced)

    def read(self, model: tuple[Field, Job | Forest], state: NoState) -> Estimate:
        field, job = model
        # Under a caller's jit the plan is a constant, which XLA would fold at great length.
        log_z, flat = sum_product(jax.lax.optimization_barrier(job), field.flat())
        nodes, joints = field.unflat(flat)
        marginals = field.report(nodes, joints)._replace(possible=log_z != -jnp.inf)
        return Estimate(*marginals, log_z, jnp.zeros_like(log_z), log_z_kind="exact")

    def _strategy(self, model: Model) -> Strategy | Unplanned:
        """A cheap model is not pruned, so that one program serves all its evidence."""
        forest = as_forest(model.cliques)
        if forest and forest.arena * ENTRY_BYTES <= self.memory:
            return Unplanned(forest, forest.arena)
        live = None
        if not model.free and not is_cheap(model.cliques):
            live = live_states(model)
        return strategy(model.cliques, live, self.memory, self.work)


@pytree
class MaxElimination(Exact):
    """Elimination with maxima for sums. Its one-hot marginals hold a most likely assignment."""

    is_smooth: ClassVar[bool] = False

    def proves_optimal(self, model: Model) -> bool:
        return True

    def prepare(self, model: Model) -> tuple[Field, Job | Forest]:
        return model.field(), self.job(model, traced=True)

    def read(self, model: tuple[Field, Job | Forest], state: NoState) -> Estimate:
        field, job = model
        states, possible = assignments(jax.lax.optimization_barrier(job), field.flat(), None, 1)
        nodes = jax.nn.one_hot(states[0], field.unaries.shape[1])
        return Estimate(*field.report(nodes)._replace(possible=possible))


def live_states(model: Model) -> Vector:
    """(n, k), the states that evidence and zeros leave, as far as that can be known by now.

    An observed variable whose state cannot be read yet has state 0 in its place.
    """
    if not model.batch_shape and not is_traced([model]):
        with jax.ensure_compile_time_eval():
            return Vector(model.field().allowed)
    fixed = model.evidence.fixed
    sizes = model.sizes if fixed is None else np.where(fixed.values, 1, model.sizes)
    return Vector(np.arange(model.shape[1]) < sizes[:, None])
