import errno
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import all_scores, enumerate_factors, random_factors, random_model

NAMES = "a.uai", "a.fg", "a.uai.gz", "a.fg.xz"


@pytest.mark.parametrize("seed", range(4))
def test_round_trips_keep_every_score(tmp_path, seed):
    sizes, factors, evidence = random_factors(seed)
    model = jgt.factor_graph([*sizes, 2], factors, offset=1.5).observe(evidence)
    expected = enumerate_factors([*sizes, 2], factors, evidence).logs + 1.5
    for name in NAMES:
        jgt.write(model, tmp_path / name)
        assert_allclose(all_scores(jgt.read(tmp_path / name)), expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        random_model(0, [(0, 1), (2, 1), (1, 0)], 4).observe(likelihoods={1: [0.2, 3]}),
        jgt.potts([(0, 1), (2, 1)], [-np.inf, 2], np.eye(3), sizes=[3, 2, 3]),
        jgt.pairwise([(1, 0)], np.arange(9).reshape(3, 3), np.eye(3)[:2], sizes=[2, 3]),
    ],
)
def test_every_kind_of_model_is_written(tmp_path, model):
    for name in NAMES[:2]:
        jgt.write(model, tmp_path / name)
        assert_allclose(all_scores(jgt.read(tmp_path / name)), all_scores(model), atol=1e-5)


@pytest.mark.parametrize("name", NAMES[:2])
def test_potentials_beyond_the_range_of_floats(tmp_path, name):
    jgt.write(jgt.factor_graph([2], [((0,), [-2000, -2001])]), tmp_path / name)
    solution = jgt.solve(jgt.read(tmp_path / name))
    assert_allclose(solution.marginals, [[0.731059, 0.268941]], atol=1e-4)
    assert_allclose(solution.log_z, -1999.6867, atol=1e-3)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    (path := tmp_path / "a.uai").write_text("old")
    with pytest.raises(ValueError, match="cannot write factor 0"):
        jgt.write(jgt.factor_graph([2], [((0,), [-2000, 2000])]), path)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(OSError, match=r"No space.*a\.uai"):
        jgt.write(jgt.ising_grid(2, 1.0), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_truncated_archive(tmp_path):
    for name in NAMES[2:]:
        jgt.write(jgt.ising_grid(2, 1.0), path := tmp_path / name)
        path.write_bytes(path.read_bytes()[:-9])
        with pytest.raises(jgt.FormatError, match="cannot be decompressed"):
            jgt.read(path)
