"""Section 4.1: every solver on 1,270 random grids of each size. It resumes if it is stopped."""

import argparse
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jgt
from experiments.options import markdown, parser_for, run
from experiments.thesis import claims, figures
from experiments.thesis.claims import Q, W
from experiments.thesis.statistics import HEADER, Errors

VARIANTS = "mw_er", "mw_er_cf", "mw_sr", "mw_sr_cf"
SOLVERS: dict[str, Any] = {
    **{name: name for name in ("bl", "mf", "bp")},
    "trw": jgt.TreeReweighted(rho=0.55),
    **{name: name for name in ("gs", "nr", *VARIANTS, "fp_ce")},
}
TREE_PLAYERS = {
    "fp_msne": jgt.TreePlay("msne"),
    "fp_ce (min)": jgt.TreePlay(rule="min"),
    "fp_ce (abs)": jgt.TreePlay(rule="abs"),
}
# Table 4.1. Tree play has its default of 15 rounds.
_STEPS = dict.fromkeys(["bp", "trw", "nr", *VARIANTS], 10**5) | {"mf": 10**6, "gs": 10**6}
_BUDGETS = {
    "fp_ce": (1, 5, 15, 50, 150, 500),
    "trw": (10, 100, 1000, 10**4, 10**5),
    "gs": (100, 1000, 10**4, 10**5, 10**6),
}
_QUICK_BUDGETS = {"fp_ce": (15, 20), "trw": (100,), "gs": (100,)}
_KINDS = "mixed", "attractive", "constant"


