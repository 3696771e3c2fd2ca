"""Sampled logit response, which on a model is Gibbs sampling."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jgt.checks import check_interval, whole_number
from jgt.dynamics.rule import infeasible
from jgt.dynamics.sampled import SampledRule, SampledState, frequencies
from jgt.dynamics.turns import Turn
from jgt.engine.lanes import add_lane, fills_a_cpu
from jgt.engine.noise import START, key_at, stream
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import Info
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.games.simplex import logit_response

# Gelman and Rubin's (1992) ratio of the spread over all chains to that within one.
_LARGEST_R_HAT = 1.1


@pytree
class Gibbs(SampledRule):
    """`gs`: in turn, each player draws an action with probability ~ exp(its payoff).

    On a model this leaves the distribution invariant (Geman and Geman, 1984), so the
    frequencies of play tend to the marginals. Strong couplings make that very slow.

    A chain that starts on a hard zero descends through penalties, and never steps onto one again.
    If none gets clear, the status is `INFEASIBLE`. Hard zeros can also cut the states apart,
    which only several chains can show.

    Attributes:
        burn_in: how many of the first steps are not counted.
        chains: the number of independent runs to average. With two or more, their spread
            gives `error`, and perhaps the status `RUNS_DISAGREE`.
            The state's arrays have the chain as their last axis.

    >>> import jgt
    >>> model = jgt.ising([(0, 1)], [1.0], [0.3, 0.0])
    >>> solution = jgt.solve(model, jgt.Gibbs(burn_in=100, chains=8), key=jax.random.key(0))
    >>> print(f"{solution.marginals[1, 1]:.1f}")
    0.6
    """

    burn_in: Any = 0
    chains: int = static(default=1)

    sequential: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_interval("burn_in", self.burn_in, "[0, 2147483648)")
        object.__setattr__(self, "chains", whole_number("chains", self.chains, least=1))

    @property
    def name(self) -> str:
        return "gs"

    @property
    def uncounted(self) -> jax.Array:
        return jnp.asarray(self.burn_in, jnp.int32)

    def runs_alone(self, model: Game) -> bool:
        return fills_a_cpu(len(model.floor), self.chains)

    def respond(self, turn: Turn, memory: None) -> tuple[jax.Array, None]:
        return logit_response(turn.payoffs.advantages), None

    def init(
        self,
        model: Game,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> SampledState:
        def chain(key: jax.Array) -> SampledState:
            return SampledRule.init(self, model, key, start=start)

        keys = jax.random.split(key_at(stream(self.required(key)), START), self.chains)
        return jax.vmap(chain, out_axes=_CHAIN_AXES)(keys)

    def advance(self, model: Game, state: SampledState, count: Any) -> tuple[SampledState, Info]:
        return super().advance(add_lane(model, model.lanes), state, count)

    def read(self, model: Game, state: SampledState) -> Estimate:
        def chain(state: SampledState) -> Any:
            return frequencies(model, state), infeasible(model, state.actions)

        runs, lost = jax.vmap(chain, (_CHAIN_AXES,))(state)
        # A chain that is feasible stays so. Those that never became so are left out.
        shares = (~lost | lost.all()).astype(model.floor.dtype)
        pooled = jax.tree.map(
            lambda x: jnp.tensordot(shares, x, 1, precision="highest") / shares.sum(), runs
        )
        doubt, error = jnp.where(lost.all(), Status.INFEASIBLE, 0), None
        if self.chains > 1:
            doubt = jnp.where(
                doubt == 0, Status.RUNS_DISAGREE * (lost.any() | unmixed(model, state)), doubt
            )
            error = mean_error(_by_chain(model, state).var(axis=0, ddof=1) / self.chains)
        return Estimate(*model.report(*pooled), error=error, doubt=doubt)


def mean_error(variances: jax.Array) -> jax.Array:
    """The expected mean total variation of (n, k) marginals that have these variances."""
    # The mean absolute value of a normal error is sqrt(2 / pi) standard errors.
    return jnp.sqrt(variances).sum(axis=1).mean() / math.sqrt(2 * math.pi)


def disagree(nodes: jax.Array, rounds: jax.Array) -> jax.Array:
    """Whether some of the chains' (chains, n, k) frequencies differ by more than chance allows."""
    between = nodes.var(axis=0) * len(nodes) / max(len(nodes) - 1, 1)
    within = (nodes * (1 - nodes)).mean(axis=0)
    # Even independent draws differ, by a variance of at most 1 / (4 rounds).
    return (between > (_LARGEST_R_HAT**2 - 1) * within + 1 / jnp.maximum(rounds, 1)).any()


def unmixed(game: Game, state: SampledState) -> jax.Array:
    return disagree(_by_chain(game, state), state.tally.rounds[0])


def _by_chain(game: Game, state: SampledState) -> jax.Array:
    """The (chains, n, k) marginals."""
    nodes = jax.vmap(lambda state: frequencies(game, state)[0], (_CHAIN_AXES,))(state)
    return jax.vmap(lambda nodes: game.report(nodes).nodes)(nodes)


# The chains share their step counter, and are a lane of everything else.
_CHAIN_AXES: Any = SampledState(None, -1, -1, -1, -1)  # type: ignore[arg-type]
