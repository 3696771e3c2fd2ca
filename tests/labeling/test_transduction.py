import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from jax.test_util import check_grads
from numpy.testing import assert_allclose
from sklearn.semi_supervised import LabelPropagation, LabelSpreading

import jgt

METHODS = None, "gtg", "gfhf", "lgc", "laprls", "sgt", "poisson"
RANDOM = np.random.default_rng(0)
TRUTH = np.repeat([0, 1, 2], [60, 40, 50])
GRAPH = jgt.knn_graph(RANDOM.normal(size=(150, 3)) + 3 * np.eye(3)[TRUTH], 6)
LABELS = np.where(np.arange(150) % 20 == 3, TRUTH, -1)
W, TARGETS = GRAPH.toarray(), np.eye(3)[LABELS] * (LABELS >= 0)[:, None]


@pytest.mark.parametrize(
    ("method", "peer"),
    [("gfhf", LabelPropagation), ("lgc", lambda **x: LabelSpreading(alpha=0.99, **x))],
)
def test_against_scikit_learn(method, peer):
    fitted = peer(kernel=lambda *_: W.copy(), max_iter=10**5, tol=1e-10).fit(W, LABELS)
    found = jgt.transduce(GRAPH, LABELS, method).probabilities
    assert_allclose(found[LABELS < 0], fitted.label_distributions_[LABELS < 0], atol=1e-4)


def test_poisson_and_laprls_against_dense_algebra():
    degrees, known = W.sum(axis=1), (LABELS >= 0)[:, None]
    laplacian = np.diag(degrees) - W
    u = np.linalg.pinv(laplacian) @ (TARGETS - known * TARGETS.sum(axis=0) / known.sum())
    expected = (u - degrees @ u / degrees.sum()) * W.max()
    assert_allclose(jgt.transduce(GRAPH, LABELS, "poisson").scores, expected, atol=1e-3)
    laplacian /= degrees.mean()
    kernel = np.linalg.inv(np.eye(150) + laplacian)
    expected = kernel @ np.linalg.solve(
        known * kernel + 0.01 * np.eye(150) + laplacian @ kernel, TARGETS
    )
    for options in ({}, {"kernel": kernel}):
        found = jgt.transduce(GRAPH, LABELS, "laprls", ambient=0.01, **options)
        assert_allclose(found.scores, expected, atol=1e-4)


def test_sgt_against_the_papers_eigenproblem():
    values, vectors = np.linalg.eig(W / W.sum(axis=1, keepdims=True))
    vectors = vectors[:, np.argsort(-values.real)[1:11]].real
    ours, theirs = LABELS == 1, (LABELS >= 0) & (LABELS != 1)
    high = np.sqrt(theirs.sum() / ours.sum())
    costs = 3200 * (ours | theirs).sum() / 2 * (ours / ours.sum() + theirs / theirs.sum())
    g = np.diag(np.arange(1, 11) ** 2) + vectors.T * costs @ vectors
    b = vectors.T @ (costs * np.where(ours, high, -1 / high))
    roots = np.linalg.eigvals(np.block([[g, -np.eye(10)], [-np.outer(b, b) / 150, g]]))
    w = np.linalg.solve(g - roots[abs(roots.imag) < 1e-9].real.min() * np.eye(10), b)
    found = jgt.transduce(GRAPH, LABELS, "sgt", vectors=10).scores[:, 1]
    assert_allclose(found, vectors @ w - (high - 1 / high) / 2, atol=2e-3)


def test_gtg_is_the_published_iteration():
    similar = W / np.sqrt(np.outer(W.sum(1), W.sum(1)))
    p = np.where(LABELS[:, None] < 0, 1 / 3, TARGETS)
    for _ in range(12):
        p = p * (similar @ p) / (p * (similar @ p)).sum(axis=1, keepdims=True)
    assert_allclose(jgt.transduce(GRAPH, LABELS, "gtg", steps=12).probabilities, p, atol=1e-4)