class Study:
    """The models of one size, and what the solvers make of them."""

    def __init__(self, side: int, folder: Path, quick: bool) -> None:
        self.side, self.folder, self.quick = side, folder, quick
        many, few = (3, 2) if quick else (50, 5)
        cells = [(kind, w, 0.5, many) for kind in _KINDS[:2] for w in W]
        cells += [("constant", w, q, many if w == 4 else few) for w in W for q in Q]
        listed = [cell[:3] for cell in cells for _ in range(cell[3])]
        self.kind, self.w, self.q = map(np.array, zip(*listed, strict=True))
        for_models, self.key = jax.random.split(jax.random.key(side))
        keys = jax.random.split(for_models, len(listed))

        def drawn(kind: str) -> Any:
            def one(key: jax.Array, w: jax.Array, q: jax.Array) -> jgt.Ising:
                return jgt.random_grid(key, side, kind, w, attraction=q)

            return jax.jit(jax.vmap(one))(*(x[self.kind == kind] for x in (keys, self.w, self.q)))

        self.models = jax.tree.map(lambda *xs: jnp.concatenate(xs), *map(drawn, _KINDS))
        self.runs = jgt.sweep(
            self.models,
            {"exact": "exact", **SOLVERS, **TREE_PLAYERS},
            key=self.key,
            steps=dict.fromkeys(_STEPS, 100) if quick else _STEPS,
            folder=folder / f"runs-{side}",
        )
        self.runs.to_csv(folder / f"runs-{side}.csv", truth="exact")

    def members(self, kind: str, w: float, q: float | None = None) -> np.ndarray:
        """The numbers of a cell's models: (q, models) for the constant class, else (1, models)."""
        qs = [q] if q is not None else Q if kind == "constant" else [0.5]
        mine = (self.kind == kind) & (self.w == w)
        return np.array([np.flatnonzero(mine & (self.q == q)) for q in qs])

    def errors(self) -> dict[str, Errors]:
        """By class and cell. A sample of the constant class is a mean over all q."""
        each = self.runs.errors("exact")

        def of(members: np.ndarray) -> dict[str, np.ndarray]:
            return {solver: errors[members, 0].mean(axis=0) for solver, errors in each.items()}

        found: dict[str, Errors] = {k: {w: of(self.members(k, w)) for w in W} for k in _KINDS}
        return found | {"constant at w = 4": {q: of(self.members("constant", 4, q)) for q in Q}}

    def by_budget(self) -> dict[str, dict[int, np.ndarray]]:
        """The errors on 20 constant models for each q at w = 4, by solver and steps."""
        members = self.members("constant", 4)[:, :20]
        budgets = _QUICK_BUDGETS if self.quick else _BUDGETS
        steps = {f"{name} {count}": count for name in budgets for count in budgets[name]}
        errors = jgt.sweep(
            jax.tree.map(lambda x: x[members], self.models),
            {label: SOLVERS[label.split()[0]] for label in steps},
            key=self.key,
            steps=steps,
            folder=self.folder / f"budgets-{self.side}",
        ).errors(self.runs["exact"].marginals[members, 0])
        return {
            name: {count: errors[f"{name} {count}"].mean(axis=(0, 2)) for count in counts}
            for name, counts in budgets.items()
        }

    def draw(self, budgets: Mapping[str, Mapping[int, np.ndarray]]) -> None:
        errors, size = self.errors(), f"{self.side}x{self.side}"

        def path(name: object) -> Path:
            return self.folder / f"{size}-{name}.png"

        def panels(kinds: Sequence[str], solvers: Sequence[str]) -> dict[str, figures.Curves]:
            return {
                kind: (
                    list(errors[kind]),
                    {s: [cell[s] for cell in errors[kind].values()] for s in solvers},
                    "w" if kind in _KINDS else "q, the share of attractive edges",
                )
                for kind in kinds
            }

        main, trees = claims.ALL.split(), ["bl", "trw", "fp_ce", *TREE_PLAYERS]
        for number, kind in enumerate(errors, 1):
            figures.curves(path(f"4.{number}"), f"{size} grids", panels([kind], main))
        figures.curves(path("4.1-4.3"), f"{size} grids", panels(_KINDS, main))
        figures.curves(path("4.5"), f"{size} grids", panels(_KINDS, ["bl", *VARIANTS]))
        figures.curves(path("trees"), f"Tree players on {size} grids", panels(_KINDS, trees))
        steps = {s: (list(x), {s: list(x.values())}, "steps") for s, x in budgets.items()}
        figures.curves(path("4.6"), f"Constant {size} grids at w = 4", steps, xscale="log")
        shown = [("mixed", None), ("attractive", None), *(("constant", q) for q in (0, 0.5, 1))]
        for number, (kind, q) in enumerate(shown, 7):
            rows = {
                f"w = {w}": {
                    solver: self.runs[solver].marginals[self.members(kind, w, q)[0, 0], 0]
                    for solver in ("exact", *list(SOLVERS)[1:])
                }
                for w in (2, 4)
            }
            title = f"P(+1) on {kind} {size} grids" + ("" if q is None else f", q = {q}")
            figures.pictures(path(f"4.{number}"), title, rows, self.side)


def study(options: argparse.Namespace) -> None:
    sides = sorted(options.sides or ([4] if options.quick else [8, 12]))
    studies = [Study(side, options.output, options.quick) for side in sides]
    for each in studies:
        each.draw(budgets := each.by_budget())
    errors = studies[-1].errors()
    rows = claims.on_grids(errors, studies[0].errors(), budgets["fp_ce"])
    cells = list(itertools.product(_KINDS, (2.0, 4.0)))
    means = [
        [f"`{solver}`", *(f"{errors[kind][w][solver].mean():.3f}" for kind, w in cells)]
        for solver in (*SOLVERS, *TREE_PLAYERS)
    ]
    header = ["Solver", *(f"{kind}, w = {w:g}" for kind, w in cells)]
    (options.output / "claims.md").write_text(markdown([HEADER, *rows]), encoding="utf-8")
    (options.output / "errors.md").write_text(markdown([header, *means]), encoding="utf-8")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__, "grids")
    parser.add_argument("--sides", type=int, nargs="+", help="of the grids (default: 8 12)")
    run(parser, study, arguments)


if __name__ == "__main__":
    main()
