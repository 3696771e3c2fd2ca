import csv
import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jgt
from jgt.sweeps import store
from jgt.sweeps.fingerprint import fingerprint
from tests.oracles import KEY, enumerate_model, random_model

MODELS = [random_model(seed, jgt.grid_edges((2, 3)), 6) for seed in range(5)]
GRID = {"damping": [0.0, 0.5], "step_size": [0.05, 0.1, 0.2]}


def run(models=MODELS, solvers=("exact", "bp", "mw_er"), **options):
    defaults = {"grid": GRID, "seeds": 2, "key": KEY, "steps": {"mw_er": 40}, "chunk": 8}
    return jgt.sweep(models, solvers, **defaults | options)


@pytest.fixture(scope="module")
def found():
    return run()


def test_each_run_is_the_solve_that_its_labels_name(found):
    assert found["bp"].axes == {"model": [0, 1, 2, 3, 4], "damping": [0, 0.5], "seed": [0, 1]}
    for model, point, seed in np.ndindex(5, 3, 2):
        key = jax.random.fold_in(jax.random.fold_in(KEY, model), seed)
        rule = jgt.MultiplicativeWeights(GRID["step_size"][point])
        expected = jgt.solve(MODELS[model], rule, key=key, steps=40).marginals
        assert_allclose(found["mw_er"].marginals[model, point, seed], expected, atol=1e-6)
    assert_allclose(found["bp"].log_z[3, 1], jgt.solve(MODELS[3], "bp").log_z, atol=1e-5)


def test_chunks_change_nothing_and_compile_once(found, compilations):
    other = run(solvers="mw_er", grid={"step_size": GRID["step_size"]}, chunk=None, memory=2e4)
    assert len(compilations) == 1
    assert_allclose(other["mw_er"].marginals, found["mw_er"].marginals, atol=1e-6)


