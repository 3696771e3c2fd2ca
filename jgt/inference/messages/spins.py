"""Messages between spins, in two arithmetics, and the one update that both serve.

A message is one number, the log odds that it gives to +1. Every slot of the layout holds the
message that its node sends along its link.
"""

import abc
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree
from jgt.games.arithmetic import shift
from jgt.games.simplex import logits_of
from jgt.graph.graph import Graph
from jgt.graph.layout import NARROW, SLABS, layout, look_up, over_slots
from jgt.graph.structure import per_graph
from jgt.inference.messages.network import Beliefs, Network
from jgt.models.field import Field
from jgt.models.spins import SPINS, SpinGame, spin_game
from jgt.reductions import total

Slots = list[jax.Array]
"""One (width, size) array for each stack of the layout."""
Received = list[tuple[jax.Array, jax.Array]]
"""For each stack: the incoming messages, and their pool at each node."""


def _flatten(messages: Slots) -> jax.Array:
    """All slots end to end, as the tables of a `SpinNetwork` number them."""
    return jnp.concatenate([jax.lax.collapse(stack, 0, 2) for stack in messages])


@pytree
class SpinNetwork(Network):
    """The network of a centred binary field.

    Attributes:
        reverse: for each slot, the one that holds the opposite message; for an empty one, itself.
        slots: (2, L), the slots at the two ends of each link.
    """

    game: SpinGame
    reverse: Any
    slots: Any

    @property
    def field(self) -> Field:
        return self.game.field

    def start(self, cavities: jax.Array | None) -> Slots:
        game, logs = self.game, _LogOdds(self)
        messages = [jnp.zeros_like(strengths) for _, strengths, _ in logs.stacks]
        if cavities is None:
            return messages
        odds = jnp.clip(logits_of(game.seat(cavities))[0], -80, 80)
        held = zip(game.layout.stacks, messages, logs.stacks, strict=True)
        return [logs.send(odds[s.start : s.stop], m, w) for s, m, (_, w, _) in held]

    def update(self, messages: Slots, damping: Any) -> Slots:
        logs = _LogOdds(self, damping)
        return logs.update(messages, logs.receive(messages))

    def repeat(self, messages: Slots, damping: Any, count: Any) -> Slots:
        def in_logs() -> Slots:
            return _LogOdds(self, damping).repeat(messages, count)

        if self.maximise:
            return in_logs()
        safe = jnp.all(damping == 0.5) & _odds_are_safe(self, messages)
        return jax.lax.cond(safe, lambda: _Odds(self).repeat(messages, count), in_logs)  # type: ignore[no-any-return]

    def residual(self, messages: Slots) -> jax.Array:
        logs, excess = _LogOdds(self), []
        received = logs.receive(messages)
        held = zip(messages, logs.update(messages, received), received, logs.stacks, strict=True)
        for old, new, (incoming, _), (bias, _, rho) in held:
            terms = 1 + jnp.abs(bias) + logs.pool(jnp.abs(incoming), rho) + jnp.abs(old)
            change = jnp.abs(new - old) - 4 * jnp.finfo(old.dtype).eps * terms
            excess.append(change.max(axis=(0, 1), initial=0))
        return jnp.stack(excess).max(axis=0)

    def beliefs(self, messages: Slots) -> Beliefs:
        layout, support = self.game.layout, self.field.support
        pools = [pooled for _, pooled in _LogOdds(self).receive(messages)]
        odds = 2 * self.game.biases + jnp.concatenate(pools)
        cavities = look_up(odds, layout.ends) - look_up(_flatten(messages), self.slots[::-1])

        def states(odds: jax.Array, support: jax.Array) -> jax.Array:
            logs = odds * SPINS[:, None] / 2
            return logs - shift(jnp.maximum(*logs)) + support

        ends = self.field.groups[0].columns(support)
        nodes = states(look_up(odds, layout.seats), support).T
        return Beliefs(nodes, [list(map(states, cavities, ends))])

    def incoming(self, messages: Slots) -> Slots:
        """What each slot receives."""
        flat = _flatten(messages)
        return [look_up(flat, reverse) for reverse in self.reverse]

    def stacks(self) -> list[tuple[jax.Array, jax.Array, jax.Array | None]]:
        """For each stack: the biases' log odds 2b, the slots' 2w / rho, and the slots' rho."""
        game, rho, result = self.game, self.rho, []
        for stack, couplings in zip(game.layout.stacks, game.couplings, strict=True):
            if self.rho is not None and self.rho.ndim > game.lanes:
                rho = self.rho.at[stack.links[0]].get(mode="fill", fill_value=1)
            strengths = 2 * couplings[0] if rho is None else 2 * couplings[0] / rho
            result.append((2 * game.biases[stack.start : stack.stop], strengths, rho))
        return result


