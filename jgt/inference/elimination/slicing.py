"""Choosing what to sum over, in what order, and what to hold fixed so that the tables fit."""

import collections
import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.games.arithmetic import first_of
from jgt.graph.cliques import Cliques
from jgt.graph.graph import Graph
from jgt.graph.ordering import Order, elimination_order
from jgt.graph.structure import Vector, per_graph
from jgt.inference.elimination.plan import LARGEST_ARENA, Plan, Planner
from jgt.inference.elimination.restriction import Restriction, restrict

# An entry has a value and a weight, both in float64.
ENTRY_BYTES = 16
# At least this many tables of the largest size are alive at once.
_LIVE_TABLES = 2
_MOST_SLICES = 2**12
# Up to this many entries, a run takes far less time than compiling another program would.
_CHEAP = 2**22


class Job(NamedTuple):
    """A plan, and the slices for which it runs.

    Attributes:
        sliced: (m,) variables.
        slices: (slices, m), their states in each slice.
    """

    plan: Plan
    restriction: Restriction
    sliced: Any
    slices: Any

    @property
    def arena(self) -> int:
        return self.plan.arena

    def held(self, flat: jax.Array, states: jax.Array) -> jax.Array:
        """(n,) states for the variables that are not summed: a slice's, or their only ones."""
        shape = self.restriction.states.shape
        unaries = flat[1 : 1 + math.prod(shape)].reshape(shape)
        return first_of(-jnp.inf < unaries.T).at[self.sliced].set(states)


class Strategy:
    """How to eliminate the (n, k) `live` states, or all if that is None, within limits.

    A variable with one live state is not summed over. Its state is read when the plan runs.

    Attributes:
        entries: those of all the tables, before slicing.
        refusal: why the limits cannot be met, or None.
    """

    def __init__(self, cliques: Cliques, live: Vector | None, memory: float, work: float) -> None:
        self.cliques, self.live = cliques, live_array(cliques, live)
        self.sliced: list[int] = []
        self.refusal: str | None = None
        self._jobs: dict[bool, Job] = {}
        room = min(memory / ENTRY_BYTES, LARGEST_ARENA)
        widest = math.log2(room / _LIVE_TABLES)
        order = _order(
            cliques, live, max(widest, min(widest + math.log2(_MOST_SLICES), math.log2(work) - 1))
        )
        self.entries = order.entries
        log_entries = order.width + math.log2(_LIVE_TABLES)
        if order.width <= widest or order.entries <= work:
            self._lay_out(order)
            log_entries = math.log2(self.planner.arena)
            while self.planner.arena > room and self._slice(room / self.planner.arena, work):
                self._lay_out(order)
            if self.planner.arena <= room:
                return
        needed = _scientific((log_entries + math.log2(ENTRY_BYTES)) * math.log10(2))
        self.refusal = (
            f"this model is too wide for exact inference: the best order found has width "
            f"{order.width:.0f} and needs about {needed} bytes, over the limit of "
            f"{room * ENTRY_BYTES:.1e}, and slicing it would take too long"
        )

    def job(self, traced: bool) -> Job:
        """For marginals, or with `traced` for assignments."""
        if traced not in self._jobs:
            states = [np.flatnonzero(self.live[variable]) for variable in self.sliced]
            slices = np.array(list(itertools.product(*states)), np.int32)
            sliced = np.array(self.sliced, np.int32)
            self._jobs[traced] = Job(self.planner.plan(traced), self.restriction, sliced, slices)
        return self._jobs[traced]

    def _lay_out(self, order: Order) -> None:
        turns = [variable for variable in order.nodes if variable not in self.sliced]
        self.restriction, self.planner = _laid_out(self.cliques, self.live, turns)

    def _slice(self, share: float, work: float) -> bool:
        """Hold variables until the largest table has shrunk to this share; False if too costly."""
        sizes = self.live.sum(axis=1).tolist()
        scopes = [product.scope for product in self.planner.products]
        entries = np.array([math.prod(sizes[v] for v in scope) for scope in scopes], float)
        target = entries.max() * share
        while entries.max() > max(target, 1):
            relief: dict[int, float] = collections.defaultdict(float)
            for table in np.flatnonzero(entries > target / 4).tolist():
                for variable in scopes[table].difference(self.sliced):
                    relief[variable] += entries[table] ** 2
            self.sliced.append(best := max(sorted(relief), key=relief.__getitem__))
            entries /= [sizes[best] if best in scope else 1 for scope in scopes]
        slices = math.prod(sizes[variable] for variable in self.sliced)
        return target >= 1 and slices <= _MOST_SLICES and 2 * slices * entries.sum() <= work


strategy = per_graph(Strategy)


def job_in_order(
    cliques: Cliques, live: np.ndarray, turns: list[int], *, stepwise: bool = False
) -> Job:
    """A job that sums over these variables in this order, and holds the others.

    It is for assignments, or if `stepwise`, for marginals and the tables behind them.
    """
    restriction, planner = _laid_out(cliques, live, turns, stepwise)
    if planner.arena > LARGEST_ARENA // 2:
        raise ValueError(f"the tables have {planner.arena:.1e} entries, over 2^28; lower the width")
    unsliced = np.zeros(0, np.int32), np.zeros((1, 0), np.int32)
    return Job(planner.plan(traced=not stepwise), restriction, *unsliced)


def _laid_out(
    cliques: Cliques, live: np.ndarray, turns: list[int], stepwise: bool = False
) -> tuple[Restriction, Planner]:
    summed = (live.sum(axis=1) > 1) & np.isin(np.arange(len(live)), turns)
    restriction, sizes, scopes = restrict(cliques, live, summed)
    turns = [variable for variable in turns if summed[variable]] + [len(summed)]
    return restriction, Planner(sizes, scopes, turns, stepwise)


@per_graph
def is_cheap(cliques: Cliques) -> bool:
    """Whether elimination is quick even if nothing is pruned."""
    return _order(cliques, None, math.log2(_CHEAP) - 2).entries <= _CHEAP


def live_array(cliques: Cliques, live: Vector | None) -> np.ndarray:
    has = np.arange(cliques.shape[1]) < cliques.sizes[:, None]
    return has if live is None else live.values.astype(bool)


def live_graph(cliques: Cliques, live: Vector | None) -> tuple[Graph, np.ndarray]:
    """The graph of the variables that have a choice, and log2 of each one's number of states."""
    sizes, graph = live_array(cliques, live).sum(axis=1), cliques.graph
    if (sizes == 1).any():
        graph = Graph(graph.size, graph.links[(sizes[graph.links] > 1).all(axis=1)])
    return graph, np.log2(sizes)


def _order(cliques: Cliques, live: Vector | None, widest: float) -> Order:
    graph, bits = live_graph(cliques, live)
    return elimination_order(graph, widest, bits)


def _scientific(log10: float) -> str:
    """A number from its logarithm, which may be far beyond a float."""
    return f"{10 ** (log10 % 1):.1f}e+{math.floor(log10):02d}"
