from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY

MODEL = jgt.random_grid(KEY, 3, strength=0.7)


class Halved(NamedTuple):
    step: jax.Array
    gap: jax.Array


@jgt.pytree
class Halving(jgt.Solver):
    """A solver from outside, whose residual after t steps is |offset| / 2^t."""

    default_tol: ClassVar[float] = 1e-3
    check_every: ClassVar[int] = 2

    def prepare(self, model):
        return model.offset

    def init(self, model, key=None, *, steps=None, start=None):
        return Halved(jnp.int32(0), jnp.abs(model))

    def step(self, model, state):
        return Halved(state.step + 1, state.gap / 2), jgt.Info(state.gap / 2)

    def read(self, model, state):
        return jgt.Estimate(state.gap)


def test_each_model_of_a_batch_stops_by_itself():
    def run(offset):
        return jgt.solve(MODEL.replace(offset=offset), Halving(), steps=15, record=5)

    batch = jax.vmap(run)(jnp.array([1e-3, 1.0, 1e6, jnp.nan]))
    assert batch.steps.tolist() == [2, 10, 15, 2]
    assert [jgt.Status(s).name for s in batch.status.tolist()] == [
        "CONVERGED",
        "CONVERGED",
        "OUT_OF_STEPS",
        "NON_FINITE",
    ]
    assert batch.history.steps[:3].tolist() == [[2, 2, 2], [5, 10, 10], [5, 10, 15]]
    assert_allclose(batch.history.residual[2], 1e6 / 2.0 ** np.array([5, 10, 15]))


def test_lanes_stop_by_themselves():
    tolerances = [1e-1, 1e-3, 1e-6]
    solver = jgt.MeanField(0.9)
    batch = jax.vmap(lambda tol: jgt.solve(MODEL, solver, tol=tol))(jnp.array(tolerances))
    assert batch.steps[0] < batch.steps[1] < batch.steps[2]
    assert_allclose(batch.marginals[0], jgt.solve(MODEL, solver, tol=1e-1).marginals, atol=1e-6)


def test_no_tolerance_runs_every_step():
    solution = jgt.solve(MODEL, "mf", steps=123, tol=0)
    assert (solution.steps, solution.status) == (123, jgt.Status.FIXED_BUDGET)
    assert not solution.converged


@pytest.mark.parametrize("build", [jgt.MeanField, jgt.BeliefPropagation])
def test_heavy_damping_is_not_convergence(build):
    assert not jgt.solve(MODEL, build(0.9999999), steps=64).converged


def test_lanes_may_stand_at_different_steps():
    states = [jgt.solve(MODEL, "mw_er", key=KEY, steps=steps).state for steps in (3, 8)]
    resume = jax.vmap(lambda state: jgt.solve(MODEL, "mw_er", state=state, steps=50))
    batch = resume(jax.tree.map(lambda *leaves: jnp.stack(leaves), *states))
    for marginals, steps in zip(batch.marginals, (53, 58), strict=True):
        assert_allclose(
            marginals, jgt.solve(MODEL, "mw_er", key=KEY, steps=steps).marginals, atol=1e-6
        )


@pytest.mark.parametrize("name", ["bp", "mf", "exact"])
def test_another_graph_of_the_same_shape_does_not_compile_again(name, compilations):
    first = jgt.solve(MODEL, name)
    renamed = jgt.ising(8 - MODEL.edges, MODEL.weights, MODEL.biases[::-1])
    compilations.clear()
    solution = jgt.solve(renamed, name)
    assert not compilations
    assert_allclose(solution.marginals[::-1], first.marginals, atol=1e-5)


@pytest.mark.parametrize("name", ["exact", "bp", "trw", "mf"])
@pytest.mark.parametrize("scale", [0.0, 1.0])
def test_gradients_against_finite_differences(name, scale):
    with jax.enable_x64(True):
        base = jgt.random_grid(KEY, 3, strength=0.7).observe({4: 1})
        point = scale * jnp.concatenate([base.weights, base.biases])

        def loss(numbers):
            model = base.replace(weights=numbers[:12], biases=numbers[12:])
            solution = jgt.solve(model, name, steps=12, tol=0)
            return solution.log_z + solution.marginals[0, 1] + solution.edge_marginals[1, 0, 1]

        moves = 1e-6 * jnp.eye(len(point))
        losses = jax.jit(jax.vmap(loss))
        expected = (losses(point + moves) - losses(point - moves)) / 2e-6
        gradient = jax.jit(jax.grad(lambda points: losses(points).sum()))
        assert_allclose(gradient(jnp.stack([point, point]))[1], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "message"), [("gs", "no gradient"), ("fp_ce", "no gradient"), ("omw", "tol=0")]
)
def test_a_missing_gradient_is_never_zero_in_silence(name, message):
    with pytest.raises(TypeError, match=message):
        jax.grad(lambda model: jgt.solve(model, name, key=KEY).marginals[0, 0])(MODEL)
