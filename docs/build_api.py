"""Write api.md from the docstrings: `make docs`."""

import collections
import dataclasses
import inspect
import re
from pathlib import Path

import jgt

SECTIONS = {
    "api": "Solving",
    "models": "Models",
    "graph": "Graphs",
    "inference": "Solvers that use a model's structure",
    "dynamics": "Learning rules",
    "engine": "Solutions and the solver protocol",
    "succinct": "Games",
    "equilibria": "Equilibria",
    "io": "Files",
    "sweeps": "Sweeps",
    "plot": "Pictures",
    "labeling": "Labeling",
    "learning": "Fitting",
    "games": "The game protocol",
    "frozen": "Pytrees",
}


def call(name, thing):
    """How it is called, without types. A class that users do not build is only named."""
    if inspect.isclass(thing) and not (issubclass(thing, jgt.Solver) or "__init__" in vars(thing)):
        return name
    if dataclasses.is_dataclass(thing) and not issubclass(thing, jgt.Solver):
        return name
    given = inspect.signature(thing).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in given if x.name != "self"]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))


def prose(thing):
    """A docstring as Markdown: its lists of fields become bullets, and its examples code."""
    parts = []
    for part in inspect.cleandoc(thing.__doc__).split("\n\n"):
        if part.startswith(">>>"):
            part = f"```pycon\n{part}\n```"
        elif re.match(r"(Args|Attributes):\n", part):
            part = re.sub(r"(?m)^    (\w[\w, ]*):", r"- `\1`:", part.partition("\n")[2])
            part = re.sub(r"\n +", "\n  ", part)
        parts.append(part)
    return "\n\n".join(parts)


def entry(name, thing):
    lines = [f"### `{call(name, thing)}`", prose(thing)]
    for member, value in vars(thing).items() if inspect.isclass(thing) else ():
        inherited = any(hasattr(base, member) for base in thing.__bases__)
        if inspect.isfunction(value) and value.__doc__ and member[0] != "_" and not inherited:
            lines.append(f"**`.{call(member, value)}`** {prose(value)}")
    return "\n\n".join(lines)


def page():
    things = {name: getattr(jgt, name) for name in dir(jgt) if callable(getattr(jgt, name))}
    for name, thing in inspect.getmembers(jgt.plot, inspect.isfunction):
        if thing.__module__ == "jgt.plot" and name[0] != "_":
            things[f"plot.{name}"] = thing
    found = collections.defaultdict(list)
    for name in sorted(things, key=str.lower):
        found[SECTIONS[things[name].__module__.split(".")[1]]].append(name)
    lines = [
        "# API reference",
        "`make docs` writes this page from the docstrings.",
    ]
    for title in SECTIONS.values():
        lines += [f"## {title}", *(entry(name, things[name]) for name in found[title])]
    return "\n\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
