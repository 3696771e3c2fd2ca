"""`knn_graph`: a similarity graph from features."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from jgt.checks import refuse_entries, whole_number

METRICS = "euclidean", "cosine"

# The distances in a block of rows. The nearest are sought in runs of this length.
_BLOCK, _RUN = 2**24, 64
# Up to this many features, a tree is faster than comparing all pairs.
_FEW_FEATURES = 12


class Neighbours(NamedTuple):
    """Each query's (m, k) nearest points, nearest first, and their squared distances."""

    points: np.ndarray
    squares: np.ndarray

    def weights(self, size: int) -> scipy.sparse.csr_array:
        """(m, size) weights exp(-4 d^2 / d_k^2), where d_k is a query's longest distance."""
        widths, (m, k) = self.squares[:, -1:], self.points.shape
        weights = np.exp(-4 * self.squares / np.where(widths > 0, widths, 1))
        entries = weights.ravel(), self.points.ravel(), k * np.arange(m + 1)
        return scipy.sparse.csr_array(entries, (m, size))


def knn_graph(
    features: Any, k: int = 10, *, metric: str = "euclidean", symmetric: bool = True
) -> scipy.sparse.csr_array:
    """The exact graph of each point's k nearest others, with self-tuning Gaussian weights.

    A point gives exp(-4 d^2 / d_k^2) to a neighbour at distance d, where d_k is the distance to
    its k-th. Equal points have weight 1, and are always connected. Memory is that of the features
    and of a block of distances.

    Args:
        features: (n, d), dense or scipy sparse.
        metric: "euclidean", or "cosine" for that between the rows scaled to length 1.
        symmetric: whether to average the weights of the two directions.

    >>> (knn_graph([[0], [1], [3]], k=1, symmetric=False).toarray() > 0).astype(int).tolist()
    [[0, 1, 0], [1, 0, 0], [0, 1, 0]]
    """
    points = checked_features(features, metric)
    if (n := points.shape[0]) < 2:
        raise ValueError(f"a graph needs at least 2 points, but there is {n} sample")
    k = min(whole_number("k", k, least=1), n - 1)
    first, copy_of, place = _copies(points)
    if len(first) == n:
        graph = nearest(points, None, k).weights(n)
    else:
        # Copies would fill each other's lists and form an island. So each has the neighbours of
        # its original, and is tied to it.
        graph = scipy.sparse.csr_array((n, n))
        if len(first) > 1:
            found = nearest(points[first], None, min(k, len(first) - 1))
            graph = Neighbours(first[found.points[place]], found.squares[place]).weights(n)
        later = np.flatnonzero(copy_of != np.arange(n))
        ties = scipy.sparse.csr_array((np.ones(len(later)), (later, copy_of[later])), (n, n))
        graph = graph + ties + ties.T
    return scipy.sparse.csr_array((graph + graph.T) / 2 if symmetric else graph)


def checked_features(features: Any, metric: str) -> Any:
    """Finite (n, d) numbers; for the cosine, scaled to length 1 where they are not zero."""
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}, but it must be 'euclidean' or 'cosine'")
    sparse = scipy.sparse.issparse(features)
    points: Any = scipy.sparse.csr_array(features) if sparse else np.asarray(features)
    if points.ndim != 2 or points.dtype.kind not in "biuf" or not points.shape[1]:
        raise ValueError(f"features must be (n, d) numbers, not {points.shape} of {points.dtype}")
    values = points.data if sparse else points
    if values.dtype.kind == "f":
        name = "features.data" if sparse else "features"
        refuse_entries(name, values, ~np.isfinite(values), "it must be a finite number")
    points = points.astype(float) if sparse else points
    if metric == "cosine":
        points = points.astype(np.result_type(points.dtype, np.float32))
        lengths = np.sqrt(_squares(points))[:, None]
        points = points / np.where(lengths > 0, lengths, 1).astype(points.dtype)
    return scipy.sparse.csr_array(points) if sparse else points


