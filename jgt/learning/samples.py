"""Samples, checked."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import is_traced, refuse_entries


class Samples(NamedTuple):
    """(m, n) states, with 0 for a missing one; and whether each is observed, or None if all are."""

    states: Any
    mask: Any


def spins_to_states(spins: Any) -> Any:
    """States from spins: 0 for -1, and 1 for +1.

    >>> spins_to_states([-1, 1]).tolist()
    [0, 1]
    """
    if is_traced(spins):
        return (jnp.asarray(spins) > 0).astype(jnp.int8)
    given = np.asarray(spins)
    refuse_entries("spins", given, np.abs(given) != 1, "a spin is -1 or 1")
    return (given > 0).astype(np.int8)


def checked_samples(samples: Any, mask: Any, sizes: np.ndarray) -> Samples:
    """What is missing may hold anything. A masked array of NumPy's brings its own mask."""
    if np.ma.isMaskedArray(samples) and mask is None:
        samples, mask = samples.data, ~np.ma.getmaskarray(samples)
    numbers: Any = (
        jnp if is_traced([samples, mask] if isinstance(samples, jax.Array) else mask) else np
    )
    states = numbers.asarray(samples)
    if states.ndim != 2 or states.shape[1] != len(sizes) or not len(states):
        raise ValueError(f"samples has shape {states.shape}, not (m, {len(sizes)}) with m over 0")
    if mask is not None:
        mask = numbers.asarray(mask)
        if mask.shape != states.shape or mask.dtype != bool:
            raise ValueError(f"mask must be {states.shape} booleans, true for an observed value")
        states = numbers.where(mask, states, 0)
    if numbers is np:
        if states.dtype.kind not in "biuf":
            raise ValueError(f"samples must be whole numbers, not {states.dtype}")
        hint = (
            "states count from 0: convert spins with jgt.spins_to_states, and mask what is missing"
        )
        refuse_entries("samples", states, ~(states >= 0), hint)
        refuse_entries(
            "samples",
            states,
            (states >= sizes) | (states % 1 != 0),
            "that is no state of its variable",
        )
        mask = None if mask is None or mask.all() else mask
    return Samples(states.astype(np.int8 if sizes.max() < 128 else np.int32), mask)
