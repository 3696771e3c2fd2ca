"""Near-exact inference on an open grid, by boundary matrix-product states."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.batching import in_float64
from jgt.checks import whole_number
from jgt.engine.solution import Estimate, Status
from jgt.engine.solver import DirectSolver, NoState
from jgt.frozen import pytree, static
from jgt.games.arithmetic import finite, normalised, safe_log
from jgt.graph.grids import as_grid
from jgt.inference.tree_map import link_tables
from jgt.models.field import Field
from jgt.models.model import Model

Array = jax.Array

# Frustration needs singular values down to a tiny share of the largest, but keeping mere rounding
# gives negative numbers. These shares are tried in turn until the error is as small as wanted.
_SHARES = 2e-16, 5e-17, 2e-15, 2e-14
_WANTED, _TRUSTED = 1e-5, 1e-3


class Grid(NamedTuple):
    """A field on a grid.

    Attributes:
        nodes: (rows, columns).
        across, down: (rows, columns - 1) and (rows - 1, columns), the links to the next node.
    """

    field: Field
    nodes: Any
    across: Any
    down: Any


@pytree
class BoundaryMPS(DirectSolver[Grid]):
    """`boundary_mps`: elimination of a grid row by row, with each row's table compressed.

    What the rows above or below say about a row is kept as a product of matrices, one for each
    of its variables (Verstraete and Cirac, 2004). The time is linear in the size of the grid and
    cubic in `bond` times the number of states. It computes in float64.

    Compression makes a variable's marginal differ with the rows that it is read from. `error` is a
    cautious multiple of that difference. Above 0.001 the status is `RUNS_DISAGREE`.

    Attributes:
        bond: the size of the matrices.

    >>> import jgt
    >>> solution = jgt.solve(jgt.ising_grid(30, weights=0.0, biases=1.0), "boundary_mps")
    >>> print(f"{solution.marginals[0, 1]:.4f} {solution.log_z / 900:.4f}")
    0.8808 1.1269
    """

    bond: int = static(default=16)

    is_exact: ClassVar[bool] = True
    is_smooth: ClassVar[bool] = False
    needs_model: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "bond", whole_number("bond", self.bond, least=1))

    @property
    def name(self) -> str:
        return "boundary_mps"

    def fits(self, model: Model) -> bool:
        """Whether the model is an open grid, with a factor on each of its edges and no others."""
        return model.cliques.arity == 2 and as_grid(model.cliques.graph) is not None

    def prepare(self, model: Model) -> Grid:
        if not self.fits(model) or (nodes := as_grid(graph := model.cliques.graph)) is None:
            raise ValueError("boundary_mps needs a pairwise model on an open grid; try tempering")
        pairs = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
        links = (graph.link_between(a.ravel(), b.ravel()).reshape(a.shape) for a, b in pairs)
        return Grid(model.field(centred=not model.hard), nodes, *links)

    def read(self, model: Grid, state: NoState) -> Estimate:
        field, (ends, tables) = model.field, link_tables(model.field)
        directions = (model.across, model.nodes[:, :-1]), (model.down, model.nodes[:-1])

        def turned(tables: Array, links: Any, firsts: Any) -> Array:
            return jnp.where((ends[links, 0] == firsts)[..., None, None], tables, tables.mT)

        logs = field.unaries[model.nodes], *(turned(tables[x[0]], *x) for x in directions)
        bond = min(self.bond, field.unaries.shape[1] ** (model.nodes.shape[1] // 2))
        log_z, nodes, *pairs, error = in_float64(lambda logs: _best(logs, bond))(logs)
        for joints, (links, firsts) in zip(pairs, directions, strict=True):
            tables = tables.at[links].set(turned(joints, links, firsts))
        nodes = jnp.zeros_like(field.unaries).at[model.nodes].set(nodes)
        marginals = field.report(nodes, field.by_group(tables.transpose(1, 2, 0)))
        doubt = jnp.where(error < _TRUSTED, 0, Status.RUNS_DISAGREE)
        return Estimate(*marginals, log_z + field.constant, error, doubt, log_z_kind="estimate")


def _best(logs: tuple[Array, Array, Array], bond: int) -> Any:
    def attempt(carry: tuple[Array, Any]) -> Any:
        found = _contract(*logs, bond, jnp.array(_SHARES)[carry[0]])
        better = (found[-1] < carry[1][-1]) | ~jnp.isfinite(carry[1][-1])
        return carry[0] + 1, jax.tree.map(lambda a, b: jnp.where(better, a, b), found, carry[1])

    def unfinished(carry: tuple[Array, Any]) -> Array:
        return jnp.asarray((carry[0] < len(_SHARES)) & ~(carry[1][-1] < _WANTED))

    nothing = jnp.zeros(()), *logs, jnp.array(jnp.inf)
    return jax.lax.while_loop(unfinished, attempt, (jnp.int32(0), nothing))[1]


def _contract(
    unaries: Array, across: Array, down: Array, bond: int, share: Array
) -> tuple[Array, ...]:
    """Log Z, the marginals of the three arrays of log potentials, and the error."""
    (rows, columns, k), tops = unaries.shape, []
    factors = []
    for logs, axes in ((unaries, (2,)), (across, (2, 3)), (down, (2, 3))):
        tops.append(finite(logs.max(axis=axes, keepdims=True)))
        factors.append(jnp.exp(logs - tops[-1]))
    own, across, down = factors
    # A row is itself such a product: (left, state, right), with the state passed to the right.
    entering = jnp.concatenate(
        [jnp.ones((rows, 1, k, k)) * (jnp.arange(k) == 0)[:, None], across], 1
    )
    leaving = jnp.where(
        jnp.arange(columns)[:, None, None] < columns - 1, jnp.eye(k), jnp.arange(k) == 0
    )
    layers = (entering * own[:, :, None])[..., None] * leaving[:, None]
    # Each side takes half of the links between two rows, so that both are compressed alike.
    left, strengths, right = jnp.linalg.svd(down)
    halves = left * jnp.sqrt(strengths)[..., None, :], right.mT * jnp.sqrt(strengths)[..., None, :]
    nothing = jnp.zeros((1, columns, k, k)).at[..., 0].set(1)
    below, above = jnp.concatenate([halves[0], nothing]), jnp.concatenate([nothing, halves[1]])

    def grown(boundary: Array, layer: Array, half: Array) -> Array:
        """A boundary times the next row, as a function of that row's states."""
        whole = jnp.einsum("caub,cxu,clxr->calxbr", boundary, half, layer)
        return whole.reshape(columns, bond * k, k, bond * k)

    def sweep(sides: tuple[Array, ...]) -> tuple[Array, Array]:
        def row(boundary: Array, mine: tuple[Array, ...]) -> tuple[Array, tuple[Array, Array]]:
            onward = jnp.einsum("caxb,cxv->cavb", grown(boundary, *mine[:2]), mine[2])
            compressed, scale = _compressed(onward, bond, share)
            return compressed, (boundary, scale)

        return jax.lax.scan(row, jnp.zeros((columns, bond, k, bond)).at[:, 0, 0, 0].set(1), sides)[
            1
        ]

    def meet(sides: tuple[Array, ...]) -> tuple[Array, Array, Array]:
        upper, lower = grown(*sides[:3]), grown(*sides[3:6])
        return _marginals(upper, sides[6], lower, k)

    both = zip((layers, above, below), (layers[::-1], below[::-1], above[::-1]), strict=True)
    boundaries, scales = jax.lax.map(sweep, tuple(map(jnp.stack, both)))
    uppers, lowers = (boundaries[0], layers, above), (boundaries[1, ::-1], layers, below)
    sides = *(x[:-1] for x in uppers), *(x[1:] for x in lowers), down
    log_z, down, across = jax.lax.map(meet, sides)
    before = jnp.cumsum(scales, axis=1) - scales
    log_z += before[0, :-1] + before[1, ::-1][1:]

    # An inner row is read twice: with the row below it, and with the row above.
    def twice(first: Array, second: Array) -> tuple[Array, Array]:
        return jnp.concatenate([first, second[-1:]]), jnp.concatenate([first[:1], second])

    nodes, along = twice(down.sum(axis=3), down.sum(axis=2)), twice(across[:, 0], across[:, 1])
    gaps = jnp.abs(nodes[0] - nodes[1]).sum(axis=2).mean(axis=1) / 2
    error = (
        4 * (gaps.mean() + jnp.ptp(log_z) / rows) + jnp.maximum(-down, 0).sum(axis=(2, 3)).mean()
    )
    found = (
        normalised(safe_log(jnp.maximum(x, 0)), tuple(range(2, x.ndim)))
        for x in (jnp.add(*nodes), jnp.add(*along), down)
    )
    return log_z.mean() + sum(top.sum() for top in tops), *found, jnp.minimum(error, 1)


