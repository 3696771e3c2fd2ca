"""Logit play at a ladder of rationalities, with replica exchange."""

import math
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.checks import whole_number
from jgt.dynamics import ladder
from jgt.dynamics.gibbs import mean_error
from jgt.dynamics.rule import infeasible
from jgt.dynamics.tally import Tally, no_play
from jgt.dynamics.turns import Turn, play
from jgt.engine.lanes import add_lane, fills_a_cpu
from jgt.engine.noise import START, Noise, draw_noise, key_at, stream
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree, static
from jgt.games.arithmetic import finite
from jgt.games.game import Game
from jgt.games.simplex import draw, logit_response, restless_response
from jgt.graph.layout import add_at, look_up

Array = jax.Array

# Sums go into an epoch after each stretch, since float32 would stall if every step did.
_STRETCH, _FIRST_EPOCH, _WARM_UP = 32, 64, 4096
_EPOCHS = 3
# Random words are drawn for as many steps at once as this many allow.
_WORDS = 2**18


class Seen(NamedTuple):
    """What some steps have seen, for each of C ladders.

    Attributes:
        steps: their number.
        chances: (k - 1, N, C), the conditional probabilities on the top rung.
        trips: (C,), the replicas that have come all the way from random play.
        crossings: what the exchanges showed.
    """

    steps: Array
    chances: Array
    trips: Array
    crossings: ladder.Crossings

    def plus(self, other: "Seen") -> "Seen":
        counts = jax.tree.map(jnp.add, self[:3], other[:3])
        return Seen(*counts, self.crossings.plus(other.crossings))  # type: ignore[call-arg]


class Replicas(NamedTuple):
    """The state of `Tempering`.

    Attributes:
        actions: (k - 1, N, R C), a replica in each lane. Exchanges move rungs, not actions.
        lanes: (R, C), the replica on each rung of each ladder.
        rationalities: (R,), from 0 to 1.
        fresh: (R, C), whether a replica has been on the lowest rung since it was on the top.
        recent: the top rung's actions in this stretch, as bits, and their `Seen`.
        epochs: the `Seen` of this epoch and the last few. Each is as long as all before it.
        tally: the top rung's joint play since the warm-up.
    """

    step: Array
    seed: Array
    actions: Array
    lanes: Array
    rationalities: Array
    fresh: Array
    recent: tuple[Array, Seen]
    epochs: Seen
    tally: Tally