def spin_network(field: Field, graph: Graph, rho: jax.Array | None, maximise: bool) -> SpinNetwork:
    """Prepare a centred binary field."""
    game = spin_game(field, layout(graph, sequential=False, dense=False))
    return SpinNetwork(rho, maximise, game, *_slot_tables(graph))


@per_graph
def _slot_tables(graph: Graph) -> tuple[list[np.ndarray], np.ndarray]:
    """The `reverse` and `slots` of a `SpinNetwork` on this graph."""
    blocks = layout(graph, sequential=False, dense=False)
    links = np.concatenate([stack.links.ravel() for stack in blocks.stacks])
    others = np.concatenate([stack.neighbours.ravel() for stack in blocks.stacks])
    used = np.flatnonzero(links < len(graph.links))
    slots = np.empty((2, len(graph.links)), np.int32)
    slots[(others[used] == blocks.ends[0, links[used]]).astype(int), links[used]] = used
    reverse = np.arange(len(links), dtype=np.int32)
    reverse[slots] = slots[::-1]
    shapes = [stack.links.shape[1:] for stack in blocks.stacks]
    pieces = np.split(reverse, np.cumsum([width * size for width, size in shapes])[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)], slots


class _Form(abc.ABC):
    """A way to hold messages and to compute with them, for one network."""

    def __init__(self, network: SpinNetwork) -> None:
        self.network = network
        self.stacks = [(self.encode(b), self.encode(w), rho) for b, w, rho in network.stacks()]

    @abc.abstractmethod
    def encode(self, log_odds: jax.Array) -> jax.Array:
        """Log odds in this arithmetic."""

    @abc.abstractmethod
    def decode(self, held: jax.Array) -> jax.Array:
        """The inverse of `encode`."""

    @abc.abstractmethod
    def pool(self, incoming: jax.Array, rho: jax.Array | None) -> jax.Array:
        """The product of a node's incoming messages, each to the power rho, in any form."""

    @abc.abstractmethod
    def belief(self, bias: jax.Array, pooled: jax.Array, rho: jax.Array | None, width: int) -> Any:
        """A node's bias times the pool of its `width` messages."""

    @abc.abstractmethod
    def send(self, belief: jax.Array, incoming: jax.Array, strength: jax.Array) -> jax.Array:
        """The message along a link: (c a + 1) / (c + a) in odds, for cavity c and strength a."""

    @abc.abstractmethod
    def damp(self, old: jax.Array, new: jax.Array) -> jax.Array:
        """A weighted geometric mean of two messages."""

    def receive(self, messages: Slots) -> Received:
        incoming = self.network.incoming(messages)
        return [
            (x, self.pool(x, rho)) for x, (_, _, rho) in zip(incoming, self.stacks, strict=True)
        ]

    def update(self, messages: Slots, received: Received) -> Slots:
        """Every message at once."""
        held = zip(self.stacks, received, messages, strict=True)
        return [
            self.damp(old, self.send(self.belief(bias, pooled, rho, len(old)), incoming, strengths))
            for (bias, strengths, rho), (incoming, pooled), old in held
        ]

    def repeat(self, messages: Slots, count: Any) -> Slots:
        """`count` updates, from log odds to log odds."""

        # Carrying what is received puts a power's log and exp in separate kernels, where the
        # CPU overlaps more of them.
        def step(_: Any, carry: tuple[Slots, Received]) -> tuple[Slots, Received]:
            held = self.update(*carry)
            return held, self.receive(held)

        held = [self.encode(stack) for stack in messages]
        held, _ = jax.lax.fori_loop(0, count, step, (held, self.receive(held)))
        return [self.decode(stack) for stack in held]


