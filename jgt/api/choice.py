"""The automatic choice of a solver. It reads only the structure, so it works under jit and vmap."""

import math

from jgt.checks import is_traced
from jgt.dynamics.tempering import Tempering
from jgt.engine.clock import Clock
from jgt.engine.driver import AnySolver
from jgt.engine.solution import Status
from jgt.graph.grids import as_grid
from jgt.graph.layout import layout
from jgt.inference.beam_search import BeamSearch
from jgt.inference.belief_propagation import BeliefPropagation
from jgt.inference.boundary_mps import BoundaryMPS
from jgt.inference.coalitions import CoalitionResponse
from jgt.inference.exact import Exact
from jgt.inference.mini_buckets import MiniBuckets
from jgt.inference.recombination import Recombination, is_dense
from jgt.models.model import Model

# The seconds that a solve may take if none are given.
_PATIENCE = 60.0
# On a CPU: the seconds for a table entry of elimination, and for a spin or a state in tempering.
_ENTRY, _SPIN, _STATE = 5e-9, 4e-9, 1.5e-8
# Under a trace the size of the batch is not known, so a model gets this many bytes.
_TRACED_MEMORY = 2**28
# A grid is eliminated exactly up to this width, and compressed up to this many states.
_THIN_GRID, _FEW_STATES = 20, 8
# Tempering needs this many steps before it believes itself.
_FEWEST_STEPS = 8192
# Hard constraints on more variables than this do not melt in time.
_MELTABLE = 300
# Particles copy all variables whenever they are resampled, which is affordable for this many.
_PLANNABLE, _SPARSE = 5000, 6
# Elimination with maxima takes this many times as long as with sums.
_MAXIMA = 3
# A search takes these seconds, or these rounds if that is longer and there is time.
_SEARCH, _ROUNDS = 0.25, 3000
# The seconds in which its chains read a spin's neighbour. Starting a block costs as much as many.
_SLOT, _BLOCK = 3.5e-9, 512


def for_marginals(model: Model, seconds: float | None) -> tuple[AnySolver, int | None]:
    """The cheapest solver that should be accurate, and the steps that it has time for."""
    (n, k), graph = model.shape, model.cliques.graph
    grid = as_grid(graph) if model.cliques.arity == 2 and 1 < k <= _FEW_STATES else None
    compressed = BoundaryMPS(max(32 // k, 12))
    if grid is not None and grid.shape[1] * math.log2(k) > _THIN_GRID:
        return compressed, None
    exact = affordable_exact(model, seconds)
    if exact and (grid is None or not exact.cost(model)[1]):
        return exact, None
    if grid is not None:
        return compressed, None
    if n > _MELTABLE and _suits_buckets(model):
        return MiniBuckets(), None
    return _for_any_graph(model, seconds)


def _for_any_graph(model: Model, seconds: float | None) -> tuple[AnySolver, int | None]:
    n, k = model.shape
    tempering, reads = Tempering(), max(len(model.cliques.members) / 4, n)
    lanes = tempering.rungs_for(n, k) * tempering.chains
    step = lanes * reads * (_SPIN if model.is_spin_model else k * _STATE)
    # With less time than it needs, it still beats BP on a frustrated model, and says how far.
    if _FEWEST_STEPS * step > 4 * max(seconds or 0, _PATIENCE):
        return BeliefPropagation(), None
    steps = min(max(int(_PATIENCE / step), _FEWEST_STEPS), tempering.default_steps)
    return tempering, steps if seconds is None else None


def affordable_exact(model: Model, seconds: float | None, slowness: float = 1) -> Exact | None:
    """Exact inference, if it fits in the memory and the time. A few seconds are always allowed."""
    work = max(_PATIENCE if seconds is None else seconds, 3) / _ENTRY / slowness
    traced = model.batch_shape or is_traced([model])
    # In powers of two, so that nearby budgets share a plan.
    exact = Exact(_TRACED_MEMORY if traced else Exact().memory, 2.0 ** round(math.log2(work)))
    return exact if exact.fits(model) and exact.cost(model)[0] <= exact.work else None


def second_choice(
    model: Model, first: AnySolver, status: Status, clock: Clock | None
) -> tuple[AnySolver, int | None] | None:
    """What to try after the first choice has ended in this way, if anything."""
    if isinstance(first, MiniBuckets) and status == Status.INFEASIBLE:
        return _for_any_graph(model, clock.left() if clock else None)
    in_time = not clock or clock.left() > clock.seconds / 2
    if isinstance(first, BoundaryMPS) and status == Status.RUNS_DISAGREE and in_time:
        return BoundaryMPS(2 * first.bond), None
    return None


def for_assignment(
    model: Model, steps: int | None, seconds: float | None
) -> list[tuple[AnySolver, int | None]]:
    """Solvers to run in turn, each from the last one's assignment; and their own steps."""
    if exact := affordable_exact(model, seconds, _MAXIMA):
        return [(exact, None)]
    if _suits_buckets(model):
        return [(BeamSearch(12), None), (CoalitionResponse(width=10), steps)]
    stacks = layout(model.cliques.graph, sequential=True).stacks
    slots = sum(stack.blocks * _BLOCK + stack.links.size for stack in stacks)
    pace = 1 / _SLOT / slots / (1 if model.is_spin_model else 2 * model.shape[1])
    longest = pace * (_PATIENCE if seconds is None else seconds / 16)
    rounds = steps or max(pace * _SEARCH, min(_ROUNDS, longest), 30)
    # The rounds are shared out among runs that grow longer. Dense models gain more from many.
    shortest = _ROUNDS / (64 if is_dense(model.shape, model.cliques.scopes) else 2)
    runs = max(int(rounds / shortest) - 1, 1)
    search = Recombination(rounds=max(rounds / runs / (1 + (runs - 1) / 16), 1))
    return [(search, runs if steps or seconds is None else None)]


def _suits_buckets(model: Model) -> bool:
    """Whether it has hard zeros, and is sparse enough for thin tables to hold most of it."""
    (n, k), links = model.shape, len(model.cliques.graph.links)
    return model.hard and k <= 32 and n <= _PLANNABLE and links <= _SPARSE * n
