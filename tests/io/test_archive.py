import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jgt

NAMES = jgt.Names([("a", 1), "b"], [["x", "y"], ["u", "v", "w"]])


@pytest.mark.parametrize(
    "model",
    [
        jgt.stack([jgt.ising_grid(2, 0.1).observe({0: 1}), jgt.ising_grid(2, -3e30)]),
        jgt.potts([(1, 0)], -np.inf, np.eye(3), sizes=[3, 2, 1], offset=7).observe({1: 1}),
        jgt.pairwise([(0, 1)], np.eye(2), np.eye(2)).observe(likelihoods={0: [0, 2]}),
        jgt.factor_graph([2, 3], [([[0, 1]] * 2, np.eye(2, 3)), ((), 1)], names=NAMES),
    ],
)
def test_nothing_is_lost(model, tmp_path):
    jgt.write(model, tmp_path / "a.npz")
    copy = jgt.read(tmp_path / "a.npz")
    assert jax.tree.structure(copy) == jax.tree.structure(model)
    jax.tree.map(assert_array_equal, copy, model)


def test_version_1_opens(tmp_path):
    header = '{"version": 1, "kind": "Ising", "hard": false, "names": null}'
    arrays = {
        "sizes": [2, 2],
        "edges": [[0, 1]],
        "weights": [2.0],
        "biases": [0.5, 0],
        "offset": 1.0,
    }
    np.savez(path := tmp_path / "a.npz", header=header, **arrays)
    assert jgt.load(path).score([1, 0]) == -0.5
    np.savez(path, header=header.replace("1", "2"), **arrays)
    with pytest.raises(jgt.FormatError, match="needs a newer jgt"):
        jgt.load(path)
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(jgt.FormatError, match="is damaged"):
        jgt.load(path)


def test_any_changed_byte_is_harmless_or_refused(tmp_path):
    model = jgt.ising_grid(2, 1.0).observe({0: 1}, likelihoods={1: [1, 2]})
    jgt.save(model, path := tmp_path / "model.npz")
    whole, refusals = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            found = jgt.load(path)
        except jgt.FormatError:
            refusals += 1
        else:
            assert jax.tree.all(jax.tree.map(np.array_equal, found, model))
    assert refusals > len(whole) / 2
