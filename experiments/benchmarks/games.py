"""Equilibria of random polymatrix games, against QuantEcon's Howson solver."""

import functools
import itertools
from typing import Any

import jax
import numpy as np

import jgt
from experiments.benchmarks.cells import Rows, against, under
from experiments.benchmarks.timing import best_times, timed
from experiments.benchmarks.workloads import Run, regular_graphs

_GAP, _SEEDS = 1e-4, 20
# Howson's path can be very long. A game that needs more pivots counts with the time of these.
_PIVOTS = 200_000


def _blocks(players: int, games: int) -> np.ndarray:
    """Complete games with 3 actions and N(0, 1) payoffs."""
    blocks = np.random.default_rng(players).normal(size=(games, players, players, 3, 3))
    return (blocks * (1 - np.eye(players))[:, :, None, None]).astype(np.float32)


def _gap(blocks: np.ndarray, strategies: Any) -> float:
    payoffs = np.einsum("...ijab,...jb->...ia", blocks.astype(float), np.array(strategies))
    return float((payoffs.max(axis=-1) - (payoffs * np.array(strategies)).sum(axis=-1)).max())


def _howson(blocks: np.ndarray) -> Run:
    from quantecon import game_theory

    pairs = itertools.permutations(range(len(blocks)), 2)
    game = game_theory.PolymatrixGame({pair: blocks[pair].astype(float) for pair in pairs})
    return functools.partial(game_theory.polym_lcp_solver, game, max_iter=_PIVOTS)


def nash(repeats: int) -> Rows:
    """One game at a time, once compiled: how many reach a gap of 1e-4, and the ms for each."""
    yield ["players", "Howson solves", "mean ms", "median ms", "jgt solves", "mean ms", "median ms"]
    for players in (5, 10, 20, 50):
        blocks, cells, times = _blocks(players, _SEEDS), [str(players)], []
        ours = [functools.partial(jgt.nash, jgt.polymatrix(None, x)) for x in blocks]
        for runs in (list(map(_howson, blocks)), ours):
            runs[0]()
            seconds, answers = zip(*map(timed, runs), strict=True)
            found = (getattr(answer, "strategies", answer) for answer in answers)
            solved = sum(_gap(*pair) < _GAP for pair in zip(blocks, found, strict=True))
            times.append([1e3 * float(average(seconds)) for average in (np.mean, np.median)])
            compared = [
                against(a, b, 2 * (players == 50)) for a, b in zip(times[-1], times[0], strict=True)
            ]
            cells += [
                f"{solved} of {_SEEDS}",
                *(compared if runs is ours else (f"{t:.3g}" for t in times[0])),
            ]
        yield cells


def nash_batch(repeats: int) -> Rows:
    """1,000 games of ten players, in ms a game."""
    blocks = _blocks(10, 1000)
    ours = jax.jit(jax.vmap(lambda x: jgt.nash(jgt.polymatrix(None, x)).strategies))
    theirs = list(map(_howson, blocks))
    runs: dict[str, Run] = {"ours": lambda: ours(blocks), "peer": lambda: [run() for run in theirs]}
    times, gap = best_times(runs, min(repeats, 2)), _gap(blocks, ours(blocks))
    yield ["1,000 games of ten", "Howson", "`nash`", "largest gap"]
    yield [
        "ms a game",
        f"{times['peer']:.3g}",
        against(times["ours"], times["peer"], 5),
        under(gap, _GAP),
    ]


def large_games(repeats: int) -> Rows:
    """First calls, with building and compilation."""
    yield ["work", "seconds", "gap", "share of the payoff range"]
    blocks = _blocks(100, 1)[0]
    seconds, found = timed(lambda: jgt.nash(jgt.polymatrix(None, blocks), seconds=60))
    gap, span = _gap(blocks, found.strategies), jgt.polymatrix(None, blocks).form().span()
    yield ["`nash`, 100 players, 60 s", f"{seconds:.0f}", f"{gap:.2g}", f"{gap / span:.2g}"]
    edges = regular_graphs(317, 1).edges
    edges = np.concatenate([edges, edges[:, ::-1]])
    tables = np.random.default_rng(0).normal(size=(len(edges), 3, 3))

    def correlated() -> Any:
        game = jgt.polymatrix(edges, tables)
        span = game.form().span()
        return jgt.correlated(game, key=jax.random.key(0), tol=span / 200).gap, span

    seconds, (gap, span) = timed(correlated)
    work = "`correlated`, 100,489 players of degree 4"
    yield [work, under(seconds, 60), f"{gap:.2g}", under(gap / span, 0.01)]


SUITES = nash, nash_batch, large_games
