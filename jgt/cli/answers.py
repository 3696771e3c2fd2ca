"""An answer in words, and as JSON."""

import math
from typing import Any

import numpy as np

from jgt.api.most_likely import Best
from jgt.engine.solution import Solution, Status
from jgt.models.model import Model

Answer = Solution | Best

_IMPOSSIBLE = "the evidence is impossible: no state has positive probability"


def failure(task: str, answer: Answer) -> str | None:
    """Why there is nothing to print, if so."""
    match Status(int(answer.status)):
        case Status.NON_FINITE:
            return f"{answer.solver} met a number that is not finite"
        case Status.INFEASIBLE:
            return f"{answer.solver} found no state of positive probability, though one may exist"
        case Status.IMPOSSIBLE if task != "PR":
            return _IMPOSSIBLE
    return None


def verdict(task: str, answer: Answer) -> str:
    """How far to trust an answer."""
    if answer.status == Status.IMPOSSIBLE:
        return _IMPOSSIBLE
    if isinstance(answer, Best):
        proof = "proven optimal" if answer.optimal else "not proven optimal"
        return f"{answer.solver} found a score of {float(answer.value):.12g}, which is {proof}"
    if answer.log_z_kind == "exact":
        return "the answer is exact"
    steps = int(answer.steps)
    if answer.error is not None:
        trust = "" if answer.converged else f" ({_name(answer)}); do not rely on the answer"
        return (
            f"{answer.solver} estimates a mean marginal error of {float(answer.error):.2g}{trust}"
        )
    if answer.status == Status.OUT_OF_STEPS:
        return (
            f"{answer.solver} did not converge in {steps} steps "
            f"(residual {float(answer.residual):.2g}); do not rely on the answer"
        )
    ending = (
        f"converged in {steps} steps"
        if answer.converged
        else f"ran {steps} steps, with no test of convergence"
    )
    quality = (
        f"log Z is its {answer.log_z_kind}" if task == "PR" else "the marginals are approximate"
    )
    return f"{answer.solver} {ending}; {quality}"


def _name(answer: Answer) -> str:
    return Status(int(answer.status)).name.lower()


def as_record(task: str, answer: Answer, model: Model) -> dict[str, Any]:
    """The answer in JSON's types. A log Z of -inf is None."""
    status = _name(answer)
    record: dict[str, Any] = {"task": task, "solver": answer.solver, "status": status}
    record |= {"converged": status == "converged", "steps": int(answer.steps)}
    if model.names:
        record["variables"] = model.names.variables
    if model.names and model.names.states:
        record["states"] = model.names.states
    if isinstance(answer, Best):
        record |= {"value": float(answer.value), "optimal": bool(answer.optimal)}
        return record | {"assignment": answer.assignment.tolist()}
    log_z = None if answer.log_z is None or answer.log_z == -math.inf else float(answer.log_z)
    record |= {"log_z": log_z, "log_z_kind": answer.log_z_kind}
    record["log10_z"] = None if log_z is None else log_z / math.log(10)
    record["error"] = None if answer.error is None else float(answer.error)
    if task == "MAR":
        rows = zip(np.asarray(answer.marginals).tolist(), model.sizes, strict=True)
        record["marginals"] = [row[:size] for row, size in rows]
    return record
