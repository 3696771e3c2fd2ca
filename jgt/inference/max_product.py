"""Belief propagation with maxima in place of sums, and the way from its beliefs to states."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from jgt.engine.solution import Estimate
from jgt.frozen import pytree
from jgt.games.factors import Factors, outer
from jgt.graph.breadth_first import breadth_first
from jgt.graph.cliques import Cliques
from jgt.graph.layout import look_up
from jgt.graph.structure import per_graph
from jgt.inference.assignment import one_hot_estimate
from jgt.inference.belief_propagation import BeliefPropagation, Messages, is_possible, network
from jgt.inference.messages.network import Beliefs, Network
from jgt.models.model import Model


@pytree
class MaxProduct(BeliefPropagation):
    """`max_product`: `bp` with the maximum for the sum. Its one-hot marginals hold an assignment.

    Along a spanning tree of the factor graph, each factor takes its best states given the one
    variable that is already decided, so ties come out consistent. If each variable's own best
    state scores higher, that is the answer instead. On a forest, the converged answer is optimal.

    >>> import jgt
    >>> best = jgt.most_likely(jgt.ising([(0, 1)], [-1.0], [0.0, 0.0]), "max_product")
    >>> int(best.assignment.sum()), float(best.value), bool(best.optimal)
    (1, 1.0, True)
    """

    default_steps: ClassVar[int] = 1000
    is_smooth: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "max_product"

    def proves_optimal(self, model: Model) -> bool:
        return model.cliques.is_forest

    def prepare(self, model: Model) -> Network:
        prepared = network(model, None, maximise=True)
        return dataclasses.replace(prepared, tree=_spanning_tree(model.cliques))

    def read(self, model: Network, state: Messages) -> Estimate:
        field, beliefs = model.field, model.beliefs(state.messages)
        both = jnp.stack([_along_tree(model, beliefs), beliefs.nodes.argmax(axis=1)])
        estimate = one_hot_estimate(field, both[jax.vmap(field.score)(both).argmax()])
        return dataclasses.replace(estimate, possible=is_possible(field, beliefs))


@per_graph
def _spanning_tree(cliques: Cliques) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each variable's parent and the incidence that decides it; and each factor's decided place.

    A root is its own parent, and its incidence is one past the last.
    """
    n, members = len(cliques.sizes), cliques.members
    rank = np.argsort(breadth_first(cliques.incidence, np.arange(cliques.incidence.shape[0])))
    anchors = [rank[scopes].argmin(axis=0) for scopes in cliques.scopes]
    above = [
        np.tile(np.take_along_axis(scopes, anchor[None], axis=0)[0], len(scopes))
        for scopes, anchor in zip(cliques.scopes, anchors, strict=True)
    ]
    # A variable hangs from the earliest of its factors, unless it comes before them all.
    order = np.argsort(rank[n + cliques.owners], kind="stable")
    deciders = order[np.unique(members[order], return_index=True)[1]]
    deciders = deciders[rank[n + cliques.owners[deciders]] < rank[members[deciders]]]
    parents, incidences = np.arange(n, dtype=np.int32), np.full(n, len(members), np.int32)
    parents[members[deciders]] = np.concatenate(above)[deciders]
    incidences[members[deciders]] = deciders
    return parents, incidences, [anchor.astype(np.int32) for anchor in anchors]


def _along_tree(network: Network, beliefs: Beliefs) -> jax.Array:
    parents, incidences, anchors = network.tree
    n, k = beliefs.nodes.shape
    groups = zip(network.field.groups, beliefs.cavities, anchors, strict=True)
    choices = jnp.concatenate(
        [*(_completions(*group, k) for group in groups), jnp.zeros((1, k), int)]
    )
    is_root = (parents == jnp.arange(n))[:, None]
    # Row i maps its parent's state to its own. Composing rows doubles the distance to the parent.
    maps = jnp.where(is_root, beliefs.nodes.argmax(axis=1)[:, None], look_up(choices, incidences))

    def double(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        maps, parents = carry
        return jnp.take_along_axis(maps, look_up(maps, parents), 1), look_up(parents, parents)

    return jnp.asarray(jax.lax.fori_loop(0, n.bit_length(), double, (maps, parents))[0][:, 0])


def _completions(
    group: Factors, cavities: list[jax.Array], anchors: jax.Array, k: int
) -> jax.Array:
    """(a F, k): each incidence's state in the best entry for each state of the decided place."""
    joint = group.shifted()[0].tables + outer(cavities, jnp.add)
    chosen = jnp.zeros((len(cavities), k, group.count), int)
    for place, size in enumerate(group.shape):
        others = group.shape[:place] + group.shape[place + 1 :]
        rows = jnp.moveaxis(joint, place, 0).reshape(size, int(np.prod(others)), group.count)
        states = list(jnp.unravel_index(rows.argmax(axis=1), others))
        states.insert(place, jnp.zeros_like(states[0]))
        chosen += jnp.pad(jnp.stack(states), ((0, 0), (0, k - size), (0, 0))) * (anchors == place)
    return jax.lax.collapse(jnp.swapaxes(chosen, 1, 2), 0, 2)
