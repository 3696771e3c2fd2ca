"""`jgt equilibrium`: an equilibrium of the game in a file, or of the one that a model induces."""

import argparse
import json
from typing import Any

import jax
import numpy as np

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
from jgt.equilibria.correlated import correlated
from jgt.equilibria.linear_program import is_small
from jgt.equilibria.nash import nash
from jgt.io.files import read
from jgt.io.gambit import labels_of
from jgt.models.model import Model


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print each player's strategy and payoff, and on stderr the gap."
    add_input(parser, "a Gambit .nfg game, or a model")
    parser.add_argument(
        "--concept",
        type=str.lower,
        choices=("nash", "ce", "cce"),
        default="nash",
        help="Nash (default), correlated or coarse correlated",
    )
    parser.add_argument("--steps", type=count, metavar="N", help="the most steps")
    parser.add_argument("--seconds", type=positive, metavar="S", help="how long Nash may search")
    add_output(parser, "print JSON")
    add_seed(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.file])
    with jax.enable_x64(True):
        game = read(options.file, format=options.format)
        found: Any
        if options.concept == "nash":
            found = nash(game, key=options.key, steps=options.steps, seconds=options.seconds)
            nodes, joint, how = found.strategies, None, found.method
        else:
            solver = "lp" if is_small(game.sizes) and not isinstance(game, Model) else None
            found = correlated(game, options.concept, solver, key=options.key, steps=options.steps)
            nodes, joint = found.marginals, found.joint
            how = "the linear program, for the highest welfare" if solver else "regret matching"
        gap, converged, payoffs = float(found.gap), bool(found.converged), found.payoffs.tolist()
    players, strategies = _names(game)
    rows = [row[: len(names)] for row, names in zip(nodes.tolist(), strategies, strict=True)]
    cells = [] if joint is None else np.argwhere(np.asarray(joint) > 1e-12).tolist()
    profiles = [
        ([names[i] for names, i in zip(strategies, cell, strict=True)], np.asarray(joint)[*cell])
        for cell in cells
    ]
    if options.json:
        record = {"concept": options.concept, "gap": gap, "converged": converged}
        record |= {"players": players, "strategy_names": strategies, "strategies": rows}
        record |= {"payoffs": payoffs} | ({"joint": profiles} if profiles else {})
        lines = [json.dumps(record, allow_nan=False)]
    else:
        lines = []
        for player, names, row, payoff in zip(players, strategies, rows, payoffs, strict=True):
            lines.append(f"{player}: expects {round(payoff, 9) + 0:.6g}")
            lines += [f"  {p:.6f}  {name}" for name, p in zip(names, row, strict=True)]
        lines += ["Joint play:"] * bool(profiles)
        lines += [f"  {p:.6f}  {', '.join(names)}" for names, p in profiles]
    emit("\n".join(lines) + "\n", options.output)
    verdict = "" if converged else "this is not an equilibrium: "
    say(f"{verdict}no player can gain more than {gap:.3g} ({how})")


def _names(game: Any) -> tuple[list[str], list[list[str]]]:
    """The players' and their strategies'. An empty one is its number."""
    if isinstance(game, Model):
        players = game.names.variables if game.names else range(len(game.sizes))
        strategies = (game.names and game.names.states) or list(map(range, game.sizes))
    else:
        _, players, strategies = labels_of(game)

    def filled(names: Any) -> list[str]:
        return [str(name) or str(number) for number, name in enumerate(names, 1)]

    return filled(players), list(map(filled, strategies))