@pytree
class Tempering(Solver[Game, Replicas]):
    """`tempering`: `gs` at rationalities from 0 to 1, whose neighbours swap their actions.

    Play on the lowest rung is uniform, so whatever traps a chain melts there, hard zeros
    included. A step is a round of restless logit play on every rung, then exchanges between
    alternate pairs. Spins may also all flip at once. In the first 4,096 steps the rungs move until
    each pair refuses equally often (Syed, Bouchard-Cote, Deligiannidis and Doucet, 2022).

    Marginals are mean conditional probabilities over the last three quarters of the run or more,
    and `log_z` is bridged from rung to rung. The residual is `error`, which comes from the spread
    of independent ladders, once replicas have crossed each of them.

    Attributes:
        rungs: their number. None is about 3 times the root of the number of players, up to 64.
        chains: the number of independent ladders.

    >>> import jgt
    >>> pair = jgt.ising([(0, 1)], [9.0], [0.3, 0.0])
    >>> solution = jgt.solve(pair, "tempering", key=jax.random.key(0))
    >>> print(f"{solution.marginals[1, 1]:.1f} {solution.log_z:.0f} {solution.converged}")
    0.6 10 True
    """

    rungs: int | None = static(default=None)
    chains: int = static(default=4)

    default_steps: ClassVar[int] = 2**18
    default_tol: ClassVar[float] = 4e-3
    check_every: ClassVar[int] = 512
    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "chains", whole_number("chains", self.chains, least=2))
        if self.rungs is not None:
            object.__setattr__(self, "rungs", whole_number("rungs", self.rungs, least=2))

    @property
    def name(self) -> str:
        return "tempering"

    def rungs_for(self, players: int, actions: int) -> int:
        return self.rungs or 8 * min(math.ceil(math.sqrt(players * math.log2(actions)) / 3), 8)

    def runs_alone(self, model: Game) -> bool:
        players = len(model.layout.seats)
        return fills_a_cpu(players, self.rungs_for(players, model.actions) * self.chains)

    def prepare(self, model: Any) -> Game:
        game: Game = model.game(sequential=True)
        return game

    def init(
        self,
        model: Game,
        key: Array | None = None,
        *,
        steps: int | None = None,
        start: Array | None = None,
    ) -> Replicas:
        seed = stream(self.required(key))
        rungs = self.rungs_for(len(model.layout.seats), model.actions)
        strategies = model.uniform() if start is None else model.seat(start)
        uniforms = jax.random.uniform(key_at(seed, START), (len(model.floor), rungs * self.chains))
        actions = draw(strategies[..., None], uniforms)
        nothing = self._nothing(actions)
        return Replicas(
            jnp.zeros((), jnp.int32),
            seed,
            actions,
            jnp.arange(rungs * self.chains, dtype=jnp.int32).reshape(rungs, -1),
            ladder.first_rungs(rungs, (model.ceiling - model.floor).max()),
            jnp.zeros((rungs, self.chains), bool),
            (jnp.zeros_like(nothing.chances, jnp.uint32), nothing),
            jax.tree.map(lambda x: jnp.stack([x] * _EPOCHS), nothing),
            jax.tree.map(lambda x: jnp.stack([x] * self.chains, -1), no_play(model, True)),
        )

    def step(self, model: Game, state: Replicas) -> tuple[Replicas, Info]:
        return self.advance(model, state, 1)

    def advance(self, model: Game, state: Replicas, count: Any) -> tuple[Replicas, Info]:
        game, last = add_lane(model, 0), state.step + count

        n, lanes = state.actions.shape[1:]
        most = min(2 ** max((_WORDS // (n * lanes)).bit_length() - 1, 0), _STRETCH)
        seeds = jax.random.bits(key_at(state.seed, START - 1), (lanes,), jnp.uint32)

        def stretch(state: Replicas) -> Replicas:
            first = state.step // most * most
            end = jnp.minimum(last, first + most)
            noise = draw_noise(seeds, first, n, most)
            logs = -jax.random.exponential(key_at(state.seed, first), (most, 2, lanes))

            def step(state: Replicas) -> Replicas:
                return self._step(game, state, noise, state.step - first, logs[state.step - first])

            # Words are quicker to carry than booleans.
            state = state._replace(actions=state.actions.astype(jnp.uint32))
            state = jax.lax.while_loop(lambda state: state.step < end, step, state)
            state = state._replace(actions=state.actions == 1)
            return jax.lax.cond(end % _STRETCH == 0, self._filed, lambda _, s: s, game, state)  # type: ignore[no-any-return]

        state = jax.lax.while_loop(lambda state: state.step < last, stretch, state)
        _, error, crossed = self._summary(model, state)
        return state, Info(jnp.where(crossed, error, jnp.inf))

    def forget(self, state: Replicas) -> Replicas:
        nothing = self._nothing(state.actions)
        return state._replace(
            recent=(state.recent[0], nothing),
            epochs=jax.tree.map(lambda x: jnp.stack([x] * _EPOCHS), nothing),
            tally=jax.tree.map(jnp.zeros_like, state.tally),
        )

    def read(self, model: Game, state: Replicas) -> Estimate:
        nodes, error, _ = self._summary(model, state)
        tally = self._tallied(
            add_lane(model, 0), state, jnp.maximum(state.recent[1].steps, state.step == 0)
        )
        joints = [counts.sum(axis=-1) / tally.rounds.sum().astype(float) for counts in tally.joints]
        epochs = _with_recent(state)
        ratios = jax.vmap(ladder.Crossings.log_ratio)(epochs.crossings)
        weights = epochs.steps / jnp.maximum(epochs.steps.sum(), 1)
        uniform = jnp.log((model.unseat(model.uniform()) > 0).sum(axis=1)).sum()
        log_z = uniform + jnp.where(weights > 0, weights * ratios, 0).sum()
        lost = jax.vmap(infeasible, (None, -1))(model, state.actions[..., state.lanes[-1]])
        doubt = jnp.where(
            lost.all(), Status.INFEASIBLE, Status.RUNS_DISAGREE * (lost.any() | (error > 0.05))
        )
        marginals = model.report(nodes, joints)
        return Estimate(*marginals, log_z, error, doubt, log_z_kind="estimate")

    def _step(self, game: Game, state: Replicas, noise: Noise, at: Array, logs: Array) -> Replicas:
        rungs = jnp.broadcast_to(state.rationalities[:, None], state.lanes.shape)
        rationality = add_at(jnp.zeros(rungs.size), state.lanes, rungs)

        def move(turn: Turn, _: Array, index: Array, start: Any) -> Array:
            uniforms = noise.uniforms(at + index, start, len(turn.floor))
            strategies = restless_response(turn.logits(rationality), turn.own)
            return draw(strategies, uniforms).astype(jnp.uint32)

        actions = play(game, state.actions, state.step, 1, lambda held: held == 1, move)
        scores, gain = finite(game.scores(actions == 1)), game.mirror_gain(actions == 1)
        if gain is not None:
            flips = logs[0] < jax.nn.log_sigmoid(rationality * gain)
            actions, scores = actions ^ flips, scores + flips * gain
        swaps = look_up(scores, state.lanes), logs[1].reshape(rungs.shape), state.step
        moves, crossings = ladder.exchange(state.rationalities, *swaps)
        lanes, fresh = ladder.moved(state.lanes, moves), ladder.moved(state.fresh, moves)
        top = look_up(actions, (..., lanes[-1])) == 1
        chances = logit_response(game.payoffs(top).advantages)
        seen = Seen(jnp.int32(1), chances, fresh[-1].astype(jnp.int32), crossings)
        return state._replace(
            step=state.step + 1,
            actions=actions,
            lanes=lanes,
            fresh=fresh.at[0].set(True).at[-1].set(False),
            recent=(state.recent[0] << 1 | top, state.recent[1].plus(seen)),
        )

    def _filed(self, game: Game, state: Replicas) -> Replicas:
        """Close a stretch, and at a power of two, an epoch."""
        epochs, nothing = _with_recent(state), self._nothing(state.actions)
        ends = (state.step >= _FIRST_EPOCH) & (state.step & (state.step - 1) == 0)
        adapts = ends & (state.step <= _WARM_UP)
        older = jax.tree.map(lambda x, new: jnp.concatenate([new[None], x[:-1]]), epochs, nothing)
        even = ladder.evened(state.rationalities, epochs.crossings.refusals[0])
        tally = self._tallied(game, state, jnp.int32(_STRETCH))
        # The last stretch stays, so that there is always something to read.
        kept = self._tallied(
            game, state._replace(tally=jax.tree.map(jnp.zeros_like, tally)), jnp.int32(_STRETCH)
        )
        return state._replace(
            rationalities=jnp.where(adapts, even, state.rationalities),
            recent=(state.recent[0], nothing),
            epochs=jax.tree.map(lambda a, b: jnp.where(ends, a, b), older, epochs),
            tally=jax.tree.map(lambda a, b: jnp.where(adapts, a, b), kept, tally),
        )

    def _tallied(self, game: Game, state: Replicas, rounds: Array) -> Tally:
        top = state.actions[..., state.lanes[-1]]
        return state.tally.add(game, state.recent[0] | top, rounds.astype(jnp.int32))

    def _nothing(self, actions: Array) -> Seen:
        chains, rungs = self.chains, actions.shape[-1] // self.chains
        chances, trips = jnp.zeros((*actions.shape[:2], chains)), jnp.zeros(chains, jnp.int32)
        return Seen(jnp.int32(0), chances, trips, ladder.no_crossings(rungs))

    def _summary(self, game: Game, state: Replicas) -> tuple[Array, Array, Array]:
        """The marginals, their error, and whether the run is long enough to believe that."""
        epochs = _with_recent(state)
        steps, counts = epochs.steps.sum(), jnp.maximum(epochs.steps, 1)[:, None, None, None]
        means = jnp.where(steps > 0, epochs.chances / counts, game.uniform()[..., None])
        runs = jax.vmap(jax.vmap(game.unseat, -1))(means)
        weights = jnp.where(steps > 0, epochs.steps / jnp.maximum(steps, 1), 1 / _EPOCHS)
        ladders = (weights[:, None, None, None] * runs).sum(axis=0)
        nodes = ladders.mean(axis=0)
        # A few ladders may agree by luck, so their epochs are compared as well.
        squares = (weights[:, None, None, None] * (runs - nodes) ** 2).sum(axis=(0, 1))
        parts = jnp.maximum((epochs.steps > 0).sum() * self.chains - 1, 1)
        variances = jnp.maximum(ladders.var(axis=0, ddof=1), squares / parts) / self.chains
        crossed = (state.step >= 2 * _WARM_UP) & (epochs.trips.sum(axis=0).min() >= 8)
        return nodes, mean_error(variances), crossed


def _with_recent(state: Replicas) -> Seen:
    current = jax.tree.map(lambda x: x[0], state.epochs).plus(state.recent[1])
    return jax.tree.map(lambda x, new: x.at[0].set(new), state.epochs, current)  # type: ignore[no-any-return]
