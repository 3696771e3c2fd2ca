import jax
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import minimum_spanning_tree

import jgt
from tests.oracles import KEY, hub_edges, random_edges

GRAPHS = {
    "grid": (jgt.grid_edges(12), 144),
    "components": (random_edges(0, 60, 0.03), 60),
    "complete": (random_edges(0, 25, 1.0), 25),
    "hubs": (hub_edges(0, 500), 500),
    "path": (jgt.grid_edges((3000,)), 3000),
}


def scipys_tree(edges, weights, size):
    matrix = scipy.sparse.coo_array(
        (weights.max() + 1.0 - weights.astype(float), edges.T), (size, size)
    )
    tree = minimum_spanning_tree(matrix).tocsr()
    return (tree + tree.T)[edges[:, 0], edges[:, 1]] > 0


@pytest.mark.parametrize("name", GRAPHS)
def test_against_scipy(name):
    (edges, size), random = GRAPHS[name], np.random.default_rng(0)
    distinct = random.normal(size=(6, len(edges))).astype(np.float32)
    distinct[0].sort()
    weights = np.r_[distinct, random.integers(-1, 2, distinct.shape).astype(np.float32)]
    keys = jax.random.split(KEY, len(weights))
    trees = jax.vmap(lambda w, key: jgt.maximum_spanning_tree(edges, w, size, key=key))(
        weights, keys
    )
    for index, (tree, row) in enumerate(zip(np.array(trees), weights, strict=True)):
        expected = scipys_tree(edges, row, size)
        assert scipys_tree(edges[tree], row[tree], size).all()
        assert_array_equal(np.sort(row[tree]), np.sort(row[expected]))
        assert_array_equal(tree, jgt.maximum_spanning_tree(edges, row, size, key=keys[index]))


def test_ties_are_random():
    edges = [(0, 1), (1, 2), (2, 3), (3, 0)]
    draw = jax.vmap(lambda key: jgt.maximum_spanning_tree(edges, [2, 1, 1, 1], 4, key=key))
    assert_allclose(
        draw(jax.random.split(KEY, 6000)).mean(axis=0), [1, 2 / 3, 2 / 3, 2 / 3], atol=0.025
    )


def test_repeats_loops_and_nothing():
    tree = jgt.maximum_spanning_tree([(0, 1), (1, 0), (1, 1)], [1, 2, 9], 2)
    assert tree.tolist() == [False, True, False]
    assert jgt.maximum_spanning_tree([], [], 3).shape == (0,)


def test_bad_input():
    with pytest.raises(ValueError, match=r"edges\[0, 1\] is 3"):
        jgt.maximum_spanning_tree([(0, 3)], [1], 3)
    with pytest.raises(ValueError, match=r"must be \(E, 2\) and \(E,\)"):
        jgt.maximum_spanning_tree([(0, 1)], [1, 2], 3)
