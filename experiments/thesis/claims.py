"""The claims of sections 4.1.2, 4.2.2 and 4.2.3, as tests. "mw" is `mw_er_cf`, as in the thesis."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.stats

from experiments.thesis.statistics import (
    CRITICAL,
    Errors,
    Test,
    expect,
    judged,
    standard_error,
    verdict,
    z_score,
)

W = 2.0, 2.5, 3.0, 3.5, 4.0
Q = tuple(q / 10 for q in range(11))
ALL = "bl mf bp trw gs nr mw_er_cf fp_ce"
RANKING = "bp trw mf mw_er mw_er_cf fp_ce nr mw_sr mw_sr_cf bl"
_FP, _MW, _ENDS = "fp_ce", "mw_er_cf", (0.0, 1.0)
# "Minimal improvement" is taken to be less than this.
_MINIMAL = 0.01


def _but(*left_out: str) -> str:
    return " ".join(solver for solver in ALL.split() if solver not in left_out)


NUMBERED: dict[str, dict[str, list[Test]]] = {
    "mixed": {
        "fp is worse than bp below w = 3.5, then level": expect(W[:3], "bp", "<", _FP)
        + expect(W[3:], "bp", "=", _FP),
        "fp beats trw": expect(W, _FP, "<", "trw"),
        "bp beats trw": expect(W, "bp", "<", "trw"),
        "mw is worse than fp below w = 3, then level": expect(W[:2], _FP, "<", _MW)
        + expect(W[2:], _FP, "=", _MW),
        "mf and nr lose to bl, and the rest beat it": expect(W, "bl", "<", "mf nr")
        + expect(W, _but("mf", "nr"), "<", "bl"),
        "mf is level with nr below w = 3, then better": expect(W[:2], "mf", "=", "nr")
        + expect(W[2:], "mf", "<", "nr"),
    },
    "attractive": {
        "trw is best from w = 3, level with gs at 2.5, worse at 2": expect(W[2:], "trw", "<", ALL)
        + expect([2.5], "trw", "=", "gs")
        + expect([2.0], "gs", "<", "trw"),
        "fp is worse than gs at w = 2, better at 4, else level": expect([2.0], "gs", "<", _FP)
        + expect([4.0], _FP, "<", "gs")
        + expect(W[1:4], _FP, "=", "gs"),
        "mw and fp are level": expect(W, _MW, "=", _FP),
        "mf, nr and bp are level, but bp beats nr at w = 2": expect(W, "mf", "=", "nr bp")
        + expect(W[1:], "bp", "=", "nr")
        + expect([2.0], "bp", "<", "nr"),
        "bp is level with bl, but better at w = 4": expect(W[:4], "bp", "=", "bl")
        + expect([4.0], "bp", "<", "bl"),
    },
    "constant": {
        "fp is best, but for gs at w = 2": expect(W[1:], _FP, "<", ALL)
        + expect([2.0], _FP, "<", _but("gs"))
        + expect([2.0], "gs", "<", _FP),
        "trw is second, and third at w = 2": expect(W[1:], "trw", "<", _but(_FP))
        + expect(W, _FP, "<", "trw")
        + expect([2.0], "trw", "<", _but(_FP, "gs"))
        + expect([2.0], "gs", "<", "trw"),
        "bp beats mf and nr, but is level with nr at w = 3.5": expect(W, "bp", "<", "mf")
        + expect([*W[:3], 4.0], "bp", "<", "nr")
        + expect([3.5], "bp", "=", "nr"),
        "mf loses to bl but at w = 4, and nr but at 2.5": expect(W[:4], "bl", "<", "mf")
        + expect([4.0], "bl", "=", "mf")
        + expect([2.0, *W[2:]], "bl", "<", "nr")
        + expect([2.5], "bl", "=", "nr"),
        "gs beats mf, nr and bl, but is level with bl at w = 4": expect(W, "gs", "<", "mf nr")
        + expect(W[:4], "gs", "<", "bl")
        + expect([4.0], "gs", "=", "bl"),
        "mw beats bl below w = 3.5, then is level": expect(W[:3], _MW, "<", "bl")
        + expect(W[3:], _MW, "=", "bl"),
    },
    "constant at w = 4": {
        "trw, mw and fp beat bl at q = 0 and 1": expect(_ENDS, f"trw {_MW} {_FP}", "<", "bl"),
        "fp beats bl": expect(Q, _FP, "<", "bl"),
        "trw beats fp at q = 0 and 1, and nowhere else": expect(_ENDS, "trw", "<", _FP)
        + expect(Q[1:-1], _FP, "<=", "trw"),
        "fp beats mw at q = 0 and 1, else level": expect(_ENDS, _FP, "<", _MW)
        + expect(Q[1:-1], _FP, "=", _MW),
    },
}


def on_grids(
    large: Mapping[str, Errors], small: Mapping[str, Errors], rounds: Mapping[int, np.ndarray]
) -> Iterator[list[str]]:
    """The rows of section 4.1.2, from each class's errors and those of fp by its rounds."""
    for kind, claims in NUMBERED.items():
        for number, (text, tests) in enumerate(claims.items(), 1):
            name = "q = " if kind.endswith("4") else "w = "
            yield [f"{kind.capitalize()}, {number}: {text}", *judged(tests, large[kind], name)]
    twelve, eight = (
        {f"{kind}, w = {w}": sizes[kind][w] for kind in list(NUMBERED)[:3] for w in W}
        for sizes in (large, small)
    )
    best = expect(twelve, _MW, "<=", "mw_er mw_sr mw_sr_cf")
    yield ["`mw_er_cf` is the best of the four, or no worse", *judged(best, twelve)]
    yield ["15 rounds of fp suffice: more gain under 0.01", *_enough(rounds)]
    yield ["8x8 ranks the solvers as 12x12 does", *_same_order(twelve, eight)]


