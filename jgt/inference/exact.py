"""Exact inference by variable elimination."""

import math
from typing import ClassVar

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.engine.solution import Estimate
from jgt.engine.solver import DirectSolver, NoState
from jgt.frozen import pytree, static
from jgt.graph.graph import Graph, per_graph
from jgt.graph.ordering import elimination_order
from jgt.inference.contractions import contraction_tree
from jgt.inference.plan import LARGEST_ARENA, Plan, Planner
from jgt.inference.sum_product import sum_product
from jgt.models.ising import Ising
from jgt.models.spins import Field

# An entry has a value and a weight, both in float64.
_ENTRY_BYTES = 16
# At least this many tables of the largest size are alive at once.
_LIVE_TABLES = 2


class TooWideError(ValueError):
    """Exact inference on this graph would need more memory than it may use."""


@pytree
class Exact(DirectSolver[tuple[Field, Plan]]):
    """`exact`: marginals and log Z by variable elimination, in time exponential in the width.

    It computes in float64 whatever JAX's default, and falls back on logarithms for a model whose
    potentials span too much even for that. A batch runs in pieces, so it needs little more
    memory than one model. Reverse-mode gradients of all results work.

    Attributes:
        memory: the most bytes for tables. A wider model raises `TooWideError` before it allocates.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([(0, 1)], [1.0], [0.3, 0.0]), jgt.Exact())
    >>> print(f"{solution.marginals[1, 1]:.4f} {solution.log_z:.4f}")
    0.6109 1.8644
    """

    memory: float = static(default=4 * 2**30)

    is_exact: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_interval("memory", self.memory, "(0, inf)")

    @property
    def name(self) -> str:
        return "exact"

    def fits(self, model: Ising) -> bool:
        """Whether elimination can solve this model within `memory`."""
        return isinstance(_plan(model.graph, self.memory), Plan)

    def prepare(self, model: Ising) -> tuple[Field, Plan]:
        plan = _plan(model.graph, self.memory)
        if isinstance(plan, str):
            raise TooWideError(f"{plan}; use an approximate solver, such as bp, trw or gs")
        return model.field(), plan

    def read(self, model: tuple[Field, Plan], state: NoState) -> Estimate:
        field, plan = model
        # Under a caller's jit the plan is a constant, which XLA would fold at great length.
        plan = jax.lax.optimization_barrier(plan)
        log_z, (nodes, links) = sum_product(plan, (field.unaries, field.tables))
        log_z += field.constant
        return Estimate(*field.report(nodes, links), log_z, jnp.zeros_like(log_z), "exact")


@per_graph
def _plan(graph: Graph, memory: float) -> Plan | str:
    """The plan for a graph, or the reason that there is none."""
    room = min(memory / _ENTRY_BYTES, LARGEST_ARENA)
    widest = math.floor(math.log2(room / _LIVE_TABLES))
    order = elimination_order(graph, max(widest, 0))
    log_entries = order.width + math.log2(_LIVE_TABLES)
    if order.width <= widest:
        sizes, scopes = [2] * graph.size, [[v] for v in range(graph.size)] + graph.links.tolist()
        planner = Planner(sizes, scopes, contraction_tree(sizes, scopes, order.nodes))
        if planner.arena <= room:
            return planner.plan()
        log_entries = math.log2(planner.arena)
    needed = _scientific((log_entries + math.log2(_ENTRY_BYTES)) * math.log10(2))
    return (
        f"this graph is too wide for exact inference: the best order found has width {order.width}"
        f" and needs about {needed} bytes, over the limit of {room * _ENTRY_BYTES:.1e}"
    )


def _scientific(log10: float) -> str:
    """A number from its logarithm, which may be far beyond a float."""
    return f"{10 ** (log10 % 1):.1f}e+{math.floor(log10):02d}"