def test_class_sizes_are_met():
    found = jgt.transduce(GRAPH, LABELS, class_sizes=[60, 40, 50])
    assert_allclose(found.probabilities.sum(axis=0), [60, 40, 50], atol=1)
    assert (found.labels == TRUTH).mean() > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_hard_cases_side_by_side(method):
    """Three pairs, a star whose centre disagrees with its leaves, a lone node, and a long path."""
    star, path = [(6, leaf) for leaf in range(7, 13)], np.c_[14:2013, 15:2014]
    edges = np.concatenate([[(0, 1), (2, 3), (4, 5)], star, path])
    labels = np.full(2014, -1)
    labels[[0, 6, 14]], labels[[2, *range(7, 12), 2013]] = 0, 1
    found = jgt.transduce(jgt.similarity_graph(edges, 1.0, 2014, directed=False), labels, method)
    assert found.labels[:12].tolist() == [0, 0, 1, 1, -1, -1, 0, 1, 1, 1, 1, 1]
    assert found.labels[12] == 0 or method in ("lgc", "laprls", "sgt")
    assert np.flatnonzero(found.unreached).tolist() == [4, 5, 13]
    assert (found.probabilities[found.unreached] == 0.5).all()
    assert (found.labels[14:] == np.repeat([0, 1], 1000)).all()


@pytest.mark.parametrize("sizes", [None, [2, 1]])
def test_directed_and_signed_graphs(sizes):
    directed, signed = [[0, 0, 1], [0, 0, 3], [3, 1, 0]], [[0, 0, 0], [0, 0, 0], [1, -2, 0]]
    for graph in (directed, signed):
        for run in (jgt.transduce, jax.jit(jgt.transduce, static_argnames="classes")):
            found = run(np.array(graph, float), np.array([0, 1, -1]), None, sizes, classes=2)
            assert (found.labels.tolist(), found.probabilities.min() >= 0) == ([0, 1, 0], True)
    with pytest.raises(ValueError, match="poisson needs symmetric"):
        jgt.transduce(signed, [0, 1, -1], "poisson")


def test_a_batch_of_label_sets_and_alphas():
    sets, alphas = np.array([LABELS, np.roll(LABELS, 7)]), jnp.array([0.5, 0.9])
    batch = jax.vmap(lambda x, a: jgt.transduce(GRAPH, x, "lgc", classes=3, alpha=a))(sets, alphas)
    expected = jgt.transduce(GRAPH, sets[1], "lgc", alpha=0.9).probabilities
    assert_allclose(batch.probabilities[1], expected, atol=1e-4)


@pytest.mark.parametrize("method", [None, "gtg", "gfhf", "lgc"])
def test_gradients(method):
    edges, options = jgt.grid_edges(3), {"steps": 4} if method == "gtg" else {}

    @jax.jit
    def chances(weights):
        graph = jgt.similarity_graph(edges, weights, 10, directed=False)
        return jgt.transduce(graph, [0, -1, 2, *[-1] * 5, 1, -1], method, **options).probabilities

    with jax.enable_x64(True):
        check_grads(chances, [RANDOM.uniform(0.5, 1, 12)], 1, ["rev"], eps=1e-6)


@pytest.mark.parametrize(
    ("graph", "labels", "options", "message"),
    [
        (W, np.where(TRUTH, 1, -1), {}, "write labels of -1 and .1 as 0 and 1"),
        (W, LABELS[1:], {}, "the graph has 150 nodes"),
        (W, LABELS - 1, {}, r"labels\[0\] is -2"),
        (W[1:], LABELS, {}, "square matrix"),
        (scipy.sparse.csr_array([[0, np.nan], [1, 0]]), [0, 1], {}, r"graph\[0, 1\] is nan"),
        (W, LABELS, {"method": "magic"}, "unknown method"),
        (W, LABELS, {"class_sizes": [1, 2]}, "there are 3 classes"),
        (W, LABELS, {"method": "lgc", "alpha": 1}, "alpha is 1"),
    ],
)
def test_bad_input(graph, labels, options, message):
    with pytest.raises(ValueError, match=message):
        jgt.transduce(graph, labels, **options)
