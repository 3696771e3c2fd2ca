"""Section 4.2: denoising MNIST digits. It resumes if it is stopped."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import jgt
from experiments import mnist
from experiments.options import markdown, parser_for, run
from experiments.thesis import claims, figures
from experiments.thesis.grids import SOLVERS, VARIANTS
from experiments.thesis.statistics import HEADER

SIDE = 28
_STEPS = dict.fromkeys(["bp", "nr", *VARIANTS], 10**4) | {"trw": 10**5, "gs": 10**5, "mf": 10**6}
_NOISES = 0.05, 0.1, 0.15, 0.25


class Case(NamedTuple):
    """The noise p, a factor on the weights, and whether only ones are seen."""

    noise: float
    factor: int = 1
    ones: bool = False

    def __str__(self) -> str:
        return f"p = {self.noise}" + ", doubled" * (self.factor == 2) + ", ones" * self.ones


CASES = [
    Case(0.05),
    Case(0.05, ones=True),
    *(Case(p) for p in (*_NOISES[1:], 0.5)),
    *(Case(p, 2) for p in _NOISES),
]


def spins_of(images: np.ndarray) -> np.ndarray:
    """(m, n) spins, with +1 for a pixel that is at least half white."""
    return np.where(images.reshape(len(images), -1) >= 128, np.int8(1), np.int8(-1))


def prior(spins: np.ndarray, side: int = SIDE) -> jgt.Ising:
    """The mean spins and the mean products of neighbours, scaled so that the largest bias is 1."""
    edges, biases = jgt.grid_edges(side), spins.mean(axis=0)
    weights = (spins[:, edges[:, 0]] * spins[:, edges[:, 1]]).mean(axis=0)
    return jgt.ising(edges, weights / np.abs(biases).max(), biases / np.abs(biases).max())


def posterior(model: jgt.Ising, noisy: np.ndarray, case: Case) -> jgt.Ising:
    """The prior with an image's evidence, scaled again."""
    biases = np.asarray(model.biases) + noisy * np.log((1 - case.noise) / case.noise) / 2
    scale = np.abs(biases).max()
    return model.replace(
        weights=case.factor * np.asarray(model.weights) / scale, biases=biases / scale
    )


def _mismatch(marginals: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """One minus Dice's overlap of the white with the clean digit; 1 for a black picture."""
    white, ink = marginals[..., 1], digits > 0
    return np.asarray(1 - 2 * (white * ink).sum(axis=-1) / (white + ink).sum(axis=-1))


def study(options: argparse.Namespace) -> None:
    data, random, folder = mnist.load(options.data), np.random.default_rng(0), options.output
    count = 2 if options.quick else 100
    priors, chosen = {}, {}
    for ones in (False, True):
        (train, test) = (spins_of(x[(y == 1) | (not ones)]) for x, y in data)
        priors[ones], chosen[ones] = prior(train), random.choice(test, count, replace=False)
    flips = random.random((count, SIDE**2))
    clean = np.array([chosen[case.ones] for case in CASES])
    noisy = clean * np.array([np.where(flips < case.noise, -1, 1) for case in CASES])
    models = {
        str(case): jgt.stack(posterior(priors[case.ones], image, case) for image in images)
        for case, images in zip(CASES, noisy, strict=True)
    }
    steps = dict.fromkeys(_STEPS, 100) if options.quick else _STEPS
    runs = jgt.sweep(models, SOLVERS, key=jax.random.key(0), steps=steps, folder=folder / "runs")
    near_exact = jgt.sweep(
        models, jgt.BoundaryMPS(8), key=jax.random.key(0), folder=folder / "truth"
    )
    runs.to_csv(folder / "runs.csv", truth="gs")

    def by_case(errors: dict[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
        return {c: {s: x[i].ravel() for s, x in errors.items()} for i, c in enumerate(models)}

    errors = by_case(runs.errors("gs"))
    mismatches = by_case({s: _mismatch(x.marginals[:, :, 0], clean) for s, x in runs.items()})
    order, hardest = claims.RANKING.split(), str(CASES[-1])
    for number, case in (("4.12", CASES[0]), ("4.13", CASES[1])):
        each = {solver: errors[str(case)][solver] for solver in order}
        figures.ranking(folder / f"{number}.png", f"MNIST against Gibbs, {case}", each)

    def row(case: Case, image: int = 0) -> dict[str, np.ndarray]:
        at = CASES.index(case), image
        solved = {solver: runs[solver].marginals[at][0] for solver in ("gs", *order[:-1])}
        return {"digit": clean[at] > 0, "noisy": noisy[at] > 0, **solved}

    for number, title, rows in (
        ("4.14", "rising noise", {f"p = {p}": row(Case(p)) for p in _NOISES}),
        ("4.15", "doubled weights", {f"p = {p}": row(Case(p, 2)) for p in _NOISES}),
        ("4.16", "p = 0.5", {f"image {i + 1}": row(Case(0.5), i) for i in range(2)}),
    ):
        figures.pictures(folder / f"{number}.png", f"P(white) on MNIST, {title}", rows, SIDE)
    true = by_case(runs.errors(near_exact["boundary_mps"].marginals[:, :, 0]))
    shown = [str(CASES[0]), str(CASES[1]), str(Case(0.25)), hardest]
    table = [[f"`{s}`", *(f"{true[case][s].mean():.4f}" for case in shown)] for s in ("gs", *order)]
    (folder / "errors.md").write_text(markdown([["Solver", *shown], *table]), encoding="utf-8")
    verdicts = claims.on_digits(errors, mismatches, hardest)
    (folder / "claims.md").write_text(markdown([HEADER, *verdicts]), encoding="utf-8")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__, "digits")
    parser.add_argument("--data", type=Path, help="MNIST's idx files (default: download them)")
    run(parser, study, arguments)


if __name__ == "__main__":
    main()
