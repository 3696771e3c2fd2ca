import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from experiments.thesis import digits, grids, statistics

RANDOM = np.random.default_rng(0)
BASE, NOISE = RANDOM.random(50), RANDOM.normal(0, 0.01, 50)
ERRORS = {1: {"a": BASE, "b": BASE + NOISE - NOISE.mean(), "c": BASE + 0.01 + NOISE}}


def test_the_z_test_is_paired():
    first, _, third = ERRORS[1].values()
    assert_allclose(statistics.z_score(first, third), scipy.stats.ttest_rel(first, third).statistic)
    assert_allclose(statistics.standard_error(BASE[:5]), BASE[:5].std() / 5**0.5, rtol=0.2)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (("a", "<", "c"), "**holds**"),
        (("a", "=", "b"), "**holds**"),
        (("a", "<=", "b c"), "**holds**"),
        (("a", "<", "b c"), "inconclusive"),
        (("c", "<=", "a"), "**does not hold**"),
        (("a", "=", "b c"), "**does not hold**"),
    ],
)
def test_verdicts(claim, verdict):
    assert statistics.judged(statistics.expect([1], *claim), ERRORS)[0] == verdict


def test_both_normalisations():
    prior = digits.prior(np.array([[1, 1, -1, 1], [1, -1, -1, 1], [1, 1, 1, -1], [-1, 1, 1, 1]]), 2)
    assert (prior.biases.tolist(), prior.weights.tolist()) == ([1, 1, 0, 1], [0, -1, -1, 0])
    model = digits.posterior(prior, np.array([1, -1, 1, 1]), digits.Case(1 / (1 + np.e**2), 2))
    assert_allclose([model.biases, model.weights], [[1, 0, 0.5, 1], [0, -1, -1, 0]], atol=1e-6)


def test_the_quick_study_of_grids(tmp_path):
    grids.main(["--quick", "--output", str(tmp_path)])
    assert {f"4x4-4.{n}.png" for n in range(1, 12)} <= {path.name for path in tmp_path.iterdir()}
    assert len((tmp_path / "claims.md").read_text().splitlines()) == 2 + 21 + 3
    errors = dict(
        line.split("|")[1:3] for line in (tmp_path / "errors.md").read_text().splitlines()
    )
    assert float(errors[" `bp` "]) < float(errors[" `bl` "])


@pytest.mark.optimised
def test_the_quick_study_of_digits(tmp_path, data):
    digits.main(["--quick", "--output", str(tmp_path), "--data", str(data / "mnist")])
    assert {f"4.{n}.png" for n in range(12, 17)} <= {path.name for path in tmp_path.iterdir()}
    assert len((tmp_path / "claims.md").read_text().splitlines()) == 2 + 4
