"""A solver's runs, a chunk at a time, on all devices."""

import collections
import dataclasses
import functools
import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jgt.api.marginals import solve
from jgt.engine.driver import AnySolver
from jgt.engine.solver import DirectSolver
from jgt.models.model import Model
from jgt.sweeps.design import Part

Columns = dict[str, np.ndarray]

_ALWAYS = "log_z", "error", "status", "steps", "residual"
# A run needs about this many times the bytes of its model and its solution.
_WORKING_COPIES = 4
# On a CPU these lengths fill its vectors, the best first. A longer chunk would leave the cache.
_CPU_LENGTHS = 32, 40, 24, 48, 56, 64, 8, 4, 2, 1


class Program:
    """One solver's runs, which are compiled once for a chunk of a fixed size."""

    def __init__(
        self, models: Model, part: Part, key: jax.Array, keep: tuple[str, ...], memory: float
    ) -> None:
        self.models, self.part, self.memory = models, part, memory
        self.key = np.asarray(jax.random.key_data(key))
        self.options = _Options(part.steps, part.tol, keep, jax.random.key_impl(key))
        one = jax.tree.map(lambda x: x[0], self._inputs(np.zeros(1, int)))
        solution = _solution.eval_shape(self.options, part.solver, self.key, one)
        self.blank = _columns(solution, keep)
        """The shape and type of each result of one run."""
        leaves = jax.tree.leaves((one, solution))
        self.bytes = _WORKING_COPIES * sum(x.size * x.dtype.itemsize for x in leaves)
        if self.bytes > memory:
            raise ValueError(
                f"one run of {part.label} needs about {self.bytes:.1e} bytes, "
                f"over the memory of {memory:.1e}"
            )

    def run(self, runs: np.ndarray, chunk: int | None) -> Iterator[tuple[np.ndarray, Columns]]:
        """The results of the runs with these numbers, chunk after chunk."""
        devices = jax.devices()
        on_cpu = devices[0].platform == "cpu"
        # XLA gives a small kernel one core, so a lone CPU device gets several chunks at once.
        workers = _cores() if on_cpu and len(devices) == 1 else 1
        workers = min(workers, int(self.memory // self.bytes))
        longest = int(self.memory // self.bytes // workers)
        each = _length(-(-len(runs) // (len(devices) * workers)), longest, on_cpu)
        size = len(devices) * (-(-chunk // len(devices)) if chunk else each)
        sharding = NamedSharding(Mesh(devices, ["runs"]), PartitionSpec("runs"))
        shared = NamedSharding(sharding.mesh, PartitionSpec())
        solver, key = _placed((self.part.solver, self.key), shared)

        def inputs(numbers: np.ndarray) -> Any:
            return _placed(self._inputs(np.resize(numbers, size)), sharding)

        compiled = _chunk.lower(self.options, sharding, solver, key, inputs(runs[:1])).compile()
        # A direct solver's tables are in no state, so only the compiler knows their size.
        if isinstance(solver, DirectSolver) and (usage := compiled.memory_analysis()):
            workers = int(np.clip(self.memory // (usage.temp_size_in_bytes + 1), 1, workers))

        def compute(numbers: np.ndarray, arguments: Any) -> tuple[np.ndarray, Columns]:
            columns = compiled(solver, key, arguments)
            if jax.process_count() > 1:
                columns = multihost_utils.process_allgather(columns, tiled=True)
            return numbers, {name: np.asarray(x)[: len(numbers)] for name, x in columns.items()}

        pieces = np.split(runs, range(size, len(runs), size))
        if workers == 1:
            yield from (compute(numbers, inputs(numbers)) for numbers in pieces)
            return
        pool = ThreadPoolExecutor(workers)
        waiting: collections.deque[Future[tuple[np.ndarray, Columns]]] = collections.deque()
        try:
            for numbers in pieces:
                waiting.append(pool.submit(compute, numbers, inputs(numbers)))
                if len(waiting) > workers:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _inputs(self, runs: np.ndarray) -> Any:
        """The model, the settings, and the numbers of the model and the seed, of each run."""
        model, point, seed = np.unravel_index(runs, self.part.shape)
        settings = {name: values[point] for name, values in self.part.settings.items()}
        models = jax.tree.map(lambda leaf: leaf[model], self.models)
        return models, settings, np.stack([model, seed], axis=1).astype(np.uint32)


@dataclasses.dataclass(frozen=True)
class _Options:
    steps: int | None
    tol: float | None
    keep: tuple[str, ...]
    generator: Any


@functools.partial(jax.jit, static_argnums=0)
def _solution(options: _Options, solver: AnySolver, key: jax.Array, inputs: Any) -> Any:
    model, settings, numbers = inputs
    key = jax.random.wrap_key_data(key, impl=options.generator)
    key = jax.random.fold_in(jax.random.fold_in(key, numbers[0]), numbers[1])
    solver = dataclasses.replace(solver, **settings) if settings else solver
    return solve(model, solver, key=key, steps=options.steps, tol=options.tol)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _chunk(
    options: _Options, sharding: NamedSharding, solver: AnySolver, key: jax.Array, inputs: Any
) -> Any:
    def share(solver: AnySolver, key: jax.Array, inputs: Any) -> Any:
        return _columns(
            jax.vmap(lambda run: _solution(options, solver, key, run))(inputs), options.keep
        )

    # Each device runs its own loop, so none waits for another's runs to converge.
    specs = PartitionSpec(), PartitionSpec(), sharding.spec
    spread = jax.shard_map(
        share, mesh=sharding.mesh, in_specs=specs, out_specs=sharding.spec, check_vma=False
    )
    return spread(solver, key, inputs)


def _columns(solution: Any, keep: tuple[str, ...]) -> dict[str, Any]:
    found = {name: jax.tree.leaves(getattr(solution, name)) for name in (*_ALWAYS, *keep)}
    return {name: leaves[0] for name, leaves in found.items() if leaves}


def _placed(tree: Any, sharding: NamedSharding) -> Any:
    """Arrays that every process holds whole, with each device's part put on it."""

    def place(leaf: Any) -> jax.Array:
        array = np.asarray(leaf, jax.dtypes.result_type(leaf))
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(place, tree)


def _length(runs: int, longest: int, on_cpu: bool) -> int:
    """How many of a worker's runs to take at a time, so that its last chunk wastes little."""
    if not on_cpu:
        return math.ceil(runs / math.ceil(runs / longest))
    # A short chunk costs more for each run. Within 3%, the order above decides.
    costs = {n: math.ceil(runs / n) * (max(n, 3) + (n < 24)) for n in _CPU_LENGTHS if n <= longest}
    return next(n for n, cost in costs.items() if cost <= 1.03 * min(costs.values()))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
