"""Transduction against graphlearning and scikit-learn, on the same graphs and splits."""

import functools
from typing import Any

import numpy as np
import scipy.sparse

import jgt
from experiments import mnist
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.timing import in_new_process, timed
from experiments.benchmarks.workloads import data
from experiments.transduction.datasets import split

_SPLITS = 10


def _spreading(graph: Any, labels: np.ndarray) -> Any:
    from sklearn.semi_supervised import LabelSpreading

    peer = LabelSpreading(lambda *_: scipy.sparse.csr_matrix(graph), alpha=0.99, max_iter=1000)
    return peer.fit(labels[:, None], labels).transduction_


def _graphlearning(name: str, graph: Any, labels: np.ndarray, **options: Any) -> Any:
    import graphlearning

    peer = getattr(graphlearning.ssl, name)(scipy.sparse.csr_matrix(graph), **options)
    return peer.fit_predict(np.flatnonzero(labels >= 0), labels[labels >= 0])


def transduction(repeats: int) -> Rows:
    """Accuracy (%) with 1, 2, 5 and 10 labels a class, and the mean ms of a solve."""
    yield ["data", "method", "1", "2", "5", "10", "ms"]
    usps, (_, test) = np.load(data() / "transduction" / "usps.npz"), mnist.load(data() / "mnist")
    for name, features, truth in (("USPS", usps["X"], usps["y"]), ("MNIST test", *test)):
        graph, sizes = jgt.knn_graph(features.reshape(len(truth), -1)), np.bincount(truth)
        sets = [split(truth, count, seed) for count in (1, 2, 5, 10) for seed in range(_SPLITS)]
        theirs = _graphlearning("poisson", graph, sets[0])
        assert (jgt.transduce(graph, sets[0], "poisson").labels == theirs).mean() > 0.995
        peer = functools.partial(_graphlearning, graph=graph)
        ours = functools.partial(jgt.transduce, graph)
        methods: dict[str, Any] = {
            "LabelSpreading": functools.partial(_spreading, graph),
            "Poisson": functools.partial(peer, "poisson"),
            "jgt": ours,
            "PoissonMBO": functools.partial(peer, "poisson_mbo", class_priors=sizes / sizes.sum()),
            "jgt, with sizes": functools.partial(ours, class_sizes=sizes),
        }
        before = 0.0
        for method, solve in methods.items():
            solve(labels=sets[0])
            times, answers = zip(
                *(timed(functools.partial(solve, labels=x)) for x in sets), strict=True
            )
            right = [
                (getattr(y, "labels", y) == truth)[x < 0].mean()
                for x, y in zip(sets, answers, strict=True)
            ]
            cells = [f"{100 * x:.1f}" for x in np.reshape(right, (4, -1)).mean(axis=1)]
            ms, target = 1e3 * float(np.mean(times)), {"jgt": 2, "jgt, with sizes": 15}.get(method)
            yield [name, method, *cells, against(ms, before, target) if target else f"{ms:.0f}"]
            before = ms


def _all_of_mnist(ours: bool) -> tuple[float, float]:
    images, truth = map(np.concatenate, zip(*mnist.load(data() / "mnist"), strict=True))
    features, labels = images.reshape(len(truth), -1), split(truth, 5, 0)
    if ours:
        seconds, found = timed(lambda: jgt.transduce(jgt.knn_graph(features), labels).labels)
    else:
        from sklearn.semi_supervised import LabelSpreading

        peer = LabelSpreading("knn", n_neighbors=10, alpha=0.99, max_iter=1000)
        seconds, found = timed(lambda: peer.fit(features.astype(np.float32), labels).transduction_)
    return seconds, float((found == truth).mean())


def _random_graph(n: int) -> tuple[float, float]:
    """Five classes, and five links from each node, nearly all within its class."""
    random, truth = np.random.default_rng(0), np.arange(n) % 5
    heads = np.repeat(np.arange(n), 5)
    tails = (heads + 5 * random.integers(n // 5, size=5 * n) + (random.random(5 * n) < 0.02)) % n
    labels = split(truth, 10, 0)

    def solve() -> Any:
        graph = jgt.similarity_graph(np.c_[heads, tails], 1.0, n, directed=False)
        return jgt.transduce(graph, labels).labels

    seconds, found = timed(solve)
    return seconds, float((found == truth).mean())


def large_graphs(repeats: int) -> Rows:
    """First calls in a new process, with the building of the graph."""
    yield ["work", "seconds", "peak GB", "accuracy (%)"]
    (theirs, right), peak = in_new_process(_all_of_mnist, False)
    yield [
        "70,000 digits, scikit-learn",
        f"{theirs:.0f}",
        f"{peak / 1e9:.2f}",
        f"{100 * right:.1f}",
    ]
    (ours, right), peak = in_new_process(_all_of_mnist, True)
    yield [
        "70,000 digits, jgt",
        against(ours, theirs, 1),
        under(peak / 1e9, 2),
        f"{100 * right:.1f}",
    ]
    for n in (10**5, 10**6):
        (ours, right), peak = in_new_process(_random_graph, n)
        yield [
            f"{n:,} nodes of degree 10",
            f"{ours:.1f}",
            f"{peak / 1e9:.2f}",
            f"{100 * right:.1f}",
        ]


SUITES = transduction, large_graphs
