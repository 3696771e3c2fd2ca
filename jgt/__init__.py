"""Inference in Markov random fields as learning in games, in JAX."""

from jgt.api import SOLVERS, solve
from jgt.dynamics.baseline import Baseline
from jgt.dynamics.best_response import BestResponse
from jgt.dynamics.gibbs import Gibbs
from jgt.dynamics.mean_field import MeanField
from jgt.dynamics.multiplicative_weights import MultiplicativeWeights
from jgt.dynamics.regret_matching import RegretMatching
from jgt.dynamics.rule import MixedRule
from jgt.dynamics.sampled import SampledRule
from jgt.dynamics.swap_regret import SwapRegret
from jgt.dynamics.turns import Turn
from jgt.engine.solution import Estimate, History, Solution, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.game import Game, Payoffs
from jgt.games.simplex import logit_response
from jgt.graph.forests import maximum_spanning_tree
from jgt.graph.graph import Graph, grid_edges
from jgt.inference.belief_propagation import BeliefPropagation, TreeReweighted
from jgt.inference.exact import Exact, TooWideError
from jgt.inference.tree_map import map_on_tree
from jgt.inference.tree_play import TreePlay
from jgt.io.files import read
from jgt.io.uai import FormatError
from jgt.models.generators import random_grid
from jgt.models.ising import Ising, ising, ising_from_matrix, ising_grid, stack

__all__ = [
    "SOLVERS",
    "Baseline",
    "BeliefPropagation",
    "BestResponse",
    "Estimate",
    "Exact",
    "FormatError",
    "Game",
    "Gibbs",
    "Graph",
    "History",
    "Info",
    "Ising",
    "MeanField",
    "MixedRule",
    "MultiplicativeWeights",
    "Payoffs",
    "RegretMatching",
    "SampledRule",
    "Solution",
    "Solver",
    "Status",
    "SwapRegret",
    "TooWideError",
    "TreePlay",
    "TreeReweighted",
    "Turn",
    "grid_edges",
    "ising",
    "ising_from_matrix",
    "ising_grid",
    "logit_response",
    "map_on_tree",
    "maximum_spanning_tree",
    "pytree",
    "random_grid",
    "read",
    "solve",
    "stack",
    "static",
]
