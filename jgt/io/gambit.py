"""Gambit's .nfg: strategic games, in which the first player's strategy changes fastest."""

import fractions
import math
import re

import numpy as np

from jgt.io.text import FilePath
from jgt.io.words import Words
from jgt.succinct.game import Labels, SuccinctGame
from jgt.succinct.hypermatrix import Hypermatrix, normal_form

# Commas are optional, so they are no words. A quote that never closes takes the rest of the file.
_OPENED = r'"(?:[^"\\]|\\.)*+'
_WORD = re.compile(_OPENED + r'"?|[{}]|[^\s{}",]+', re.DOTALL)
_NOTHING = re.compile(r"(?!)")
_MOST_PLAYERS = 31


def read_game(path: FilePath) -> Hypermatrix:
    words = Words(path, _NOTHING, _WORD)
    header = [words.next("NFG 1 R").upper() for _ in range(3)]
    if header not in (["NFG", "1", "R"], ["NFG", "1", "D"]):
        words.fail(f"expected NFG 1 R, but found {' '.join(header)[:40]!r}")
    title, players = _text(words, "a title"), _names(words, "a player's name")
    if not 1 <= len(players) <= _MOST_PLAYERS:
        words.fail(f"the game has {len(players)} players, but it needs 1 to {_MOST_PLAYERS}")
    words.expect("{")
    named = words.peek() == "{"
    lists = [_names(words, "a strategy's name") for _ in players if named]
    sizes = [len(x) for x in lists] or [words.integer("a number of strategies") for _ in players]
    words.expect("}")
    if not all(sizes):
        words.fail("every player needs a strategy")
    if words.peek().startswith('"'):
        _text(words, "a comment")
    n, cells = len(players), math.prod(sizes)
    if words.peek() == "{":
        outcomes = _outcomes(words, n)
        _count(words, cells, "outcome numbers")
        words.afford(n * cells, "the payoffs")
        payoffs = outcomes[words.integers(cells, "an outcome's number", len(outcomes))]
    else:
        _count(words, n * cells, "payoffs")
        payoffs = _payoffs(words, words.position + np.arange(n * cells))
    lists = lists or list(map(_numbers, sizes))
    table = payoffs.ravel().reshape((n, *sizes), order="F")
    return normal_form(table, Labels(title, players, tuple(lists)))


def _outcomes(words: Words, players: int) -> np.ndarray:
    """The payoffs of each outcome, after those of outcome 0, which are zero."""
    firsts = []
    words.expect("{")
    while words.peek() == "{":
        words.expect("{")
        _text(words, "an outcome's name")
        firsts.append(words.skip(players, "a payoff"))
        if words.next("'}'") != "}":
            words.fail(f"an outcome needs {players} payoffs, one for each player")
    words.expect("}")
    payoffs = _payoffs(words, np.add.outer(np.array(firsts, int), np.arange(players)).ravel())
    return np.concatenate([np.zeros(players), payoffs]).reshape(-1, players)


def _count(words: Words, count: int, what: str) -> None:
    if words.left != count:
        words.fail(f"expected {count} {what}, but found {words.left}", words.position + count)


def _payoffs(words: Words, positions: np.ndarray) -> np.ndarray:
    for position in positions[np.isnan(words.numbers[positions])].tolist():
        if fraction := re.fullmatch(r"([-+]?\d{1,300})/(0*[1-9]\d{0,300})", words.words[position]):
            words.numbers[position] = fractions.Fraction(*map(int, fraction.groups()))
    return words.reals_at(positions, "a payoff")


def _text(words: Words, what: str) -> str:
    if not re.fullmatch(_OPENED + '"', word := words.next(what), re.DOTALL):
        words.fail(f"expected {what} in quotes, but found {word[:40]!r}")
    return re.sub(r'\\(["\\])', r"\1", word[1:-1])


def _names(words: Words, what: str) -> tuple[str, ...]:
    names = []
    words.expect("{")
    while words.peek() != "}":
        names.append(_text(words, what))
    words.expect("}")
    return tuple(names)


def labels_of(game: SuccinctGame) -> Labels:
    """A game's own names, or numbers from 1."""
    return game.labels or Labels("", _numbers(len(game.sizes)), tuple(map(_numbers, game.sizes)))


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def game_text(game: SuccinctGame) -> str:
    """With the payoff body, and the fewest digits that read back as the same numbers."""
    table, (title, players, strategies) = game.table(), labels_of(game)

    def quoted(*texts: str) -> str:
        return " ".join('"' + re.sub(r'(["\\])', r"\\\1", text) + '"' for text in texts)

    short = table.astype(np.float32)
    cells = (short if (short == table).all() else table).reshape(len(table), -1, order="F").T
    lines = [f"NFG 1 R {quoted(title)} {{ {quoted(*players)} }}", "", "{"]
    lines += [*(f"{{ {quoted(*names)} }}" for names in strategies), "}", '""', ""]
    lines += [" ".join(np.format_float_positional(x, trim="-") for x in cell) for cell in cells]
    return "\n".join(lines) + "\n"
