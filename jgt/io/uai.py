"""The UAI formats: models, evidence and results."""

import itertools
import math
import os
import re
import warnings
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from jgt.models.ising import Ising, ising
from jgt.models.spins import SPINS

# `#` starts a comment in aGrUM's files, and a line that starts with `c` is one in UAI 2016.
_COMMENT = re.compile(r"#.*|^[ \t]*c(?!\S).*", re.MULTILINE)
_WORD = re.compile(r"\S+")


class FormatError(ValueError):
    """A file is not what its format says. The message names the file, the line and the cause."""


class _Tokens:
    """The words of a file, read in order. Line ends mean nothing, except in messages."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path
        try:
            self.text = _COMMENT.sub("", Path(path).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise FormatError(f"{path}: not UTF-8 text (byte {error.start})") from None
        self.words = self.text.split()
        self.position = 0

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        """Raise an error at a word: by default, the last one read."""
        position = self.position - 1 if position is None else position
        word = next(itertools.islice(_WORD.finditer(self.text), max(position, 0), None), None)
        line = 1 + self.text.count("\n", 0, word.start() if word else 0)
        raise FormatError(f"{self.path}, line {line}: {cause}")

    def skip(self, count: int, what: str) -> int:
        """Pass over `count` words, and give the position of the first."""
        if self.position + count > len(self.words):
            self.fail(f"the file ends early: expected {what}", len(self.words) - 1)
        self.position += count
        return self.position - count

    def integer(self, what: str, limit: int = 2**31) -> int:
        word = self.words[self.skip(1, what)]
        if not word.isdecimal() or len(word) > 18:
            self.fail(f"expected {what}, a whole number, but found {word[:40]!r}")
        if int(word) >= limit:
            self.fail(f"{what} is {word}, but it must be less than {limit}")
        return int(word)

    def potentials(self, positions: np.ndarray) -> np.ndarray:
        """The logarithms of the table entries at these positions."""
        values = []
        for position in positions.ravel().tolist():
            word = self.words[position]
            try:
                values.append(float(word))
            except ValueError:
                self.fail(f"expected a table entry, a number, but found {word[:40]!r}", position)
            if not 0 < values[-1] < math.inf:
                rule = (
                    "an Ising model has no zeros"
                    if values[-1] == 0
                    else "it must be positive and finite"
                )
                self.fail(f"a table entry is {word[:40]}, but {rule}", position)
        return np.log(values).reshape(positions.shape)

    def finish(self, what: str) -> None:
        if self.position < len(self.words):
            self.fail(f"found {self.words[self.position][:40]!r} after {what}", self.position)


def read_model(path: str | os.PathLike[str]) -> Ising:
    """A UAI model of binary variables and positive factors on at most two of them."""
    tokens = _Tokens(path)
    kind = tokens.words[tokens.skip(1, "MARKOV or BAYES")]
    if kind.upper() not in ("MARKOV", "BAYES"):
        tokens.fail(f"expected MARKOV or BAYES, but found {kind[:40]!r}")
    count = tokens.integer("the number of variables")
    if not count:
        tokens.fail("the model has no variables")
    for variable in range(count):
        if (size := tokens.integer("a variable's number of states")) != 2:
            tokens.fail(f"variable {variable} has {size} states, but jgt reads binary models only")

    scopes = []
    for factor in range(tokens.integer("the number of factors")):
        if (arity := tokens.integer("a factor's number of variables")) > 2:
            tokens.fail(
                f"factor {factor} has {arity} variables, but jgt reads pairwise models only"
            )
        scopes.append([tokens.integer("a factor's variable", count) for _ in range(arity)])
        if len(set(scopes[-1])) < arity:
            tokens.fail(f"factor {factor} names variable {scopes[-1][0]} twice")

    by_arity: list[list[list[int]]] = [[], [], []]
    for factor, scope in enumerate(scopes):
        entries = 2 ** len(scope)
        if (given := tokens.integer("a table's number of entries")) != entries:
            tokens.fail(f"factor {factor} announces {given} entries, but its scope has {entries}")
        by_arity[len(scope)].append([tokens.skip(entries, "more table entries"), *scope])
    groups = [np.array(rows, int).reshape(-1, 1 + arity) for arity, rows in enumerate(by_arity)]
    logs = [
        tokens.potentials(group[:, :1] + np.arange(2**arity)) for arity, group in enumerate(groups)
    ]
    tokens.finish("the last table")
    return _as_ising(count, groups[1][:, 1], groups[2][:, 1:], logs)


def _as_ising(count: int, singles: np.ndarray, edges: np.ndarray, logs: list[np.ndarray]) -> Ising:
    """Expand log tables on no, one and two spins in the basis 1, x_i, x_j and x_i x_j."""
    unaries, tables = logs[1], logs[2].reshape(-1, 2, 2)
    biases = np.zeros(count)
    np.add.at(biases, singles, unaries @ SPINS / 2)
    np.add.at(biases, edges[:, 0], tables.sum(axis=2) @ SPINS / 4)
    np.add.at(biases, edges[:, 1], tables.sum(axis=1) @ SPINS / 4)
    offset = sum(group.mean(axis=1).sum() for group in logs)
    return ising(edges, tables @ SPINS @ SPINS / 4, biases, offset=offset)


def read_evidence(path: str | os.PathLike[str], shape: tuple[int, int]) -> dict[int, int]:
    """Variable -> state for a model of (n, k), in the flat layout or that of 2010 with one case."""
    tokens = _Tokens(path)
    count = tokens.integer("the number of observed variables") if tokens.words else 0
    if count == 0:
        if len(tokens.words) > 1:
            warnings.warn(f"{path} observes 0 variables; the rest of it is ignored", stacklevel=2)
        return {}
    if count == 1 and len(tokens.words) % 2 == 0:
        count = tokens.integer("the number of observed variables in the one case")
    if (left := len(tokens.words) - tokens.position) != 2 * count:
        tokens.fail(
            f"expected one case of {count} (variable, state) pairs, but {left} numbers follow"
        )
    evidence: dict[int, int] = {}
    for _ in range(count):
        variable = tokens.integer("an observed variable", shape[0])
        state = tokens.integer(f"the state of variable {variable}", shape[1])
        if evidence.setdefault(variable, state) != state:
            tokens.fail(f"variable {variable} is observed in two different states")
    return evidence


def format_marginals(marginals: Any) -> str:
    """The result of the MAR task, from (n, k) marginals."""
    rows = np.asarray(marginals).tolist()
    answers = (" ".join([str(len(row)), *(f"{p:.9g}" for p in row)]) for row in rows)
    return f"MAR\n{len(rows)} {' '.join(answers)}\n"


def format_log_z(log_z: Any) -> str:
    """The result of the PR task, which is in base 10, from the natural logarithm."""
    return f"PR\n{float(log_z) / math.log(10):.6f}\n"
