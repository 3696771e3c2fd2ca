"""Put the full studies' tables and main figures into docs/thesis.md."""

import re
import shutil
from pathlib import Path

_RESULTS, _DOCS = Path("results"), Path("docs")


def main() -> None:
    """The page names what it needs: a table by a pair of comments, and a figure by its link."""
    page = _DOCS / "thesis.md"
    text = re.sub(
        r"(<!-- (\S+\.md) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + (_RESULTS / found[2]).read_text(encoding="utf-8") + found[3],
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    for study, name in re.findall(r"\(thesis/(\w+)-(\S+\.png)\)", text):
        shutil.copyfile(_RESULTS / study / name, _DOCS / "thesis" / f"{study}-{name}")
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
