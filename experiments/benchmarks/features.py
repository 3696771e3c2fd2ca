"""Every public feature as work on an input of size n. What makes that input is not timed."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from matplotlib.figure import Figure

import jgt
from experiments.benchmarks import families
from experiments.benchmarks.workloads import Run

Work = Callable[[int], Run]


class Feature(NamedTuple):
    """Work, the larger n at which it is timed, and the steps of a solver."""

    work: Work
    n: int
    steps: int = 1


def solve(model: Any, solver: Any, steps: int | None) -> jgt.Solution:
    return jgt.solve(model, solver, key=_key(), steps=steps, tol=0)


def _key() -> jax.Array:
    return jax.random.key(0)


def _on(make: Callable[[int], Callable[[], Any]], use: Callable[[Any], Any]) -> Work:
    """Only the first call pays for jgt's builder."""

    def work(n: int) -> Run:
        build = functools.cache(make(n))
        return lambda: use(build())

    return work


def _spins(edges: Callable[[int], np.ndarray], use: Callable[[Any], Any]) -> Work:
    return _on(lambda n: families.spins(edges(n)), use)


def _given(make: Callable[[int], Any], use: Callable[[Any], Any]) -> Work:
    return lambda n: functools.partial(use, make(n))


def _solver(name: str, n: int, steps: int, edges: Any = families.regular) -> Feature:
    return Feature(_spins(edges, lambda model: solve(model, name, steps)), n, steps)


def _square(n: int) -> np.ndarray:
    return jgt.grid_edges(round(n**0.5))


_PLAIN = """bp trw max_product mf gs best_response anneal mw_er mw_sr nr replicator fictitious_play
smooth_fp omw prm gradient_play"""
SOLVERS = {
    **{name: _solver(name, 10**6, 64) for name in _PLAIN.split()},
    "bl": _solver("bl", 10**6, 1),
    "fp_ce": _solver("fp_ce", 10**6, 3),
    "tempering": _solver("tempering", 10**5, 32),
    "recombine": _solver("recombine", 10**5, 1),
    "coalitions": _solver("coalitions", 5000, 8),
    "coalition_response": _solver("coalition_response", 5000, 8),
    "mini_buckets": _solver("mini_buckets", 5000, 1, families.strip),
    "beam_search": _solver("beam_search", 5000, 1, families.strip),
    "boundary_mps": _solver("boundary_mps", 10**4, 1, _square),
    "exact": _solver("exact", 10**5, 1, families.strip),
}
"""Of the names that differ only in a number or a flag, one each."""

_regular = functools.partial(_spins, families.regular)
_tree = functools.partial(_spins, families.tree)


def _model(n: int) -> Any:
    return families.spins(families.regular(n))()


def _samples(model: Any) -> np.ndarray:
    return np.random.default_rng(0).integers(2, size=(16, model.shape[0]), dtype=np.int8)


def _bare_gather(n: int) -> Run:
    """No code of jgt's: what reading the neighbours of a random graph costs at the least."""
    neighbours = jax.device_put(np.random.default_rng(0).integers(n, size=(6, n), dtype=np.int32))

    @jax.jit
    def rounds(neighbours: jax.Array) -> Any:
        def one(_: int, values: jax.Array) -> Any:
            return sum(values.at[row].get(mode="promise_in_bounds") for row in neighbours) / 6

        return jax.lax.fori_loop(0, 64, one, neighbours[0].astype(float))

    return lambda: rounds(neighbours)


def _listed(model: Any) -> list[tuple[Any, Any]]:
    signs = np.array([[1, -1], [-1, 1]])
    return list(zip(model.edges.tolist(), np.multiply.outer(model.weights, signs), strict=True))


def _networkx(n: int) -> Any:
    import networkx

    return networkx.Graph(families.regular(n).tolist())


def _dimod(n: int) -> Any:
    import dimod

    model = _model(n)
    pairs = *model.edges.T, np.array(model.weights)
    return dimod.BinaryQuadraticModel.from_numpy_vectors(np.array(model.biases), pairs, 0, "SPIN")


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _path(name: str) -> Path:
    return Path(_folder().name, name)


def _writing(name: str, make: Callable[[int], Any] = _model) -> Work:
    return _given(make, lambda model: jgt.write(model, _path(name)))


def _reading(name: str, make: Callable[[int], Any] = _model) -> Work:
    def work(n: int) -> Run:
        families.save(make(n), path := _path(name))
        return lambda: jgt.read(path)

    return work


