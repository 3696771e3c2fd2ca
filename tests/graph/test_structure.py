import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jgt
from jgt.graph.appearance import appearance_probabilities
from jgt.graph.colouring import colours
from jgt.graph.layout import layout
from jgt.graph.ordering import elimination_order
from tests.oracles import hub_edges, random_edges, random_forest

seeds = st.integers(0, 2**16)


@st.composite
def graphs(draw, largest=60):
    size = draw(st.integers(1, largest))
    return jgt.Graph(size, random_edges(draw(seeds), size, draw(st.floats(0, 1)) ** 2))


def true_width(graph, order):
    around = [set(graph.adjacency[[node]].indices.tolist()) for node in range(graph.size)]
    for node in order:
        for other in around[node]:
            around[other] = (around[other] | around[node]) - {node, other}
    return max(map(len, around))


@pytest.mark.parametrize(
    ("shape", "periodic", "count"),
    [
        (12, False, 264),
        (12, True, 288),
        ((2, 3), True, 9),
        ((1, 1), True, 0),
        ((3, 3, 3), False, 54),
    ],
)
def test_grid_edges(shape, periodic, count):
    edges = jgt.grid_edges(shape, periodic)
    sides = (shape, shape) if isinstance(shape, int) else shape
    moves = np.abs(np.diff(np.unravel_index(edges, sides), axis=-1))[..., 0].T
    assert len({frozenset(edge) for edge in edges.tolist()}) == len(edges) == count
    assert (np.minimum(moves, sides - moves if periodic else moves).sum(axis=1) == 1).all()


@given(graphs())
def test_colourings_are_proper(graph):
    colour = colours(graph.adjacency)
    assert (colour[graph.links[:, 0]] != colour[graph.links[:, 1]]).all()
    assert 0 <= colour.min() <= colour.max() <= graph.degrees.max()


@given(graphs())
def test_large_graphs_are_coloured_properly_too(graph):
    with mock.patch("jgt.graph.colouring._MANY", 0):
        test_colourings_are_proper.hypothesis.inner_test(graph)


@given(seeds)
def test_forests_take_two_colours(seed):
    assert colours(jgt.Graph(50, random_forest(seed, 50)).adjacency).max() == 1


@given(graphs() | seeds.map(lambda seed: jgt.Graph(300, hub_edges(seed, 300))), st.booleans())
def test_a_layout_lists_every_link_at_both_ends(graph, sequential):
    blocks, found = layout(graph, sequential), []
    assert (blocks.nodes[blocks.seats] == np.arange(graph.size)).all()
    for stack in blocks.stacks:
        block, slot, column = np.nonzero(stack.links < len(graph.links))
        seat = stack.start + block * stack.size + column
        dense = stack.neighbours is None
        other = stack.origin + slot if dense else stack.neighbours[block, slot, column]
        found += np.c_[
            blocks.nodes[seat], blocks.nodes[other], stack.links[block, slot, column]
        ].tolist()
        assert not sequential or ((other - stack.start) // stack.size != block).all()
    expected = [
        [*pair, link]
        for link, ends in enumerate(graph.links.tolist())
        for pair in (ends, ends[::-1])
    ]
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("shape", [(5, 5), (12, 12), (20, 20), (9, 30), (30, 9), (3, 100)])
@pytest.mark.parametrize("seed", range(3))
def test_a_grid_has_the_width_of_its_side_however_it_is_numbered(shape, seed):
    size = shape[0] * shape[1]
    graph = jgt.Graph(size, np.random.default_rng(seed).permutation(size)[jgt.grid_edges(shape)])
    assert true_width(graph, elimination_order(graph, 27).nodes) == min(shape)


@given(graphs(largest=30))
def test_orders_are_no_wider_than_they_say(graph):
    order = elimination_order(graph, 27)
    assert sorted(order.nodes) == list(range(graph.size))
    assert true_width(graph, order.nodes) <= order.width


def test_a_large_tree_is_thin():
    assert elimination_order(jgt.Graph(5000, random_forest(0, 5000)), 27).width == 1


@given(graphs(largest=8))
def test_appearance_probabilities_lie_in_the_forest_polytope(graph):
    rho = np.broadcast_to(appearance_probabilities(graph), len(graph.links))
    subsets = np.array(list(itertools.product((False, True), repeat=graph.size)))[1:]
    assert (rho > 0).all()
    assert (subsets[:, graph.links].all(axis=2) @ rho <= subsets.sum(axis=1) - 1 + 1e-9).all()


def test_appearance_probabilities_on_a_grid_are_near_the_best():
    assert 0.525 < appearance_probabilities(jgt.Graph(144, jgt.grid_edges(12))) <= 143 / 264
