"""The public names, which `jgt` itself loads when the first of them is used."""

import jgt.plot as plot
from jgt.api.marginals import solve
from jgt.api.most_likely import Best, most_likely
from jgt.api.samples import sample
from jgt.api.solvers import SOLVERS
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
from jgt.dynamics.rule import MixedRule
from jgt.dynamics.sampled import SampledRule
from jgt.dynamics.swap_regret import SwapRegret
from jgt.dynamics.tempering import Tempering
from jgt.dynamics.turns import Turn
from jgt.engine.solution import Estimate, History, Solution, Status
from jgt.engine.solver import Info, Solver
from jgt.equilibria.correlated import Correlated, correlated
from jgt.equilibria.gaps import gap, regrets
from jgt.equilibria.nash import Equilibrium, nash
from jgt.frozen import pytree, static
from jgt.games.game import Game, Payoffs
from jgt.games.simplex import logit_response
from jgt.graph.forests import maximum_spanning_tree
from jgt.graph.graph import Graph, grid_edges
from jgt.inference.beam_search import BeamSearch
from jgt.inference.belief_propagation import BeliefPropagation, TreeReweighted
from jgt.inference.boundary_mps import BoundaryMPS
from jgt.inference.coalitions import CoalitionResponse, Coalitions
from jgt.inference.exact import Exact, TooWideError
from jgt.inference.max_product import MaxProduct
from jgt.inference.mini_buckets import MiniBuckets
from jgt.inference.recombination import Recombination
from jgt.inference.tree_map import map_on_tree
from jgt.inference.tree_play import TreePlay
from jgt.io.archive import load, save
from jgt.io.converters import from_dimod, from_networkx
from jgt.io.files import read, write
from jgt.io.text import FormatError
from jgt.io.uai_evidence import read_evidence, write_evidence
from jgt.io.uai_results import Result, read_result, write_result
from jgt.labeling.neighbours import knn_graph
from jgt.labeling.relaxation import Consistency, consistency, labeling_game, relax
from jgt.labeling.similarities import similarity_graph
from jgt.labeling.transduction import Transduction, transduce
from jgt.learning.fit import Fit, fit
from jgt.learning.losses import negative_log_likelihood, negative_pseudo_likelihood
from jgt.learning.samples import spins_to_states
from jgt.models.factor_graph import FactorGraph, factor_graph
from jgt.models.generators import random_grid
from jgt.models.ising import Ising, ising, ising_from_matrix, ising_grid
from jgt.models.model import Model, stack
from jgt.models.names import Names
from jgt.models.pairwise import Pairwise, Potts, pairwise, potts
from jgt.models.tables import Tables
from jgt.succinct.game import Labels, SuccinctGame
from jgt.succinct.hypermatrix import graphical, hypermatrix, normal_form, polymatrix
from jgt.succinct.potential import induced_game, induced_model, is_potential
from jgt.succinct.sparse import sparse_game
from jgt.succinct.symmetric import action_counts, symmetric
from jgt.sweeps.results import Runs, Sweep
from jgt.sweeps.store import load_sweep
from jgt.sweeps.sweep import sweep

__all__ = [
    "SOLVERS",
    "Anneal",
    "Baseline",
    "BeamSearch",
    "BeliefPropagation",
    "Best",
    "BestResponse",
    "BoundaryMPS",
    "CoalitionResponse",
    "Coalitions",
    "Consistency",
    "Correlated",
    "Equilibrium",
    "Estimate",
    "Exact",
    "FactorGraph",
    "FictitiousPlay",
    "Fit",
    "FormatError",
    "Game",
    "Gibbs",
    "GradientPlay",
    "Graph",
    "History",
    "Info",
    "Ising",
    "Labels",
    "MaxProduct",
    "MeanField",
    "MiniBuckets",
    "MixedRule",
    "Model",
    "MultiplicativeWeights",
    "Names",
    "OptimisticWeights",
    "Pairwise",
    "Payoffs",
    "Potts",
    "PredictiveRegretMatching",
    "Recombination",
    "RegretMatching",
    "Replicator",
    "Result",
    "Runs",
    "SampledRule",
    "SmoothFictitiousPlay",
    "Solution",
    "Solver",
    "Status",
    "SuccinctGame",
    "SwapRegret",
    "Sweep",
    "Tables",
    "Tempering",
    "TooWideError",
    "Transduction",
    "TreePlay",
    "TreeReweighted",
    "Turn",
    "action_counts",
    "consistency",
    "correlated",
    "factor_graph",
    "fit",
    "from_dimod",
    "from_networkx",
    "gap",
    "graphical",
    "grid_edges",
    "hypermatrix",
    "induced_game",
    "induced_model",
    "is_potential",
    "ising",
    "ising_from_matrix",
    "ising_grid",
    "knn_graph",
    "labeling_game",
    "load",
    "load_sweep",
    "logit_response",
    "map_on_tree",
    "maximum_spanning_tree",
    "most_likely",
    "nash",
    "negative_log_likelihood",
    "negative_pseudo_likelihood",
    "normal_form",
    "pairwise",
    "plot",
    "polymatrix",
    "potts",
    "pytree",
    "random_grid",
    "read",
    "read_evidence",
    "read_result",
    "regrets",
    "relax",
    "sample",
    "save",
    "similarity_graph",
    "solve",
    "sparse_game",
    "spins_to_states",
    "stack",
    "static",
    "sweep",
    "symmetric",
    "transduce",
    "write",
    "write_evidence",
    "write_result",
]
