"""Messages from factors of any shape to their variables, as plain numbers or as logarithms."""

import abc
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree
from jgt.games.arithmetic import Arithmetic, Logs, Maxima, Sums, finite, shift
from jgt.games.factors import Factors
from jgt.graph.cliques import Cliques
from jgt.graph.layout import NARROW, Pools, Slot, look_up, over_slots, pools
from jgt.graph.structure import per_graph
from jgt.inference.messages.network import Beliefs, Network
from jgt.models.field import Field
from jgt.reductions import largest

Array = jax.Array
Places = list[list[Array]]
"""One (k_i, F) array for each place in the scopes of each group."""

# A state whose log belief is this far below the best has no probability that a float can show.
_NEGLIGIBLE = 80.0


@pytree
class FactorNetwork(Network):
    """Variables sit in the seats of `pools`, whose slots are incidences.

    Attributes:
        unaries: (k, N), with 0 for the best state.
        groups: on seats, and with their potentials divided by rho.
        powers: (S + 1,), each incidence's rho; or `rho` itself if that is not one for each link.
        spans: (S + 1,), the range of each incidence's potentials; huge with a hard zero.
        floor: no finite log message goes lower. On a forest none would.
    """

    source: Field
    pools: Pools
    unaries: Array
    groups: tuple[Factors, ...]
    powers: Array | None
    spans: Array
    floor: Array

    @property
    def field(self) -> Field:
        return self.source

    @property
    def has_hubs(self) -> bool:
        return any(len(slots) > NARROW for slots in self.pools.slots)

    def start(self, cavities: Array | None) -> Places:
        uniform = [group.columns(jnp.zeros_like(self.unaries)) for group in self.groups]
        if cavities is None:
            return uniform
        logs = jnp.maximum(jnp.log(cavities), -_NEGLIGIBLE) + self.field.support.T
        seated, form = look_up(logs, self.pools.nodes).T, _LogForm(self)
        return [form.send(group, group.columns(seated)) for group in self.groups]

    def update(self, messages: Places, damping: Any) -> Places:
        return _LogForm(self, damping).update(messages)

    def repeat(self, messages: Places, damping: Any, count: Any) -> Places:
        def in_logs() -> Places:
            return _LogForm(self, damping).repeat(messages, count)

        if self.maximise:
            return in_logs()
        safe = jnp.all(damping == 0.5) & self._is_narrow(messages)
        return jax.lax.cond(safe, lambda: _PlainForm(self).repeat(messages, count), in_logs)  # type: ignore[no-any-return]

    def residual(self, messages: Places) -> Array:
        form = _LogForm(self)
        beliefs = form.beliefs(messages)
        sizes = jax.tree.map(lambda message: jnp.abs(finite(message)), messages)
        noise = 1 + jnp.abs(finite(self.unaries)) + form.pool(sizes)
        excess = []
        for group, received in zip(self.groups, messages, strict=True):
            nodes = group.columns(beliefs - shift(largest(beliefs, 0)))
            sent = form.send(group, form.cavities(group, beliefs, received))
            # What rounding does to the cavities of likely states, it does to all that is sent.
            likely = zip(group.columns(noise), nodes, strict=True)
            common = sum(largest(jnp.where(node > -_NEGLIGIBLE, x, 0), 0) for x, node in likely)
            for old, new, node in zip(received, sent, nodes, strict=True):
                old = _relative(old, node > -jnp.inf)
                change = jnp.where(new == -jnp.inf, jnp.inf, jnp.abs(new - old))
                change -= 4 * jnp.finfo(old.dtype).eps * (common + jnp.abs(finite(old)))
                # On a cycle of hard constraints, a message can fall for ever to no effect.
                settled = (node == -jnp.inf) | ((node < -_NEGLIGIBLE) & (new < old))
                excess.append(jnp.where(settled, 0, change).max(axis=(0, 1), initial=0))
        return jnp.stack(excess).max(axis=0)

    def beliefs(self, messages: Places) -> Beliefs:
        form = _LogForm(self)
        nodes, groups = form.beliefs(messages), zip(self.groups, messages, strict=True)
        cavities = [form.cavities(group, nodes, received) for group, received in groups]
        return Beliefs(look_up(nodes.T, self.pools.seats), cavities)

    def _is_narrow(self, messages: Places) -> Array:
        """Whether plain numbers lose nothing that matters to underflow, in any lane, from here on.

        A message's range never exceeds both its factor's and its own last one.
        """
        ranges = [jnp.ptp(x, axis=0) for places in messages for x in places]
        now = jnp.concatenate([*ranges, jnp.zeros_like(ranges[0], shape=(1, *ranges[0].shape[1:]))])
        limits, most = jnp.finfo(now.dtype), jnp.maximum(now, self.spans)
        slots = [look_up(most, table) for table in self.pools.slots]
        pooled = [x.max(axis=0) if self.has_hubs else x.sum(axis=0) for x in slots]
        reach = jnp.concatenate(pooled) + 2 * jnp.concatenate([x.max(axis=0) for x in slots])
        return jnp.all(reach < np.log(limits.eps) - np.log(limits.tiny))


