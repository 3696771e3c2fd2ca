"""What every Markov random field can do, whatever form its numbers take."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import index_array, is_traced, may_hold_zeros, refuse_entries, shaped_array
from jgt.frozen import pytree, static
from jgt.games.game import Game
from jgt.graph.cliques import Cliques
from jgt.graph.hypergraph import Hypergraph
from jgt.graph.layout import layout
from jgt.models.evidence import Evidence, aligned
from jgt.models.field import Field, make_field
from jgt.models.names import Names
from jgt.models.origins import Origin
from jgt.models.spins import spin_game
from jgt.models.state_games import state_game

Member = TypeVar("Member")


@pytree
class Model(abc.ABC):
    """P(x) ~ exp(score(x)), over variables whose states count from 0.

    The structure is static. The numbers are leaves, in the caller's own order.

    Attributes:
        offset: a constant, which only `log_z` and `score` feel.
        evidence: what `observe` has added.
        names: those of the variables and states, or None.
        hard: whether a factor on several variables may hold -inf.
    """

    _: KW_ONLY
    offset: jax.Array
    evidence: Evidence = Evidence()
    names: Names | None = static(default=None)
    hard: bool = static(default=False)

    parameters: ClassVar[tuple[str, ...]]
    """The arrays that `replace` takes, besides `offset`. The last one couples variables."""

    @property
    @abc.abstractmethod
    def cliques(self) -> Cliques:
        """The structure, as solvers see it."""

    @property
    @abc.abstractmethod
    def edges(self) -> np.ndarray:
        """The (E, 2) scopes of the factors on two variables, as given."""

    @abc.abstractmethod
    def origin(self) -> Origin:
        """The way from its `parameters` to a field."""

    @abc.abstractmethod
    def listed(self) -> tuple[Hypergraph, np.ndarray]:
        """Its factors, and their log tables end to end; without the offset and the evidence."""

    @abc.abstractmethod
    def keeping(self, edges: Any) -> Self:
        """The model in which only the edges chosen by (E,) booleans count."""

    @property
    def sizes(self) -> np.ndarray:
        """(n,), each variable's number of states."""
        return self.cliques.sizes

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the marginals, (n, k)."""
        return self.cliques.shape

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The leading axes that `stack` or `jax.vmap` gave it; () for one model."""
        return jnp.shape(self.offset)

    def replace(self, **numbers: Any) -> Self:
        """The same structure and evidence with new `parameters` or `offset`. Traceable."""
        changes: dict[str, Any] = {}
        for name, values in numbers.items():
            if name == "offset":
                changes[name] = shaped_array(name, values, self.batch_shape)
            elif name in self.parameters:
                changes[name] = self._checked(name, values)
            else:
                raise TypeError(
                    f"replace takes {', '.join(self.parameters)} and offset, not {name}"
                )
        model = dataclasses.replace(self, **changes)
        # Traced numbers leave the structure as it was, so that a model can be a scan's carry.
        couplings = changes.get(self.parameters[-1])
        if couplings is None or is_traced([couplings]):
            return model
        return dataclasses.replace(model, hard=model._holds_zeros())

    def _checked(self, name: str, values: Any) -> Any:
        return shaped_array(name, values, getattr(self, name).shape, zeros=True)

    def _holds_zeros(self) -> bool:
        return may_hold_zeros(getattr(self, self.parameters[-1]))

    def observe(self, states: Any = None, *, likelihoods: Any = None) -> Self:
        """Add evidence. `log_z` then includes it. All numbers may be traced.

        Args:
            states: a mapping from variables to states, by number or by name; or (n,) states
                with -1 for an unobserved variable. Observing a variable again replaces its state.
            likelihoods: soft evidence, which multiplies the distribution: a mapping from variables
                to a non-negative number for each state, or (n, k) such numbers.

        >>> import jgt
        >>> pair = jgt.potts([(0, 1)], [0.0], [[0.0, 0.0], [0.0, 0.0]])
        >>> observed = pair.observe({0: 1}, likelihoods={1: [3, 1]})
        >>> jgt.solve(observed).marginals.tolist()
        [[0.0, 1.0], [0.75, 0.25]]
        """
        evidence = self.evidence
        if _is_given(states):
            evidence = evidence.with_states(states, self.sizes, self.names)
        if _is_given(likelihoods):
            evidence = evidence.with_likelihoods(likelihoods, self.sizes, self.names)
        if self.batch_shape:
            evidence = dataclasses.replace(
                evidence,
                states=_spread(evidence.states, (*self.batch_shape, self.shape[0])),
                logs=_spread(evidence.logs, (*self.batch_shape, *self.shape)),
            )
        return dataclasses.replace(self, evidence=evidence)

    def score(self, assignment: Any) -> jax.Array:
        """The log potential of (..., n) states; -inf where they contradict the evidence.

        A batch of models scores one assignment, or as many as it has members.

        >>> import jgt
        >>> float(jgt.ising([(0, 1)], [2.0], [0.5, 0.0]).score([1, 0]))
        -1.5
        """
        traced = is_traced(assignment)
        given = jnp.asarray(assignment) if traced else np.asarray(assignment)
        if given.shape[-1:] != self.shape[:1]:
            raise ValueError(f"assignment has shape {given.shape}, not (..., {self.shape[0]})")
        if not traced:
            given = index_array("assignment", given, self.shape[1], "state")
            refuse_entries(
                "assignment", given, given >= self.sizes, "that variable has fewer states"
            )
        if self.batch_shape:
            return jax.vmap(Model.score, (0, 0 if given.ndim > 1 else None))(self, given)
        scores: jax.Array = _scores(self.field(), given)
        return scores

    def field(self, centred: bool = False) -> Field:
        """The model with repeated scopes merged and the evidence applied.

        With `centred`, which needs a pairwise model, see `Field.softened` and `Field.centred`.
        """
        numbers = tuple(getattr(self, name) for name in self.parameters)
        given = self.origin(), numbers, self.offset, self.sizes
        evidence = self.evidence.states, self.evidence.logs
        field: Field = make_field(*given, evidence, hard=self.hard, free=self.free, centred=centred)
        return field

    @property
    def free(self) -> bool:
        """Whether its field is centred as it stands, and rules out no state."""
        return False

    @property
    def is_spin_model(self) -> bool:
        """Whether it is binary, pairwise and finite, so that solvers can treat it as spins."""
        return self.shape[1] == self.cliques.arity == 2 and not self.hard

    def game(self, sequential: bool = False) -> Game:
        """The game that the model induces, in blocks for sequential or simultaneous play."""
        if self.is_spin_model:
            game: Game = spin_game(self.field(centred=True), layout(self.cliques.graph, sequential))
            return game
        return state_game(self.field(), self.cliques, sequential)

    def require_pairs(self, solver: str) -> None:
        """Refuse on behalf of a solver, unless the model is pairwise."""
        if self.cliques.arity > 2:
            raise ValueError(
                f"{solver} needs a pairwise model, but this one has a factor on "
                f"{self.cliques.arity} variables; exact, bp, gs and mf take any factors"
            )


