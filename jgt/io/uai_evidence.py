"""UAI evidence: a count, and so many (variable, state) pairs. In 2010, several such cases."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from jgt.io.text import FilePath, line, write_text
from jgt.io.words import Words

LAYOUTS = "flat", "cases"


def read_evidence(
    path: FilePath, sizes: np.ndarray | None = None, layout: str | None = None
) -> list[dict[int, int]]:
    """The cases in a UAI evidence file, each a mapping from variables to states.

    Args:
        sizes: a model's, against which the variables and states are checked.
        layout: "flat" for one case with no count of cases, or "cases" for that of 2010. None
            reads it as flat if the number of words allows, unless it has a case on each line.
    """
    if layout not in (None, *LAYOUTS):
        raise ValueError(f"layout is {layout!r}, but it must be 'flat', 'cases' or None")
    words = Words(path)
    if not words.words:
        return [{}]
    count = words.integer("the number of observed variables")
    if not count:
        if words.left:
            warnings.warn(f"{path} observes 0 variables; the rest of it is ignored", stacklevel=2)
        return [{}]
    if layout == "flat" or (layout is None and words.left == 2 * count and not _by_lines(words)):
        words.position, count = 0, 1
    elif not _holds_cases(words, count):
        words.fail(
            f"expected {count} (variable, state) pairs or {count} cases of them, "
            f"but {words.left} numbers follow"
        )
    cases = [_case(words, sizes) for _ in range(count)]
    words.finish("the evidence")
    return cases


def _by_lines(words: Words) -> bool:
    """Whether a count stands alone, and each of so many further lines is a whole case."""
    first, *rows = filter(None, map(str.split, words.text.splitlines()))
    return first == [str(len(rows))] and all(row[0] == f"{(len(row) - 1) / 2:g}" for row in rows)


def _holds_cases(words: Words, count: int) -> bool:
    position = words.position
    while count and position < len(words.words) and 0 <= words.numbers[position] < len(words.words):
        position, count = position + 1 + 2 * int(words.numbers[position]), count - 1
    return not count and position == len(words.words)


def _case(words: Words, sizes: np.ndarray | None) -> dict[int, int]:
    case: dict[int, int] = {}
    for _ in range(words.integer("the number of observed variables")):
        variable = words.integer("an observed variable", 2**31 if sizes is None else len(sizes))
        limit = 2**31 if sizes is None else sizes[variable]
        state = words.integer(f"the state of variable {variable}", limit)
        if case.setdefault(variable, state) != state:
            words.fail(f"variable {variable} is observed in two different states")
    return case


def write_evidence(
    evidence: Mapping[int, int] | Sequence[Mapping[int, int]], path: FilePath
) -> None:
    """Write one case in the flat layout, or a list of cases in the layout of 2010."""
    cases = [evidence] if isinstance(evidence, Mapping) else list(evidence)
    rows = [[len(case), *(x for pair in case.items() for x in pair)] for case in cases]
    for number in (x for row in rows for x in row):
        if not str(number).isdecimal():
            raise ValueError(f"UAI evidence holds numbers of variables and states, not {number!r}")
    header = [] if isinstance(evidence, Mapping) else [[len(cases)]]
    write_text(path, "".join(line(*row) + "\n" for row in header + rows))
