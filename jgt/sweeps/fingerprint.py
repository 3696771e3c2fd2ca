"""A digest of a sweep's inputs that is the same in every process."""

import dataclasses
import functools
import hashlib
import numbers
import types
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jgt.graph.structure import Structure
from jgt.models.names import Names

# A function may close over itself.
_DEEPEST = 24


def fingerprint(value: Any) -> str:
    return hashlib.sha256("\n".join(_parts(value, 0)).encode()).hexdigest()


def _parts(value: Any, depth: int) -> Iterator[str]:
    inside: Any = ()
    if isinstance(value, np.ndarray | jax.Array) and value.ndim:
        array = np.ascontiguousarray(value)
        yield f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"
    elif isinstance(value, numbers.Real | np.ndarray | jax.Array):
        yield repr(float(value))
    elif isinstance(value, Structure):
        yield value.digest.hex()
    elif isinstance(value, Names):
        yield repr((value.variables, value.states))
    elif isinstance(value, Mapping | list | tuple):
        yield str(len(value))
        inside = value.items() if isinstance(value, Mapping) else value
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field at its default is left out, so that a later release may add one.
        yield type(value).__name__
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        inside = [(f.name, x) for f, x in fields if fingerprint(x) != fingerprint(f.default)]
    elif isinstance(value, functools.partial):
        inside = value.func, value.args, value.keywords
    elif isinstance(value, types.FunctionType):
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        constants = [x for x in named if isinstance(x, numbers.Real | np.ndarray | jax.Array)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        inside = value.__code__, value.__defaults__, cells, constants
    elif isinstance(value, types.CodeType):
        inside = value.co_code, value.co_names, value.co_consts
    elif isinstance(value, str | bytes | None):
        yield repr(value)
    elif hasattr(value, "fun"):
        # JAX wraps the function inside a `Partial`.
        inside = [value.fun]
    else:
        yield getattr(value, "__name__", type(value).__name__)
    for item in inside if depth < _DEEPEST else ():
        yield from _parts(item, depth + 1)
