"""Mean marginal errors on 12x12 grids, against an independent float64 implementation.

Its models were other draws from the same classes, 50 a class (25 for `mw_*` and `nr`), so the
two means may differ by their standard errors.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY

pytestmark = pytest.mark.optimised
CLASSES = [
    ("mixed", 2, 0.5),
    ("mixed", 4, 0.5),
    ("attractive", 2, 0.5),
    ("attractive", 4, 0.5),
    ("constant", 4, 0.5),
    ("constant", 4, 1.0),
]
REFERENCE = {
    "bl": (0, [0.30, 0.38, 0.42, 0.46, 0.40, 0.47]),
    "gs": (100_000, [0.011, 0.22, 0.10, 0.40, 0.41, 0.47]),
    "bp": (2000, [0.10, 0.26, 0.16, 0.28, 0.37, 0.16]),
    "trw": (5000, [0.25, 0.37, 0.26, 0.23, 0.40, 0.03]),
    "mf": (10_000, [0.28, 0.37, 0.30, 0.41, 0.43, 0.45]),
    "fp_ce": (15, [0.32, 0.39, 0.33, 0.39, 0.44, 0.13]),
    "mw_er": (100_000, [0.38, 0.43, 0.41, 0.49, 0.47, 0.53]),
    "mw_er_cf": (100_000, [0.26, 0.29, 0.34, 0.42, 0.36, 0.37]),
    "mw_sr": (100_000, [0.34, 0.40, 0.39, 0.43, 0.44, 0.50]),
    "mw_sr_cf": (100_000, [0.25, 0.27, 0.32, 0.39, 0.34, 0.42]),
    "nr": (100_000, [0.32, 0.40, 0.49, 0.50, 0.45, 0.51]),
}
COUNT = 50


@functools.cache
def models_and_truth():
    classes = [
        jax.vmap(functools.partial(jgt.random_grid, shape=12, kind=kind, strength=w, attraction=q))(
            keys
        )
        for (kind, w, q), keys in zip(
            CLASSES, jax.random.split(KEY, (len(CLASSES), COUNT)), strict=True
        )
    ]
    models = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *classes)
    return models, jgt.solve(models, "exact").marginals


def errors_of(solver, steps):
    models, truth = models_and_truth()
    marginals = jgt.solve(models, solver, key=jax.random.key(1), steps=steps).marginals
    return np.abs(marginals - truth).mean(axis=(1, 2)).reshape(len(CLASSES), COUNT)


def excess(errors, expected, their_count):
    """How far each mean is above the expected one, in units of what chance can explain."""
    spread = errors.std(axis=1, ddof=1) * np.sqrt(1 / COUNT + 1 / their_count)
    rounding = 0.005
    return (errors.mean(axis=1) - expected) / (3 * spread + rounding)


@pytest.mark.parametrize("name", [name for name in REFERENCE if name != "mf"])
def test_error_levels(name):
    steps, expected = REFERENCE[name]
    errors = errors_of(jgt.TreeReweighted(rho=0.55) if name == "trw" else name, steps)
    assert np.abs(excess(errors, expected, 25 if name.startswith(("mw", "nr")) else 50)).max() < 1


def test_mean_field_levels_depend_on_the_order_of_play():
    """The reference's levels are those of playing row by row. Colour by colour is no worse."""
    (models, truth), (steps, expected) = models_and_truth(), REFERENCE["mf"]
    weights = np.zeros((len(truth), 144, 144))
    weights[:, *models.edges.T] = weights[:, *models.edges.T[::-1]] = models.weights
    biases, squares = np.array(models.biases), np.indices((12, 12)).sum(axis=0).ravel() % 2

    def plain(order):
        means = np.zeros(biases.shape)
        for i in np.tile(order, 100):
            means[:, i] = np.tanh(biases[:, i] + (weights[:, i] * means).sum(axis=1))
        return np.abs((1 + means) / 2 - truth[..., 1]).mean(axis=1).reshape(len(CLASSES), COUNT)

    errors = errors_of("mf", steps)
    assert np.abs(excess(plain(np.arange(144)), expected, 50)).max() < 1
    assert_allclose(errors.mean(axis=1), plain(np.argsort(squares)).mean(axis=1), atol=1e-3)
    assert excess(errors, expected, 50).max() < 1


def test_the_tree_players_other_rules():
    errors = errors_of(jgt.TreePlay(rule="min"), 15)[[0, 1, 4]]
    assert np.abs(excess(errors, [0.23, 0.32, 0.36], 40)).max() < 1
