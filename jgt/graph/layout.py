"""Nodes reordered into blocks, each with a rectangular table of its neighbours.

A block holds nodes of similar degree, so a hub never pads the rest of the graph. For
sequential play it also holds one colour only. A node's place in the new order is its *seat*.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jgt.frozen import pytree, static
from jgt.graph.colouring import colours
from jgt.graph.graph import Graph
from jgt.graph.structure import per_graph
from jgt.reductions import total

# Starting a kernel costs about as much as reading this many neighbour slots.
_KERNEL_COST = 512
# Up to this many blocks get code of their own; more are stacked and run in a loop.
_MOST_UNROLLED = 6
# A matrix product costs about this much less per entry than a gather, unless it has few rows.
_DENSE_GAIN = 8
# A stack is busy if it has this many slots, and this share of all.
_BUSY, _BUSY_SHARE, _WIDEST = 16_384, 0.2, 64
# A crowd has this many seats. It is no quicker than a few turns, and past so many crowds a player's
# own sum outweighs its kernels.
_CROWD, _FEW_TURNS, _MOST_CROWDS = 128, 32, 8
_VECTOR, _LONG, _DIVISIBLE = 8, 1024, 96

NARROW, SLABS = 16, 4
"""Up to that width a sum over slots is unrolled. A wider table divides into so many slabs."""

T = TypeVar("T")
Slot = int | slice
"""One slot, or all of them."""


@pytree
class Stack:
    """Blocks of one shape on consecutive seats.

    Attributes:
        links: (blocks, width, size), the link in each slot. Empty slots hold L.
        neighbours: (blocks, width, size), the seat at its other end; an empty slot points at
            its own seat. None if the stack is dense: then slot s is seat `origin` + s.
        start: the first seat.
    """

    links: Any
    neighbours: Any
    start: int = static()
    origin: int = static(default=0)

    @property
    def blocks(self) -> int:
        return int(self.links.shape[0])

    @property
    def width(self) -> int:
        return int(self.links.shape[1])

    @property
    def size(self) -> int:
        return int(self.links.shape[2])

    @property
    def stop(self) -> int:
        return self.start + self.blocks * self.size

    def crowds(self) -> list[tuple["Stack", Callable[[Any], Any]]]:
        """A dense stack of many tiny blocks as a few single blocks, and any other as it is.

        With each comes a function that cuts its part from a (blocks, width, size) array.
        """
        seats = self.stop - self.start
        tiny = self.blocks > _FEW_TURNS and self.size < _VECTOR
        if self.neighbours is not None or not tiny or seats > _MOST_CROWDS * _CROWD:
            return [(self, lambda table: table)]

        def cut(first: int, table: Any) -> Any:
            return jax.lax.collapse(table.swapaxes(0, 1), 1, 3)[None, :, first : first + _CROWD]

        cuts = {first: functools.partial(cut, first) for first in range(0, seats, _CROWD)}
        return [
            (Stack(part(self.links), None, self.start + first, self.origin), part)
            for first, part in cuts.items()
        ]

    def stored(self, values: T, block: Any) -> T:
        """A block's values, which XLA must now write out before anything reads them.

        On a CPU it does not vectorise a kernel that both finds a block by its number and uses what
        it found at several places. A branch that is never taken keeps the two apart.
        """
        if self.blocks == 1 or self.size < _VECTOR or jax.default_backend() != "cpu":
            return values
        return jax.lax.cond(block >= 0, lambda x: x, lambda x: jax.tree.map(jnp.flip, x), values)  # type: ignore[no-any-return]


@pytree
class Layout:
    """The blocks of a graph, and the way between the caller's order and theirs.

    Attributes:
        seats: (n,), each node's seat.
        nodes: (N,), each seat's node. Spare seats, which fill up blocks, hold n.
        ends: (2, L), the seats that each link joins.
        sequential: whether no block holds two neighbours.
    """

    stacks: tuple[Stack, ...]
    seats: Any
    nodes: Any
    ends: Any
    sequential: bool = static()

    def over_slots(self, stack: int, term: Callable[[Slot], jax.Array]) -> jax.Array:
        """The sum of `term(slot)` over a block of this stack."""
        slots = [each.links.size for each in self.stacks]
        busy = slots[stack] > max(_BUSY, _BUSY_SHARE * sum(slots))
        return over_slots(self.stacks[stack].width, term, busy=busy)


@per_graph
def layout(graph: Graph, sequential: bool, dense: bool = True) -> Layout:
    """Arrange a graph in blocks. With `dense`, crowded blocks get a matrix for a table."""
    buckets = _degree_buckets(graph.degrees)
    cells = [_by_colour(nodes, graph) if sequential else [nodes] for nodes in buckets]
    if sum(map(len, cells)) <= _MOST_UNROLLED:
        groups = [_equal_blocks([cell], graph) for bucket in cells for cell in bucket]
    else:
        groups = [_equal_blocks(bucket, graph) for bucket in cells]
    nodes = np.concatenate([group.ravel() for group in groups]).astype(np.int32)
    seats = np.argsort(nodes, kind="stable")[: graph.size].astype(np.int32)
    starts = np.cumsum([0] + [group.size for group in groups]).tolist()
    stacks = [
        _stack(graph, seats, group, start, dense)
        for group, start in zip(groups, starts, strict=False)
    ]
    return Layout(tuple(stacks), seats, nodes, seats[graph.links.T], sequential)


class Pools(NamedTuple):
    """Nodes in buckets of similar degree, each with a table of the items that its nodes own.

    Attributes:
        seats, nodes: (n,), each node's seat and each seat's node.
        slots: for each bucket (width, size). Empty slots hold the number of items.
    """

    seats: Any
    nodes: Any
    slots: list[Any]


def pools(owners: np.ndarray, size: int) -> Pools:
    """Arrange items by their `owners`, which are nodes from 0 to `size` - 1."""
    degrees = np.bincount(owners, minlength=size)
    items = np.append(np.argsort(owners, kind="stable"), [len(owners)])
    firsts = np.cumsum(degrees) - degrees
    buckets, tables = _degree_buckets(degrees), []
    for nodes in buckets:
        slots = np.arange(max(degrees[nodes].max(), 1))[:, None]
        tables.append(
            items[np.where(slots < degrees[nodes], firsts[nodes] + slots, -1)].astype(np.int32)
        )
    nodes = np.concatenate(buckets).astype(np.int32)
    return Pools(np.argsort(nodes).astype(np.int32), nodes, tables)


def _degree_buckets(degrees: np.ndarray) -> list[np.ndarray]:
    """Nodes by powers of two of their degree, merged where padding is the cheaper choice."""
    octaves = np.ceil(np.log2(np.maximum(degrees, 1)))
    allowance = max(_KERNEL_COST, degrees.sum() // 24)
    buckets: list[np.ndarray] = []
    width = 0
    for octave in np.unique(octaves)[::-1]:
        nodes = np.flatnonzero(octaves == octave)
        own_width = degrees[nodes].max()
        if buckets and len(nodes) * int(width - own_width) <= allowance:
            buckets[-1] = np.union1d(buckets[-1], nodes)
        else:
            buckets.append(nodes)
            width = own_width
    return buckets


def _by_colour(nodes: np.ndarray, graph: Graph) -> list[np.ndarray]:
    """Buckets take turns, so only the links within one count. That leaves far fewer colours."""
    colour = colours(graph.adjacency[nodes][:, nodes])
    return np.split(nodes[np.argsort(colour, kind="stable")], np.cumsum(np.bincount(colour))[:-1])


def _equal_blocks(cells: list[np.ndarray], graph: Graph) -> np.ndarray:
    """Cut cells into (blocks, size) nodes, with the size that costs least; n fills the gaps."""
    counts = np.array([len(cell) for cell in cells])
    width = max(graph.degrees[np.concatenate(cells)].max(), 1)
    stacked = len(cells) > 1
    sizes = np.unique(-(-np.unique(counts)[:, None] // np.arange(1, 17 if stacked else 2)))
    # Whole vectors spare each block of a stack a remainder. And XLA cuts a long kernel in equal
    # parts, one for each thread, and stops vectorising if the last part is short.
    multiples = np.where(stacked & (sizes > _VECTOR // 2), _VECTOR, 1)
    sizes += -sizes % np.where(sizes >= _LONG, _DIVISIBLE, multiples)
    blocks = (-(-counts // sizes[:, None])).sum(axis=1)
    size = sizes[np.argmin(blocks * (_KERNEL_COST + sizes * width))]
    padded = [np.pad(cell, (0, -len(cell) % size), constant_values=graph.size) for cell in cells]
    return np.concatenate(padded).reshape(-1, size)


def _stack(graph: Graph, seats: np.ndarray, nodes: np.ndarray, start: int, dense: bool) -> Stack:
    blocks, size = nodes.shape
    taken = np.flatnonzero(nodes.ravel() < graph.size)
    rows = graph.adjacency[nodes.ravel()[taken]]
    degrees = np.diff(rows.indptr)
    block, column = np.divmod(np.repeat(taken, degrees), size)
    others = seats[rows.indices]
    width = max(int(degrees.max()), 1)

    def table(slots: np.ndarray, width: int, entries: np.ndarray, empty: Any) -> np.ndarray:
        filled = np.full((blocks, width, size), empty, np.int32)
        filled[block, slots, column] = entries
        return filled

    gain = min(_DENSE_GAIN, 1 + size)
    if dense and width > NARROW and (span := int(np.ptp(others)) + 1) <= gain * width:
        origin = int(others.min())
        links = table(others - origin, span, rows.data - 1, len(graph.links))
        return Stack(links, None, start, origin)
    width += -width % SLABS * (width > NARROW)
    slots = np.arange(rows.nnz) - np.repeat(rows.indptr[:-1], degrees)
    own = start + np.arange(nodes.size).reshape(blocks, 1, size)
    links = table(slots, width, rows.data - 1, len(graph.links))
    return Stack(links, table(slots, width, others, own), start)


def look_up(array: jax.Array, index: Any) -> jax.Array:
    """`array[index]` for a validated table, without the checks that would slow a gather."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add_at(array: jax.Array, index: Any, values: jax.Array) -> jax.Array:
    """`array.at[index].add(values)`, likewise."""
    return array.at[index].add(values, mode="promise_in_bounds", wrap_negative_indices=False)