class _LogOdds(_Form):
    """Safe at any coupling, degree and damping."""

    def __init__(self, network: SpinNetwork, damping: Any = 0.0) -> None:
        super().__init__(network)
        self.damping = damping

    def encode(self, log_odds: jax.Array) -> jax.Array:
        return log_odds

    def decode(self, held: jax.Array) -> jax.Array:
        return held

    def pool(self, incoming: jax.Array, rho: jax.Array | None) -> jax.Array:
        weighted = incoming if rho is None else rho * incoming
        return over_slots(len(incoming), lambda slot: weighted[slot])

    def belief(self, bias: jax.Array, pooled: jax.Array, rho: jax.Array | None, width: int) -> Any:
        return bias + pooled

    def send(self, belief: jax.Array, incoming: jax.Array, strength: jax.Array) -> jax.Array:
        cavity = belief - incoming
        # The leading term is the smaller of the two, exactly, however large the other is. Unlike
        # `abs` and `clip`, these forms also give the true derivative at ties.
        lead = jnp.maximum(jnp.minimum(cavity, strength), jnp.minimum(-cavity, -strength))
        if self.network.maximise:
            return lead
        above, below = (
            1 + jnp.exp(jnp.minimum(x, -x)) for x in (cavity + strength, cavity - strength)
        )
        return lead + jnp.log(above / below)

    def damp(self, old: jax.Array, new: jax.Array) -> jax.Array:
        return new + self.damping * (old - new)  # type: ignore[no-any-return]


class _Odds(_Form):
    """Several times as fast, with no exp or log for each message; damping is 1/2."""

    def encode(self, log_odds: jax.Array) -> jax.Array:
        return jnp.exp(log_odds)

    def decode(self, held: jax.Array) -> jax.Array:
        return jnp.log(held)

    def pool(self, incoming: jax.Array, rho: jax.Array | None) -> jax.Array:
        """In odds for BP, and as a logarithm where there are powers or many messages."""
        width = len(incoming)
        if rho is not None and rho.ndim == incoming.ndim:
            return over_slots(width, lambda slot: rho[slot] * jnp.log(incoming[slot]))
        if width > NARROW:
            logs = total(jnp.log(math.prod(jnp.split(incoming, SLABS))), 0)
            return logs if rho is None else rho * logs
        product = over_slots(width, lambda slot: incoming[slot], jnp.multiply)
        return product if rho is None else rho * jnp.log(product)

    def belief(self, bias: jax.Array, pooled: jax.Array, rho: jax.Array | None, width: int) -> Any:
        if width > NARROW:
            # A belief beyond this sends the same messages, to rounding.
            far = _limit(bias) * (1 - 1 / SLABS)
            return jnp.exp(jnp.clip(jnp.log(bias) + pooled, -far, far))
        return bias * (pooled if rho is None else jnp.exp(pooled))

    def send(self, belief: jax.Array, incoming: jax.Array, strength: jax.Array) -> jax.Array:
        return (belief * strength + incoming) / (belief + strength * incoming)

    def damp(self, old: jax.Array, new: jax.Array) -> jax.Array:
        return jnp.sqrt(old * new)


def _odds_are_safe(network: SpinNetwork, messages: Slots) -> jax.Array:
    """Whether no product can leave the range of floats, in any lane, from these messages on."""
    safe = []
    for (bias, strengths, _), incoming in zip(
        network.stacks(), network.incoming(messages), strict=True
    ):
        # A message never exceeds both its link's strength and its own last value.
        most = jnp.maximum(jnp.abs(strengths), jnp.abs(incoming))
        if len(most) > NARROW:
            reach = jnp.maximum(jnp.abs(bias), SLABS * most)
        else:
            reach = jnp.abs(bias) + over_slots(len(most), most.__getitem__) + most
        safe.append((reach < _limit(bias)).all())
    return jnp.stack(safe).all()


def _limit(values: jax.Array) -> float:
    """The logarithm of the largest odds that are safe in this type."""
    return float(-0.95 * np.log(jnp.finfo(values.dtype).tiny))
