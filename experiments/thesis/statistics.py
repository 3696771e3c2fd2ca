"""Paired tests, and verdicts on claims that are made of several."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

CRITICAL = 1.96
"""Of a two-sided z-test at p = 0.05."""

Errors = Mapping[Any, Mapping[str, np.ndarray]]
"""For each cell of a study, each solver's error on each of its models."""

# A cell with fewer models than this gets its standard error from so many resamples.
_SMALL, _RESAMPLES = 10, 100


def standard_error(samples: np.ndarray) -> float:
    """That of the mean; by the bootstrap in a small cell."""
    if len(samples) >= _SMALL:
        return float(samples.std(ddof=1) / np.sqrt(len(samples)))
    resamples = np.random.default_rng(0).choice(samples, (_RESAMPLES, len(samples)))
    return float(resamples.mean(axis=1).std(ddof=1))


def z_score(first: np.ndarray, second: np.ndarray) -> float:
    """Of paired samples; negative if the first are lower. A pair with a failed run is left out."""
    differences = (first - second)[~np.isnan(first - second)].astype(float)
    return float(differences.mean() / max(standard_error(differences), 1e-12))


class Test(NamedTuple):
    """That in a cell the first solver is better (<), no worse (<=) or indistinguishable (=)."""

    cell: Any
    first: str
    relation: str
    second: str

    def z(self, errors: Errors) -> float:
        return z_score(errors[self.cell][self.first], errors[self.cell][self.second])

    def outcome(self, errors: Errors) -> int:
        """1 if the data agree, -1 if they significantly disagree, and 0 if they cannot tell."""
        z = self.z(errors)
        if z > CRITICAL or (self.relation == "=" and z < -CRITICAL):
            return -1
        return int(self.relation != "<" or z < -CRITICAL)


def expect(cells: Iterable[Any], firsts: str, relation: str, seconds: str) -> list[Test]:
    """A test in each cell for each pair of the solvers, which are separated by spaces."""
    pairs = [(a, b) for a in firsts.split() for b in seconds.split() if a != b]
    return [Test(cell, a, relation, b) for cell in cells for a, b in pairs]


def verdict(least: int) -> str:
    return ("**does not hold**", "inconclusive", "**holds**")[least + 1]


def judged(tests: list[Test], errors: Errors, name: str = "") -> list[str]:
    """The verdict of the worst test, how many agree, and the numbers of the least favourable."""

    def support(test: Test) -> tuple[int, float]:
        z = test.z(errors)
        return test.outcome(errors), -abs(z) if test.relation == "=" else -z

    worst, agreeing = min(tests, key=support), sum(test.outcome(errors) > 0 for test in tests)
    first, second = (
        f"`{solver}` {np.nanmean(errors[worst.cell][solver]):.3g}"
        for solver in (worst.first, worst.second)
    )
    numbers = f"{name}{worst.cell}: {first}, {second}, z = {worst.z(errors):.1f}"
    return [verdict(worst.outcome(errors)), f"{agreeing} of {len(tests)}", numbers]


HEADER = ["Claim", "Verdict", "Tests that agree", "The least favourable"]
