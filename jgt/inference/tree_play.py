"""Fictitious play between a spanning-tree player and an assignment player."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp

from jgt.engine.noise import START, key_at, stream
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, Solver, no_residual
from jgt.frozen import pytree, static
from jgt.graph.forests import heaviest_forest
from jgt.graph.layout import look_up
from jgt.inference.tree_map import best_on_forest, link_tables
from jgt.models.field import Field
from jgt.models.model import Model

TreeRule = Callable[[jax.Array], jax.Array]
TREE_RULES: dict[str, TreeRule] = {"max": jnp.positive, "min": jnp.negative, "abs": jnp.abs}


class Rounds(NamedTuple):
    """The state of tree play.

    Attributes:
        step: the rounds played, l - 1.
        seed: the run's random stream.
        trees: (horizon, L / 8), the tree of each round at one bit a link.
        agreement: (L,), the sum of the thesis's v: a link's payoffs, in units of its largest.
        states: (k, n), how often each variable took each state.
        pairs: (k, k, L), likewise for the ends of each link.
    """

    step: jax.Array
    seed: jax.Array
    trees: jax.Array
    agreement: jax.Array
    states: jax.Array
    pairs: jax.Array


@pytree
class TreePlay(Solver[Field, Rounds]):
    """`fp_ce` and `fp_msne`: the two-player fictitious play of Wang (2017, section 3.3).

    Play starts from a random assignment. In each round the tree player takes a maximum spanning
    forest under the weights w_ij mu_ij, where mu_ij is the average of x_i x_j so far. The
    assignment player draws one of the forests played so far, and takes a MAP assignment of the
    model cut down to it. The marginals are the frequencies of the assignments, the first
    included. A round costs about E log n. There is no guarantee of accuracy.

    With k states, w_ij x_i x_j stands for a link's table less the means of its rows and columns,
    which stay with the variables. A hard zero counts as a large finite penalty.

    Attributes:
        concept: with "ce", a round adds to mu only on the drawn forest; with "msne", everywhere.
        rule: what the tree player maximises, from the weights w mu: "max" (the thesis's text),
            "min", "abs", or a function from (L,) to (L,).

    >>> import jgt
    >>> model = jgt.ising([(0, 1)], [-1.0], [0.5, 0.0])
    >>> solution = jgt.solve(model, jgt.TreePlay(rule="abs"), key=jax.random.key(0), steps=99)
    >>> solution.marginals[:, 1].round(1).tolist()
    [1.0, 0.0]
    """

    concept: str = static(default="ce")
    rule: str | TreeRule = static(default="max")

    default_steps: ClassVar[int] = 15
    needs_model: ClassVar[bool] = True
    is_anytime: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.concept not in ("ce", "msne"):
            raise ValueError(f"concept is {self.concept!r}, but it must be 'ce' or 'msne'")
        if not callable(self.rule) and self.rule not in TREE_RULES:
            names = ", ".join(TREE_RULES)
            raise ValueError(f"rule is {self.rule!r}, but it must be a function or one of {names}")

    @property
    def name(self) -> str:
        return f"fp_{self.concept}"

    def prepare(self, model: Model) -> Field:
        model.require_pairs(self.name)
        return model.field(centred=True)

    def init(
        self,
        model: Field,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> Rounds:
        seed = stream(self.required(key))
        logits = model.support.T + (0 if start is None else jnp.log(start + 1e-30))
        first = _observe(model, jax.random.categorical(key_at(seed, START), logits))
        horizon = self.default_steps if steps is None else max(steps, 1)
        trees = jnp.zeros((horizon, -(-len(first[0]) // 8)), jnp.uint8)
        return Rounds(jnp.zeros((), jnp.int32), seed, trees, *first)

    def extend(self, state: Rounds, steps: int) -> Rounds:
        return state._replace(trees=jnp.pad(state.trees, ((0, steps), (0, 0))))

    def step(self, model: Field, state: Rounds) -> tuple[Rounds, Info]:
        for_tree, for_draw, for_map = jax.random.split(key_at(state.seed, state.step), 3)
        size, played = len(model.unaries), state.step + 1

        rule = TREE_RULES[self.rule] if isinstance(self.rule, str) else self.rule
        weights = rule(_units(model) * state.agreement / played)
        # Weights that differ by rounding alone must tie.
        weights = jax.lax.reduce_precision(weights, jnp.finfo(weights.dtype).nexp, 18)
        tree = heaviest_forest(link_tables(model)[0], weights, size, for_tree)
        trees = state.trees.at[state.step].set(jnp.packbits(tree), mode="drop")

        row = trees[jax.random.randint(for_draw, (), 0, played)]
        drawn = jnp.unpackbits(row, count=len(tree)).astype(bool)
        agreement, states, pairs = _observe(model, best_on_forest(model, drawn, for_map))
        if self.concept == "ce":
            agreement *= drawn
        # A history that is full must not be overwritten in silence.
        agreement = jnp.where(played <= len(trees), state.agreement + agreement, jnp.nan)
        state = Rounds(
            played, state.seed, trees, agreement, state.states + states, state.pairs + pairs
        )
        return state, no_residual(played)

    def read(self, model: Field, state: Rounds) -> Estimate:
        """The frequencies of play; NaN if more rounds were played than `init` made room for."""
        count = jnp.where(state.step <= len(state.trees), state.step + 1.0, jnp.nan)
        nodes = jnp.where(state.states == count, 1, state.states / count).T
        return Estimate(*model.report(nodes, model.by_group(state.pairs / count)))


def _units(field: Field) -> jax.Array:
    """The largest payoff of each link."""
    return jnp.abs(link_tables(field)[1]).max(axis=(1, 2))


def _observe(field: Field, assignment: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """What one assignment adds to the `agreement`, `states` and `pairs` of the state."""
    k, units = field.unaries.shape[1], _units(field)
    links, tables = link_tables(field)
    heads, tails = look_up(assignment, links.T)
    pairs = jax.nn.one_hot(heads * k + tails, k * k, axis=0, dtype=jnp.int32).reshape(k, k, -1)
    payoffs = look_up(tables, (jnp.arange(len(units)), heads, tails))
    states = jax.nn.one_hot(assignment, k, axis=0, dtype=jnp.int32)
    return payoffs / jnp.where(units > 0, units, 1), states, pairs