def _results(n: int) -> Run:
    model, path = _model(n), _path("answer")
    solution = jax.device_get(jgt.solve(model, "bl"))

    def run() -> Any:
        jgt.write_result(model, solution, path)
        return jgt.read_result(path)

    return run


def _evidence(n: int) -> Run:
    model, path = _model(n), _path("evidence")

    def run() -> Any:
        jgt.write_evidence(dict.fromkeys(range(0, n, 2), 1), path)
        return model.observe(jgt.read_evidence(path)[0])

    return run


def _two_players(n: int) -> Any:
    return families.two_players(round(n**0.5))


def _polymatrix(n: int, sign: int = 0) -> Callable[[], Any]:
    """With a sign of 1 both ends of an edge earn the same, and with -1 the game is zero-sum."""
    edges, random = families.regular(n, 4), np.random.default_rng(0)
    one, other = random.standard_normal((2, len(edges), 3, 3), np.float32)
    edges, payoffs = np.r_[edges, edges[:, ::-1]], np.r_[one, sign * one.mT if sign else other]
    return lambda: jgt.polymatrix(edges, payoffs)


def _graphical(n: int) -> Callable[[], Any]:
    neighbours = (np.arange(n)[:, None] + [1, 7]) % n
    tables = np.random.default_rng(0).normal(size=(n, 2, 2, 2))
    return lambda: jgt.graphical(neighbours, tables)


def _crowding(n: int) -> Callable[[], Any]:
    """Three actions have about n rows of counts."""
    return lambda: jgt.symmetric(round((2 * n) ** 0.5), lambda others: -others * [1, 2, 3], 3)


def _sparse(n: int) -> Callable[[], Any]:
    random = np.random.default_rng(0)
    profiles, payoffs = random.integers(3, size=(n, 30)), random.normal(size=(n, 30))
    return lambda: jgt.sparse_game([3] * 30, profiles, payoffs)


def _correlated(game: Any) -> Any:
    return jgt.correlated(game, key=_key(), steps=32, tol=0).gap


def _relaxed(n: int) -> Run:
    start, edges = np.random.default_rng(0).dirichlet(np.ones(3), n), families.regular(n)
    return lambda: jgt.relax(start, np.eye(3), edges, steps=32)


def _judged(n: int) -> Run:
    labels, edges = np.eye(3)[np.arange(n) % 3], families.regular(n)
    return lambda: jgt.consistency(labels, np.eye(3), edges)


def _swept(n: int) -> Run:
    def run() -> Any:
        with tempfile.TemporaryDirectory() as folder:
            jgt.sweep(jgt.ising_grid(4, 1.0), "gs", seeds=n, key=_key(), steps=32, folder=folder)
            return len(jgt.load_sweep(folder).rows())

    return run


def _pictured(n: int) -> Run:
    image = np.random.default_rng(0).random((round(n**0.5),) * 2)

    def run() -> None:
        panels = (figure := Figure()).subplots(squeeze=False)
        jgt.plot.marginal_images({"noise": image}, image.shape, panels)
        figure.savefig(_path("picture.png"))

    return run


def _transduced(method: str, **options: Any) -> Work:
    def work(n: int) -> Run:
        edges, labels = families.regular(n), np.where(np.arange(n) < n / 100, np.arange(n) % 5, -1)
        build = functools.cache(lambda: jgt.similarity_graph(edges, 1.0, n, directed=False))
        return lambda: jgt.transduce(build(), labels, method, **options)

    return work


def _estimated(n: int) -> Run:
    features, labels = families.points(n)
    return lambda: jgt.GraphTransducer().fit(features, labels).predict(features)


def _losses(model: Any) -> Any:
    losses = jgt.negative_log_likelihood, jgt.negative_pseudo_likelihood
    return [loss(model, _samples(model)) for loss in losses]


def _gradient(solver: str) -> Callable[[Any], Any]:
    return jax.grad(lambda model: (jgt.solve(model, solver, tol=1e-3).marginals ** 2).sum())


