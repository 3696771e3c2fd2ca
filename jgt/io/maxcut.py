"""The edge lists of Gset and Biq Mac, as Ising models whose score is the weight of the cut."""

import re

import numpy as np

from jgt.io.text import FilePath
from jgt.io.words import Words
from jgt.models.ising import Ising, ising


def read_model(path: FilePath) -> Ising:
    """Repeated edges add up, and loops, which no cut holds, are dropped."""
    words = Words(path)
    vertices = words.integer("the number of vertices", least=1)
    words.afford(2 * vertices, "the marginals")
    count = words.integer("the number of edges")
    header = re.search(r"\S.*", words.text)
    words.position = max(len(header[0].split()) if header else 0, 2)
    if words.left != 3 * count:
        words.fail(
            f"the header announces {count} edges, each two vertices and a weight, "
            f"but {words.left} words follow it",
            0,
        )
    lines = words.position + 3 * np.arange(count)
    ends = words.integers_at(np.c_[lines, lines + 1].ravel(), "a vertex", vertices + 1, least=1)
    edges, weights = ends.reshape(-1, 2) - 1, words.reals_at(lines + 2, "a weight")
    proper = edges[:, 0] != edges[:, 1]
    halves = weights[proper] / 2
    return ising(edges[proper], -halves, np.zeros(vertices), offset=halves.sum())