def _compressed(sites: Array, bond: int, share: Array) -> tuple[Array, Array]:
    """The nearest (columns, bond, k, bond) product of length 1, and the log of its length."""
    _, size, k, _ = sites.shape

    def orthogonal(carried: Array, site: Array) -> tuple[Array, Array]:
        onward = jnp.linalg.qr((carried @ site.reshape(size, -1)).reshape(-1, size), mode="r")
        return onward / jnp.linalg.norm(onward), carried

    # With all that lies to the left in a triangular factor, a cut can be judged at its own site.
    def cut(carried: Array, pair: Any) -> tuple[Array, Any]:
        whole = (pair[0].reshape(-1, size) @ carried).reshape(size, -1)
        _, values, basis = jnp.linalg.svd(pair[1] @ whole, full_matrices=False)
        basis = basis[:bond] * (values[:bond, None] > share * values[0])
        length = jnp.linalg.norm(values)
        return whole @ basis.T / length, (basis.reshape(bond, k, bond), jnp.log(length))

    corner = jnp.zeros((size, size)).at[0, 0].set(1)
    factors = jax.lax.scan(orthogonal, corner, sites)[1]
    first, (kept, logs) = jax.lax.scan(cut, corner[:, :bond], (sites, factors), reverse=True)
    return kept.at[0].set(jnp.tensordot(first[:bond].at[1:].set(0), kept[0], 1)), logs.sum()


