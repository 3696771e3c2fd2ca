"""BIF: Bayesian networks, with names for their variables and states."""

import math
import re

import numpy as np

from jgt.graph.hypergraph import Hypergraph
from jgt.io.potentials import checked_model
from jgt.io.text import FilePath
from jgt.io.words import Words
from jgt.models.factor_graph import FactorGraph
from jgt.models.names import Names

# Comments, and properties, whose text is free.
_IGNORED = re.compile(
    r'(?<![^\s;{}])(?://[^\n]*|/\*.*?(?:\*/|\Z))|(?<=[;{])\s*property\s(?:"[^"]*"|[^;])*+;?',
    re.DOTALL | re.IGNORECASE,
)
# Commas and the bar before the parents are optional, so they are no words.
_WORD = re.compile(r'"[^"\n]*"|[{}()\[\];]|[^\s{}()\[\];,|]+')

States = dict[str, dict[str, int]]


def read_model(path: FilePath) -> FactorGraph:
    """A factor for each `probability` block, on the parents and then the child."""
    words = Words(path, _IGNORED, _WORD)
    states: States = {}
    blocks = []
    while words.left:
        match words.next("a block").lower():
            case "network":
                words.until("}")
            case "variable":
                _variable(words, states)
            case "probability":
                blocks.append(words.position)
                words.until("}")
            case other:
                words.fail(f"expected network, variable or probability, but found {other[:40]!r}")
    if not states:
        words.fail("the model has no variables")

    names, scopes, tables = Names(states, map(list, states.values())), {}, []
    for words.position in blocks:
        child, *parents = _family(words, states)
        if child in scopes:
            words.fail(f"variable {child} has a second probability block")
        scopes[child] = [names.numbers[name] for name in (*parents, child)]
        tables.append(_table(words, [states[name] for name in (*parents, child)], child).ravel())
    for name in (name for name in states if name not in scopes):
        words.fail(f"variable {name} has no probability block", len(words.words))
    sizes, arities = (np.array(list(map(len, x.values()))) for x in (states, scopes))
    factors = Hypergraph(sizes, arities, np.concatenate(list(scopes.values())))
    logs = words.logs_at(np.concatenate(tables))
    return checked_model(words, factors, np.array(blocks), logs, names)


def _variable(words: Words, states: States) -> None:
    name = words.next("a variable's name").strip('"')
    if name in states:
        words.fail(f"variable {name} is declared twice")
    words.expect("{", "type", "discrete", "[")
    size = words.integer("the number of states", least=1)
    words.expect("]", "{")
    listed = _names(words, "}")
    states[name] = {state: number for number, state in enumerate(listed)}
    if not size == len(listed) == len(states[name]):
        words.fail(
            f"variable {name} needs {size} different states, but it lists {' '.join(listed)}"
        )
    words.expect(";", "}")


def _family(words: Words, states: States) -> list[str]:
    words.expect("(")
    family = _names(words, ")")
    for name in family or [""]:
        if name not in states:
            words.fail(f"no variable is declared with the name {name!r}")
    return family


def _table(words: Words, family: list[dict[str, int]], child: str) -> np.ndarray:
    """The position of the word for each entry."""
    shape = tuple(map(len, family))
    words.afford(math.prod(map(float, shape)), f"the table of {child}")
    places, default = np.full(shape, -1), None

    def numbers(count: int) -> np.ndarray:
        first = words.position
        if (found := len(words.until(";"))) != count:
            words.fail(f"expected {count} probabilities of {child}, but found {found}")
        return np.arange(first, first + count)

    words.expect("{")
    while (word := words.next("a row or '}'").lower()) != "}":
        if word == "default":
            default = numbers(shape[-1])
        elif word == "table":
            # The child changes slowest. Other tools differ, so the sums have to bear that out.
            places = np.moveaxis(numbers(places.size).reshape(shape[-1], *shape[:-1]), 0, -1)
            if len(shape) > 1 and not np.allclose(words.numbers[places].sum(-1), 1, atol=0.01):
                words.fail(f"the table of {child} does not sum to 1 with {child} changing slowest")
        elif word == "(":
            row = _row(words, family[:-1], child)
            if places[row][0] >= 0:
                words.fail(f"this row of {child} is given twice")
            places[row] = numbers(shape[-1])
        else:
            words.fail(f"expected '(', table or default, but found {word[:40]!r}")
    places = places if default is None else np.where(places < 0, default, places)
    if places.min() < 0:
        row = tuple(np.argwhere(places < 0)[0, :-1])
        given = ", ".join(list(states)[state] for states, state in zip(family, row, strict=False))
        words.fail(f"{child} has no probabilities for ({given})")
    return places


def _row(words: Words, parents: list[dict[str, int]], child: str) -> tuple[int, ...]:
    given = _names(words, ")")
    if len(given) != len(parents) or not all(map(dict.__contains__, parents, given)):
        words.fail(f"({', '.join(given)[:80]}) are not states of the parents of {child}")
    return tuple(map(dict.__getitem__, parents, given))


def _names(words: Words, end: str) -> list[str]:
    return [word.strip('"') for word in words.until(end)]
