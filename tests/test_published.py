"""Public models, against the answers that came with them."""

import csv
import decimal

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt

pytestmark = pytest.mark.optimised
FAMILIES = "Alchemy_11 CSP_12 DBN_14 Grids_14 Grids_16 ObjectDetection_70 Pedigree_12 Promedus_38"


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("name", [*FAMILIES.split(), "Segmentation_14"])
def test_uai_marginals(name, data):
    path = data / "uai" / "marginals" / f"{name}.uai"
    with jax.enable_x64(True):
        solution = jax.device_get(jgt.solve(jgt.read(path, f"{path}.evid"), "exact"))
    assert_allclose(solution.marginals, jgt.read_result(f"{path}.MAR").marginals, atol=1e-5)
    printed = decimal.Decimal(path.with_suffix(".uai.PR").read_text().split()[-1])
    assert abs(solution.log_z / np.log(10) - float(printed)) <= 10.0 ** printed.as_tuple().exponent


@pytest.mark.filterwarnings("ignore:.*the rest of it is ignored")
def test_uai_dialects(data):
    for row in rows(data / "uai" / "models.tsv"):
        if row["file"].startswith("dialects") and row["exact_log10_z"]:
            path = data / "uai" / row["file"]
            beside = (path.with_suffix(suffix) for suffix in (".uai.evid", ".evid"))
            model = jgt.read(path, next((file for file in beside if file.exists()), None))
            found = jgt.solve(model, "exact").log_z / np.log(10)
            assert_allclose(found, float(row["exact_log10_z"]), 1e-6, 1e-5, err_msg=path.name)


def test_every_file_loads(data):
    shapes = {f"uai/{row['file']}": row for row in rows(data / "uai" / "models.tsv")}
    for name, row in shapes.items():
        model = jgt.read(data / name)
        assert model.shape == (int(row["vars"]), int(row["max_domain"]))
        assert len(model.tables) == int(row["factors"])
    for path in (*data.glob("libdai/*.fg"), *data.glob("bif/*.bif.gz")):
        assert jgt.read(path).sizes.min() >= 1
    for row in rows(data / "maxcut" / "best_known.tsv"):
        model = jgt.read(data / "maxcut" / row["file"], format="maxcut")
        assert model.shape[0] == int(row["nodes"])


def test_the_asia_network(data):
    """The priors of Lauritzen and Spiegelhalter's (1988) example follow by hand from its tables."""
    model = jgt.read(data / "bif" / "asia.bif.gz")
    solution = jgt.solve(model)
    yes = dict(zip(model.names.variables, solution.marginals[:, 0].tolist(), strict=True))
    assert_allclose([yes["tub"], yes["lung"], yes["either"]], [0.0104, 0.055, 0.064828], rtol=1e-5)
    assert abs(solution.log_z) < 1e-6


def test_a_proven_cut(data):
    best = {row["file"]: int(row["max_cut"]) for row in rows(data / "maxcut" / "best_known.tsv")}
    for name, solver in (("biqmac/t2g10_5555", "exact"), ("biqmac/g05_60.0", None)):
        model = jgt.read(data / "maxcut" / name, format="biqmac")
        assert jgt.most_likely(model, solver).value == best[name]
