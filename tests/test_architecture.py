import re
from pathlib import Path

import jgt

LAYERS = """frozen checks batching reductions graph games models succinct engine dynamics inference
api equilibria io sweeps labeling learning plot public cli"""
PACKAGE = Path(jgt.__file__).parent


def test_imports_point_one_way_and_never_into_jax():
    layers = LAYERS.split()
    for path in PACKAGE.rglob("[!_]*.py"):
        text, own = path.read_text(), path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert "jax._" not in text, path
        for imported in re.findall(r"^from jgt\.(\w+)", text, re.MULTILINE):
            assert layers.index(imported) <= layers.index(own), (path, imported)


def test_experiments_use_public_names_only():
    for path in (PACKAGE.parent / "experiments").rglob("*.py"):
        assert set(re.findall(r"\bjgt\.(\w+)", path.read_text())) <= set(dir(jgt)), path
