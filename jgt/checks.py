"""Checks on what callers pass in. JAX would clamp a bad index or spread a NaN in silence."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def is_traced(value: Any) -> bool:
    """Whether any part of `value` is a tracer, whose numbers cannot be read yet."""
    if isinstance(value, list | tuple):
        return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))
    return isinstance(value, jax.core.Tracer)


def refuse_entries(name: str, values: np.ndarray, bad: np.ndarray, reason: str) -> None:
    """Raise a ValueError that names the first entry of `values` where `bad` holds."""
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        place = f"[{', '.join(map(str, index))}]" if index else ""
        raise ValueError(f"{name}{place} is {values[index]}, but {reason}")


def real_array(name: str, values: Any, zeros: bool = False) -> Any:
    """`values` in JAX's default float type, checked to be finite unless they are traced.

    With `zeros` they are log potentials, and may be -inf.
    """
    given = jnp.asarray(values) if is_traced(values) else np.asarray(values)
    if not any(jnp.issubdtype(given.dtype, kind) for kind in (jnp.floating, jnp.integer, bool)):
        raise ValueError(f"{name} must be real numbers, not {given.dtype}")
    dtype = jnp.result_type(float)
    if isinstance(given, np.ndarray):
        fits = (np.abs(given) <= np.finfo(dtype).max) | (zeros and given == -np.inf)
        rule = f"it must be a finite {dtype} number{' or -inf' * zeros}"
        refuse_entries(name, given, ~fits, rule)
    return given.astype(dtype)  # A copy: on a CPU, JAX may share the caller's memory.


def finite_array(name: str, values: Any, zeros: bool = False) -> jax.Array:
    """A `real_array` on the device."""
    return jnp.asarray(real_array(name, values, zeros))


def shaped_array(name: str, values: Any, shape: tuple[int, ...], zeros: bool = False) -> jax.Array:
    """A `finite_array` of the given shape. One number stands for all."""
    array = finite_array(name, values, zeros)
    if array.shape not in (shape, ()):
        raise ValueError(f"{name} has shape {array.shape}, but this model needs {shape}")
    return array if array.shape == shape else jnp.full(shape, array)


def may_hold_zeros(logs: Any) -> bool:
    """Whether some log potentials are -inf, or cannot be read yet."""
    return is_traced(logs) or bool(np.isneginf(logs).any())


def index_array(name: str, values: Any, limit: int, noun: str) -> np.ndarray:
    """`values` as int32 numbers of a `noun`, each from 0 to `limit` - 1."""
    if is_traced(values):
        raise ValueError(f"{name} is structure and cannot be traced; pass it as a NumPy array")
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be whole numbers, not {given.dtype}")
    if given.dtype.kind == "f":
        refuse_entries(name, given, given != np.round(given), f"{noun}s are whole numbers")
    outside = (given < 0) | (given >= limit)
    refuse_entries(name, given, outside, f"{noun}s are numbered from 0 to {limit - 1}")
    return given.astype(np.int32)


def checked_sizes(sizes: Any, holder: str) -> np.ndarray:
    """The (n,) numbers of states of each "variable", or of actions of each "player"."""
    given = index_array("sizes", sizes, 2**31, "size")
    if given.ndim != 1 or not given.size:
        raise ValueError(f"sizes must have shape (n,), one for each {holder}, not {given.shape}")
    needs = "an action" if holder == "player" else "a state"
    refuse_entries("sizes", given, given < 1, f"every {holder} needs {needs}")
    return given


def check_probabilities(name: str, rows: np.ndarray) -> None:
    """Check that each row is a distribution, up to the rounding of a few printed digits."""
    check_interval(name, rows, "[0, 1.0001]")
    sums = rows.sum(axis=1)
    refuse_entries(f"the sum of {name}", sums, np.abs(sums - 1) > 1e-4, "it must be 1")


def checked_together(check: Callable[[str, Any], Any], name: str, items: Sequence[Any]) -> Any:
    """`check` on the items' entries end to end, since a call for each would take far longer.

    An error names the item, by `name.format` of its number.
    """
    try:
        return check(name, np.concatenate([np.zeros(0, bool), *items], axis=None))
    except (ValueError, TypeError):
        for number, item in enumerate(items):
            check(name.format(number), item)
        raise


def check_interval(name: str, value: Any, interval: str) -> None:
    """Check that `value`, unless it is traced, lies in an interval such as "[0, 1)"."""
    if not is_traced(value):
        low, high = map(float, interval[1:-1].split(","))
        given = np.asarray(value, float)
        above = given >= low if interval[0] == "[" else given > low
        below = given <= high if interval[-1] == "]" else given < high
        refuse_entries(name, np.asarray(value), ~(above & below), f"it must lie in {interval}")


def whole_number(name: str, value: Any, least: int) -> int:
    """A count that shapes the program, so it cannot be traced. A float such as 1e5 will do."""
    if is_traced(value):
        raise ValueError(f"{name} shapes the compiled program and cannot be traced")
    if not least <= value < 2**31 or value != int(value):
        raise ValueError(f"{name} is {value}, but it must be a whole number in [{least}, 2^31)")
    return int(value)
