"""The other tools on models with k states. What they build is outside the clock."""

import itertools
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np

from experiments.benchmarks.workloads import Run


def pgmax_bp(scopes: np.ndarray, shape: tuple[int, int], steps: int) -> Callable[..., Any]:
    """Sum-product with damping 0.5, as a function from tables and unaries to marginals."""
    # PGMax 0.6.1 reads a module that JAX has removed.
    vars(jax.lib)["xla_bridge"] = types.SimpleNamespace(get_backend=jax.extend.backend.get_backend)
    from pgmax import fgraph, fgroup, infer, vgroup

    (n, k), nodes = shape, vgroup.NDVarArray(num_states=shape[1], shape=shape[:1])
    names = nodes[:n]
    variables, (count, arity) = [[names[i] for i in scope] for scope in scopes], scopes.shape
    if arity == 2:
        factors = fgroup.PairwiseFactorGroup(variables, np.zeros((count, k, k)))
    else:
        entries = np.array(list(np.ndindex((k,) * arity)))
        factors = fgroup.EnumFactorGroup(variables, entries, np.zeros((count, len(entries))))
    graph = fgraph.FactorGraph(variable_groups=nodes)
    graph.add_factors(factors)
    bp = infer.build_inferer(graph.bp_state, backend="bp")

    def marginals(tables: jax.Array, unaries: jax.Array) -> Any:
        logs = {factors: tables if arity == 2 else tables.reshape(count, -1)}
        start = bp.init(log_potentials_updates=logs, evidence_updates={nodes: unaries})
        arrays = bp.run(start, num_iters=steps, damping=0.5, temperature=1.0)
        return infer.get_marginals(bp.get_beliefs(arrays))[nodes]

    return marginals


def colour_classes(scopes: np.ndarray, n: int) -> list[np.ndarray]:
    """Sets of variables that share no scope: two, if the graph is bipartite."""
    import networkx

    graph = networkx.empty_graph(n)
    graph.add_edges_from(x for scope in scopes.tolist() for x in itertools.combinations(scope, 2))
    colours = networkx.greedy_color(graph, "connected_sequential_bfs")
    each = np.array([colours[node] for node in range(n)])
    return [np.flatnonzero(each == colour) for colour in np.unique(each)]


def thrml_categorical(scopes: Any, tables: Any, unaries: Any, steps: int) -> Run:
    """Block Gibbs. It stores the samples, which are then counted."""
    import thrml
    from thrml.models import discrete_ebm as ebm

    (n, k), key = unaries.shape, jax.random.key(0)
    nodes = [thrml.CategoricalNode() for _ in range(n)]

    def block(numbers: Iterable[int]) -> Any:
        return thrml.Block([nodes[i] for i in numbers])

    blocks = list(map(block, colour_classes(scopes, n)))
    factors = [
        ebm.CategoricalEBMFactor([block(range(n))], jnp.asarray(unaries)),
        ebm.SquareCategoricalEBMFactor(list(map(block, scopes.T)), jnp.asarray(tables)),
    ]
    rules = [ebm.CategoricalGibbsConditional(k)] * len(blocks)
    program = thrml.FactorSamplingProgram(thrml.BlockGibbsSpec(blocks, []), rules, factors, [])
    schedule = thrml.SamplingSchedule(n_warmup=0, n_samples=steps, steps_per_sample=1)
    start, every = [jnp.zeros(len(free), jnp.uint8) for free in blocks], [block(range(n))]
    draw = jax.jit(lambda key: thrml.sample_states(key, program, schedule, start, [], every)[0])
    return lambda: draw(key)


def pyagrum_marginals(
    sizes: Sequence[int], factors: Iterable[tuple[Any, Any]], evidence: Mapping[int, int]
) -> Run:
    """Shafer-Shenoy. It takes one factor a scope, and each needs mean 1 against overflow."""
    import pyagrum

    merged: dict[tuple[int, ...], np.ndarray] = {}
    for scope, logs in factors:
        ordered = tuple(sorted(map(int, scope)))
        merged[ordered] = merged.get(ordered, 0) + np.transpose(logs, np.argsort(scope))
    field, names = pyagrum.MarkovRandomField(), list(map(str, range(len(sizes))))
    for name, size in zip(names, sizes, strict=True):
        field.add(pyagrum.RangeVariable(name, "", 0, int(size) - 1))
    field.beginTopologyTransformation()
    for scope, logs in merged.items():
        factor, values = field.addFactor([names[v] for v in scope]), np.exp(logs.astype(float))
        values = values.transpose([scope.index(int(name)) for name in reversed(factor.names)])
        factor.fillWith((values / values.mean()).ravel().tolist())
    field.endTopologyTransformation()

    def run() -> list[list[float]]:
        inference = pyagrum.ShaferShenoyMRFInference(field)
        inference.setEvidence({names[v]: state for v, state in evidence.items()})
        inference.makeInference()
        return [inference.posterior(name).tolist() for name in names]

    return run
