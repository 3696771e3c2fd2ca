import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

import jgt
from jgt.labeling import neighbours

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("width", "kind"), [(3, np.array), (20, np.array), (20, scipy.sparse.csr_matrix)]
)
def test_against_all_distances(metric, width, kind, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 10_000)
    monkeypatch.setattr(neighbours, "_RUN", 7)
    points = RANDOM.normal(size=(300, width)) + 1e4 * (metric == "euclidean")
    squares = cdist(points, points, metric.replace("eu", "sqeu")) + np.diag([np.inf] * 300)
    widths = np.sort(squares)[:, 4:5]
    expected = np.exp(-4 * squares / widths) * (squares <= widths)
    found = jgt.knn_graph(kind(points), 5, metric=metric, symmetric=False)
    assert_allclose(found.toarray(), expected, atol=1e-6)


def test_copies_do_not_form_islands():
    graph = jgt.knn_graph(np.repeat([[0, 0], [0, 1], [0, 3]], 20, axis=0), 5)
    assert (connected_components(graph)[0], graph.diagonal().any()) == (1, False)
    assert connected_components(jgt.knn_graph(np.ones((4, 20))))[0] == 1


@parametrize_with_checks([jgt.GraphTransducer()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimator_with_text_labels_and_a_given_graph():
    points = np.r_[0:6, 100:106, 1000:1004][:, None] * [1.0, 1.0]
    y = np.array(["low", *[-1] * 5, "high", None, *[-1] * 8], object)
    fitted = jgt.GraphTransducer(3).fit(points, y)
    assert fitted.transduction_.tolist() == ["low"] * 6 + ["high"] * 6 + [-1] * 4
    assert fitted.predict([[90, 90], [7, 7], [999, 999]]).tolist() == ["high", "low", -1]
    given = jgt.GraphTransducer(metric="precomputed").fit(jgt.knn_graph(points, 3), y)
    assert_allclose(given.predict_proba(np.eye(16)), fitted.label_distributions_)
