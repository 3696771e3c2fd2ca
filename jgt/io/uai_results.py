"""UAI results: a task's name, then its answer. In 2010, a count of cases and an answer for each."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jgt.io.text import FilePath, line, write_text
from jgt.io.words import Words, runs
from jgt.models.model import Model

TASKS = {"MAR": "marginals", "PR": "log_z", "MAP": "assignment"}
"""The attribute that answers each task."""

_SECTIONS = *TASKS, "MPE", "STATUS"
# Merlin prints Z itself in brackets.
_BRACKETS = re.compile(r"\([^()\n]*\)|#.*")


class Result(NamedTuple):
    """The answers in a result file, or None. Several cases of evidence add a first axis.

    Attributes:
        marginals: (n, k), padded with zeros.
        log_z: the natural logarithm.
        assignment: (n,) states.
    """

    marginals: np.ndarray | None = None
    log_z: np.ndarray | None = None
    assignment: np.ndarray | None = None


def read_result(path: FilePath, base: float | None = None) -> Result:
    """The last answer to each task in a UAI result file.

    `base` is that of the logarithm under PR. The format says 10. Merlin writes the natural one,
    which is assumed for a file with its STATUS section.
    """
    words = Words(path, _BRACKETS)
    names = [word.upper() for word in words.words]
    if not names or names[0] not in _SECTIONS:
        words.fail(f"expected MAR, PR, MAP or MPE, but found {words.next('a task')[:40]!r}")
    base = base or (math.e if "STATUS" in names else 10)
    marks = [index for index, name in enumerate(names) if name in (*_SECTIONS, "-BEGIN-")]
    spans, task = {}, ""
    for first, stop in zip(marks, [*marks[1:], len(names)], strict=True):
        task = {"-BEGIN-": task, "MPE": "MAP"}.get(names[first], names[first])
        spans[task] = first + 1, stop
    readers = {"MAR": _marginals, "PR": _log_z, "MAP": _assignment}
    found = {t: _cases(words, *span, readers[t]) for t, span in spans.items() if t in readers}
    if "PR" in found:
        found["PR"] = found["PR"] * math.log(base)
    return Result(**{TASKS[task]: answer for task, answer in found.items()})


def _cases(words: Words, first: int, stop: int, answer: Callable[[Words], Any]) -> np.ndarray:
    """One answer if that uses every word, or else a count and so many."""
    try:
        words.position = first
        one = answer(words)
        if words.position == stop:
            return np.asarray(one)
        words.fail("the answer has the wrong number of words")
    except ValueError as error:
        try:
            words.position = first
            cases = np.array([answer(words) for _ in range(words.integer("the cases", least=1))])
        except ValueError:
            raise error from None
        if words.position != stop:
            raise
    return cases if len(cases) > 1 else np.asarray(cases[0])


def _marginals(words: Words) -> np.ndarray:
    firsts, sizes = [], []
    for _ in range(words.integer("the number of variables", least=1)):
        sizes.append(words.integer("a variable's number of states", least=1))
        firsts.append(words.skip(sizes[-1], "a probability"))
    words.afford(len(sizes) * max(sizes), "the marginals")
    has = np.arange(max(sizes)) < np.array(sizes)[:, None]
    marginals = np.zeros(has.shape)
    marginals[has] = words.reals_at(runs(np.array(firsts), np.array(sizes)), "a probability")
    return marginals


def _log_z(words: Words) -> float:
    position = words.skip(1, "log Z")
    if words.numbers[position] == -np.inf:
        return -np.inf
    return float(words.reals_at(np.array([position]), "log Z")[0])


def _assignment(words: Words) -> np.ndarray:
    return words.integers(words.integer("the number of variables", least=1), "a state")


def result_text(task: str, answers: Any, sizes: np.ndarray, several: bool = False) -> str:
    """The answer to a task, or with `several`, one for each case."""

    def row(answer: np.ndarray) -> str:
        if task == "PR":
            return f"{round(float(answer) / math.log(10), 6) + 0:.6f}"
        if task == "MAP":
            return line(len(answer), *answer.tolist())
        table = np.c_[sizes, answer][np.arange(1 + answer.shape[1]) <= sizes[:, None]]
        return line(len(answer), *map("{:.9g}".format, table.tolist()))

    answers = np.asarray(answers)
    rows = [str(len(answers)), *map(row, answers)] if several else [row(answers)]
    return "\n".join([task, *rows, ""])


def write_result(model: Model, answer: Any, path: FilePath, task: str | None = None) -> None:
    """Write what `solve` or `most_likely` gave for a model, or a batch in the layout of 2010.

    `task` is "MAR", "PR" or "MAP"; by default, the first of them that the answer has.
    """
    held = [name for name, field in TASKS.items() if getattr(answer, field, None) is not None]
    task = task.upper() if task else next(iter(held), "MAR")
    if task not in held:
        raise ValueError(f"this answer has no result for the task {task}")
    values = np.asarray(getattr(answer, TASKS[task]))
    shape = {"MAR": model.shape, "PR": (), "MAP": model.shape[:1]}[task]
    if shape not in (values.shape, values.shape[1:]) or np.isnan(values).any():
        raise ValueError(f"the {TASKS[task]} must be numbers of shape {shape}, or a batch of them")
    write_text(path, result_text(task, values, model.sizes, several=values.shape != shape))
