"""The other tools, each set up to do the same work as jgt on a batch of Ising models.

Every function builds what its tool needs, outside the clock, and returns a call that does
the work and gives P(+1) for each model and spin.
"""

import types
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from experiments.benchmarks.workloads import Batch, Run, over_models


def pgmax_bp(batch: Batch, steps: int) -> Run:
    """Sum-product with damping 0.5."""
    # PGMax 0.6.1 reads a module that JAX has removed.
    bridge = types.SimpleNamespace(get_backend=jax.extend.backend.get_backend)
    vars(jax.lib)["xla_bridge"] = bridge
    from pgmax import fgraph, fgroup, infer, vgroup

    spins = vgroup.NDVarArray(num_states=2, shape=batch.biases.shape[1:])
    names = spins[:]
    factors = fgroup.PairwiseFactorGroup(
        variables_for_factors=[[names[i], names[j]] for i, j in batch.edges],
        log_potential_matrix=np.zeros((len(batch.edges), 2, 2)),
    )
    graph = fgraph.FactorGraph(variable_groups=spins)
    graph.add_factors(factors)
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    signs = np.array([-1.0, 1.0])

    def one(weights: jax.Array, biases: jax.Array) -> Any:
        arrays = bp.init(
            log_potentials_updates={factors: weights[:, None, None] * np.outer(signs, signs)},
            evidence_updates={spins: biases[:, None] * signs},
        )
        arrays = bp.run(arrays, num_iters=steps, damping=0.5, temperature=1.0)
        return infer.get_marginals(bp.get_beliefs(arrays))[spins][:, 1]

    return over_models(one, batch.weights, batch.biases)


def thrml_gibbs(batch: Batch, steps: int) -> Run:
    """Block Gibbs over the two colours of a bipartite graph, with running marginals."""
    import thrml
    from thrml.models import ising

    n = batch.biases.shape[1]
    order, parents = scipy.sparse.csgraph.breadth_first_order(_matrix(batch, 0), 0, directed=False)
    depth = np.zeros(n, int)
    for node in order[1:]:
        depth[node] = depth[parents[node]] + 1
    nodes = [thrml.SpinNode() for _ in range(n)]
    edges = [(nodes[i], nodes[j]) for i, j in batch.edges]
    blocks = [thrml.Block([nodes[i] for i in np.flatnonzero(depth % 2 == c)]) for c in (0, 1)]
    schedule = thrml.SamplingSchedule(n_warmup=0, n_samples=steps, steps_per_sample=1)
    observer = thrml.MomentAccumulatorObserver([[(node,) for node in nodes]])

    def one(weights: jax.Array, biases: jax.Array, key: jax.Array) -> Any:
        model = ising.IsingEBM(nodes, edges, biases, weights, jnp.array(1.0))
        program = ising.IsingSamplingProgram(model, blocks, clamped_blocks=[])
        start = ising.hinton_init(key, model, blocks, ())
        (counts,), _ = thrml.sample_with_observation(
            key, program, schedule, start, [], observer.init(), observer
        )
        return counts / steps

    keys = jax.random.split(jax.random.key(0), len(batch.biases))
    return over_models(one, batch.weights, batch.biases, keys)


def dwave_gibbs(batch: Batch, steps: int) -> Run:
    """Gibbs sweeps at temperature 1. It keeps no marginals, so this gives the last state."""
    from dwave.samplers import SimulatedAnnealingSampler

    models = _quadratic_models(batch)
    options = {
        "beta_schedule_type": "custom",
        "beta_schedule": [1.0],
        "num_sweeps_per_beta": steps,
        "proposal_acceptance_criteria": "Gibbs",
    }
    sampler = SimulatedAnnealingSampler()
    return lambda: [sampler.sample(model, **options).record.sample[0] > 0 for model in models]


def dwave_exact(batch: Batch) -> Run:
    """Tree decomposition with its own min-fill order, which is faster than row by row."""
    from dwave.samplers import TreeDecompositionSampler

    models = _quadratic_models(batch)
    spins = range(batch.biases.shape[1])
    sampler = TreeDecompositionSampler()

    def one(model: Any) -> list[float]:
        info = sampler.sample(model, beta=1.0).info
        return [info["variable_marginals"][i] for i in spins]

    return lambda: [one(model) for model in models]


def pyagrum_exact(batch: Batch) -> Run:
    """Shafer-Shenoy on the first model, with each factor scaled to mean 1 against overflow."""
    import pyagrum

    field = pyagrum.MarkovRandomField()
    names = [str(i) for i in range(batch.biases.shape[1])]
    for name in names:
        field.add(name, 2)
    scopes = [[name] for name in names] + [[names[i], names[j]] for i, j in batch.edges]
    tables = [[-b, b] for b in batch.biases[0]] + [[w, -w, -w, w] for w in batch.weights[0]]
    field.beginTopologyTransformation()
    for scope, table in zip(scopes, tables, strict=True):
        values = np.exp(np.array(table, float))
        field.addFactor(scope).fillWith((values / values.mean()).tolist())
    field.endTopologyTransformation()

    def run() -> list[list[float]]:
        inference = pyagrum.ShaferShenoyMRFInference(field)
        inference.makeInference()
        return [[inference.posterior(name)[1] for name in names]]

    return run


def scipy_trees(batch: Batch) -> Run:
    """One minimum spanning tree for each model, and nothing else."""
    matrices = [_matrix(batch, index) for index in range(len(batch.biases))]
    return lambda: [scipy.sparse.csgraph.minimum_spanning_tree(matrix) for matrix in matrices]


def _matrix(batch: Batch, index: int) -> scipy.sparse.csr_array:
    n = batch.biases.shape[1]
    entries = batch.weights[index].astype(float), tuple(batch.edges.T.astype(np.int32))
    return scipy.sparse.csr_array(entries, shape=(n, n))


def _quadratic_models(batch: Batch) -> list[Any]:
    """The models for dimod, which minimises energy: every sign flips."""
    import dimod

    build = dimod.BinaryQuadraticModel.from_numpy_vectors
    return [
        build(-biases.astype(float), (*batch.edges.T, -weights.astype(float)), 0.0, "SPIN")
        for weights, biases in zip(batch.weights, batch.biases, strict=True)
    ]
