"""`jgt solve`: the marginals, the partition function or the best assignment of a file's model."""

import argparse
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jgt.api.marginals import solve
from jgt.api.most_likely import most_likely
from jgt.api.solvers import SOLVERS
from jgt.cli.answers import Answer, as_record, failure, verdict
from jgt.cli.options import (
    add_input,
    add_output,
    add_seed,
    check_output,
    count,
    emit,
    positive,
    say,
)
from jgt.engine.clock import Clock
from jgt.io.files import observed, read
from jgt.io.text import uncompressed
from jgt.io.uai_evidence import LAYOUTS, read_evidence
from jgt.io.uai_results import TASKS, result_text
from jgt.models.model import Model


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print a UAI result on stdout, and on stderr how far to trust it."
    add_input(parser, "a model")
    parser.add_argument(
        "--task",
        type=lambda name: name.upper().replace("MPE", "MAP"),
        choices=TASKS,
        default="MAR",
        help="the marginals (default), log10 Z, or the most likely assignment",
    )
    given = parser.add_mutually_exclusive_group()
    given.add_argument(
        "--evidence", metavar="FILE", help="UAI evidence (default: FILE.evid, if it exists)"
    )
    given.add_argument("--no-evidence", action="store_true", help="ignore FILE.evid")
    parser.add_argument(
        "--evidence-layout",
        choices=LAYOUTS,
        help="for an evidence file that reads as both one case and several (default: flat)",
    )
    parser.add_argument(
        "--observe",
        action="append",
        default=[],
        metavar="VARIABLE=STATE",
        help="more evidence, by name or number; may be repeated",
    )
    parser.add_argument(
        "--solver",
        type=str.lower,
        choices=SOLVERS,
        metavar="NAME",
        help=f"one of {', '.join(SOLVERS)} (default: chosen for the model)",
    )
    parser.add_argument(
        "--steps", type=count, metavar="N", help="the most steps (default: the solver's own)"
    )
    parser.add_argument("--seconds", type=positive, metavar="S", help="a limit on the time")
    add_output(parser, "print JSON, with names and the status")
    add_seed(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    clock = Clock(options.seconds) if options.seconds else None
    evidence = options.evidence or (None if options.no_evidence else _beside(options.file))
    check_output(options.output, [options.file, evidence])
    # The printed digits of log Z and of scores need more than float32.
    with jax.enable_x64(True):
        model = read(options.file, format=options.format)
        if not isinstance(model, Model):
            raise ValueError(f"{options.file} holds a game; use jgt equilibrium")
        cases = read_evidence(evidence, model.sizes, options.evidence_layout) if evidence else [{}]
        if any(cases) and not options.evidence:
            say(f"using the evidence in {evidence}")
        more = dict(_observation(text, model) for text in options.observe)
        answers = []
        for done, case in enumerate(observed(model, cases)):
            share = clock.left() / (len(cases) - done) if clock else None
            answers.append(_answer(case.observe(more), options, share))
    several = len(answers) > 1
    if options.json:
        records = [as_record(options.task, answer, model) for answer in answers]
        text = json.dumps(records if several else records[0], allow_nan=False) + "\n"
    else:
        values = np.array([getattr(answer, TASKS[options.task]) for answer in answers])
        text = result_text(options.task, values if several else values[0], model.sizes, several)
    emit(text, options.output)


def _answer(model: Model, options: argparse.Namespace, seconds: float | None) -> Answer:
    task, solver = options.task, options.solver
    if task == "PR" and solver is not None:
        dry_run = jax.eval_shape(lambda: solve(model, solver, key=options.key))
        if dry_run.log_z is None:
            raise ValueError(f"{solver} gives no log Z; exact, tempering, bp, trw and mf do")
    ask = most_likely if task == "MAP" else solve
    answer: Answer = jax.device_get(
        ask(model, solver, key=options.key, steps=options.steps, seconds=seconds)
    )
    if solver is None and answer.solver != "exact":
        say(f"too wide for exact inference, so using {answer.solver}")
    if reason := failure(task, answer):
        raise ValueError(f"{reason}; there is no answer")
    say(verdict(task, answer))
    return answer


def _beside(file: str) -> Path | None:
    """model.uai.evid, or else model.evid."""
    plain = uncompressed(file)
    paths = f"{file}.evid", f"{plain}.evid", f"{plain.parent / plain.stem}.evid"
    return next((Path(path) for path in paths if Path(path).is_file()), None)


def _observation(text: str, model: Model) -> tuple[Any, Any]:
    variable, equals, state = text.partition("=")
    if not equals:
        raise ValueError(f"--observe takes VARIABLE=STATE, not {text!r}")
    names = model.names
    key = (
        int(variable)
        if variable.isdecimal() and not (names and variable in names.numbers)
        else variable
    )
    named = (
        names
        and names.states
        and key in names.numbers
        and state in names.states[names.numbers[key]]
    )
    return key, int(state) if state.isdecimal() and not named else state