class _Form(abc.ABC):
    """A way to hold messages, and the one update that every way serves."""

    arithmetic: Arithmetic

    def __init__(self, network: FactorNetwork) -> None:
        self.network = network
        self.unaries = self.encode(network.unaries)
        self.groups = [group.holding(self.encode(group.values)) for group in network.groups]

    @abc.abstractmethod
    def encode(self, logs: Array) -> Array: ...

    @abc.abstractmethod
    def decode(self, held: Array) -> Array: ...

    @abc.abstractmethod
    def power(self, held: Array, exponent: Array) -> Array: ...

    @abc.abstractmethod
    def over(self, belief: Array, message: Array) -> Array:
        """A belief without one of its messages."""

    @abc.abstractmethod
    def send(self, group: Factors, cavities: list[Array]) -> list[Array]:
        """A group's new messages, at a scale that cannot drift."""

    @abc.abstractmethod
    def damp(self, old: Array, new: Array, cavity: Array) -> Array:
        """A weighted geometric mean of two messages."""

    def pool(self, messages: Places) -> Array:
        """(k, N), the product of each variable's messages, each to the power rho."""
        network, one, k = self.network, self.arithmetic.one, len(self.unaries)

        def padded(x: Array, rows: int, columns: int) -> Array:
            widths = [(0, rows), (0, columns)] + [(0, 0)] * (x.ndim - 2)
            return jnp.pad(x, widths, constant_values=one)

        parts = [padded(x, k - len(x), 0) for places in messages for x in places]
        flat, powers = padded(jnp.concatenate(parts, axis=1), 0, 1), network.powers
        each = powers is not None and powers.ndim == flat.ndim - 1
        flat = self.power(flat, powers) if powers is not None and each else flat

        def product(slots: Any) -> Array:
            def term(slot: Slot) -> Array:
                values = look_up(flat, (slice(None), slots[slot]))
                return values.swapaxes(0, 1) if isinstance(slot, slice) else values

            return over_slots(len(slots), term, self.arithmetic.times)

        pooled = jnp.concatenate(list(map(product, network.pools.slots)), axis=1)
        return pooled if powers is None or each else self.power(pooled, powers)

    def beliefs(self, messages: Places) -> Array:
        return jnp.asarray(self.arithmetic.times(self.unaries, self.pool(messages)))

    def cavities(self, group: Factors, beliefs: Array, received: list[Array]) -> list[Array]:
        return list(map(self.over, group.columns(beliefs), received))

    def update(self, messages: Places, beliefs: Array | None = None) -> Places:
        beliefs, updated = self.beliefs(messages) if beliefs is None else beliefs, []
        for group, received in zip(self.groups, messages, strict=True):
            cavities = self.cavities(group, beliefs, received)
            updated.append(list(map(self.damp, received, self.send(group, cavities), cavities)))
        return updated

    def repeat(self, messages: Places, count: Any) -> Places:
        """`count` updates, from logarithms to logarithms."""

        # Beliefs are carried, or XLA would compute them again inside each gather.
        def step(_: Any, carry: tuple[Places, Array]) -> tuple[Places, Array]:
            held = self.update(*carry)
            return held, self.beliefs(held)

        held = jax.tree.map(self.encode, messages)
        held, _ = jax.lax.fori_loop(0, count, step, (held, self.beliefs(held)))
        decoded: Places = jax.tree.map(self.decode, held)
        return decoded


