"""Clocks: for calls that have been compiled, and for first calls in a fresh process."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import jax

import jgt
from experiments.benchmarks.workloads import Run, grids


def best_times(runs: Mapping[str, Run], repeats: int) -> dict[str, float]:
    """The least seconds for each run, after a first call. They take turns, to share the noise."""
    rounds = [{name: timed(run)[0] for name, run in runs.items()} for _ in range(1 + repeats)]
    return {name: min(times[name] for times in rounds[1:]) for name in runs}


def timed(run: Run) -> tuple[float, Any]:
    """The seconds of one call, and its result."""
    began = time.perf_counter()
    result = jax.block_until_ready(run())
    return time.perf_counter() - began, result


class Costs(NamedTuple):
    """The seconds of a first call: for building, planning and tracing; for XLA; and for a run."""

    build: float
    compile: float
    run: float


def costs_of(run: Run) -> Costs:
    """From a first call and the faster of two more. It needs a process of its own."""
    stages, spent = ("jaxpr_to_mlir_module_duration", "backend_compile_duration"), []

    def listen(event: str, duration_secs: float, **kwargs: Any) -> None:
        spent.append(duration_secs * event.endswith(stages))

    jax.monitoring.register_event_duration_secs_listener(listen)
    first, compiling, again = timed(run)[0], sum(spent), min(timed(run)[0] for _ in "12")
    return Costs(max(first - compiling - again, 0), compiling, again)


def command(*arguments: object, check: bool = True, cache: str = "") -> tuple[float, str]:
    """The seconds that `jgt` takes as a whole process, and what it prints.

    It keeps compiled programs only if it is given a folder for its `cache`.
    """
    line = [sys.executable, "-m", "jgt", *map(str, arguments)]
    env = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": str(bool(cache)), "XDG_CACHE_HOME": cache}
    return timed(
        lambda: subprocess.run(line, capture_output=True, text=True, check=check, env=env).stdout
    )


def in_new_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """A function's result, and the peak bytes of the process that found it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    # Linux counts the peak in units of 1,024 bytes.
    return function(*arguments), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def first_call(side: int, solver: str, steps: int | None) -> tuple[float, float]:
    """The seconds to build and solve one grid in a new process, and that process's peak bytes."""
    return in_new_process(_first_call, side, solver, steps)


def _first_call(side: int, solver: str, steps: int | None) -> float:
    edges, (weights,), (biases,) = grids(side, 1)
    return timed(
        lambda: jgt.solve(
            jgt.ising(edges, weights, biases), solver, key=jax.random.key(0), steps=steps
        )
    )[0]
