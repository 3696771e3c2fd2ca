"""What a sweep runs: its arguments checked, and laid out along labelled axes."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from jgt.api.solvers import choose
from jgt.checks import real_array, whole_number
from jgt.engine.driver import AnySolver
from jgt.models.model import Model, stack

Axes = dict[str, list[Any]]


class Part(NamedTuple):
    """One solver's runs, which are numbered in C order over `shape`.

    Attributes:
        axes: the labels along the models' axes, the solver's part of the grid, and the seeds.
        settings: for each of its parameters, the value at every point of its grid.
    """

    label: str
    solver: AnySolver
    axes: Axes
    settings: dict[str, np.ndarray]
    steps: int | None
    tol: float | None

    @property
    def shape(self) -> tuple[int, int, int]:
        """The models, the points of the grid, and the seeds that make a difference."""
        points, seeds = math.prod(len(self.axes[x]) for x in self.settings), len(self.axes["seed"])
        models = math.prod(map(len, self.axes.values())) // points // seeds
        return models, points, seeds if self.solver.uses_key else 1


def batch_of(models: Any) -> tuple[Model, Axes]:
    """The models along one axis and on the host, and the labels of the axes that they came on."""
    labels = None
    if isinstance(models, Mapping):
        labels, models = list(map(_label, models)), models.values()
    if not hasattr(models, "batch_shape"):
        models = stack(models)
    shape = models.batch_shape
    if len(shape) > 2 or 0 in shape:
        raise ValueError(f"the batch of models has shape {shape}; it needs one or two full axes")
    for path, leaf in jax.tree.leaves_with_path(models):
        if leaf.shape[: len(shape)] != shape:
            name = jax.tree_util.keystr(path)
            raise ValueError(f"the batch has shape {shape}, but models{name} has {leaf.shape}")
    ranges = [list(range(size)) for size in shape or (1,)]
    ranges[0] = labels or ranges[0]
    count = math.prod(shape)
    flat = jax.tree.map(
        lambda x: np.reshape(np.asarray(x), (count, *x.shape[len(shape) :])), models
    )
    return flat, dict(zip(["group", "model"][-len(ranges) :], ranges, strict=True))


def parts_of(
    models: Model, axes: Axes, solvers: Any, grid: Any, seeds: int, steps: Any, tol: Any
) -> list[Part]:
    """A part for each solver. A parameter of the grid goes to every solver that has it."""
    named, grid = _named(models, solvers), _checked(grid)
    seed = list(range(whole_number("seeds", seeds, least=1)))
    for name in grid:
        if not any(name in _fields(solver) for solver in named.values()):
            known = sorted(set().union(*map(_fields, named.values())))
            raise ValueError(f"no solver has the parameter {name!r}; they have {known}")
    for name, option in (("steps", steps), ("tol", tol)):
        for label in option.keys() - named.keys() if isinstance(option, Mapping) else ():
            raise ValueError(f"{name} names {label!r}, but the solvers are {list(named)}")
    parts = []
    for label, solver in named.items():
        own = {name: values for name, values in grid.items() if name in _fields(solver)}
        for name, values in own.items():
            if _fields(solver)[name].metadata.get("static"):
                raise ValueError(f"{name} shapes the program; list a solver for each value instead")
            real_array(f"grid[{name!r}]", values)
            for value in values:
                dataclasses.replace(solver, **{name: value})
        points = zip(*itertools.product(*own.values()), strict=True)
        settings = dict(zip(own, map(np.array, points), strict=True))
        count, limit = (x.get(label) if isinstance(x, Mapping) else x for x in (steps, tol))
        count = None if count is None else whole_number("steps", count, least=0)
        limit = None if limit is None else float(limit)
        parts.append(Part(label, solver, {**axes, **own, "seed": seed}, settings, count, limit))
    return parts


def _named(models: Model, solvers: Any) -> dict[str, AnySolver]:
    """Solvers by label. Of two with one name, the second is `name#2`."""
    if isinstance(solvers, Mapping):
        given = [(str(label), solver) for label, solver in solvers.items()]
    else:
        listed = solvers if isinstance(solvers, list | tuple) else [solvers]
        given = [(solver if isinstance(solver, str) else "", solver) for solver in listed]
    named: dict[str, AnySolver] = {}
    for label, solver in given:
        chosen = choose(models, solver)
        label = label or chosen.name
        labels = itertools.chain([label], (f"{label}#{n}" for n in itertools.count(2)))
        named[next(x for x in labels if x not in named)] = chosen
    if not named:
        raise ValueError("there are no solvers to sweep")
    return named


def _checked(grid: Mapping[str, Any] | None) -> Axes:
    if grid is not None and not isinstance(grid, Mapping):
        raise TypeError(
            f"grid maps a parameter to its values; it cannot be a {type(grid).__name__}"
        )
    if grid is not None and not grid:
        raise ValueError("the grid is empty; give it a parameter, or leave it out")
    for name, values in (grid or {}).items():
        if np.ndim(values) != 1 or not len(values):
            raise ValueError(f"grid[{name!r}] is {values!r}, but it must be a list, and not empty")
    return {name: np.asarray(values).tolist() for name, values in (grid or {}).items()}


def _fields(solver: AnySolver) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(solver)}


def _label(key: Any) -> Any:
    """A label that JSON keeps as it is."""
    key = key.item() if isinstance(key, np.generic) else key
    return key if isinstance(key, str | int | float) else str(key)
