"""Inference in Markov random fields as learning in games, in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jgt.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Names load late, so that `jgt --help` does not wait for JAX, nor anyone for scikit-learn."""
    if name == "GraphTransducer":
        return importlib.import_module("jgt.labeling.estimator").GraphTransducer
    public = importlib.import_module("jgt.public")
    globals().update({x: getattr(public, x) for x in public.__all__}, __all__=public.__all__)
    if name not in globals():
        raise AttributeError(f"module 'jgt' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "GraphTransducer"]
