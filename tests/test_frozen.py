import dataclasses
import pickle

import jax
import pytest

import jgt


def test_classes_with_the_same_fields_do_not_share_a_program():
    def make(number):
        return jgt.pytree(type("Twin", (), {"__annotations__": {"x": float}, "number": number}))

    run = jax.jit(lambda twin: twin.x + twin.number)
    assert [run(make(number)(0.0)) for number in range(40)] == list(range(40))


def test_models_are_frozen_and_pickle():
    model = jgt.ising_grid(2, 1.0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.weights = 0
    again = pickle.loads(pickle.dumps(model))
    assert jgt.stack([model, again]).weights.tolist() == [[1] * 4] * 2
