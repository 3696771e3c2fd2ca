"""What `fit` minimises, and one step of an optimiser on it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.engine.driver import AnySolver
from jgt.frozen import pytree, static
from jgt.games.arithmetic import finite
from jgt.learning.losses import log_z, pseudo_loss, seen_log_z, usable
from jgt.learning.parameters import Numbers, filled
from jgt.learning.samples import Samples
from jgt.models.model import Model


class Iterate(NamedTuple):
    """The free parameters, and the states of the optimiser and the solver."""

    numbers: Numbers
    optimiser: Any
    solver: Any

    def firm(self) -> "Iterate":
        """Without weak types, which differ after a first step and would compile a second."""
        firm: Iterate = jax.tree.map(lambda x: jnp.asarray(x, jax.typeof(x).dtype), self)
        return firm


@pytree
class Objective:
    """A loss with its penalties, as a function of a model's free parameters.

    Attributes:
        places: where those go in the model.
        solver: for the likelihood; None means pseudo-likelihood.
        summary: the mean gradient of the samples' score, if every step sees all of them whole.
        smooth: whether it has neither noise nor an L1 penalty.
    """

    model: Model
    places: Any
    l1: Any
    l2: Any
    solver: AnySolver | None
    summary: Any
    solver_steps: int = static()
    smooth: bool = static()

    def step(self, optimiser: Any, now: Iterate, batch: Samples, key: jax.Array) -> Any:
        """The next iterate, and the loss at this one."""
        import optax

        def smooth(numbers: Numbers) -> tuple[jax.Array, Any]:
            ridge = sum(self.l2[name] * (x**2).sum() / 2 for name, x in numbers.items())
            model = filled(self.model, numbers, self.places)
            loss, state = self._loss(model, now.solver, batch, key)
            return loss + ridge, state

        def lasso(numbers: Numbers) -> Any:
            return sum(self.l1[name] * jnp.abs(x).sum() for name, x in numbers.items())

        def whole(numbers: Numbers) -> jax.Array:
            return jnp.asarray(smooth(numbers)[0] + lasso(numbers))

        # A line search has already found the value and the slope where it ended.
        if self.smooth and optax.tree.get(now.optimiser, "grad") is not None:
            value, slope = optax.value_and_grad_from_state(whole)(now.numbers, state=now.optimiser)
            state = now.solver
        else:
            (value, state), slope = jax.value_and_grad(smooth, has_aux=True)(now.numbers)
            value += lasso(now.numbers)
            slope = jax.tree.map(_with_lasso, slope, now.numbers, self.l1)
        extras = {"value": value, "grad": slope, "value_fn": whole}
        update = optax.with_extra_args_support(optimiser).update
        moves, memory = update(slope, now.optimiser, now.numbers, **extras)
        numbers = jax.tree.map(_moved, now.numbers, moves, slope, self.l1)
        return Iterate(numbers, memory, state).firm(), value

    def _loss(self, model: Model, state: Any, batch: Samples, key: jax.Array) -> Any:
        if self.solver is None:
            return pseudo_loss(model, *batch), None
        options: dict[str, Any] = {"steps": self.solver_steps, "tol": 0}
        free, solution = log_z(model, self.solver, state=self.solver.forget(state), **options)
        if self.summary is None:
            loss = free - seen_log_z(model, batch, self.solver, key=key, **options)
        else:
            pairs = zip(*map(jax.tree.leaves, (self.summary, model)), strict=True)
            loss = free - sum((mean * finite(values)).sum() for mean, values in pairs)
        if solution.log_z is None:
            shown = pseudo_loss(model, batch.states, usable(model, batch.mask))
            loss += jax.lax.stop_gradient(shown - loss)
        return loss, solution.state


def _with_lasso(slope: jax.Array, values: jax.Array, weight: Any) -> jax.Array:
    """The steepest slope of the penalised loss, which at 0 may be none."""
    return jnp.where(
        values == 0, slope - jnp.clip(slope, -weight, weight), slope + weight * jnp.sign(values)
    )


def _moved(values: jax.Array, move: jax.Array, slope: jax.Array, weight: Any) -> jax.Array:
    """Under an L1 penalty a number stops at 0, and leaves it only downhill."""
    side = jnp.where(values == 0, -slope, values)
    return jnp.where((weight > 0) & ((values + move) * side <= 0), 0, values + move)
