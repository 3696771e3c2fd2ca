import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jgt
from tests.oracles import all_scores

FG = """# a title
2

2
7 3
3 2
5
0 1
1 2
2 3
5 6
3 4

1
9
1
1
0 2
"""
BIF = """network "lawn" { property note "a ; inside" ; }
variable rain { type discrete [ 2 ] { yes, no }; } // a comment
variable grass {
  type discrete [ 3 ] { dry, damp, wet };
  property position = (1, 2) ;
}
probability ( grass | rain ) {
  (no) 0.7, 0.3, 0.0;
  (yes) 0.1, 0.2, 0.7;
}
probability ( rain ) { table 0.2, 0.8; }
"""
CUT = "4 5 a title\n1 2 1\n2 3 -2\n3 1 3.5\n2 1 1\n3 3 9\n\n"
TEXTS = {"a.fg": FG, "a.bif": BIF, "a.maxcut": CUT}


def test_in_libdai_the_first_variable_changes_fastest(read):
    model = read(FG, name="a.fg")
    assert model.names.variables == (3, 7, 9)
    assert_allclose(np.exp(all_scores(model))[..., 0], [[2, 4, 6], [8, 0, 12]], rtol=1e-6)
    dense = read("1 2 1 0 3 2 6 0 1 1 2 2 3 3 4 4 5 5 6", name="a.fg")
    assert_allclose(21 * jgt.solve(dense).marginals, [[6, 15, 0], [5, 7, 9]], rtol=1e-6)


@pytest.mark.parametrize(
    "rows",
    [
        "(no) 0.7, 0.3, 0.0; (yes) 0.1, 0.2, 0.7;",
        "default 0.7 0.3 0; (yes) 0.1 0.2 0.7;",
        "table 0.1, 0.7, 0.2, 0.3, 0.7, 0;",
    ],
)
def test_bif_rows_go_by_name(read, rows):
    model = read(BIF.replace("(no) 0.7, 0.3, 0.0;\n  (yes) 0.1, 0.2, 0.7;", rows), name="a.bif")
    assert_allclose(np.exp(all_scores(model)), [[0.02, 0.04, 0.14], [0.56, 0.24, 0]], rtol=1e-6)
    assert_allclose(jgt.solve(model.observe({"grass": "damp"})).marginals[0, 0], 1 / 7, rtol=1e-6)


def test_a_max_cut_models_score_is_the_cut(read):
    scores = all_scores(read(CUT, format="gset"))
    for x in itertools.product((0, 1), repeat=4):
        assert scores[x] == 2 * (x[0] != x[1]) - 2 * (x[1] != x[2]) + 3.5 * (x[2] != x[0])


@pytest.mark.parametrize("name", TEXTS)
def test_the_way_a_file_is_saved_changes_nothing(read, name):
    text = TEXTS[name]
    saved = "\ufeff\n" + text.replace("\n", " \r\n\r\n").replace(" ", "\t")
    assert_allclose(all_scores(read(saved, name=name.upper())), all_scores(read(text, name=name)))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.fg", "5 6", "6 6", "line 11: an entry's index is 6, but it must be less than 6"),
        ("a.fg", "5 6", "0 6", "line 11: factor 0 lists entry 0 twice"),
        ("a.fg", "5 6", "5 -6", "line 11: a table entry is -6"),
        ("a.fg", "\n9\n", "\n7\n", "line 16: variable 7 has 1 states here, but 3 before"),
        ("a.fg", "3 2\n", "300000 200000\n", "line 5: the tables would need 6e.10 numbers"),
        ("a.fg", "0 2\n", "0", "line 18: the file ends early"),
        ("a.bif", "(no)", "(maybe)", r"line 8: \(maybe\) are not states of the parents of grass"),
        ("a.bif", "(no)", "(yes)", "line 9: this row of grass is given twice"),
        ("a.bif", "(no) 0.7, 0.3, 0.0;", "", r"line 10: grass has no probabilities for \(no\)"),
        ("a.bif", ", 0.0;", ";", "line 8: expected 3 probabilities of grass, but found 2"),
        ("a.bif", "[ 3 ]", "[ 4 ]", "line 4: variable grass needs 4 different states"),
        ("a.bif", "| rain", "| snow", "line 7: no variable is declared with the name 'snow'"),
        ("a.maxcut", "4 5", "4 6", "line 1: the header announces 6 edges"),
        ("a.maxcut", "1 2 1", "0 2 1", "line 2: a vertex is 0, but it must be at least 1"),
        ("a.maxcut", "3.5", "3,5", "line 4: expected a weight"),
    ],
)
def test_bad_files(read, name, old, new, message):
    with pytest.raises(jgt.FormatError, match=f"{name}, {message}"):
        read(TEXTS[name].replace(old, new), name=name)


@pytest.mark.parametrize(
    ("name", "head", "piece"),
    [("a.nfg", 'NFG 1 R "', '\\"'), ("a.bif", "network ", '{ property "')],
)
def test_what_never_closes_is_refused_however_often_it_opens(read, name, head, piece):
    with pytest.raises(jgt.FormatError, match=r"line 1: .*expected"):
        read(head + piece * 200_001, name=name)


@pytest.mark.parametrize("name", TEXTS)
@given(st.integers(0, len(BIF)), st.integers(0, 9), st.text("019 \n.e-#(){};|", max_size=4))
def test_damage_gives_a_model_or_a_clear_error(read, name, start, length, noise):
    text, start = TEXTS[name], start % len(TEXTS[name])
    try:
        outcome = read(text[:start] + noise + text[start + length :], name=name)
    except jgt.FormatError as error:
        outcome = str(error)
    assert ", line " in outcome if isinstance(outcome, str) else outcome.sizes.min() > 0
