import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jgt
from tests.oracles import enumerate_model

# An unsorted scope, a repeated pair, an empty scope and a variable in no factor.
TEXT = """MARKOV
4
2 2 2 2
5
1 0
2 1 0
2 1 2
0
2 0 1

2 1 3
4 1 2 3 4
4 5e-1 6 7 8
1 2.5
4 2 1 1 3
"""


def product(x):
    return (
        [1, 3][x[0]]
        * [[1, 2], [3, 4]][x[1]][x[0]]
        * [[0.5, 6], [7, 8]][x[1]][x[2]]
        * 2.5
        * [[2, 1], [1, 3]][x[0]][x[1]]
    )


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uai")

    def read(text, evidence=None):
        (folder / "model.uai").write_bytes(text.encode() if isinstance(text, str) else text)
        (folder / "model.evid").write_text(evidence or "")
        return jgt.read(folder / "model.uai", None if evidence is None else folder / "model.evid")

    return read


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t").replace("\n", " \n\n"),
        TEXT.replace("\n", " "),
        "\ufeff" + TEXT,
        TEXT.lower(),
        TEXT.replace("MARKOV", "BAYES"),
        "c a title\n" + TEXT.replace("\n5\n", "\n5 # factors\nc\n"),
    ],
)
def test_every_assignment_has_the_files_product(read, text):
    expected = [product(states) for states in itertools.product((0, 1), repeat=4)]
    assert_allclose(np.exp(enumerate_model(read(text)).scores), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT, "", "line 1: the file ends early: expected MARKOV"),
        ("MARKOV", "My model\nMARKOV", "line 1: expected MARKOV or BAYES, but found 'My'"),
        ("MARKOV\n4", "MARKOV\n0", "line 2: the model has no variables"),
        ("MARKOV\n4", "MARKOV\n2000000000", "line 4: variable 4 has 5 states"),
        ("2 2 2 2", "2 3 2 2", "line 3: variable 1 has 3 states"),
        ("2 1 2\n", "3 1 2 3\n", "line 7: factor 2 has 3 variables"),
        ("2 1 2\n", "2 1 4\n", "line 7: a factor's variable is 4, but it must be less than 4"),
        ("2 1 2\n", "2 1 -1\n", "line 7: expected a factor's variable"),
        ("2 1 2\n", "2 1 1\n", "line 7: factor 2 names variable 1 twice"),
        ("4 1 2 3 4", "3 1 2 3", "line 12: factor 1 announces 3 entries, but its scope has 4"),
        ("5e-1", "0,5", "line 13: expected a table entry, a number, but found '0,5'"),
        ("5e-1", "-1", "line 13: a table entry is -1"),
        ("5e-1", "nan", "line 13: a table entry is nan"),
        ("5e-1", "0", "line 13: a table entry is 0, but an Ising model has no zeros"),
        ("1 1 3\n", "1 1\n", "line 15: the file ends early"),
        ("1 1 3\n", "1 1 3\n9", "line 16: found '9' after the last table"),
    ],
)
def test_bad_models(read, old, new, message):
    with pytest.raises(jgt.FormatError, match=rf"model\.uai, {message}"):
        read(TEXT.replace(old, new))


def test_bytes_that_are_not_text(read):
    with pytest.raises(jgt.FormatError, match="not UTF-8"):
        read(TEXT.encode("utf-16"))


@given(st.integers(0, len(TEXT)), st.integers(0, 9), st.text("0123456789 \n.e-#c²٣", max_size=4))
def test_damage_gives_a_model_or_a_clear_error(read, start, length, noise):
    try:
        outcome = read(TEXT[:start] + noise + TEXT[start + length :])
    except jgt.FormatError as error:
        outcome = str(error)
    assert ", line " in outcome if isinstance(outcome, str) else np.isfinite(outcome.biases).all()


@pytest.mark.parametrize(
    ("evidence", "clamped"),
    [
        ("2 0 1 3 0", [1, 0, 0, -1]),
        ("2\n0 1\n3 0\n", [1, 0, 0, -1]),
        ("1\n2 0 1 3 0", [1, 0, 0, -1]),
        ("1 1 1", [0, 1, 0, 0]),
        ("1\n1 1 1", [0, 1, 0, 0]),
        ("0", None),
        ("1\n0", None),
        ("", None),
    ],
)
def test_evidence_layouts(read, evidence, clamped):
    found = read(TEXT, evidence).clamped
    assert (found if found is None else found.tolist()) == clamped


def test_evidence_as_a_mapping(tmp_path):
    (tmp_path / "model.uai").write_text(TEXT)
    assert jgt.read(tmp_path / "model.uai", {np.int64(2): 0}).clamped.tolist() == [0, 0, -1, 0]


def test_stray_words_after_no_evidence(read):
    with pytest.warns(UserWarning, match="ignored"):
        assert read(TEXT, "0 1 1").clamped is None


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ("1 4 0", "an observed variable is 4"),
        ("1 0 2", "the state of variable 0 is 2"),
        ("2 0 1 0 0", "two different states"),
        ("3 0 1", "one case of 3 .* but 2 numbers follow"),
    ],
)
def test_bad_evidence(read, evidence, message):
    with pytest.raises(jgt.FormatError, match=rf"model\.evid, line 1: .*{message}"):
        read(TEXT, evidence)
