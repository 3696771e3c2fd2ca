import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jgt
from tests.succinct.games import random_game

HEADER = 'NFG 1 R "t" { "a" "b" } { 3 2 }\n'
OUTCOMES = r"""NFG 1 D "A \"title\" # {" { "Zoë" "" }
{ { "x" "x" } { "left, right" } } "a comment"
{ { "win" 1/3, -2e1 } { "" 5 6 } }
0 1
"""


def test_the_first_player_changes_fastest(read):
    game = read(HEADER + " ".join(map(str, range(1, 13))), name="a.nfg")
    assert game.table()[0].tolist() == [[1, 7], [3, 9], [5, 11]]


@pytest.mark.parametrize("count", [11, 13])
def test_a_wrong_count(read, count):
    with pytest.raises(jgt.FormatError, match=f"line 2: expected 12 payoffs, but found {count}"):
        read(HEADER + "1 " * count, name="a.nfg")


def test_outcomes_fractions_and_names(read, tmp_path):
    game = read("\ufeff" + OUTCOMES.replace("\n", "\r\n"), name="a.nfg")
    jgt.write(game, tmp_path / "b.nfg")
    for each in (game, jgt.read(tmp_path / "b.nfg")):
        assert_allclose(each.table(), [[[0], [1 / 3]], [[0], [-20]]])
        assert each.labels == ('A "title" # {', ("Zoë", ""), (("x", "x"), ("left, right",)))


@pytest.mark.parametrize("kind", ["hypermatrix", "symmetric", "sparse"])
def test_round_trips(tmp_path, kind):
    game, table = random_game(kind)
    jgt.write(game, tmp_path / "a.nfg.gz")
    assert_allclose(jgt.read(tmp_path / "a.nfg.gz").table(), table, atol=1e-6)


@given(st.integers(0, len(OUTCOMES)), st.integers(0, 9), st.text('019 \n"{}/\\', max_size=4))
def test_damage_gives_a_game_or_a_clear_error(read, start, length, noise):
    try:
        outcome = read(OUTCOMES[:start] + noise + OUTCOMES[start + length :], name="a.nfg")
    except jgt.FormatError as error:
        outcome = str(error)
    assert ", line " in outcome if isinstance(outcome, str) else np.isfinite(outcome.table()).all()