def _marginals(upper: Array, links: Array, lower: Array, k: int) -> tuple[Array, Array, Array]:
    """Log Z of two rows that meet, and the marginals of the links between and along them."""
    size = upper.shape[1]

    def through(seen: Array, site: tuple[Array, ...]) -> Array:
        return jnp.einsum("ac,axb,xy,cyd->xybd", seen, *site)

    def onward(seen: Array, site: Any) -> tuple[Array, Any]:
        after = through(seen, site).sum(axis=(0, 1))
        return after / (top := jnp.abs(after).max()), (seen, jnp.log(top))

    corner, sites = jnp.zeros((size, size)).at[0, 0].set(1), (upper, links, lower)
    last, (lefts, logs) = jax.lax.scan(onward, corner, sites)
    mirrored = upper.swapaxes(1, 3), links, lower.swapaxes(1, 3)
    rights = jax.lax.scan(onward, corner, mirrored, reverse=True)[1][0]
    # The index to a site's right ends in its state, so the next site's left one gives the pair.
    lefts = lefts.reshape(len(lefts), size // k, k, size // k, k)
    backwards = jax.vmap(through)(rights, mirrored).reshape(len(lefts), k, k, *lefts.shape[1:])
    joint = jnp.einsum("cxyaubv,caubv->cuvxy", backwards, lefts)
    joint /= joint.sum(axis=(1, 2, 3, 4), keepdims=True)
    along = jnp.stack([joint[1:].sum(axis=(2, 4)), joint[1:].sum(axis=(1, 3))])
    return logs.sum() + jnp.log(jnp.abs(last[0, 0])), joint.sum(axis=(1, 2)), along
