"""Uniform play: the baseline that any estimate should beat."""

from typing import Any

from jgt.engine.solution import Estimate
from jgt.engine.solver import DirectSolver, NoState
from jgt.frozen import pytree
from jgt.games.game import Game


@pytree
class Baseline(DirectSolver[Game]):
    """`bl`: every unobserved variable is uniform.

    >>> import jgt
    >>> jgt.solve(jgt.ising([], [], [3.0]), jgt.Baseline()).marginals.tolist()
    [[0.5, 0.5]]
    """

    @property
    def name(self) -> str:
        return "bl"

    def prepare(self, model: Any) -> Game:
        game: Game = model.game()
        return game

    def read(self, model: Game, state: NoState) -> Estimate:
        return Estimate(*model.report(model.unseat(model.uniform())))
