"""Reading a model in whichever format its file has."""

import os
from collections.abc import Mapping

from jgt.io import uai
from jgt.models.ising import Ising

FORMATS = {"uai": uai.read_model}


def read(
    path: str | os.PathLike[str],
    evidence: str | os.PathLike[str] | Mapping[int, int] | None = None,
    format: str | None = None,
) -> Ising:
    """The model in a file, given `evidence`: a UAI evidence file, or variable -> state.

    The one `format` is "uai", for binary variables with positive factors on one or two of them.
    Anything else raises a `FormatError` that names the line.
    """
    name = (format or "uai").lower()
    if name not in FORMATS:
        raise ValueError(f"unknown format {format!r}; the formats are: {' '.join(FORMATS)}")
    model = FORMATS[name](path)
    if isinstance(evidence, str | os.PathLike):
        evidence = uai.read_evidence(evidence, model.shape)
    return model.observe(evidence or {})