def test_rows_and_errors(found, tmp_path):
    truth = np.array([enumerate_model(model).marginals for model in MODELS])
    rows = found.rows(truth)
    assert len(rows) == 5 * 2 * (1 + 2 + 3)
    assert all(list(row) == list(rows[0]) for row in rows)
    wanted = {"solver": "mw_er", "model": 4, "damping": None, "step_size": 0.1, "seed": 1}
    (row,) = [row for row in rows if wanted.items() <= row.items()]
    expected = np.abs(found["mw_er"].marginals[4, 1, 1] - truth[4]).mean()
    assert (row["status"], row["steps"], row["log_z"]) == ("fixed_budget", 40, None)
    assert_allclose([row["true_error"], found.errors("exact")["mw_er"][4, 1, 1]], expected, 1e-5)

    labelled = run({"=1+1": MODELS[0], "-2": MODELS[1]}, "exact", grid=None, steps=None)
    labelled.to_csv(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(newline="") as file:
        assert [row["model"] for row in csv.DictReader(file)] == ["'=1+1"] * 2 + ["-2"] * 2


def test_groups_and_repeated_solvers():
    groups = {"a": jgt.stack(MODELS[:2]), "b": jgt.stack(MODELS[2:4])}
    found = run(groups, ["exact", jgt.Exact()], grid=None, steps=None, keep=["edge_marginals"])
    assert list(found) == ["exact", "exact#2"]
    assert found["exact"].marginals is None
    expected = enumerate_model(MODELS[2]).edge_marginals
    assert_allclose(found["exact#2"].edge_marginals[1, 0, 1], expected, atol=1e-6)


def test_one_diverging_model_spoils_no_other(found):
    batch = jgt.stack(MODELS)
    spoiled = run(jax.tree.map(lambda x: x.at[2].set(jnp.nan), batch))
    for label, errors in spoiled.errors(found["exact"].marginals[:, 0]).items():
        assert (spoiled[label].status[2] == jgt.Status.NON_FINITE).all()
        assert np.isnan(errors[2]).all()
        kept = [0, 1, 3, 4]
        assert_allclose(spoiled[label].marginals[kept], found[label].marginals[kept], atol=1e-5)


def test_it_resumes_after_a_kill(found, tmp_path, monkeypatch):
    save, saves = store.save, []

    def dies(*arguments):
        if len(saves) == 4:
            raise KeyboardInterrupt
        saves.append(save(*arguments))

    monkeypatch.setattr(store, "save", dies)
    with pytest.raises(KeyboardInterrupt):
        run(folder=tmp_path)
    with pytest.raises(ValueError, match="has 8 of the 30 runs of mw_er"):
        jgt.load_sweep(tmp_path)
    monkeypatch.setattr(store, "save", lambda *xs: saves.append(save(*xs)))
    (tmp_path / "1-0.npz").write_bytes((tmp_path / "1-0.npz").read_bytes()[:-30])
    with pytest.warns(UserWarning, match="1-0.npz is damaged"):
        resumed = run(folder=tmp_path)
    assert len(saves) == 4 + 1 + 3
    for other in (resumed, jgt.load_sweep(tmp_path)):
        assert other.rows() == found.rows()
        assert_array_equal(other["mw_er"].marginals, found["mw_er"].marginals)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"models": MODELS[::-1]}, "models"),
        ({"key": jax.random.key(1)}, "key"),
        ({"seeds": 3}, "axes"),
        ({"steps": 41}, "steps"),
        ({"solvers": {"exact": "exact", "bp": "trw", "mw_er": "mw_er"}}, "solvers"),
    ],
)
def test_it_refuses_another_sweeps_folder(tmp_path, change, cause):
    run(folder=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=f"a different sweep, with other {cause}"):
        run(folder=tmp_path, **change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_functions_are_told_apart():
    def rules():
        schedules = [optax.linear_schedule(0.1, end, 9) for end in (0.01, 0.02)]
        schedules += [lambda step: 0.1, lambda step: 0.2]
        return [fingerprint(jgt.MultiplicativeWeights(schedule)) for schedule in schedules]

    assert rules() == rules()
    assert len(set(rules())) == 4


def test_version_1_opens_and_resumes(tmp_path):
    inputs = {
        "models": "390d560ee7e99beed4628f5a6e8be78f632dbcf84cb756d82f53698e4e93620d",
        "key": "473349a10f71567f585f77b9c5c030778f02fcddfdfe5f7037cfdb18a28830c0",
        "keep": "b8cc7a357b942811997a0ef511344ae66f7bce84c1f6659161a6a4bea095e1d9",
        "solvers": "fbdb566ba5390778e9e9358fa388d2e5b6cbf1def0cedf3d4a45d17967f11ee2",
        "axes": "e808511acbde5749acdaee7271f6bd7e4e46235ff765aa9468a9d411d3ecf0a2",
        "steps or tol": "d6599e3c0ef35e803cba473ca7ba4d1d6f7e902ec5ea5d34b870e0917ae8d1f1",
    }
    parts = [{"label": "bl", "axes": {"model": [0], "seed": [0]}, "runs": 1}]
    manifest = {"version": 1, "inputs": inputs, "parts": parts}
    (tmp_path / "sweep.json").write_text(json.dumps(manifest))
    np.savez(
        tmp_path / "0-0.npz",
        runs=[0],
        status=[2],
        steps=[7],
        residual=[0],
        marginals=[[[1, 0]] * 2],
    )
    resumed = jgt.sweep(jgt.ising([(0, 1)], [1], [0, 0]), "bl", key=KEY, folder=tmp_path)
    for sweep in (resumed, jgt.load_sweep(tmp_path)):
        assert sweep["bl"].steps.item() == 7
        assert sweep["bl"].marginals.sum(axis=2).tolist() == [[[2, 0]]]
    (tmp_path / "sweep.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(jgt.FormatError, match="needs a newer jgt"):
        jgt.load_sweep(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {}}, "the grid is empty"),
        ({"grid": {"damping": []}}, "must be a list, and not empty"),
        ({"grid": {"dampin": [0.5]}}, "no solver has the parameter 'dampin'"),
        ({"grid": {"damping": [0.5, 1.5]}}, "damping is 1.5"),
        ({"grid": {"memory": [1e9]}}, "memory shapes the program"),
        ({"models": []}, "no models"),
        ({"models": [jgt.stack(MODELS[:2]), jgt.stack(MODELS)]}, r"is a batch of \(5,\)"),
        ({"models": [MODELS[0], jgt.ising_grid(3, 1)]}, "other variables or edges"),
        ({"solvers": []}, "no solvers"),
        ({"steps": {"gs": 5}}, "steps names 'gs'"),
        ({"seeds": 0}, "seeds is 0"),
        ({"memory": 10}, "one run of exact needs"),
        ({"folder": jgt.__path__[0]}, "not empty and holds no sweep"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        run(**change)
