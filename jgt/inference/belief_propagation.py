"""Loopy belief propagation, and its tree-reweighted form."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jgt.checks import check_interval
from jgt.engine.solution import Estimate
from jgt.engine.solver import Info, Solver
from jgt.frozen import pytree
from jgt.games.arithmetic import Logs, expectation, finite, normalised
from jgt.games.factors import Factors, flat_outer
from jgt.games.simplex import entropy
from jgt.graph.appearance import appearance_probabilities
from jgt.inference.messages.factors import factor_network
from jgt.inference.messages.network import Beliefs, Network
from jgt.inference.messages.spins import spin_network
from jgt.models.field import Field
from jgt.models.model import Model
from jgt.reductions import total


class Messages(NamedTuple):
    """The steps taken, and the log messages in their network's form."""

    step: jax.Array
    messages: Any


@pytree
class BeliefPropagation(Solver[Network, Messages]):
    """`bp`: sum-product with simultaneous updates, from uniform messages.

        m_fi(x_i) ~ sum over f's other variables of exp(f(x)) prod_j belief_j(x_j) / m_fj(x_j)

    It is exact on forests. `log_z` is the Bethe estimate (Yedidia, Freeman and Weiss, 2005).
    The residual is the largest change that an undamped update would make to a log message.
    Hard zeros are exact, and if they leave a variable no state, the status is `IMPOSSIBLE`.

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
    is_implicit: ClassVar[bool] = True
    needs_model: ClassVar[bool] = True
    uses_key: ClassVar[bool] = False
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

    def link_weights(self, model: Model) -> jax.Array | None:
        """Each link's share rho of the entropy; None for all ones."""
        return None

    def prepare(self, model: Model) -> Network:
        return network(model, self.link_weights(model), maximise=False)

    def init(
        self,
        model: Network,
        key: jax.Array | None = None,
        *,
        steps: int | None = None,
        start: jax.Array | None = None,
    ) -> Messages:
        return Messages(jnp.zeros((), jnp.int32), model.start(start))

    def step(self, model: Network, state: Messages) -> tuple[Messages, Info]:
        messages = model.update(state.messages, self.damping)
        return Messages(state.step + 1, messages), Info(model.residual(messages))

    def advance(self, model: Network, state: Messages, count: Any) -> tuple[Messages, Info]:
        messages = model.repeat(state.messages, self.damping, count)
        return Messages(state.step + count, messages), Info(model.residual(messages))

    def read(self, model: Network, state: Messages) -> Estimate:
        field, beliefs = model.field, model.beliefs(state.messages)
        nodes, joints = normalised(beliefs.nodes, (1,)), []
        own = entropy(nodes).sum(axis=1)
        large = field.constant + total(expectation(nodes, field.unaries).sum(axis=1), 0)
        small = total(own, 0)
        groups = zip(field.groups, beliefs.cavities, field.per_group(model.rho), strict=True)
        for group, cavities, rho in groups:
            # Shifted before the small terms join it, so that a strong coupling does not drown them.
            group, top = group.shifted()
            group = group.scaled(1 / rho)
            shared = _energy_and_entropy(group, cavities) - own[group.scopes].sum(axis=0)
            large, small = large + total(top, 0), small + total(rho * shared, 0)
            joint = normalised(group.flat + flat_outer(cavities, jnp.add), (0,))
            joints.append(joint.reshape(*group.shape, group.count))
        marginals = field.report(nodes, joints)._replace(possible=is_possible(field, beliefs))
        return Estimate(*marginals, large + small, log_z_kind=self.log_z_kind)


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

    def link_weights(self, model: Model) -> jax.Array:
        model.require_pairs(self.name)
        graph, edges = model.cliques.graph, model.edges
        if self.rho is None:
            return jnp.asarray(appearance_probabilities(graph), model.offset.dtype)
        rho = jnp.asarray(self.rho, model.offset.dtype)
        if rho.shape not in ((), (len(edges),)):
            raise ValueError(f"rho has shape {rho.shape}, but there are {len(edges)} edges")
        if not rho.ndim:
            return rho
        return rho[
            np.unique(graph.link_between(*edges.T), return_index=True)[1][: len(graph.links)]
        ]


def network(model: Model, rho: jax.Array | None, maximise: bool) -> Network:
    """Prepare a model for passing messages."""
    if model.is_spin_model:
        return spin_network(model.field(centred=True), model.cliques.graph, rho, maximise)
    return factor_network(model.field(), model.cliques, rho, maximise)


def is_possible(field: Field, beliefs: Beliefs) -> jax.Array:
    """A message kills only states that no assignment of positive probability has."""
    return (field.constant != -jnp.inf) & (beliefs.nodes != -jnp.inf).any(axis=1).all()


def _energy_and_entropy(group: Factors, cavities: list[jax.Array]) -> jax.Array:
    """(F,), E[log potential] + entropy under the factors' beliefs, without forming those."""
    logs = list(map(jnp.add, cavities, group.send(Logs(), cavities)))
    terms = (
        expectation(normalised(x, (0,)), cavity) for x, cavity in zip(logs, cavities, strict=True)
    )
    return finite(Logs().total(logs[0], (0,))) - sum(term.sum(axis=0) for term in terms)
