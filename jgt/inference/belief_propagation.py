"""Loopy belief propagation, and its tree-reweighted form."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree
from jgt.games.simplex import entropy, logits_of
from jgt.graph.appearance import appearance_probabilities
from jgt.graph.layout import layout, look_up
from jgt.inference.messages import (
    LogOdds,
    Network,
    Odds,
    Slots,
    flatten,
    odds_are_safe,
    slot_tables,
)
from jgt.models.ising import Ising
from jgt.models.spins import SPINS, spin_game


class Messages(NamedTuple):
    """The steps taken, and the log odds in every slot."""

    step: jax.Array
    messages: Slots


@pytree
class BeliefPropagation(Solver[Network, Messages]):
    """`bp`: sum-product with simultaneous updates, from uniform messages.

        m_ij(x_j) ~ sum over x_i of exp(w_ij x_i x_j) belief_i(x_i) / m_ji(x_i)

    It is exact on forests. `log_z` is the Bethe estimate (Yedidia, Freeman and Weiss, 2005).
    The residual is the largest change that an undamped update would make to a message's log odds.

    Attributes:
        damping: the share of the old log message that is kept, in [0, 1). 0.5 is the fastest.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising([(0, 1)], [1.0], [0.3, 0.0]), jgt.BeliefPropagation())
    >>> print(f"{solution.marginals[1, 1]:.4f} {solution.log_z:.4f}")
    0.6109 1.8644
    """

    damping: Any = 0.5

    default_steps: ClassVar[int] = 10_000
    default_tol: ClassVar[float] = 1e-6
    check_every: ClassVar[int] = 64
    takes_lanes: ClassVar[bool] = True
    lane_multiple: ClassVar[int] = 8

    def __post_init__(self) -> None:
        check_interval("damping", self.damping, "[0, 1)")

    @property
    def name(self) -> str:
        return "bp"

    @property
    def log_z_kind(self) -> str:
        return "estimate"

    def link_weights(self, model: Ising) -> jax.Array | None:
        """Each link's share rho of the entropy; None for all ones."""
        return None

    def prepare(self, model: Ising) -> Network:
        game = spin_game(model.field(), layout(model.graph, sequential=False, dense=False))
        return Network(game, *slot_tables(model.graph), self.link_weights(model))

    def init(
        self,
        model: Network,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> Messages:
        # Each node sends what it would if its cavity were its starting strategy.
        game, logs = model.game, LogOdds(model)
        messages = [jnp.zeros_like(strengths) for _, strengths, _ in logs.stacks]
        if start is not None:
            cavities = jnp.clip(logits_of(game.seat(start))[0], -80, 80)
            held = zip(game.layout.stacks, messages, logs.stacks, strict=True)
            messages = [logs.send(cavities[s.start : s.stop], m, w) for s, m, (_, w, _) in held]
        return Messages(jnp.zeros((), jnp.int32), messages)

    def step(self, model: Network, state: Messages) -> tuple[Messages, Info]:
        logs = LogOdds(model, self.damping)
        messages = logs.update(state.messages, logs.receive(state.messages))
        return Messages(state.step + 1, messages), _residual(model, messages)

    def advance(self, model: Network, state: Messages, count: Any) -> tuple[Messages, Info]:
        messages = jax.lax.cond(
            jnp.all(self.damping == 0.5) & odds_are_safe(model, state.messages),
            lambda: Odds(model).repeat(state.messages, count),
            lambda: LogOdds(model, self.damping).repeat(state.messages, count),
        )
        return Messages(state.step + count, messages), _residual(model, messages)

    def read(self, model: Network, state: Messages) -> Estimate:
        game, field = model.game, model.game.field
        pools = [pooled for _, pooled in LogOdds(model).receive(state.messages)]
        beliefs = 2 * game.biases + jnp.concatenate(pools)
        nodes = jax.nn.sigmoid(look_up(beliefs, game.layout.seats)[:, None] * SPINS)

        rho = jnp.broadcast_to(1.0 if model.rho is None else model.rho, field.couplings.shape)
        incoming = look_up(flatten(state.messages), model.slots[::-1])
        cavities = look_up(beliefs, game.layout.ends) - incoming
        heads, tails = cavities[..., None] * SPINS / 2
        # Shifted before the small terms join it, so that a strong coupling does not drown them.
        tables = (field.tables - field.tables.max(axis=(1, 2), keepdims=True)) / rho[:, None, None]
        links = jax.nn.softmax(tables + heads[:, :, None] + tails[:, None, :], axis=(1, 2))

        own = entropy(nodes).sum(axis=1)
        shared = own[field.links].sum(axis=1) - entropy(links).sum(axis=(1, 2))
        log_z = field.expected_score(nodes, links) + own.sum() - (rho * shared).sum()
        return Estimate(*field.report(nodes, links), log_z, log_z_kind=self.log_z_kind)


@pytree
class TreeReweighted(BeliefPropagation):
    """`trw`: belief propagation in which a link counts only as often as trees contain it.

    Each coupling is divided by its link's rho, and each incoming message is raised to that
    power. If rho holds appearance probabilities of spanning forests, the converged `log_z` is an
    upper bound (Wainwright, Jaakkola and Willsky, 2005).

    Attributes:
        rho: one number in (0, 1], or one for each edge. None finds valid ones for the graph.
            Given ones are not checked for validity, so `log_z` is then called an estimate.

    >>> import jgt
    >>> triangle = jgt.ising([(0, 1), (1, 2), (2, 0)], -1.0, [0.0, 0.0, 0.0])
    >>> bool(jgt.solve(triangle, "trw").log_z > jgt.solve(triangle, "exact").log_z)
    True
    """

    rho: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rho is not None:
            check_interval("rho", self.rho, "(0, 1]")
        if isinstance(self.rho, list | tuple):
            object.__setattr__(self, "rho", jnp.asarray(self.rho))

    @property
    def name(self) -> str:
        return "trw"

    @property
    def log_z_kind(self) -> str:
        return "upper bound" if self.rho is None else "estimate"

    def link_weights(self, model: Ising) -> jax.Array:
        graph = model.graph
        if self.rho is None:
            return jnp.asarray(appearance_probabilities(graph), model.weights.dtype)
        rho = jnp.asarray(self.rho, model.weights.dtype)
        if rho.shape not in ((), model.weights.shape):
            raise ValueError(f"rho has shape {rho.shape}, but there are {len(graph.edges)} edges")
        return rho[np.unique(graph.link_of_edge, return_index=True)[1]] if rho.ndim else rho


def _residual(network: Network, messages: Slots) -> Info:
    """The largest undamped change of a message, beyond what rounding alone can cause."""
    logs, excess = LogOdds(network), []
    received = logs.receive(messages)
    held = zip(messages, logs.update(messages, received), received, logs.stacks, strict=True)
    for old, new, (incoming, _), (bias, _, rho) in held:
        terms = 1 + jnp.abs(bias) + logs.pool(jnp.abs(incoming), rho) + jnp.abs(old)
        change = jnp.abs(new - old) - 4 * jnp.finfo(old.dtype).eps * terms
        excess.append(change.max(axis=(0, 1), initial=0))
    return Info(jnp.stack(excess).max(axis=0))
