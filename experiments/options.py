"""The options that every study takes."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def parser_for(description: str | None, name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a tiny size, to see that it runs")
    parser.add_argument("--output", type=Path, help=f"the folder (default: results/{name})")
    parser.set_defaults(name=name)
    return parser


def run(
    parser: argparse.ArgumentParser,
    study: Callable[[argparse.Namespace], None],
    arguments: Sequence[str] | None,
) -> None:
    """Run a study, and turn bad input into one line."""
    options = parser.parse_args(arguments)
    options.output = options.output or Path("results", options.name + "-quick" * options.quick)
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        study(options)
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"The figures and tables are in {options.output}")


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its header."""
    lines = rows[0], ["---"] * len(rows[0]), *rows[1:]
    return "".join(map(table_row, lines))


def table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
