"""Logit play whose rationality rises until it is best response: simulated annealing."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import check_interval, whole_number
from jgt.dynamics.best_response import BestResponse
from jgt.dynamics.gibbs import Gibbs
from jgt.dynamics.rule import MixedState
from jgt.dynamics.sampled import SampledState
from jgt.dynamics.turns import Turn
from jgt.engine.driver import settle
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.games.simplex import prepend


@pytree
class Cooling(Gibbs):
    """Logit play whose log rationality moves evenly from `first` to `last` in `rounds` rounds."""

    first: Any = 0.0
    last: Any = 0.0
    rounds: Any = 1

    counts_cliques: ClassVar[bool] = False

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        progress = jnp.minimum(turn.round / self.rounds, 1)
        return turn.logit_response(jnp.exp(self.first + progress * (self.last - self.first))), None


class Annealing(NamedTuple):
    """The steps taken, the chains, and the fields of their `Cooling`."""

    step: jax.Array
    chains: SampledState
    schedule: tuple[jax.Array, jax.Array, jax.Array]


@pytree
class Anneal(Solver[Game, Annealing]):
    """`anneal`: `gs` with payoffs times a rationality that rises geometrically over the steps.

    Each chain is finished by best response, and the one-hot marginals hold the best assignment
    (Kirkpatrick, Gelatt and Vecchi, 1983). A resumed run stays at the last rationality.

    Attributes:
        chains: the number of independent runs.
        first, last: the rationalities. None takes them from the model's own payoffs, so that
            scaling the model changes nothing.

    >>> import jgt
    >>> ring = jgt.ising_grid((6,), -1.0, periodic=True)
    >>> float(jgt.most_likely(ring, jgt.Anneal(), key=jax.random.key(0)).value)
    6.0
    """

    chains: int = static(default=8)
    first: Any = None
    last: Any = None

    default_steps: ClassVar[int] = 5000
    is_anytime: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False
    takes_lanes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "chains", whole_number("chains", self.chains, least=1))
        for name in ("first", "last"):
            if getattr(self, name) is not None:
                check_interval(name, getattr(self, name), "(0, inf)")

    @property
    def name(self) -> str:
        return "anneal"

    def prepare(self, model: Any) -> Game:
        game: Game = model.game(sequential=True)
        return game

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> Annealing:
        chains = Cooling(chains=self.chains).init(model, self.required(key), start=start)
        given = zip(
            (self.first, self.last), rationalities(model, chains.actions[..., 0]), strict=True
        )
        first, last = (jnp.log(found if x is None else x).astype(found.dtype) for x, found in given)
        rounds = jnp.int32(max(self.default_steps if steps is None else steps, 1))
        return Annealing(chains.step, chains, (first, last, rounds))

    def step(self, model: Game, state: Annealing) -> tuple[Annealing, Info]:
        return self.advance(model, state, 1)

    def advance(self, model: Game, state: Annealing, count: Any) -> tuple[Annealing, Info]:
        chains, info = Cooling(0, self.chains, *state.schedule).advance(model, state.chains, count)
        return Annealing(chains.step, chains, state.schedule), info

    def read(self, model: Game, state: Annealing) -> Estimate:
        def finish(actions: jax.Array) -> jax.Array:
            start = MixedState(jnp.zeros((), jnp.int32), actions, None)
            return model.unseat(settle(BestResponse(), model, start).strategies)

        nodes = jax.vmap(finish, -1)(state.chains.actions)
        scores = jax.vmap(model.potential)(nodes)
        if scores is None:
            return Estimate(*model.report(nodes[0]))
        doubt = jnp.where(scores.max() == -jnp.inf, Status.INFEASIBLE, 0)
        return Estimate(*model.report(nodes[scores.argmax()]), doubt=doubt)


def rationalities(game: Game, actions: jax.Array) -> tuple[jax.Array, jax.Array]:
    """One at which play is nearly random, and one at which small losses are all but never taken.

    Both come from what players lose by not taking their best action, against these actions.
    """
    baseline, advantages = game.payoffs(actions)
    payoffs = prepend(jnp.zeros_like(baseline), advantages)
    losses = payoffs.max(axis=0) - payoffs
    counts = (losses > 1e-5 * (game.ceiling - game.floor)) & (
        True if game.allowed is None else game.allowed
    )
    # Where no player minds, the widest range of a payoff gives the scale.
    fallback = (game.ceiling - game.floor).max()
    small, large = jnp.nanquantile(jnp.where(counts, losses, jnp.nan), jnp.array([0.05, 0.75]))
    small, large = (
        jnp.where(counts.any(), x, jnp.where(fallback > 0, fallback, 1)) for x in (small, large)
    )
    return 1 / large, 16 / small
