"""Clocks: for calls that have been compiled, and for first calls in a fresh process."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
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


def command(*arguments: object) -> tuple[float, str]:
    """The seconds that `jgt` takes as a whole process, and what it prints."""
    line = [sys.executable, "-m", "jgt", *map(str, arguments)]
    return timed(lambda: subprocess.run(line, capture_output=True, text=True, check=True).stdout)


def first_call(side: int, solver: str, steps: int | None) -> tuple[float, float]:
    """The seconds to build and solve one grid in a new process, and that process's peak bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_first_call, side, solver, steps).result()


def _first_call(side: int, solver: str, steps: int | None) -> tuple[float, float]:
    (edges, weights, biases), began = grids(side, 1), time.perf_counter()
    model = jgt.ising(edges, weights[0], biases[0])
    jax.block_until_ready(jgt.solve(model, solver, key=jax.random.key(0), steps=steps))
    # Linux counts the peak in units of 1,024 bytes.
    return time.perf_counter() - began, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
