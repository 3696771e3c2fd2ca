import os
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES
}


@pytest.mark.parametrize("name", [name for name, blocks in CODE.items() if blocks])
def test_the_code_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for block in CODE[name]:
        if "JGT_DATA" in block and not os.environ.get("JGT_DATA"):
            pytest.skip("set JGT_DATA to the folder of public data")
        exec(block, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_reference_is_current():
    written = runpy.run_path(ROOT / "docs" / "build_api.py")["page"]()
    current = written == (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert current, "run make docs"
