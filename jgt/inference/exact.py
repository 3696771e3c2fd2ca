"""Exact inference by variable elimination."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jgt.checks import check_interval
from jgt.engine.solution import Estimate
from jgt.engine.solver import DirectSolver, NoState
from jgt.graph.graph import Graph, per_graph
from jgt.graph.ordering import elimination_order
from jgt.inference.contractions import contraction_tree
from jgt.inference.elimination import Linear, Logarithmic, eliminate
from jgt.inference.plan import LARGEST_ARENA, Plan, make_plan
from jgt.models.ising import Ising
from jgt.models.spins import Field
from jgt.pytree import pytree, static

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
    potentials span too much even for that. A batch runs one model after another, so its memory
    is that of one. Reverse-mode gradients of all results work.

    Attributes:
        memory: the most bytes to use. A wider model raises `TooWideError` before it allocates.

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
        log_z, nodes, links = _solve(
            jax.lax.optimization_barrier(plan), field.unaries, field.tables
        )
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
        plan = make_plan(sizes, scopes, contraction_tree(sizes, scopes, order.nodes), int(room))
        if isinstance(plan, Plan):
            return plan
        log_entries = math.log2(plan)
    needed = _scientific((log_entries + math.log2(_ENTRY_BYTES)) * math.log10(2))
    return (
        f"this graph is too wide for exact inference: the best order found has width {order.width}"
        f" and needs about {needed} bytes, over the limit of {room * _ENTRY_BYTES:.1e}"
    )


def _scientific(log10: float) -> str:
    """A number from its logarithm, which may be far beyond a float."""
    return f"{10 ** (log10 % 1):.1f}e+{math.floor(log10):02d}"


def _in_float64(plan: Plan, unaries: jax.Array, tables: jax.Array) -> tuple[jax.Array, ...]:
    """Log Z and the marginals in the shapes of `unaries` and `tables`."""
    factors = [
        x.astype(jnp.float64).reshape(len(x), math.prod(x.shape[1:])) for x in (unaries, tables)
    ]
    tops = [jax.lax.stop_gradient(x.max(axis=1, keepdims=True)) for x in factors]
    potentials = jnp.concatenate([(x - top).ravel() for x, top in zip(factors, tops, strict=True)])
    fast = eliminate(Linear(), plan, potentials)
    sound = jnp.isfinite(fast[0]) & jnp.isfinite(fast[1]).all()
    log_z, marginals = jax.lax.cond(
        sound, lambda: fast, lambda: eliminate(Logarithmic(), plan, potentials)
    )
    nodes, links = jnp.split(marginals.astype(unaries.dtype), [unaries.size])
    log_z += sum(top.sum() for top in tops)
    return log_z.astype(unaries.dtype), nodes.reshape(unaries.shape), links.reshape(tables.shape)


def _sealed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Trace `function` with float64 enabled, and keep a caller's vmap out of it.

    A vmap would multiply the memory, and take both branches of every choice.
    """

    def widened(*arguments: Any) -> Any:
        with jax.enable_x64(True):
            return function(*arguments)

    sealed: Callable[..., Any] = jax.custom_batching.sequential_vmap(widened)
    return sealed


@jax.custom_vjp
def _solve(plan: Plan, unaries: jax.Array, tables: jax.Array) -> Any:
    return _sealed(_in_float64)(plan, unaries, tables)


def _solve_forward(*arguments: Any) -> tuple[Any, Any]:
    inputs = jax.custom_derivatives.custom_vjp_primal_tree_values(arguments)
    results = _solve(*inputs)
    return results, (inputs, results[1:])


def _solve_backward(saved: Any, cotangents: Any) -> tuple[Any, ...]:
    """The marginals are the gradient of log Z, so their own Jacobian is symmetric: a derivative
    in the direction of their cotangents pulls those back, with no record of the elimination."""
    (plan, *potentials), marginals = saved
    unused = [isinstance(x, jax.custom_derivatives.SymbolicZero) for x in cotangents]
    of_log_z, *directions = (
        jnp.zeros(x.shape, x.dtype) if zero else x
        for x, zero in zip(cotangents, unused, strict=True)
    )
    gradients = [of_log_z * x for x in marginals]
    if not all(unused[1:]):

        def change(plan: Plan, potentials: Any, directions: Any) -> Any:
            return jax.jvp(lambda *x: _in_float64(plan, *x)[1:], potentials, directions)[1]

        changes = _sealed(change)(plan, potentials, directions)
        gradients = [x + y for x, y in zip(gradients, changes, strict=True)]
    return None, *gradients


_solve.defvjp(_solve_forward, _solve_backward, symbolic_zeros=True)