def block_of(stacked: jax.Array, block: jax.Array | int, slot: Slot = slice(None)) -> jax.Array:
    """One block's part of a stack's array, or one slot of that.

    Take each slot straight from the stack: XLA does not vectorise a block's slots cut from it.
    """
    index = (block,) if isinstance(slot, slice) else (block, slot)
    corner = [jnp.int32(i) for i in (*index, *[0] * (stacked.ndim - len(index)))]
    shape = (1,) * len(index) + stacked.shape[len(index) :]
    part = jax.lax.dynamic_slice(stacked, corner, shape, allow_negative_indices=False)
    return part.reshape(shape[len(index) :])


def over_slots(
    width: int,
    term: Callable[[Slot], jax.Array],
    combine: Any = jnp.add,
    busy: bool = False,
) -> jax.Array:
    """Combine `term(slot)` over a block's slots.

    Narrow blocks are unrolled: XLA fuses that into its consumer, and a reduction it does not. So
    are wider ones that are `busy` enough for three times the speed to pay for the compiling.
    """
    if width <= (_WIDEST if busy else NARROW):
        return functools.reduce(combine, map(term, range(width)))
    terms = term(slice(None))
    return total(terms, 0) if combine is jnp.add else jnp.asarray(combine.reduce(terms, axis=0))
