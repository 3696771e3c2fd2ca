import itertools

import dimod
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import all_scores


def test_networkx():
    graph = nx.MultiGraph([("a", "b", {"weight": 2.0}), ("b", "a"), ("b", "c", {"weight": -1})])
    graph.add_node("d", bias=0.5)
    model = jgt.from_networkx(graph)
    assert model.score([1, 1, 0, 0]) == 3 + 1 - 0.5
    assert jgt.solve(model.observe({"c": 1})).marginals[2].tolist() == [0, 1]
    graph.nodes["d"]["bias"] = [0, 0, 4]
    assert jgt.from_networkx(graph, jgt.potts).score([2, 2, 0, 2]) == 3 + 4


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_dimod_scores_are_energies(vartype):
    terms = {("x",): 1.5, ("y", "x"): -2, ("y", "z"): 0.5}
    quadratic = dimod.BQM({"x": 1.5}, {("y", "x"): -2, ("y", "z"): 0.5}, 3.0, vartype)
    for given in (quadratic, dimod.BinaryPolynomial({**terms, (*"xyz",): 4, (): 1}, vartype)):
        model = jgt.from_dimod(given, beta=2)
        rows = itertools.product(sorted(given.vartype.value), repeat=3)
        energies = given.energies((np.array(list(rows)), model.names.variables))
        assert_allclose(all_scores(model).ravel(), -2 * energies, atol=1e-5)


def test_dimod_discrete_models():
    given, random = dimod.DiscreteQuadraticModel(), np.random.default_rng(0)
    for label, size in ((5, 3), (2, 2)):
        given.set_linear(given.add_variable(size, label), random.normal(size=size))
    given.set_quadratic(5, 2, random.normal(size=(3, 2)))
    energies = [given.energy({2: a, 5: b}) for a, b in np.ndindex(2, 3)]
    assert_allclose(-all_scores(jgt.from_dimod(given)).ravel(), energies, atol=1e-6)
