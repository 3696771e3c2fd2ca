import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import jgt
from tests.oracles import KEY

MODEL = jgt.ising_grid((2, 3), 0.3, np.arange(6) / 5)


def test_images_show_the_chance_of_plus_one():
    solution, axes = jgt.solve(MODEL), Figure().subplots(1, 2)
    assert jgt.plot.marginal_images({"a": solution, "b": np.eye(2, 3)}, (2, 3), axes) is axes
    assert_allclose(axes[0].images[0].get_array(), solution.marginals[:, 1].reshape(2, 3))
    assert_allclose(axes[1].images[0].get_array(), np.eye(2, 3))
    with pytest.raises(ValueError, match="does not fill"):
        jgt.plot.marginal_images({"a": solution}, (3, 3), axes[:1])


def test_intervals_leave_out_failed_runs():
    ax = jgt.plot.error_against([1, 2], {"bp": [[1, 3, np.nan], [5]]}, "w", Figure().subplots())
    assert_allclose(ax.collections[0].get_segments(), [[[1, 0.04], [1, 3.96]], [[2, 5], [2, 5]]])


def test_a_solver_keeps_its_colour():
    runs = {"bp": (1, [0.1, 0.3]), "bp (damped)": ([1, 2], [0.2, 0.1]), "gs": (3, 0.1)}
    ax = jgt.plot.error_against_time(runs, Figure().subplots())
    lines = [bars.lines[0] for bars in ax.containers]
    assert lines[0].get_color() == lines[1].get_color() != lines[2].get_color()
    assert lines[0].get_linestyle() != lines[1].get_linestyle()
    assert_allclose(np.array(lines[0].get_xydata(), float), [[1, 0.2]])


def test_convergence():
    run, truth = jgt.solve(MODEL, "gs", key=KEY, steps=90, record=30), jgt.solve(MODEL)
    ax = jgt.plot.convergence({"gs": run}, truth, Figure().subplots())
    assert_allclose(
        ax.lines[0].get_xydata()[-1], [90, abs(run.marginals - truth.marginals).mean()], 1e-5
    )
    with pytest.raises(ValueError, match="record="):
        jgt.plot.convergence({"exact": truth}, ax=ax)
