"""Graphs and true labels, from .npz files."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

import jgt

STANDARD = (
    "usps news20_rec extended_yaleb_32x32 cora citeseer "
    "webkb_cornell webkb_texas webkb_washington webkb_wisconsin"
)
# The slides use four digits and three people. Which people is not said, so these are the first.
_CLASSES = {"usps": (1, 2, 3, 4), "extended_yaleb_32x32": (0, 1, 2)}


class Dataset(NamedTuple):
    """A graph, and classes from 0. A directed one has its links both ways in `symmetric`."""

    symmetric: Any
    directed: Any
    truth: np.ndarray


def load(path: Path) -> Dataset:
    """The labels `y`, with directed `edges`, dense features `X`, or word counts in CSR form."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file))
        kept = np.isin(arrays["y"], _CLASSES.get(path.stem, arrays["y"]))
        n, truth = len(kept), np.unique(arrays["y"][kept], return_inverse=True)[1]
        if "edges" in arrays:
            links = scipy.sparse.csr_array(
                (np.ones(len(arrays["edges"])), arrays["edges"].T), (n, n)
            )
            return Dataset(links + links.T, links, truth)
        if "indptr" in arrays:
            parts = arrays["data"].astype(float), arrays["indices"], arrays["indptr"]
            counts = scipy.sparse.csr_array(parts, arrays["shape"])
            features = counts * np.log(n / np.maximum((counts > 0).sum(axis=0), 1))
        else:
            features = arrays["X"][kept]
    except KeyError as error:
        raise ValueError(f"{path} has no array {error}; it needs y, and X or edges") from None
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise ValueError(f"{path} is no readable .npz file: {error}") from None
    # The angle does not change with a post's length or with the light on a face.
    by_angle = "indptr" in arrays or "yale" in path.stem
    return Dataset(
        jgt.knn_graph(features, metric="cosine" if by_angle else "euclidean"), None, truth
    )


def split(truth: np.ndarray, count: int, seed: int) -> np.ndarray:
    """So many labels of each class, or all of a smaller one, and -1 for the rest."""
    random, labels = np.random.default_rng([seed, count]), np.full(len(truth), -1)
    for label in range(truth.max() + 1):
        labels[random.permutation(np.flatnonzero(truth == label))[:count]] = label
    return labels
