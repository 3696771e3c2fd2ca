"""A file as a stream of words, most of them numbers, with errors that say where they are."""

import decimal
import functools
import itertools
import math
import re
from typing import Any, NoReturn

import numpy as np

from jgt.io.text import FilePath, FormatError, read_text

# `#` starts a comment in aGrUM's and libDAI's files, and so does a line of `c` in UAI 2016.
_COMMENT = re.compile(r"#.*|^[ \t]*c(?!\S).*", re.MULTILINE)
_WORD = re.compile(r"\S+")
_LONG_EXPONENT = re.compile(r"[eE][-+]?\d{3}")
# A file may announce this many numbers that it does not spell out, and so many more a word.
_UNBACKED, _PER_WORD = 2**24, 256


class Words:
    """Words are read in order, or checked in bulk by position. Line ends mean nothing.

    Attributes:
        position: that of the next word.
    """

    def __init__(
        self, path: FilePath, ignored: re.Pattern[str] = _COMMENT, word: re.Pattern[str] = _WORD
    ) -> None:
        self.path, self.word, self.position = path, word, 0
        self.text = ignored.sub(lambda found: "\n" * found[0].count("\n"), read_text(path))
        self.words: list[str] = self.text.split() if word is _WORD else word.findall(self.text)

    @property
    def left(self) -> int:
        return len(self.words) - self.position

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """Every word as a float, or NaN."""
        first, rest = self.words[:1], self.words[1:]
        try:
            return np.concatenate([list(map(_number, first)), np.array(rest, float)])
        except ValueError:
            return np.array(list(map(_number, self.words)))

    def fail(self, cause: str, position: int | None = None) -> NoReturn:
        """Raise an error at a word: by default, the last one read."""
        position = min(self.position - 1 if position is None else position, len(self.words) - 1)
        word = next(itertools.islice(self.word.finditer(self.text), max(position, 0), None), None)
        line = 1 + self.text.count("\n", 0, word.start() if word else 0)
        raise FormatError(f"{self.path}, line {line}: {cause}")

    def skip(self, count: int, what: str) -> int:
        """Pass over `count` words, and give the position of the first."""
        if count > self.left:
            self.fail(f"the file ends early: expected {what}", len(self.words))
        self.position += count
        return self.position - count

    def next(self, what: str) -> str:
        return self.words[self.skip(1, what)]

    def peek(self) -> str:
        """The next word without reading it, or "" at the end."""
        return self.words[self.position] if self.left else ""

    def expect(self, *expected: str) -> None:
        """Read these words, in any case."""
        for word in expected:
            if (found := self.next(repr(word))).lower() != word:
                self.fail(f"expected {word!r}, but found {found[:40]!r}")

    def until(self, end: str) -> list[str]:
        """The words before the next `end`, which is read too."""
        try:
            count = self.words.index(end, self.position) - self.position
        except ValueError:
            count = self.left
        return self.words[self.skip(count + 1, repr(end)) : self.position - 1]

    def integer(self, what: str, limit: int = 2**31, least: int = 0) -> int:
        word = self.next(what)
        if word.isdecimal() and len(word) < 10 and least <= (value := int(word)) < limit:
            return value
        return int(self.integers_at(np.array([self.position - 1]), what, limit, least)[0])

    def integers(self, count: int, what: str, limit: Any = 2**31, least: int = 0) -> np.ndarray:
        return self.integers_at(self.skip(count, what) + np.arange(count), what, limit, least)

    def integers_at(
        self, positions: np.ndarray, what: str, limit: Any = 2**31, least: int = 0
    ) -> np.ndarray:
        """Whole numbers from `least` to below a `limit`, which may differ for each."""
        values = self.numbers[positions]
        for bad in np.flatnonzero(
            ~((values == values.round()) & (values >= least) & (values < limit))
        )[:1]:
            word, most = self.words[positions[bad]][:40], np.broadcast_to(limit, values.shape)[bad]
            if not float(values[bad]).is_integer() or values[bad] < 0:
                self.fail(f"expected {what}, a whole number, but found {word!r}", positions[bad])
            rule = f"at least {least}" if values[bad] < least else f"less than {most}"
            self.fail(f"{what} is {word}, but it must be {rule}", positions[bad])
        return np.asarray(values, np.int64)

    def reals_at(self, positions: np.ndarray, what: str) -> np.ndarray:
        values = self.numbers[positions]
        for bad in positions[~np.isfinite(values)][:1]:
            self.fail(f"expected {what}, a finite number, but found {self.words[bad][:40]!r}", bad)
        return np.asarray(values)

    def logs_at(self, positions: np.ndarray) -> np.ndarray:
        """The logarithms of table entries, even of those that are beyond the range of a float.

        It searches the whole text, so one call must take all the tables.
        """
        values = self.numbers[positions]
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(values)
        if _LONG_EXPONENT.search(self.text):
            for index in np.flatnonzero(np.abs(logs) > 700).tolist():
                logs[index] = _log(self.words[positions[index]])
        for bad in positions[~(logs < np.inf)][:1]:
            word = self.words[bad][:40]
            if math.isnan(self.numbers[bad]) and "nan" not in word.lower():
                self.fail(f"expected a table entry, a number, but found {word!r}", bad)
            self.fail(f"a table entry is {word}, but it must be finite and not negative", bad)
        return np.asarray(logs)

    def afford(self, count: float, what: str, position: int | None = None) -> None:
        """Refuse to allocate for far more numbers than the file holds."""
        if count > (limit := _UNBACKED + _PER_WORD * len(self.words)):
            self.fail(f"{what} would need {count:.3g} numbers, over the limit of {limit}", position)

    def finish(self, what: str) -> None:
        if self.left:
            self.fail(f"found {self.words[self.position][:40]!r} after {what}", self.position)


def runs(firsts: np.ndarray, lengths: np.ndarray, step: int = 1) -> np.ndarray:
    """The positions in runs of these lengths from these firsts, end to end."""
    before = np.cumsum(lengths) - lengths
    return np.asarray(np.repeat(firsts - step * before, lengths) + step * np.arange(lengths.sum()))


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def _log(word: str) -> float:
    try:
        return float(decimal.Decimal(word).ln())
    except decimal.DecimalException:
        return math.nan
