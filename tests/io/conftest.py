import pytest

import jgt


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read a model from text or bytes, as a file with this name."""
    folder = tmp_path_factory.mktemp("files")

    def read(text, evidence=None, name="model.uai", **options):
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        (folder / "model.evid").write_text(evidence or "")
        return jgt.read(folder / name, evidence and folder / "model.evid", **options)

    return read
