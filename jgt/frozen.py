"""Frozen dataclasses that JAX can see into."""

import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar, dataclass_transform

import jax

T = TypeVar("T")


def static(**options: Any) -> Any:
    """Declare a field that is part of the structure: hashable, and compiled into programs."""
    return dataclasses.field(metadata={"static": True}, **options)


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
def pytree(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass whose fields, unless `static`, are pytree children.

    JAX rebuilds instances around tracers and placeholders, so that skips `__post_init__`:
    a class may validate what its users pass there.
    """
    fields = dataclasses.fields(dataclasses.dataclass(cls, frozen=True, eq=False))  # type: ignore[arg-type]
    fixed = [field.name for field in fields if field.metadata.get("static")]
    moving = [field.name for field in fields if field.name not in fixed]

    def flatten(self: T) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(self, name) for name in moving], tuple(getattr(self, n) for n in fixed)

    def flatten_with_keys(self: T) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        children, structure = flatten(self)
        return list(zip(map(jax.tree_util.GetAttrKey, moving), children, strict=True)), structure

    def unflatten(structure: tuple[Any, ...], children: Iterable[Any]) -> T:
        self = object.__new__(cls)
        vars(self).update(zip(fixed + moving, (*structure, *children), strict=True))
        return self

    # `register_dataclass` can give two classes with the same fields equal treedefs, and jit
    # would then run one solver's code for another.
    jax.tree_util.register_pytree_with_keys(cls, flatten_with_keys, unflatten, flatten)
    return cls