def _is_given(evidence: Any) -> bool:
    return len(evidence) > 0 if isinstance(evidence, Mapping) else evidence is not None


def _spread(array: jax.Array | None, shape: tuple[int, ...]) -> jax.Array | None:
    return None if array is None else jnp.broadcast_to(array, shape)


@jax.jit
def _scores(field: Field, states: jax.Array) -> jax.Array:
    def score(states: jax.Array) -> jax.Array:
        k = field.unaries.shape[1]
        inside = ((states >= 0) & (states < k)).all()
        return jnp.where(inside, field.score(jnp.clip(states, 0, k - 1).astype(int)), jnp.nan)

    return jnp.asarray(jnp.vectorize(score, signature="(n)->()")(states))


def stack(models: Iterable[Member]) -> Member:
    """Models or games of one structure as a batch, for `jax.vmap` or for `solve` itself.

    Their evidence may differ.

    >>> import jgt
    >>> stack([jgt.ising_grid(3, weights=w) for w in (0.5, 1.0)]).weights.shape
    (2, 12)
    """
    batch: list[Any] = list(models)
    if not batch:
        raise ValueError("there are no models to stack")
    for index, model in enumerate(batch):
        if not hasattr(model, "batch_shape"):
            raise TypeError(f"models[{index}] is a {type(model).__name__}, not a model")
        if (shape := model.batch_shape) != batch[0].batch_shape:
            raise ValueError(
                f"models[{index}] is a batch of {shape}, but models[0] of {batch[0].batch_shape}"
            )
    if all(isinstance(model, Model) for model in batch):
        cases = aligned([m.evidence for m in batch], (*batch[0].batch_shape, *batch[0].shape))
        hard, pairs = any(model.hard for model in batch), zip(batch, cases, strict=True)
        batch = [dataclasses.replace(model, evidence=case, hard=hard) for model, case in pairs]
    structure: object = jax.tree.structure(batch[0])
    for index, model in enumerate(batch):
        if structure != jax.tree.structure(model) or model.shape != batch[0].shape:
            raise ValueError(f"models[{index}] has other variables or edges than models[0]")
    stacked: Member = jax.tree.map(lambda *leaves: jnp.stack(leaves), *batch)
    return stacked
