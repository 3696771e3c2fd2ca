"""The numbers that a fit moves: a model's own, less the hard zeros, and tied as the caller asks."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval
from jgt.models.model import Model

Numbers = dict[str, jax.Array]


def tied(model: Model, tie: Mapping[str, Any] | None) -> tuple[Numbers, dict[str, Any]]:
    """The first free numbers, and for each entry of the model, which of them it is, or -1."""
    _check_names(model, "tie", tie or {})
    numbers, places = {}, {}
    for name in model.parameters:
        values = np.asarray(jax.tree.leaves(getattr(model, name))[0])
        groups = np.asarray((tie or {}).get(name, np.arange(values.size).reshape(values.shape)))
        try:
            groups = np.broadcast_to(groups.astype(int, casting="same_kind"), values.shape)
        except (ValueError, TypeError):
            raise ValueError(f"tie[{name!r}] must be integers of shape {values.shape}") from None
        free = (groups >= 0) & np.isfinite(values)
        places[name] = np.full(values.shape, -1, np.int32)
        places[name][free] = group = np.unique(groups[free], return_inverse=True)[1]
        numbers[name] = jnp.asarray(np.bincount(group, values[free]) / np.bincount(group), float)
    return numbers, places


def filled(model: Model, numbers: Numbers, places: dict[str, Any]) -> Model:
    def array(name: str) -> Any:
        values = jnp.append(numbers[name], 0)[places[name]]
        return jax.tree.map(
            lambda old: jnp.where(places[name] < 0, old, values), getattr(model, name)
        )

    return dataclasses.replace(model, **{name: array(name) for name in model.parameters})


def weights_of(model: Model, option: str, given: Any) -> dict[str, float]:
    """A penalty's weight for each array, from one number or from a mapping for some of them."""
    each = given if isinstance(given, Mapping) else dict.fromkeys(model.parameters, given)
    _check_names(model, option, each)
    check_interval(option, list(each.values()), "[0, inf)")
    return {name: float(each.get(name, 0)) for name in model.parameters}


def _check_names(model: Model, option: str, given: Mapping[str, Any]) -> None:
    for name in given.keys() - set(model.parameters):
        raise ValueError(f"{option} names {name!r}, but this model has {model.parameters}")