def nearest(points: Any, queries: Any, k: int) -> Neighbours:
    """The k nearest points to each query; if there are none, to each point but itself."""
    own, sparse = queries is None, scipy.sparse.issparse(points)
    queries = points if own else queries
    if not sparse and points.shape[1] <= _FEW_FEATURES:
        from scipy.spatial import KDTree

        # Queries in a tree's own order keep meeting the same leaves, which stay in the cache.
        tree = KDTree(points)
        order = (tree if own else KDTree(queries)).indices
        distances, near = tree.query(queries[order], np.arange(k) + 1 + own, workers=-1)
        back = np.argsort(order)
        return Neighbours(np.asarray(near)[back], np.square(distances)[back])
    # float32 only shortlists, among points moved to their mean. The distances are then exact.
    left, right = (queries, points) if sparse else _centred(queries, points)
    halves, n = _squares(right) / 2, points.shape[0]
    transposed, listed = scipy.sparse.csr_array(right.T) if sparse else right.T, min(k + 4, n - own)
    found, squares = (np.empty((queries.shape[0], k), dtype) for dtype in (np.int32, float))
    step = max(_BLOCK // max(n, 4 * listed * (1 if sparse else points.shape[1])), 1)
    for start in range(0, len(found), step):
        rows = slice(start, start + step)
        scores = left[rows] @ transposed
        scores = scores.toarray() if sparse else scores
        scores -= halves
        if own:
            np.fill_diagonal(scores[:, start:], -np.inf)
        near = _largest(scores, listed)
        gaps = (
            points[near.ravel()].astype(float) - queries[start + np.indices(near.shape)[0].ravel()]
        )
        exact = _squares(gaps).reshape(near.shape)
        order = np.lexsort((near, exact))[:, :k]
        found[rows], squares[rows] = (np.take_along_axis(x, order, 1) for x in (near, exact))
    return Neighbours(found, squares)


def _centred(queries: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = points.mean(axis=0, dtype=float)
    reach = np.maximum(points.max(axis=0) - mean, mean - points.min(axis=0))
    used, scale = points.max(axis=0) != points.min(axis=0), reach.max() or 1

    def moved(rows: np.ndarray) -> np.ndarray:
        pieces = np.array_split(rows, -(-rows.size // _BLOCK) * 4)
        return np.concatenate([((x - mean)[:, used] / scale).astype(np.float32) for x in pieces])

    right = moved(points)
    return right if queries is points else moved(queries), right


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest entries, which lie in its `count` best runs."""
    m, n = scores.shape
    if (runs := n // _RUN) <= 2 * count:
        return np.argpartition(scores, -count)[:, -count:]
    tops = scores[:, : runs * _RUN].reshape(m, _RUN, runs).max(axis=1)
    best = np.argpartition(tops, -count)[:, -count:, None] + runs * np.arange(_RUN)
    columns = np.c_[best.reshape(m, -1), np.tile(np.arange(runs * _RUN, n), (m, 1))]
    chosen = np.argpartition(np.take_along_axis(scores, columns, 1), -count)[:, -count:]
    return np.take_along_axis(columns, chosen, 1)


def _copies(points: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first of each set of equal points; each point's first; and its place among the firsts."""
    if isinstance(points, scipy.sparse.csr_array):
        points.sum_duplicates()
        points.eliminate_zeros()
        pairs = np.rec.fromarrays([points.indices, points.data])
        rows: Any = np.split(np.asarray(pairs), points.indptr[1:-1])
    else:
        rows = (row + 0 for row in points)
    seen: dict[bytes, int] = {}
    digests = (hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in rows)
    copy_of = np.array([seen.setdefault(digest, i) for i, digest in enumerate(digests)])
    first, place = np.unique(copy_of, return_inverse=True)
    return first, copy_of, place


def _squares(rows: Any) -> np.ndarray:
    if isinstance(rows, scipy.sparse.csr_array):
        return np.asarray(rows.multiply(rows).sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
