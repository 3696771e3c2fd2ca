import numpy as np
import pytest

from experiments.transduction.__main__ import main


def test_any_file_of_features(tmp_path):
    truth = np.repeat([4, 9], 30)
    np.savez(
        tmp_path / "mine.npz", X=np.random.default_rng(0).random((60, 2)) + truth[:, None], y=truth
    )
    main([str(tmp_path / "mine.npz"), "--quick", "--output", str(tmp_path)])
    assert (tmp_path / "errors.md").read_text().splitlines()[-1] == "| mine |" + " 0 / 0 |" * 8
    np.savez(tmp_path / "mine.npz", y=truth)
    with pytest.raises(SystemExit, match="has no array 'X'"):
        main([str(tmp_path / "mine.npz"), "--output", str(tmp_path)])
