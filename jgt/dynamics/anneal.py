"""Logit play whose rationality rises until it is best response: simulated annealing."""

import itertools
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
from jgt.engine.lanes import fills_a_cpu
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.games.simplex import prepend, restless_response

# The shares of the rounds at which the log rationality passes the knots of its schedule.
_SHARES = 0.0, 0.04, 0.92, 1.0


@pytree
class Cooling(Gibbs):
    """Logit play whose log rationality passes through four `knots` in `rounds` rounds."""

    knots: Any = (0.0,) * 4
    rounds: Any = 1
    restless: bool = static(default=True)

    counts_cliques: ClassVar[bool] = False

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        progress, level = turn.round / self.rounds, self.knots[0]
        for (begin, low), (end, high) in itertools.pairwise(zip(_SHARES, self.knots, strict=True)):
            level += (high - low) * jnp.clip((progress - begin) / (end - begin), 0, 1)
        if not self.restless:
            return turn.logit_response(jnp.exp(level)), None
        return restless_response(turn.logits(jnp.exp(level)), turn.own), None


class Annealing(NamedTuple):
    """The steps taken, the chains, and the fields of their `Cooling`."""

    step: jax.Array
    chains: SampledState
    knots: tuple[jax.Array, ...]
    rounds: jax.Array


@pytree
class Anneal(Solver[Game, Annealing]):
    """`anneal`: `gs` with payoffs times a rationality that rises over the steps.

    It rises geometrically, and slowest in the tenfold range in which typical players freeze.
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

    def runs_alone(self, model: Game) -> bool:
        return fills_a_cpu(len(model.floor), self.chains)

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
        first, *middle, last = rationalities(model, chains.actions[..., 0])
        first, last = (x if y is None else y for x, y in ((first, self.first), (last, self.last)))
        knots = first, *(jnp.clip(x, first, last) for x in middle), last
        rounds = jnp.int32(max(self.default_steps if steps is None else steps, 1))
        logs = tuple(jnp.log(jnp.asarray(x, model.floor.dtype)) for x in knots)
        return Annealing(chains.step, chains, logs, rounds)

    def step(self, model: Game, state: Annealing) -> tuple[Annealing, Info]:
        return self.advance(model, state, 1)

    def advance(self, model: Game, state: Annealing, count: Any) -> tuple[Annealing, Info]:
        cooling = Cooling(0, self.chains, state.knots, state.rounds)
        chains, info = cooling.advance(model, state.chains, count)
        return state._replace(step=chains.step, chains=chains), info

    def finished(self, model: Game, state: Annealing) -> jax.Array:
        """The chains' one-hot assignments (chains, n, k), once no player wants to move."""

        def finish(actions: jax.Array) -> jax.Array:
            start = MixedState(jnp.zeros((), jnp.int32), actions, None)
            return model.unseat(settle(BestResponse(), model, start).strategies)

        return jax.vmap(finish, -1)(state.chains.actions)

    def read(self, model: Game, state: Annealing) -> Estimate:
        nodes = self.finished(model, state)
        scores = jax.vmap(model.potential)(nodes)
        if scores is None:
            return Estimate(*model.report(nodes[0]))
        doubt = jnp.where(scores.max() == -jnp.inf, Status.INFEASIBLE, 0)
        return Estimate(*model.report(nodes[scores.argmax()]), doubt=doubt)


def rationalities(game: Game, actions: jax.Array) -> tuple[jax.Array, ...]:
    """Where play is nearly random, begins to freeze, has frozen, and avoids even small losses.

    All come from what players lose by not taking their best action, against these actions.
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
    return 1 / large, 2.5 / large, jnp.minimum(24 / large, 6 / small), 16 / small