class _LogForm(_Form):
    """Safe for any potentials. A state that a message kills stays dead, and takes no more part."""

    def __init__(self, network: FactorNetwork, damping: Any = 0.0) -> None:
        super().__init__(network)
        self.arithmetic, self.damping = Maxima() if network.maximise else Logs(), damping

    def encode(self, logs: Array) -> Array:
        return logs

    def decode(self, held: Array) -> Array:
        return held

    def power(self, held: Array, exponent: Array) -> Array:
        return jnp.where(held == -jnp.inf, -jnp.inf, finite(held) * exponent)

    def over(self, belief: Array, message: Array) -> Array:
        cavity = belief - finite(message)
        return cavity - shift(largest(cavity, 0))

    def send(self, group: Factors, cavities: list[Array]) -> list[Array]:
        sent = zip(group.send(self.arithmetic, cavities), cavities, strict=True)
        fresh = [_relative(message, cavity > -jnp.inf) for message, cavity in sent]
        return [jnp.where(x == -jnp.inf, x, jnp.maximum(x, self.network.floor)) for x in fresh]

    def damp(self, old: Array, new: Array, cavity: Array) -> Array:
        mean = new + self.damping * (finite(old) - finite(new))
        return jnp.where(cavity == -jnp.inf, old, mean)


class _PlainForm(_Form):
    """Several times as fast, with no exp or log for each message; damping is 1/2."""

    arithmetic = Sums()

    def encode(self, logs: Array) -> Array:
        return jnp.exp(logs)

    def decode(self, held: Array) -> Array:
        return jnp.log(held)

    def power(self, held: Array, exponent: Array) -> Array:
        return jnp.exp(jnp.log(held) * exponent)

    def over(self, belief: Array, message: Array) -> Array:
        return belief / message

    def beliefs(self, messages: Places) -> Array:
        if not self.network.has_hubs:
            return super().beliefs(messages)
        # A product of so many messages could leave the range of floats.
        logs = _LogForm(self.network).beliefs(jax.tree.map(self.decode, messages))
        return self.encode(logs - shift(largest(logs, 0)))

    def send(self, group: Factors, cavities: list[Array]) -> list[Array]:
        def scaled(x: Array) -> Array:
            return x * (len(x) / self.arithmetic.total(x, (0,)))

        inputs = cavities if len(cavities) == 2 else list(map(scaled, cavities))
        return list(map(scaled, group.send(self.arithmetic, inputs)))

    def damp(self, old: Array, new: Array, cavity: Array) -> Array:
        return jnp.sqrt(old * new)


def _relative(logs: Array, alive: Array) -> Array:
    """A message with 0 for the best of its living states, and for all the dead ones."""
    # This shift has a gradient, or a constant in the derivatives would grow around every loop.
    return jnp.where(alive, logs - finite(largest(jnp.where(alive, logs, -jnp.inf), 0)), 0)


def factor_network(
    field: Field, cliques: Cliques, rho: Array | None, maximise: bool
) -> FactorNetwork:
    """Prepare a field. `rho` is in the order of the cliques."""
    network: FactorNetwork = _seated(field, _pools(cliques), rho, maximise)
    return network


@per_graph
def _pools(cliques: Cliques) -> Pools:
    return pools(cliques.members, len(cliques.sizes))


@functools.partial(jax.jit, static_argnames="maximise")
def _seated(field: Field, pools: Pools, rho: Array | None, maximise: bool) -> FactorNetwork:
    # Under a caller's jit the tables are constants, which XLA would fold at great length.
    pools = jax.lax.optimization_barrier(pools)
    unaries = field.unaries - shift(field.unaries.max(axis=1, keepdims=True))
    groups, powers, spans, total = [], [], [], -finite(unaries).min(axis=1).sum()
    for group, share in zip(field.groups, field.per_group(rho), strict=True):
        group = group.scaled(1 / share).shifted()[0]
        span = jax.lax.stop_gradient(group.top() - group.bottom())
        hard = (group.values == -jnp.inf).any(axis=range(group.values.ndim - 1))
        groups.append(group.on(look_up(pools.seats, group.scopes)))
        powers += [share] * len(group.scopes)
        spans += [jnp.where(hard, 1e30, span)] * len(group.scopes)
        total += (span + np.log(np.prod(group.shape))).sum()
    one = jnp.ones(1, unaries.dtype)
    return FactorNetwork(
        rho,
        maximise,
        field,
        pools,
        look_up(unaries, pools.nodes).T,
        tuple(groups),
        rho if rho is None or not rho.ndim else jnp.concatenate([*powers, one]),
        jnp.concatenate([*spans, 0 * one]),
        jax.lax.stop_gradient(-2 * _NEGLIGIBLE - total),
    )