def on_digits(from_gibbs: Errors, from_digit: Errors, hardest: str) -> Iterator[list[str]]:
    """The rows of section 4.2, from the errors against Gibbs and against the clean digit."""
    order = RANKING.split()
    for cell in list(from_gibbs)[:2]:
        tests = [Test(cell, a, "<", b) for a, b in itertools.pairwise(order)]
        yield [f"The ranking is {', '.join(order)} ({cell})", *judged(tests, from_gibbs)]
    tests = expect([hardest], "mw_sr mw_sr_cf", "<", "bp trw mf mw_er mw_er_cf fp_ce nr")
    for text, errors in (("1 - overlap with the digit", from_digit), ("error", from_gibbs)):
        yield [f"Swap regret wins on the hardest models, by {text}", *judged(tests, errors)]


def _enough(rounds: Mapping[int, np.ndarray]) -> list[str]:
    gains = {count: rounds[15] - errors for count, errors in rounds.items() if count > 15}
    most = max(gains, key=lambda count: gains[count].mean())
    mean, width = gains[most].mean(), CRITICAL * standard_error(gains[most])
    least = 1 if mean + width < _MINIMAL else -1 if mean - width > _MINIMAL else 0
    return [verdict(least), "", f"{most} rounds gain {mean:.3f} ± {width:.3f}"]


def _same_order(large: Errors, small: Errors) -> list[str]:
    """It holds if significant differences reverse no more often than the tests' own 5%."""
    solvers = ALL.split()
    scores = [
        [z_score(errors[cell][a], errors[cell][b]) for errors in (large, small)]
        for cell in large
        for a, b in itertools.permutations(solvers, 2)
    ]
    reversals = [there > CRITICAL for here, there in scores if here < -CRITICAL]
    means = ([[np.nanmean(x[cell][s]) for s in solvers] for cell in x] for x in (large, small))
    ranks = [scipy.stats.spearmanr(*pair).statistic for pair in zip(*means, strict=True)]
    return [
        verdict(1 if sum(reversals) <= 0.05 * len(reversals) else -1),
        f"{len(reversals) - sum(reversals)} of {len(reversals)}",
        f"rank correlation {min(ranks):.2f}; the median is {np.median(ranks):.2f}",
    ]
