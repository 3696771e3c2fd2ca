"""XLA compiles large arrays by other routes than small ones, and some of them have been wrong."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from jgt.reductions import total

pytestmark = pytest.mark.optimised
RANDOM = np.random.default_rng(0)
RING = np.c_[np.arange(3000), np.roll(np.arange(3000), 1)]
PLAIN = {"xla_cpu_experimental_ynn_fusion_type": "", "xla_backend_optimization_level": 0}


def test_a_sum_of_broadcast_products_and_its_gradient():
    a, b = RANDOM.random((2, 3, 17, 20_000), np.float32)
    value, pull = jax.vjp(jax.jit(lambda a, b: total(a[:, None] * b, 2)), a, b)
    assert_allclose(value, np.einsum("arf,brf->abf", a, b), rtol=1e-5)
    assert_allclose(pull(value)[0], np.einsum("abf,brf->arf", value, b), rtol=1e-5)


@pytest.mark.parametrize(
    ("shape", "solver"),
    [((18, 18), "mf"), ((3,) * 4, "bp"), ((2,) * 7, "mf")],
)
def test_batches_of_evidence_and_their_gradients(shape, solver):
    n = 300
    scopes = (np.arange(n)[:, None] + np.arange(len(shape))) % n
    model = jgt.factor_graph([shape[0]] * n, [(scopes, RANDOM.normal(size=(n, *shape)))])
    likelihoods = RANDOM.random((3, n, shape[0]), np.float32)

    def answers(model, likelihoods):
        def one(model, row):
            solution = jgt.solve(model.observe(likelihoods=row), solver, steps=2, tol=0)
            return solution.marginals[:, 0].sum(), (solution.marginals, solution.log_z)

        return jax.vmap(jax.grad(one, has_aux=True), (None, 0))(model, likelihoods)

    results = (jax.jit(answers, compiler_options=x)(model, likelihoods) for x in (None, PLAIN))
    for found, expected in zip(*map(jax.tree.leaves, results), strict=True):
        assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_the_certificate_of_a_large_game():
    edges = np.r_[RING, RING[:, ::-1], RING * 7 % 3000]
    tables = RANDOM.normal(size=(len(edges), 3, 3))
    found = jgt.correlated(jgt.polymatrix(edges, tables), key=jax.random.key(0), steps=64)
    swaps = np.zeros((3000, 3, 3))
    np.add.at(swaps, edges[:, 0], np.einsum("eax,ebx->eab", found.factor_marginals[0], tables))
    assert_allclose(found.swaps, swaps, atol=1e-5)
    assert 0 < found.gap < 0.3
