"""A sweep in a process of its own: `worker.py OUTPUT FOLDER [PORT RANK]`."""

import sys

import jax
import numpy as np

import jgt


def run(folder=None, **options):
    random, edges = np.random.default_rng(0), jgt.grid_edges(3)
    models = [jgt.ising(edges, random.normal(size=12), random.normal(size=9)) for _ in range(7)]
    grid, key = {"step_size": [0.1, 0.3]}, jax.random.key(1)
    return jgt.sweep(
        models, "mw_er", grid=grid, seeds=3, key=key, steps=50, folder=folder, **options
    )


if __name__ == "__main__":
    output, folder, *cluster = sys.argv[1:]
    if cluster:
        jax.distributed.initialize(f"127.0.0.1:{cluster[0]}", 2, int(cluster[1]))
    np.savez(output, devices=jax.device_count(), marginals=run(folder, chunk=8)["mw_er"].marginals)
