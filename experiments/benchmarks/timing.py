"""Clocks: for calls that have been compiled, and for first calls in a fresh process."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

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


def command(*arguments: object, check: bool = True) -> tuple[float, str]:
    """The seconds that `jgt` takes as a whole process with no cache, and what it prints."""
    line = [sys.executable, "-m", "jgt", *map(str, arguments)]
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    return timed(
        lambda: subprocess.run(line, capture_output=True, text=True, check=check, env=cold).stdout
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
