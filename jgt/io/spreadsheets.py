"""Tables as spreadsheets read and write them."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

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
