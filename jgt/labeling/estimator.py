"""Transduction as a scikit-learn classifier."""

import warnings
from typing import Any, Self

import numpy as np
import scipy.sparse

from jgt.labeling.neighbours import checked_features, knn_graph, nearest
from jgt.labeling.transduction import transduce

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        assert_all_finite,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError:
    raise ImportError("GraphTransducer needs scikit-learn: pip install 'jgt[sklearn]'") from None


class GraphTransducer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`transduce` on a `knn_graph`, in place of scikit-learn's `LabelSpreading`.

    In y, -1 marks an unlabelled sample; so do None, NaN and "-1". A new point takes the weighted
    mean of its neighbours' distributions. A sample that no label reaches is predicted as -1.

    Args:
        metric: "euclidean", "cosine", or "precomputed". Then X is the (n, n) similarities for
            `fit`, and those of new points to the fitted ones for `predict`.
        method, class_sizes: as for `transduce`. Sizes are in the order of `classes_`.
        options: a dictionary of the method's own.

    Attributes:
        classes_, transduction_, label_distributions_: as in `LabelSpreading`.
        unreached_: (n,), whether no label reaches a sample.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        metric: str = "euclidean",
        method: str | None = None,
        class_sizes: Any = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors, self.metric, self.method = n_neighbors, metric, method
        self.class_sizes, self.options = class_sizes, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.metric == "precomputed"
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise ValueError("GraphTransducer requires y to be passed, but the target y is None")
        X = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2)
        y = column_or_1d(np.asarray(y, object) if _has_gaps(y) else y, warn=True)
        known = np.array([not _is_blank(label) for label in y.tolist()], bool)
        given = np.array(y[known].tolist()) if y.dtype == object else y[known]
        if y.dtype.kind in "if" and set(y.tolist()) == {-1, 1}:
            # scikit-learn requires this of a classifier, and one class could teach nothing.
            warnings.warn("y has only -1 and 1, so -1 is a class, not unlabelled", stacklevel=2)
            known, given = np.ones(len(y), bool), y
        assert_all_finite(given, input_name="y")
        check_classification_targets(given)
        self.classes_, numbers = np.unique(given, return_inverse=True)
        labels = np.full(len(y), -1)
        labels[known] = numbers
        graph = X
        if self.metric != "precomputed":
            graph, self.X_ = knn_graph(X, self.n_neighbors, metric=self.metric), X
        found = transduce(graph, labels, self.method, self.class_sizes, **(self.options or {}))
        self.unreached_ = np.array(found.unreached)
        self.label_distributions_ = _normalised(np.array(found.probabilities, float))
        self.transduction_ = self._named(np.array(found.labels))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return _normalised(self._votes(X))

    def predict(self, X: Any) -> np.ndarray:
        votes = self._votes(X)
        return self._named(np.where(votes.any(axis=1), votes.argmax(axis=1), -1))

    def _votes(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        weights = validate_data(self, X, accept_sparse="csr", reset=False)
        if self.metric != "precomputed":
            like = scipy.sparse.csr_array if scipy.sparse.issparse(self.X_) else _dense
            points, queries = (checked_features(x, self.metric) for x in (self.X_, like(weights)))
            n = points.shape[0]
            weights = nearest(points, queries, min(self.n_neighbors, n)).weights(n)
        votes = np.asarray(weights @ (self.label_distributions_ * ~self.unreached_[:, None]))
        return np.asarray(votes - votes.min(axis=1, keepdims=True, initial=0))

    def _named(self, numbers: np.ndarray) -> np.ndarray:
        names = self.classes_
        if (numbers < 0).any():
            names = np.append(
                names.astype(object if names.dtype.kind not in "if" else names.dtype), -1
            )
        return np.asarray(names[numbers])


def _has_gaps(y: Any) -> bool:
    """Whether it is a list in which NumPy would turn NaN into text."""
    return isinstance(y, list) and any(isinstance(label, str) for label in y)


def _is_blank(label: Any) -> bool:
    return label is None or str(label) in ("-1", "-1.0", "<NA>") or label != label


def _dense(rows: Any) -> Any:
    return rows.toarray() if hasattr(rows, "toarray") else rows


def _normalised(votes: np.ndarray) -> np.ndarray:
    votes = np.where(votes.any(axis=1, keepdims=True), votes, 1)
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))
