"""Arrays that are part of a model's structure, and so of the programs compiled for it."""

import functools
import hashlib
from typing import Any

import numpy as np


class Structure:
    """Read-only arrays that compare and hash by their content."""

    def __init__(self, *arrays: Any) -> None:
        digest = hashlib.sha256()
        for array in map(np.ascontiguousarray, arrays):
            array.flags.writeable = False
            digest.update(repr(array.shape).encode())
            digest.update(array.tobytes())
        self.digest = digest.digest()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.digest == vars(other)["digest"]

    def __hash__(self) -> int:
        return hash(self.digest)


class Vector(Structure):
    """An integer, or a row of them, for each variable."""

    def __init__(self, values: Any) -> None:
        self.values = np.array(values, np.int32)
        super().__init__(self.values)


# Tables that follow from a structure are kept for the last few, so that models which are built
# apart on one graph share them.
per_graph = functools.lru_cache(maxsize=16)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row of natural numbers first occurs, and which of them each row is."""
    keys, bound = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        base = int(column.max(initial=0)) + 1
        if bound * base >= 2**63:
            keys, bound = np.unique(keys, return_inverse=True)[1], len(rows)
        keys, bound = keys * base + column, bound * base
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(rows), bool)
    is_first[first] = True
    return np.flatnonzero(is_first), (np.cumsum(is_first, dtype=np.int32) - 1)[first[inverse]]


def classes(rows: np.ndarray) -> list[np.ndarray]:
    """The numbers of the rows, in one rising array for each distinct row."""
    kind = distinct_rows(rows)[1]
    return np.split(np.argsort(kind, kind="stable"), np.cumsum(np.bincount(kind)))[:-1]


def entries_at(corners: np.ndarray, steps: list[np.ndarray]) -> np.ndarray:
    """The (F, entries) flat indices of F tables in C order, from each axis's (F, k) offsets."""
    index = corners[:, None]
    for step in steps:
        shape = len(corners), index.shape[1] * step.shape[1]
        index = (index[:, :, None] + step[:, None]).reshape(shape)
    return index
