"""What is known about a model's variables, checked and put into arrays."""

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval, is_traced, real_array, refuse_entries
from jgt.frozen import pytree, static
from jgt.games.arithmetic import safe_log
from jgt.graph.structure import Vector
from jgt.models.names import Names


@pytree
class Evidence:
    """Hard and soft evidence. A part that was never given is None.

    Attributes:
        states: (n,), each observed state and -1 for the rest; floats, so that a model has a
            gradient. NaN stands for a traced state that was out of range.
        logs: (n, k) log likelihoods.
        fixed: 1 for each variable that is known to be observed before any number is read.
    """

    states: jax.Array | None = None
    logs: jax.Array | None = None
    fixed: Vector | None = static(default=None)

    def with_states(self, given: Any, sizes: np.ndarray, names: Names | None) -> Self:
        """Observe a mapping from variables to states, or (n,) states with -1 for no change."""
        fixed = self.fixed
        if isinstance(given, Mapping):
            variables = np.array([_variable(key, len(sizes), names) for key in given], int)
            mask = np.zeros(len(sizes)) if fixed is None else fixed.values.copy()
            mask[variables] = 1
            new, fixed = _mapped_states(given, variables, sizes, names), Vector(mask)
        else:
            new = _state_array(given, sizes)
        if self.states is not None:
            new = jnp.where(new == -1, self.states, new)
        return dataclasses.replace(self, states=jnp.asarray(new), fixed=fixed)

    def with_likelihoods(self, given: Any, sizes: np.ndarray, names: Names | None) -> Self:
        """Multiply in (n, k) likelihoods, or a mapping from variables to theirs."""
        shape = len(sizes), int(sizes.max())
        if isinstance(given, Mapping):
            variables = [_variable(key, len(sizes), names) for key in given]
            numbers: Any = jnp if is_traced(list(given.values())) else np
            rows = [
                numbers.pad(
                    _log_likelihoods(f"likelihoods[{key!r}]", values, (int(size),)),
                    (0, shape[1] - size),
                )
                for (key, values), size in zip(given.items(), sizes[variables], strict=True)
            ]
            logs = jnp.zeros(shape).at[np.array(variables)].add(numbers.stack(rows))
        else:
            logs = jnp.asarray(_log_likelihoods("likelihoods", given, shape))
        return dataclasses.replace(self, logs=logs if self.logs is None else self.logs + logs)


def aligned(cases: list[Evidence], shape: tuple[int, ...]) -> list[Evidence]:
    """The same evidence, all in one structure, for models whose marginals have this shape."""
    states = jnp.full(shape[:-1], -1.0) if any(c.states is not None for c in cases) else None
    logs = jnp.zeros(shape) if any(case.logs is not None for case in cases) else None
    masks = [case.fixed.values for case in cases if case.fixed is not None]
    fixed = Vector(np.min(masks, axis=0)) if len(masks) == len(cases) else None
    return [
        Evidence(
            states if c.states is None else c.states, logs if c.logs is None else c.logs, fixed
        )
        for c in cases
    ]


def _variable(key: Hashable, count: int, names: Names | None) -> int:
    if names and key in names.numbers:
        return names.numbers[key]
    if names and (names.has_integers or not isinstance(key, int | np.integer)):
        raise ValueError(f"cannot observe variable {key!r}: none has that name")
    if not isinstance(key, int | np.integer) or not 0 <= key < count:
        raise ValueError(f"cannot observe variable {key!r}: they run from 0 to {count - 1}")
    return int(key)


def _state(key: Hashable, state: Any, size: int, named: tuple[tuple[str, ...], ...]) -> Any:
    if isinstance(state, str) and named and state in named[0]:
        return named[0].index(state)
    if np.ndim(state) if not is_traced(state) else jnp.asarray(state).ndim:
        raise ValueError(f"variable {key!r} needs one state; soft evidence goes in likelihoods=")
    if is_traced(state) or np.asarray(state).tolist() in range(size):
        return state
    states = ", ".join(named[0]) if named else f"0 to {size - 1}"
    hint = " (state 0 is the spin -1)" if size == 2 and state == -1 else ""
    raise ValueError(
        f"cannot observe state {state!r} of variable {key!r}: its states are {states}{hint}"
    )


def _mapped_states(
    given: Mapping[Any, Any], variables: np.ndarray, sizes: np.ndarray, names: Names | None
) -> Any:
    """(n,) states. Concrete ones stay in NumPy, where nothing has to be compiled."""
    states = [
        _state(*item, sizes[v], names.states[v : v + 1] if names else ())
        for v, item in zip(variables, given.items(), strict=True)
    ]
    array = np.full(len(sizes), -1, jnp.result_type(float))
    if is_traced(states):
        return (
            jnp.asarray(array)
            .at[variables]
            .set(_in_range(jnp.array(states, float), 0, sizes[variables]))
        )
    array[variables] = states
    return array


def _state_array(given: Any, sizes: np.ndarray) -> Any:
    states = real_array("states", given)
    if states.shape != sizes.shape:
        raise ValueError(
            f"states has shape {states.shape}, not {sizes.shape}; for a batch, use jax.vmap"
        )
    if is_traced(states):
        return _in_range(states, -1, sizes)
    rule = "it must be one of that variable's states, or -1 for none"
    refuse_entries("states", np.asarray(given), ~_is_state(states, -1, sizes), rule)
    return states


def _is_state(states: Any, least: int, sizes: np.ndarray) -> Any:
    return (states >= least) & (states < sizes) & (states == states.round())


def _in_range(states: jax.Array, least: int, sizes: np.ndarray) -> jax.Array:
    return jnp.where(_is_state(states, least, sizes), states, jnp.nan)


def _log_likelihoods(name: str, values: Any, shape: tuple[int, ...]) -> Any:
    check_interval(name, values, "[0, inf)")
    if is_traced(values):
        logs = safe_log(real_array(name, values))
    else:
        # In float64, where a likelihood far below float32's range is not yet zero.
        with np.errstate(divide="ignore"):
            logs = real_array(name, np.log(np.asarray(values, float)), zeros=True)
    if logs.shape != shape:
        raise ValueError(f"{name} has shape {logs.shape}, but it needs {shape}")
    return logs
