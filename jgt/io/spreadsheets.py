"""Tables as spreadsheets read and write them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from jgt.io.text import FilePath, FormatError, read_text

_SEPARATORS = ",;\t|"
_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[-+]([\d.,]*\d[.,]?)([eE][-+]?\d+)?\s*")


def csv_text(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """Rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: Any) -> Any:
        runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if runs else cell

    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(inert, row) for row in rows)
    return text.getvalue()


class Sheet:
    """A CSV file's header, and its rows with the line on which each ends.

    The header is the first row that has a cell named `column`, whatever its case. That also tells
    the separator. What stands above it is a title, and blank rows are left out.
    """

    def __init__(self, path: FilePath, column: str) -> None:
        self.path, text = path, read_text(path)
        found = [x for x in (self._split(text, mark, column) for mark in _SEPARATORS) if x]
        if not found:
            first = next(filter(str.strip, text.splitlines()), "")[:200]
            raise FormatError(f"{path}: no column is named {column!r}; the file begins {first!r}")
        self.separator, self.header, self.rows = max(found, key=lambda x: len(x[1]))
        while not self.header[-1].strip():
            self.header.pop()
        width = len(self.header)
        for line, row in self.rows.items():
            if any(map(str.strip, row[width:])):
                self.fail(line, f"it has {len(row)} cells, but the header has {width}")
            self.rows[line] = row[:width] + [""] * (width - len(row))

    def _split(self, text: str, separator: str, column: str) -> Any:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            header = next((row for row in reader if key_of(column) in map(key_of, row)), None)
            numbered = ((reader.line_num, row) for row in reader)
            rows = {line: row for line, row in numbered if any(map(str.strip, row))}
        except csv.Error:
            return None
        return header and (separator, header, rows)

    def fail(self, line: int, cause: str) -> NoReturn:
        raise FormatError(f"{self.path}, line {line}: {cause}")

    def place(self, column: str) -> int:
        places = [i for i, name in enumerate(self.header) if key_of(name) == key_of(column)]
        if len(places) != 1:
            raise FormatError(f"{self.path}: {len(places) or 'no'} columns are named {column!r}")
        return places[0]

    def numbers(self, places: list[int]) -> tuple[np.ndarray, str]:
        """The (rows, columns) numbers in these columns, and their decimal mark."""
        cells = [(line, i, row[i].strip()) for line, row in self.rows.items() for i in places]
        commas = any(_COMMA.fullmatch(cell) for *_, cell in cells)
        mark = "," if commas and not any("." in cell for *_, cell in cells) else "."
        values = np.empty(len(cells))
        for index, (line, place, cell) in enumerate(cells):
            try:
                values[index] = float(cell.replace(mark, "."))
            except ValueError:
                values[index] = np.nan
            if not math.isfinite(values[index]):
                name = self.header[place].strip()
                found = f"holds {cell[:40]!r}, which is no number" if cell else "has no value"
                self.fail(line, f"column {name!r} {found}; to leave it out, add --ignore {name!r}")
        with_commas = [(line, cell) for line, _, cell in cells if "," in cell]
        if (
            self.separator != ";"
            and with_commas
            and all(_GROUPED.fullmatch(c) for _, c in with_commas)
        ):
            line, cell = with_commas[0]
            self.fail(line, f"the comma in {cell} could mark decimals or thousands; use points")
        return values.reshape(len(self.rows), len(places)), mark


def key_of(name: str) -> str:
    """What the spellings of a name share, whatever their case, padding and width of letters."""
    return unicodedata.normalize("NFKC", name).strip().casefold()
