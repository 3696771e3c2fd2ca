"""Reading and writing a model in whichever format its file has."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from jgt.io import archive, bif, gambit, libdai, maxcut, uai
from jgt.io.text import FilePath, FormatError, uncompressed, write_text
from jgt.io.uai_evidence import read_evidence
from jgt.models.model import Model, stack
from jgt.succinct.game import SuccinctGame

READERS: dict[str, Callable[[FilePath], Any]] = {
    "uai": uai.read_model,
    "fg": libdai.read_model,
    "libdai": libdai.read_model,
    "bif": bif.read_model,
    "maxcut": maxcut.read_model,
    "gset": maxcut.read_model,
    "biqmac": maxcut.read_model,
    "nfg": gambit.read_game,
    "npz": archive.load,
}
_WRITERS: dict[str, Callable[[Any], str]] = {
    "uai": uai.model_text,
    "fg": libdai.model_text,
    "libdai": libdai.model_text,
    "nfg": gambit.game_text,
}


def read(
    path: FilePath, evidence: FilePath | Mapping[Any, Any] | None = None, format: str | None = None
) -> Any:
    """The model or the game in a file, which may end in .gz or .xz.

    Args:
        evidence: a UAI evidence file, or what `observe` takes. A file of several cases gives a
            batch of models.
        format: "uai", "fg" (or "libdai"), "bif", "maxcut" (or "gset", "biqmac"), "nfg" or "npz".
            None goes by the suffix, and otherwise means "uai".

    A file that breaks its format raises a `FormatError` that names the line.
    """
    model = READERS[_format(path, format)](path)
    if not isinstance(model, Model):
        if evidence is not None:
            raise ValueError(f"{path} holds a game, which takes no evidence")
        return model
    if not isinstance(evidence, str | os.PathLike):
        return model.observe(evidence)
    cases = observed(model, read_evidence(evidence, model.sizes))
    return cases[0] if len(cases) == 1 else stack(cases)


def observed(model: Model, cases: list[dict[int, int]]) -> list[Model]:
    """The model under each case of an evidence file, which goes by position and not by name."""
    names = model.names.variables if model.names else range(model.shape[0])
    return [model.observe({names[v]: state for v, state in case.items()}) for case in cases]


def write(model: Model | SuccinctGame, path: FilePath, format: str | None = None) -> None:
    """Write a model as "uai", "fg" or "npz", or a game as "nfg", by default after the suffix.

    The file has the model's distribution and its Z, so evidence becomes factors. If that cannot
    be done, or the write fails, there is an error and any old file is left as it was.
    """
    is_game = isinstance(model, SuccinctGame)
    name = _format(path, format, "nfg" if is_game else "uai")
    if name == "npz" and isinstance(model, Model):
        archive.save(model, path)
    elif name in _WRITERS and is_game == (name == "nfg"):
        write_text(path, _WRITERS[name](model))
    else:
        raise ValueError(f"cannot write {name}: a model goes in uai, fg or npz, and a game in nfg")


def _format(path: FilePath, given: str | None, otherwise: str = "uai") -> str:
    suffix = uncompressed(path).suffix.lower()[1:]
    if given is None and suffix == "lg":
        raise FormatError(f"{path}: .LG files hold logarithms, which jgt does not read or write")
    if given is None:
        return suffix if suffix in READERS else otherwise
    if given.lower() not in READERS:
        raise ValueError(f"unknown format {given!r}; the formats are: {' '.join(READERS)}")
    return given.lower()
