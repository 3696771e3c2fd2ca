"""`jgt solve`: the marginals or the partition function of a model in a file."""

import argparse
import sys
from pathlib import Path
from typing import Any

import jax

from jgt.api import SOLVERS, solve
from jgt.cli.options import add_seed, count
from jgt.engine.solution import Solution, Status
from jgt.io import uai
from jgt.io.files import FORMATS, read


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "solve",
        help="solve a model in a file",
        description="Print a UAI result on stdout, and on stderr how far to trust it.",
    )
    parser.add_argument("file", metavar="FILE", help="a binary pairwise model in the UAI format")
    parser.add_argument(
        "--task",
        type=str.upper,
        choices=("MAR", "PR"),
        default="MAR",
        help="the marginals (default), or log10 Z",
    )
    parser.add_argument(
        "--evidence", metavar="FILE", help="UAI evidence (default: FILE.evid, if it exists)"
    )
    parser.add_argument(
        "--solver",
        type=str.lower,
        choices=SOLVERS,
        metavar="NAME",
        help=f"one of {', '.join(SOLVERS)} (default: exact if it fits, and otherwise bp)",
    )
    parser.add_argument(
        "--steps", type=count, metavar="N", help="the most steps (default: the solver's own)"
    )
    parser.add_argument("--format", type=str.lower, choices=FORMATS, help="the model's file format")
    add_seed(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    evidence = options.evidence
    if evidence is None and Path(beside := f"{options.file}.evid").is_file():
        evidence = beside
    # The printed digits of log Z need more than float32.
    with jax.enable_x64(True):
        model = read(options.file, evidence, options.format)
        if options.evidence is None and model.clamped is not None:
            print(f"jgt: using the evidence in {evidence}", file=sys.stderr)
        if options.task == "PR" and options.solver is not None:
            dry_run = jax.eval_shape(lambda: solve(model, options.solver, key=options.key))
            if dry_run.log_z is None:
                raise ValueError(f"{options.solver} gives no log Z; exact, bp, trw and mf do")
        solution = solve(model, options.solver, key=options.key, steps=options.steps)
        if solution.status == Status.NON_FINITE:
            raise ValueError(
                f"{solution.solver} met a number that is not finite; there is no answer"
            )
        if options.solver is None and solution.solver != "exact":
            print(f"jgt: too wide for exact inference, so using {solution.solver}", file=sys.stderr)
        print(f"jgt: {_verdict(solution, options.task)}", file=sys.stderr)
        if options.task == "PR":
            sys.stdout.write(uai.format_log_z(solution.log_z))
        else:
            sys.stdout.write(uai.format_marginals(solution.marginals))


def _verdict(solution: Solution, task: str) -> str:
    """How far to trust a solution, in words."""
    if solution.log_z_kind == "exact":
        return "the answer is exact"
    steps, kind = int(solution.steps), solution.log_z_kind
    if solution.status == Status.OUT_OF_STEPS:
        return (
            f"{solution.solver} did not converge in {steps} steps "
            f"(residual {solution.residual:.2g}); do not rely on the answer"
        )
    ending = (
        f"converged in {steps} steps"
        if solution.converged
        else f"ran {steps} steps, with no test of convergence"
    )
    quality = f"log Z is its {kind}" if task == "PR" else "the marginals are approximate"
    return f"{solution.solver} {ending}; {quality}"
