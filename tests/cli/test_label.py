import csv
import io

import pytest

from jgt.cli.main import main

ROWS = [
    f"{x},{x % 2 + 0.5},{ {0: 'low', 20: '=1+1', 21: '=1+1', 3: 'LOW'}.get(x, '') }"
    for x in (0, 1, 3, 4, 20, 21, 23, 24, 90, 91, 93, 94)
]
TEXT = "\n".join(["x,y,Kind", *ROWS, ""])


@pytest.fixture
def label(tmp_path, capsys):
    def label(text, *options):
        (path := tmp_path / "a.csv").write_bytes(text.encode())
        code = main(
            ["label", str(path), "--label-column", "kind", "--neighbours", "3", "--raw", *options]
        )
        return code, *capsys.readouterr()

    return label


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        (TEXT, ","),
        (
            "\ufeffA title;;\r\n\r\n"
            + TEXT.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n"),
            ";",
        ),
        (TEXT.replace(",", "\t").replace("LOW", "\uff2cOW"), "\t"),
    ],
)
def test_every_row_comes_back_labelled(label, text, separator):
    code, output, words = label(text)
    rows = list(csv.DictReader(io.StringIO(output), delimiter=separator))
    assert [row["predicted"] for row in rows] == ["low"] * 4 + ["'=1+1"] * 4 + [""] * 4
    assert [row["unreached"] for row in rows] == ["no"] * 8 + ["yes"] * 4
    assert (code, rows[1]["x"], float(rows[1]["confidence"].replace(",", "."))) == (0, "1", 1)
    assert "labelled 4 of 8 blank rows; no label reaches 4" in words


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1,1.5", "1,tall", "line 3: column 'y' holds 'tall', which is no number"),
        ("1,1.5", ",1.5", "line 3: column 'x' has no value"),
        ("1,1.5,", "1,1,5,,x", "line 3: it has 5 cells"),
        ("94,0.5,\n", "94,0.5,\n464,12,\n", "line 14: this row is the total"),
        ("Kind", "type", "no column is named 'kind'"),
        ("=1+1", "low", "needs at least 2"),
    ],
)
def test_bad_tables(label, old, new, message):
    code, output, words = label(TEXT.replace(old, new))
    assert (code, output) == (1, "")
    assert message in words


def test_a_text_column_can_be_left_out(label):
    assert label(TEXT.replace("1,1.5", "1,tall"), "--ignore", "Y")[0] == 0
