"""`fit`: a model's parameters from samples, with optax."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jgt.api.choice import affordable_exact
from jgt.api.marginals import solve
from jgt.api.solvers import choose, require_model
from jgt.checks import check_interval, is_traced, refuse_entries, whole_number
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Status
from jgt.learning.losses import usable
from jgt.learning.objective import Iterate, Objective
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
    require_model(model, "fit")
    if model.batch_shape or is_traced([model]):
        raise ValueError("fit takes one concrete model; under jit or vmap, use the losses")
    data, steps = checked_samples(samples, mask, model.sizes), whole_number("steps", steps, least=1)
    key, count = jax.random.key(0) if key is None else key, len(data.states)
    size = count if batch_size is None else min(whole_number("batch_size", batch_size, 1), count)
    check_interval("tol", tol, "[0, inf)")
    _check_possible(model, data)
    method = _method(model, method, solver, 1 if data.mask is None else size)
    chosen = choose(model, solver or "exact") if method == "likelihood" else None
    data = _for_pseudo(model, data) if chosen is None else data

    numbers, places = tied(model, tie)
    l1, l2 = weights_of(model, "l1", l1), weights_of(model, "l2", l2)
    steady = size == count and (chosen is None or chosen.name == "exact")
    # The score is linear in the parameters, so whole samples enter the likelihood by one mean.
    whole = chosen is not None and size == count and data.mask is None
    summary = _mean_statistics(model, data.states) if whole else None
    inner, smooth = whole_number("solver_steps", solver_steps, 1), steady and not any(l1.values())
    objective = jax.device_put(Objective(model, places, l1, l2, chosen, summary, inner, smooth))

    iterates = _iterates(objective, optimizer, numbers, _batches(data, size, key), steps, key)
    found, history, status = _followed(iterates, steps, tol if steady else None, method, progress)
    return Fit(jax.jit(filled)(model, found, places), np.array(history), status, method)


@jax.jit
@jax.grad
def _mean_statistics(model: Model, states: jax.Array) -> jax.Array:
    return model.score(states).mean()


def _iterates(
    objective: Objective,
    optimiser: Any,
    numbers: Numbers,
    batches: Iterator[Samples],
    steps: int,
    key: jax.Array,
) -> Iterator[tuple[Numbers, float, Numbers]]:
    """For each step: the parameters before it, their loss, and the parameters after it."""
    if optimiser is None:
        optimiser = _default_optimiser(None if objective.smooth else steps)
    solver = objective.solver
    warm = None if solver is None else solve(objective.model, solver, key=key, steps=0).state
    now = Iterate(numbers, optimiser.init(numbers), warm).firm()
    step = jax.jit(Objective.step, static_argnums=1)
    for number, batch in zip(range(steps), batches, strict=False):
        before = now.numbers
        now, loss = step(objective, optimiser, now, batch, jax.random.fold_in(key, number))
        yield before, float(loss), now.numbers


# A program is compiled for each optimiser, so the same one must come back.
@functools.lru_cache(maxsize=8)
def _default_optimiser(noisy_steps: int | None) -> Any:
    import optax

    if noisy_steps is None:
        return optax.lbfgs(memory_size=30)
    return optax.adam(optax.cosine_decay_schedule(0.05, noisy_steps))


def _followed(
    iterates: Iterator[Any], steps: int, tol: float | None, name: str, progress: bool | None
) -> tuple[Numbers, list[float], Status]:
    """Where they end, their losses, and why. A noisy loss has no `tol`, and no best step."""
    from tqdm import tqdm

    history: list[float] = []
    hidden = None if progress is None else not progress
    with tqdm(iterates, name, steps, leave=False, disable=hidden) as bar:
        for before, loss, after in bar:
            if not history or loss <= min(history):
                best = before
            history.append(loss)
            bar.set_postfix(loss=loss, refresh=False)
            if not np.isfinite(loss) or loss > _BLOW_UP * (abs(history[0]) + 1):
                message = f"the fit diverged at step {len(history) - 1}; lower the learning rate"
                warnings.warn(message, stacklevel=3)
                return best, history, Status.NON_FINITE
            change = np.ptp(history[-1 - _PATIENCE :]) if len(history) > _PATIENCE else np.inf
            if tol is not None and change <= tol * abs(loss):
                return best, history, Status.CONVERGED
            found = after if tol is None else best
    return found, history, Status.FIXED_BUDGET if tol is None else Status.OUT_OF_STEPS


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
