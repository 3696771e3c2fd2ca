"""Print the benchmark's tables in Markdown."""

import argparse

import jax

from experiments.benchmarks import (
    accuracy,
    assignments,
    doors,
    factors,
    games,
    labeling,
    learning,
    spins,
    sweeps,
    wide,
)
from experiments.options import markdown, table_row

_AREAS = spins, factors, sweeps, labeling, games, accuracy, assignments, learning, wide, doors
SUITES = {suite.__name__: suite for area in _AREAS for suite in area.SUITES}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--repeats", type=int, default=5, help="timed calls of each run")
    options = parser.parse_args()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    for name in options.only:
        try:
            rows = SUITES[name](options.repeats)
            print("\n" + markdown([next(rows)]), end="")
            for row in rows:
                print(table_row(row), end="", flush=True)
        except FileNotFoundError as error:
            print(f"\n{name} is skipped: {error}")


if __name__ == "__main__":
    main()
