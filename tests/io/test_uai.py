import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jgt
from tests.oracles import all_scores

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
    assert_allclose(np.exp(all_scores(read(text))).ravel(), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT, "", "line 1: the file ends early: expected MARKOV"),
        ("MARKOV", "My model\nMARKOV", "line 1: expected MARKOV or BAYES, but found 'My'"),
        ("MARKOV\n4", "MARKOV\n0", "line 2: the model has no variables"),
        ("MARKOV\n4", "MARKOV\n2000000000", "line 15: the file ends early"),
        ("2 2 2 2", "2 0 2 2", "line 3: a variable's number of states is 0"),
        ("2 2 2 2", "2 3 2 2", "line 12: factor 1 announces 4 entries, but its scope has 6"),
        ("2 2 2 2", "2 2 2 2000000000", "line 1: the marginals would need 8e.09 numbers"),
        ("2 1 2\n", "2 1 4\n", "line 7: a factor's variable is 4, but it must be less than 4"),
        ("2 1 2\n", "2 1 -1\n", "line 7: expected a factor's variable"),
        ("2 1 2\n", "2 1 1\n", "line 7: factor 2 names variable 1 twice"),
        ("4 1 2 3 4", "3 1 2 3", "line 12: factor 1 announces 3 entries, but its scope has 4"),
        ("5e-1", "0,5", "line 13: expected a table entry, a number, but found '0,5'"),
        ("5e-1", "-1", "line 13: a table entry is -1"),
        ("5e-1", "nan", "line 13: a table entry is nan"),
        ("5e-1", "inf", "line 13: a table entry is inf"),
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
    assert ", line " in outcome if isinstance(outcome, str) else outcome.sizes.min() > 0


def test_a_huge_table_is_refused_before_it_is_made(read):
    scope = " ".join(map(str, range(50)))
    with pytest.raises(jgt.FormatError, match="the file ends early"):
        read(f"MARKOV 50 {'2 ' * 50} 1 50 {scope} {2**50} 1 1 1")


def test_the_last_variable_changes_fastest(read):
    solution = jgt.solve(read("MARKOV 2 2 3 1 2 1 0 6 1 2 3 4 5 6"))
    assert_allclose(21 * solution.marginals, [[9, 12, 0], [3, 7, 11]], rtol=1e-6)
    assert_allclose(solution.log_z / np.log(10), 1.322219, atol=1e-6)


def test_entries_beyond_the_range_of_floats(read):
    scores = all_scores(read("MARKOV 1 3 1 1 0 3 1e-400 1E+400 0e-999"))
    assert_allclose(scores, np.log(10) * np.array([-400, 400, -np.inf]), rtol=1e-6)


@pytest.mark.parametrize(
    ("evidence", "states"),
    [
        ("2 0 1 3 0", [1, -1, -1, 0]),
        ("2\n0 1\n3 0\n", [1, -1, -1, 0]),
        ("1\n2 0 1 3 0", [1, -1, -1, 0]),
        ("1 1 1", [-1, 1, -1, -1]),
        ("1\n1 1 1", [-1, 1, -1, -1]),
        ("3\n1 0 1\n0\n2 1 0 2 1", [[1, -1, -1, -1], [-1] * 4, [-1, 0, 1, -1]]),
        ("0", None),
        ("1\n0", None),
        ("\n", None),
    ],
)
def test_evidence_layouts(read, evidence, states):
    found = read(TEXT, evidence).evidence.states
    assert (found if found is None else found.tolist()) == states


def test_evidence_that_fits_both_layouts(tmp_path):
    (path := tmp_path / "both").write_text("2 1 0 1 0")
    assert jgt.read_evidence(path) == [{1: 0}]
    assert jgt.read_evidence(path, layout="cases") == [{0: 1}, {}]


@pytest.mark.parametrize("cases", [{}, {3: 1, 0: 2}, [{3: 1}], [{0: 1}, {}], [{0: 1}, {2: 0}]])
def test_evidence_round_trips(tmp_path, cases):
    jgt.write_evidence(cases, tmp_path / "seen")
    assert jgt.read_evidence(tmp_path / "seen") == (cases if isinstance(cases, list) else [cases])


def test_stray_words_after_no_evidence(read):
    with pytest.warns(UserWarning, match="ignored"):
        assert read(TEXT, "0 1 1").evidence.states is None


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ("1 4 0", "an observed variable is 4"),
        ("1 0 2", "the state of variable 0 is 2"),
        ("2 0 1 0 0", "two different states"),
        ("3 0 1", "3 cases of them, but 2 numbers follow"),
    ],
)
def test_bad_evidence(read, evidence, message):
    with pytest.raises(jgt.FormatError, match=rf"model\.evid, line 1: .*{message}"):
        read(TEXT, evidence)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PR\n2", {"log_z": np.log(100)}),
        ("PR\n1\n-BEGIN-\n-inf", {"log_z": -np.inf}),
        ("PR\n2\n1\n2", {"log_z": np.log([10, 100])}),
        ("mpe 3 0 2 1", {"assignment": [0, 2, 1]}),
        ("MAR\n1\n2 1 1 2 .25 .75", {"marginals": [[1, 0], [0.25, 0.75]]}),
        ("PR\n2 (7.39)\nSTATUS\ntrue\nMAR\n1 1 1", {"log_z": 2, "marginals": [[1]]}),
    ],
)
def test_results(tmp_path, text, expected):
    (tmp_path / "result").write_text(text)
    found = {
        k: v for k, v in jgt.read_result(tmp_path / "result")._asdict().items() if v is not None
    }
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert_allclose(found[name], value)


@pytest.mark.parametrize("evidence", ["1 0 1", "2 1 0 1 1 2 0"])
def test_results_round_trip(read, tmp_path, evidence):
    model, path = read(TEXT, evidence), tmp_path / "result"
    solution, best = jgt.solve(model), jgt.most_likely(model)
    for answer, task, name in (
        (solution, None, "marginals"),
        (solution, "pr", "log_z"),
        (best, None, "assignment"),
    ):
        jgt.write_result(model, answer, path, task)
        assert_allclose(getattr(jgt.read_result(path), name), getattr(answer, name), atol=1e-5)
    with pytest.raises(ValueError, match="no result for the task MAR"):
        jgt.write_result(model, best, path, "MAR")
