"""The other tools, each set up to do the same work as jgt on a batch of Ising models.

Every function builds what its tool needs, outside the clock, and returns a call that does
the work and gives P(+1) for each model and spin.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
import scipy.sparse.csgraph

from experiments.benchmarks import factor_peers
from experiments.benchmarks.workloads import Batch, Run, over_models


def pgmax_bp(batch: Batch, steps: int) -> Run:
    """Sum-product with damping 0.5."""
    bp = factor_peers.pgmax_bp(batch.edges, (batch.biases.shape[1], 2), steps)
    signs = np.array([-1.0, 1.0])

    def one(weights: jax.Array, biases: jax.Array) -> Any:
        return bp(weights[:, None, None] * np.outer(signs, signs), biases[:, None] * signs)[:, 1]

    return over_models(one, batch.weights, batch.biases)


def thrml_gibbs(batch: Batch, steps: int) -> Run:
    """Block Gibbs, with running marginals."""
    import thrml
    from thrml.models import ising

    n = batch.biases.shape[1]
    nodes = [thrml.SpinNode() for _ in range(n)]
    edges = [(nodes[i], nodes[j]) for i, j in batch.edges]
    classes = factor_peers.colour_classes(batch.edges, n)
    blocks = [thrml.Block([nodes[i] for i in members]) for members in classes]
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

    models = quadratic_models(batch)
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

    models = quadratic_models(batch)
    spins = range(batch.biases.shape[1])
    sampler = TreeDecompositionSampler()

    def one(model: Any) -> list[float]:
        info = sampler.sample(model, beta=1.0).info
        return [info["variable_marginals"][i] for i in spins]

    return lambda: [one(model) for model in models]


def pyagrum_exact(batch: Batch) -> Run:
    """Shafer-Shenoy on the first model."""
    sizes = [2] * batch.biases.shape[1]
    tables = batch.weights[0, :, None, None] * np.array([[1, -1], [-1, 1]])
    factors: list[Any] = [([v], np.array([-b, b])) for v, b in enumerate(batch.biases[0])]
    factors += zip(batch.edges, tables, strict=True)
    run = factor_peers.pyagrum_marginals(sizes, factors, {})
    return lambda: [[row[1] for row in run()]]


def scipy_trees(batch: Batch) -> Run:
    """One minimum spanning tree for each model, and nothing else."""
    matrices = [_matrix(batch, index) for index in range(len(batch.biases))]
    return lambda: [scipy.sparse.csgraph.minimum_spanning_tree(matrix) for matrix in matrices]


def _matrix(batch: Batch, index: int) -> scipy.sparse.csr_array:
    n = batch.biases.shape[1]
    entries = batch.weights[index].astype(float), tuple(batch.edges.T.astype(np.int32))
    return scipy.sparse.csr_array(entries, shape=(n, n))


def quadratic_models(batch: Batch) -> list[Any]:
    """The models for dimod, which minimises energy: every sign flips."""
    import dimod

    build = dimod.BinaryQuadraticModel.from_numpy_vectors
    return [
        build(-biases.astype(float), (*batch.edges.T, -weights.astype(float)), 0.0, "SPIN")
        for weights, biases in zip(batch.weights, batch.biases, strict=True)
    ]
