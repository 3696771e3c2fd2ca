import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jgt
from tests.oracles import KEY

MODEL = jgt.random_grid(KEY, 3, strength=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "gibbs"}, "unknown solver 'gibbs'.* gs "),
        ({"solver": jgt.Gibbs}, "give an instance"),
        ({"steps": -1}, "steps is -1"),
        ({"steps": 2.5}, "steps is 2.5"),
        ({"steps": 2**31}, "steps is 2147483648"),
        ({"tol": -1.0}, "tol is -1.0"),
        ({"record": 0}, "record is 0"),
        ({"start": [-1] * 9}, r"start\[0\] is -1"),
        ({"start": [0, 1]}, r"start has shape \(2,\)"),
        ({"start": np.ones((9, 2))}, r"sum of start\[0\] is 2"),
        ({"solver": jgt.TreeReweighted(rho=[0.5, 0.5])}, "there are 12 edges"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        jgt.solve(MODEL, **{"solver": "mf", **options})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: jgt.BeliefPropagation(1.0), "damping is 1.0"),
        (lambda: jgt.MeanField(float("nan")), "damping is nan"),
        (lambda: jgt.TreeReweighted(rho=[0.5, 0]), r"rho\[1\] is 0"),
        (lambda: jgt.Gibbs(chains=0), "chains is 0"),
        (lambda: jgt.Gibbs(burn_in=-1), "burn_in is -1"),
        (lambda: jgt.SwapRegret(1.5), "step_size is 1.5"),
        (lambda: jgt.RegretMatching(2), "exploration is 2"),
        (lambda: jgt.TreePlay("cce"), "concept is 'cce'"),
        (lambda: jgt.TreePlay(rule="best"), "rule is 'best'"),
        (lambda: jgt.Exact(memory=0), "memory is 0"),
    ],
)
def test_bad_solvers(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_only_models_are_solved():
    with pytest.raises(TypeError, match="not str"):
        jgt.solve("model.uai")


def test_a_state_must_fit():
    state = jgt.solve(MODEL, "mf").state
    for model, solver in (MODEL, "bp"), (jgt.ising_grid(4, 1.0), "mf"):
        with pytest.raises(ValueError, match=f"does not come from {solver} on this graph"):
            jgt.solve(model, solver, state=state)
    with pytest.raises(ValueError, match="not both"):
        jgt.solve(MODEL, "mf", state=state, start=[0] * 9)
    with pytest.raises(ValueError, match="total of steps"):
        jgt.solve(MODEL, "mf", state=state, steps=2**31 - 1)


def test_a_stack_is_solved_and_resumed_directly():
    models = jgt.stack([MODEL, MODEL.replace(biases=0.0).observe({0: 1})])
    first = jgt.solve(models, "gs", key=KEY, steps=33)
    batch = jgt.solve(models, "gs", state=first.state, steps=33)
    alone = jgt.solve(MODEL, "gs", key=jax.random.split(KEY)[0], steps=66)
    assert_array_equal(batch.marginals[0], alone.marginals)
    assert batch.marginals[1, 0].tolist() == [0, 1]
    keyed = jgt.solve(models, "gs", key=jax.random.split(KEY), steps=33)
    assert_array_equal(keyed.marginals, first.marginals)


def test_a_bare_vmap_and_traced_evidence():
    batch = jax.vmap(lambda state: jgt.solve(MODEL.observe({4: state})))(jnp.array([0, 1, 2]))
    whole = jax.vmap(jgt.solve)(jgt.stack([MODEL]))
    assert_allclose(jnp.exp(batch.log_z[:2] - whole.log_z), whole.marginals[0, 4], atol=1e-5)
    assert batch.status[2] == jgt.Status.NON_FINITE


def test_concrete_arrays_may_be_closed_over():
    tol, state = jnp.array(1e-4), jnp.array(1)
    solution = jax.jit(lambda: jgt.solve(MODEL.observe({0: state}), "mf", tol=tol))()
    assert solution.converged
    assert solution.marginals[0].tolist() == [0, 1]


def test_raw_keys_work_too():
    typed, raw = (jgt.solve(MODEL, "gs", key=key, steps=9) for key in (KEY, jax.random.PRNGKey(0)))
    assert_array_equal(typed.marginals, raw.marginals)
