"""`fit`: a model's parameters from samples, with optax."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.api.choice import affordable_exact
from jgt.api.marginals import solve
from jgt.api.solvers import choose, require_model
from jgt.checks import check_interval, is_traced, refuse_entries, whole_number
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Status
from jgt.games.arithmetic import finite
from jgt.learning.losses import log_z, pseudo_loss, seen_log_z, usable
from jgt.learning.parameters import Numbers, filled, tied, weights_of
from jgt.learning.samples import Samples, checked_samples
from jgt.models.model import Model

# Likelihood is the default if the tables of one step have no more entries than this.
_EXACT_ENTRIES = 2**25
# A fit has converged when this many steps gain less than `tol`, and diverged at this many times
# its first loss.
_PATIENCE, _BLOW_UP = 10, 100


@dataclasses.dataclass(frozen=True)
class Fit:
    """A fitted model.

    Attributes:
        history: the loss before each step, with its penalties. For a solver that has no log Z, it
            is the pseudo-likelihood's.
        status: `CONVERGED`, `OUT_OF_STEPS`, `FIXED_BUDGET` for a noisy loss, or `NON_FINITE` if
            it diverged. The model is then the one of least loss.
        method: "likelihood" or "pseudo".
    """

    model: Model
    history: np.ndarray
    status: Status
    method: str

    @property
    def converged(self) -> bool:
        return self.status == Status.CONVERGED


def fit(
    model: Model,
    samples: Any,
    mask: Any = None,
    *,
    method: str | None = None,
    solver: AnySolver | str | None = None,
    optimizer: Any = None,
    steps: int = 1000,
    batch_size: int | None = None,
    l1: Any = 0.0,
    l2: Any = 0.0,
    tie: Mapping[str, Any] | None = None,
    solver_steps: int = 32,
    tol: float = 1e-5,
    key: jax.Array | None = None,
    progress: bool | None = None,
) -> Fit:
    """Minimise a loss plus l1 sum |theta| + l2 sum theta^2 / 2, from the model's own parameters.

    Args:
        samples: (m, n) states.
        mask: (m, n), true where a value is observed.
        method: "likelihood" or "pseudo". None is the first if there is a `solver` or exact
            inference is cheap.
        solver: for the likelihood's marginals; by default "exact". Any other goes on from its
            last state, for `solver_steps` in each step.
        optimizer: optax's. None is L-BFGS, or Adam if the loss is noisy or has an L1 penalty.
        batch_size: the samples in a step. None is all.
        l1, l2: one number, or a mapping from the names of some of the model's arrays to theirs.
        tie: a mapping from such names to integers in the array's shape, or that broadcast to it.
            Entries with one integer share a parameter, and those with -1 stay. So do hard zeros.
        tol: a loss with no noise has converged when ten steps lower it by less than this share.
        key: for minibatches and random solvers. None is a fixed one.
        progress: whether to show a bar. None does so on a terminal.

    >>> import jgt
    >>> samples = [[1, 1]] * 4 + [[0, 0]] * 4 + [[1, 0], [0, 1]]
    >>> print(f"{fit(jgt.ising([(0, 1)], 0.0, [0.0, 0.0]), samples).model.weights[0]:.3f}")
    0.693
    """
    import optax
    from tqdm import tqdm

    require_model(model, "fit")
    if model.batch_shape or is_traced([model]):
        raise ValueError("fit takes one concrete model; under jit or vmap, use the losses")
    data, key = (
        checked_samples(samples, mask, model.sizes),
        jax.random.key(0) if key is None else key,
    )
    steps, count = whole_number("steps", steps, least=1), len(data.states)
    size = count if batch_size is None else min(whole_number("batch_size", batch_size, 1), count)
    check_interval("tol", tol, "[0, inf)")
    _check_possible(model, data)
    method = _method(model, method, solver, 1 if data.mask is None else size)
    chosen = choose(model, solver or "exact") if method == "likelihood" else None
    if method == "pseudo":
        data = _for_pseudo(model, data)
    numbers, places = tied(model, tie)
    penalties = weights_of(model, "l1", l1), weights_of(model, "l2", l2)
    steady = size == count and (chosen is None or chosen.name == "exact")
    smooth = steady and not any(penalties[0].values())
    if optimizer is None:
        optimizer = (
            optax.lbfgs(memory_size=30)
            if smooth
            else optax.adam(optax.cosine_decay_schedule(0.05, steps))
        )
    task = _Task(
        chosen,
        optax.with_extra_args_support(optimizer),
        whole_number("solver_steps", solver_steps, 1),
        smooth,
    )

    # The score is linear in the parameters, so whole samples enter the likelihood by one mean.
    summary = None
    if chosen is not None and size == count and data.mask is None:
        summary = jax.jit(jax.grad(lambda model, states: model.score(states).mean()))(
            model, data.states
        )
    warm = None if chosen is None else solve(model, chosen, key=key, steps=0).state
    now = _Iterate(numbers, task.optimiser.init(numbers), warm)
    step, given = jax.jit(task.step), jax.device_put((model, places, penalties, summary))
    history: list[float] = []
    best, status = numbers, Status.OUT_OF_STEPS if steady else Status.FIXED_BUDGET
    hidden = None if progress is None else not progress
    with tqdm(total=steps, desc=method, leave=False, disable=hidden) as bar:
        for number, batch in zip(range(steps), _batches(data, size, key), strict=False):
            after, loss = step(now, given, batch, jax.random.fold_in(key, number))
            best = now.numbers if float(loss) <= min(history, default=np.inf) else best
            history.append(float(loss))
            if not np.isfinite(loss) or loss > _BLOW_UP * (abs(history[0]) + 1):
                warnings.warn(
                    f"the fit diverged at step {number}; lower the learning rate", stacklevel=2
                )
                status = Status.NON_FINITE
                break
            recent = history[-1 - _PATIENCE :]
            if steady and number >= _PATIENCE and np.ptp(recent) <= tol * abs(history[-1]):
                status = Status.CONVERGED
                break
            now = after
            bar.set_postfix(loss=history[-1], refresh=False)
            bar.update()
    found = best if steady or status == Status.NON_FINITE else now.numbers
    return Fit(filled(model, found, places), np.array(history), status, method)


class _Iterate(NamedTuple):
    numbers: Numbers
    optimiser: Any
    solver: Any


@dataclasses.dataclass(frozen=True, eq=False)
class _Task:
    solver: AnySolver | None
    optimiser: Any
    solver_steps: int
    smooth: bool

    def step(self, now: _Iterate, given: Any, batch: Samples, key: jax.Array) -> Any:
        import optax

        model, places, (l1, l2), summary = given

        def smooth(numbers: Numbers) -> tuple[jax.Array, Any]:
            ridge = sum(l2[name] * (x**2).sum() / 2 for name, x in numbers.items())
            loss, state = self._loss(
                filled(model, numbers, places), now.solver, summary, batch, key
            )
            return loss + ridge, state

        def lasso(numbers: Numbers) -> Any:
            return sum(l1[name] * jnp.abs(x).sum() for name, x in numbers.items())

        def whole(numbers: Numbers) -> jax.Array:
            return jnp.asarray(smooth(numbers)[0] + lasso(numbers))

        # A line search has already found the value and the slope where it ended.
        if self.smooth and optax.tree.get(now.optimiser, "grad") is not None:
            (value, slope), state = (
                optax.value_and_grad_from_state(whole)(now.numbers, state=now.optimiser),
                now.solver,
            )
        else:
            (value, state), slope = jax.value_and_grad(smooth, has_aux=True)(now.numbers)
            value, slope = (
                value + lasso(now.numbers),
                jax.tree.map(_with_lasso, slope, now.numbers, l1),
            )
        extras = {"value": value, "grad": slope, "value_fn": whole}
        moves, optimiser = self.optimiser.update(slope, now.optimiser, now.numbers, **extras)
        return _Iterate(
            jax.tree.map(_moved, now.numbers, moves, slope, l1), optimiser, state
        ), value

    def _loss(self, model: Model, state: Any, summary: Any, batch: Samples, key: Any) -> Any:
        if self.solver is None:
            return pseudo_loss(model, *batch), None
        options: dict[str, Any] = {"steps": self.solver_steps, "tol": 0}
        free, solution = log_z(model, self.solver, state=self.solver.forget(state), **options)
        if summary is None:
            loss = free - seen_log_z(model, batch, self.solver, key=key, **options)
        else:
            pairs = zip(*map(jax.tree.leaves, (summary, model)), strict=True)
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


def _method(model: Model, method: str | None, solver: Any, solves: int) -> str:
    if method not in (None, "likelihood", "pseudo"):
        raise ValueError(f"method is {method!r}, but it must be 'likelihood' or 'pseudo'")
    if method == "pseudo" and solver is not None:
        raise ValueError("pseudo-likelihood takes no solver")
    if method or solver is not None:
        return method or "likelihood"
    exact = affordable_exact(model, 0)
    return "likelihood" if exact and solves * exact.cost(model)[0] <= _EXACT_ENTRIES else "pseudo"


def _check_possible(model: Model, data: Samples) -> None:
    if not model.free:
        allowed = np.asarray(model.field().allowed)[np.arange(model.shape[0]), data.states]
        ruled_out = ~allowed if data.mask is None else ~allowed & data.mask
        refuse_entries("samples", data.states, ruled_out, "the model rules that state out")
    if model.hard:
        whole = True if data.mask is None else data.mask.all(axis=1)
        for row in np.flatnonzero(np.isneginf(model.score(data.states)) & whole)[:1]:
            raise ValueError(f"samples[{row}] has probability 0 in this model")


def _for_pseudo(model: Model, data: Samples) -> Samples:
    counted = usable(model, data.mask)
    for variable in () if counted is None else np.flatnonzero(~counted.any(axis=0))[:1]:
        raise ValueError(
            f"no sample observes variable {variable} with all its neighbours, as pseudo-likelihood "
            "needs; give a solver, such as 'bp'"
        )
    return Samples(data.states, counted)


def _batches(data: Samples, size: int, key: jax.Array) -> Iterator[Samples]:
    """Each pass through the samples has an order of its own."""
    if size == len(data.states):
        yield from itertools.repeat(jax.device_put(data))
    random = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    while True:
        order = random.permutation(len(data.states))
        for rows in order[: len(order) // size * size].reshape(-1, size):
            yield jax.tree.map(lambda x, rows=rows: x[rows], data)
