"""The names of the solvers."""

from typing import Any

import jax

from jgt.api.choice import for_marginals
from jgt.dynamics.anneal import Anneal
from jgt.dynamics.baseline import Baseline
from jgt.dynamics.best_response import BestResponse
from jgt.dynamics.fictitious_play import FictitiousPlay, SmoothFictitiousPlay
from jgt.dynamics.gibbs import Gibbs
from jgt.dynamics.gradient_play import GradientPlay
from jgt.dynamics.mean_field import MeanField
from jgt.dynamics.multiplicative_weights import MultiplicativeWeights
from jgt.dynamics.optimistic_weights import OptimisticWeights
from jgt.dynamics.predictive_matching import PredictiveRegretMatching
from jgt.dynamics.regret_matching import RegretMatching
from jgt.dynamics.replicator import Replicator
from jgt.dynamics.swap_regret import SwapRegret
from jgt.dynamics.tempering import Tempering
from jgt.engine.driver import AnySolver
from jgt.engine.solver import Solver
from jgt.inference.beam_search import BeamSearch
from jgt.inference.belief_propagation import BeliefPropagation, TreeReweighted
from jgt.inference.boundary_mps import BoundaryMPS
from jgt.inference.coalitions import CoalitionResponse, Coalitions
from jgt.inference.exact import Exact
from jgt.inference.max_product import MaxProduct
from jgt.inference.mini_buckets import MiniBuckets
from jgt.inference.recombination import Recombination
from jgt.inference.tree_play import TreePlay
from jgt.models.model import Model
from jgt.succinct.game import SuccinctGame

SOLVERS: dict[str, AnySolver] = {
    solver.name: solver
    for solver in (
        Exact(),
        Baseline(),
        MeanField(),
        BeliefPropagation(),
        TreeReweighted(),
        Gibbs(),
        BestResponse(),
        RegretMatching(),
        MultiplicativeWeights(),
        MultiplicativeWeights(0.01),
        SwapRegret(),
        SwapRegret(0.01),
        TreePlay("ce"),
        TreePlay("msne"),
        MaxProduct(),
        Anneal(),
        Recombination(),
        Tempering(),
        BoundaryMPS(),
        MiniBuckets(),
        BeamSearch(),
        Coalitions(),
        CoalitionResponse(),
        Replicator(),
        FictitiousPlay(),
        SmoothFictitiousPlay(),
        OptimisticWeights(),
        PredictiveRegretMatching(),
        GradientPlay(),
    )
}
"""The solver that each name stands for."""


def choose(model: Any, solver: AnySolver | str | None) -> AnySolver:
    """The solver that was asked for, or for None the automatic choice for marginals."""
    if not hasattr(model, "batch_shape"):
        raise TypeError(f"expected a model, such as jgt.ising makes, not {type(model).__name__}")
    is_model = isinstance(model, Model)
    if solver is None and is_model:
        return for_marginals(model, None)[0]
    chosen = SOLVERS["omw"] if solver is None else named(solver)
    if chosen.needs_model and not is_model:
        raise ValueError(
            f"{chosen.name} needs a model, not a game; use a learning rule, nash or correlated"
        )
    # Rules need two actions, and a model with only one assignment needs no rule.
    trivial = isinstance(model, Model | SuccinctGame) and model.shape[1] == 1
    if trivial and not is_model:
        raise ValueError("no player has a choice, so there is nothing to learn")
    return Exact() if trivial and not isinstance(chosen, Exact) else chosen


def named(solver: AnySolver | str) -> AnySolver:
    """A solver, given itself or its name."""
    if not isinstance(solver, Solver) and (not isinstance(solver, str) or solver not in SOLVERS):
        raise ValueError(
            f"unknown solver {solver!r}; give an instance or one of: {' '.join(SOLVERS)}"
        )
    return solver if isinstance(solver, Solver) else SOLVERS[solver]


def require_model(model: Any, caller: str) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"{caller} takes a model, not a {type(model).__name__}")


def keys_for(model: Any, key: jax.Array | None) -> jax.Array | None:
    """A key for each model of a batch, from one key or from as many."""
    if key is not None and jax.random.key_data(key).ndim == 1:
        return jax.random.split(key, model.batch_shape[0])
    return key