FEATURES = {
    "a bare gather, for scale": Feature(_bare_gather, 10**6),
    "`solve`": Feature(_regular(jgt.solve), 10**6),
    "`solve`, a lattice": Feature(_spins(families.lattice, jgt.solve), 10**6),
    "`solve`, a tree": Feature(_tree(jgt.solve), 10**6),
    "`most_likely`, a tree": Feature(_tree(jgt.most_likely), 10**6),
    "`sample`, a tree": Feature(_tree(lambda x: jgt.sample(x, 8, key=_key())), 10**6),
    "`most_likely`, 64 steps": Feature(_regular(lambda x: jgt.most_likely(x, steps=64)), 10**6),
    "`sample`": Feature(_regular(lambda x: jgt.sample(x, 8, key=_key())), 10**5),
    "`map_on_tree`": Feature(_tree(jgt.map_on_tree), 10**6),
    "`maximum_spanning_tree`": Feature(
        _regular(lambda x: jgt.maximum_spanning_tree(x.edges, x.weights, x.shape[0])), 10**6
    ),
    "`observe`, `score`": Feature(
        _regular(lambda x: x.observe(_samples(x)[0] - 1).score(_samples(x))), 10**6
    ),
    "`grad` of `bp`": Feature(_regular(_gradient("bp")), 10**6),
    "`grad` of `exact`, a tree": Feature(_tree(_gradient("exact")), 10**6),
    "`fit`, 5 steps": Feature(
        _regular(lambda x: jgt.fit(x, _samples(x), method="pseudo", steps=5, l2=0.1).model), 10**5
    ),
    "both losses, a tree": Feature(_tree(_losses), 10**5),
    "`sweep` of n seeds, stored": Feature(_swept, 30_000),
    "`plot`": Feature(_pictured, 10**6),
    "`random_grid`": Feature(
        _given(lambda n: round(n**0.5), lambda side: jgt.random_grid(_key(), side)), 10**6
    ),
    "`ising_from_matrix`": Feature(
        _given(lambda n: _model(n).graph.adjacency, jgt.ising_from_matrix), 10**6
    ),
    "`factor_graph`, singly": Feature(
        _given(
            lambda n: ([2] * n, _listed(_model(n))), lambda given: jgt.factor_graph(*given).tables
        ),
        10**5,
    ),
    "`from_networkx`": Feature(_given(_networkx, jgt.from_networkx), 10**5),
    "`from_dimod`": Feature(_given(_dimod, jgt.from_dimod), 10**5),
    **{
        f"`{verb}`, {name}": Feature(work(f"model.{name}"), n)
        for name, n in (("uai", 10**5), ("fg", 10**5), ("npz", 10**6))
        for verb, work in (("write", _writing), ("read", _reading))
    },
    "`read`, bif": Feature(_reading("model.bif", families.bif_text), 10**5),
    "`read`, maxcut": Feature(_reading("model.maxcut", families.maxcut_text), 10**5),
    "`write`, nfg": Feature(_writing("game.nfg", _two_players), 10**6),
    "`read`, nfg": Feature(_reading("game.nfg", _two_players), 10**6),
    "a result, written and read": Feature(_results, 10**5),
    "evidence, written and read": Feature(_evidence, 10**5),
    "`correlated`, 32 steps": Feature(_on(_polymatrix, _correlated), 10**6),
    "`correlated`, graphical": Feature(_on(_graphical, _correlated), 10**5),
    "`correlated`, sparse": Feature(_on(_sparse, _correlated), 10**4),
    "`nash`, a model": Feature(_regular(jgt.nash), 10**6),
    "`nash`, potential": Feature(_on(lambda n: _polymatrix(n, 1), jgt.nash), 10**5),
    "`nash`, zero-sum, 64 steps": Feature(
        _on(lambda n: _polymatrix(n, -1), lambda game: jgt.nash(game, steps=64)), 10**5
    ),
    "`nash`, symmetric": Feature(_on(_crowding, jgt.nash), 10**5),
    "`gap`": Feature(_on(_polymatrix, lambda x: jgt.gap(x, np.zeros(x.shape[0], int))), 10**6),
    "`induced_game`, `induced_model`": Feature(
        _regular(lambda x: jgt.induced_model(jgt.induced_game(x))), 10**5
    ),
    "`relax`, 32 steps": Feature(_relaxed, 10**6),
    "`consistency`": Feature(_judged, 10**6),
    "`knn_graph`, 4 features": Feature(
        _given(lambda n: families.points(n)[0], jgt.knn_graph), 10**6
    ),
    "`transduce`": Feature(_transduced("logit"), 10**6),
    **{
        f"`transduce`, {method}": Feature(_transduced(method), 10**5)
        for method in ("gfhf", "lgc", "laprls", "poisson")
    },
    "`transduce`, gtg, 256 steps": Feature(_transduced("gtg", steps=256, tol=0), 10**5),
    "`transduce`, sgt": Feature(_transduced("sgt", vectors=10), 10**5),
    "`GraphTransducer`": Feature(_estimated, 10**5),
}
