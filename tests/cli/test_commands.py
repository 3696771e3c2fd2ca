import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgt
from jgt.cli.main import main
from tests.oracles import FOR_GAMES, MAXIMISERS

PAIR = "MARKOV 2 2 2 1 2 1 0 4 1 2 3 4"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.uai").write_text(PAIR)

    def run(line):
        code = main(line.split())
        return code, *capsys.readouterr()

    return run


def marginals(output):
    task, count, *numbers = output.split()
    assert task == "MAR"
    return np.array(numbers, float).reshape(int(count), 3)[:, 1:]


def test_exact_by_default(run):
    assert run("solve pair.uai") == (
        0,
        "MAR\n2 2 0.4 0.6 2 0.3 0.7\n",
        "jgt: the answer is exact\n",
    )
    assert run("solve pair.uai --task pr")[1] == "PR\n1.000000\n"


@pytest.mark.parametrize("solver", ["exact", "bp", "trw", "mf", "gs", "nr", "fp_ce", "anneal"])
def test_solvers_with_evidence(run, tmp_path, solver):
    (tmp_path / "seen").write_text("1 1 0")
    code, output, _ = run(f"solve pair.uai --solver {solver} --evidence seen --seed 3 --steps 1e3")
    assert code == 0
    assert marginals(output)[1].tolist() == [1, 0]
    if solver in ("exact", "bp", "trw", "mf", "gs"):
        assert_allclose(marginals(output)[0], [1 / 3, 2 / 3], atol=0.05 if solver == "gs" else 1e-6)


def test_evidence_beside_the_model(run, tmp_path):
    (tmp_path / "pair.uai.evid").write_text("1 1 0")
    _, output, words = run("solve pair.uai --task PR")
    assert output == f"PR\n{np.log10(3):.6f}\n"
    assert "using the evidence in pair.uai.evid" in words


def test_map_and_an_output_file(run, tmp_path):
    code, output, words = run("solve pair.uai --task MPE -o best")
    assert (code, output, (tmp_path / "best").read_text()) == (0, "", "MAP\n2 1 1\n")
    assert "score of 1.38629436112, which is proven optimal" in words


def test_json_with_names(run, tmp_path):
    (tmp_path / "a.bif").write_text(
        "variable a { type discrete [2] {x, y}; } variable b { type discrete [2] {1, 0}; }"
        "probability (a) { table .5, .5; } probability (b | a) { (x) .1, .9; (y) .3, .7; }"
    )
    record = json.loads(run("solve a.bif --json --observe b=1")[1])
    assert (record["variables"], record["log_z_kind"]) == (["a", "b"], "exact")
    assert_allclose(record["marginals"], [[0.25, 0.75], [1, 0]])
    assert_allclose(record["log10_z"], np.log10(0.2))


def test_several_cases_of_evidence(run, tmp_path):
    (tmp_path / "pair.evid").write_text("2 1 0 1 0")
    output = run("solve pair.uai --task PR --evidence-layout cases")[1]
    assert output == f"PR\n2\n{np.log10(6):.6f}\n1.000000\n"
    assert run("solve pair.uai --task PR --no-evidence")[1] == "PR\n1.000000\n"


def test_impossible_evidence(run, tmp_path):
    (tmp_path / "tied.uai").write_text("MARKOV 2 2 2 1 2 1 0 4 1 0 0 1")
    line = "solve tied.uai --observe 0=0 --observe 1=1 --task"
    assert run(f"{line} PR")[:2] == (0, "PR\n-inf\n")
    for task in ("MAR", "MAP"):
        code, output, words = run(f"{line} {task}")
        assert (code, output) == (1, "")
        assert "the evidence is impossible" in words


@pytest.mark.parametrize(
    ("steps", "ending"),
    [(1, "do not rely on the answer"), (9999, "estimates a mean marginal error")],
)
def test_a_wide_model_says_what_ran(run, tmp_path, steps, ending):
    pairs = np.stack(np.triu_indices(40, 1), axis=1)
    scopes = " ".join(f"2 {i} {j}" for i, j in pairs)
    (tmp_path / "wide.uai").write_text(
        f"MARKOV 40 {'2 ' * 40} {len(pairs)} {scopes} {'4 1 1 1 1.02 ' * len(pairs)}"
    )
    code, output, words = run(f"solve wide.uai --steps {steps}")
    assert (code, marginals(output).shape) == (0, (40, 2))
    assert "too wide for exact inference, so using tempering" in words
    assert ending in words
    assert ("do not rely" in words) == (steps == 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve missing.uai", "missing.uai: No such file"),
        ("solve .", ".: Is a directory"),
        ("solve pair.uai --evidence pair.uai", "pair.uai, line 1: expected the number of observed"),
        ("solve pair.uai --task PR --solver gs", "gs gives no log Z"),
        ("solve pair.uai -o pair.uai", "it is one of the inputs"),
        ("solve pair.uai --observe 0=5", "its states are 0 to 1"),
        ("compare --output nowhere/x.png", "there is no folder nowhere"),
        ("compare --output x.docx", "cannot write x.docx"),
        ("compare --strength -1", "strength is -1.0"),
        ("compare --size 40 --models 1", "too wide"),
    ],
)
def test_errors_are_one_line(run, line, message):
    code, output, words = run(line)
    assert (code, output, words.count("\n")) == (1, "", 1)
    assert message in words


@pytest.mark.parametrize("options", ["--solver magic", "--steps 0", "--steps 1.5", "--seed -1"])
def test_bad_usage(run, options):
    with pytest.raises(SystemExit, match="2"):
        run(f"solve pair.uai {options}")


def test_equilibrium(run, tmp_path):
    (tmp_path / "a.nfg").write_text(
        'NFG 1 R "" { "Ann" "" } { { "up" "down" } { "left" "right" } } 3 -3 0 0 0 0 1 -1'
    )
    code, output, words = run("equilibrium a.nfg")
    assert output.startswith(
        "Ann: expects 0.75\n  0.250000  up\n  0.750000  down\n2: expects -0.75"
    )
    assert (code, "no player can gain" in words) == (0, True)
    record = json.loads(run("equilibrium a.nfg --concept ce --json")[1])
    assert_allclose({tuple(k): p for k, p in record["joint"]}["down", "right"], 9 / 16)
    assert "use jgt equilibrium" in run("solve a.nfg")[2]
    assert "1.000000  1" in run("equilibrium pair.uai")[1]


def test_compare(run, tmp_path):
    code, output, _ = run("compare --size 3 --models 2 --strength 0.2 --steps 2000")
    rows = {
        line.split()[0]: np.array(line.split()[1:4], float) for line in output.splitlines()[3:-2]
    }
    assert (code, set(rows)) == (
        0,
        set(jgt.SOLVERS) - MAXIMISERS - FOR_GAMES - {"mini_buckets", "coalitions"},
    )
    assert rows["exact"].max() == 0
    assert rows["bp"].max() < 0.002 < rows["gs"].min() < 0.03 < rows["bl"].min()
    assert (tmp_path / "compare.png").read_bytes().startswith(b"\x89PNG")


def test_as_a_process_it_keeps_its_programs(tmp_path):
    (path := tmp_path / "pair.uai").write_text(PAIR)
    line, cached = [sys.executable, "-m", "jgt", "solve", path], {"XDG_CACHE_HOME": str(tmp_path)}
    for _ in range(2):
        done = subprocess.run(line, capture_output=True, text=True, env=os.environ | cached)
        assert (done.stdout, done.stderr) == (
            "MAR\n2 2 0.4 0.6 2 0.3 0.7\n",
            "jgt: the answer is exact\n",
        )
    assert any((tmp_path / "jgt" / "programs").iterdir())


def test_help_needs_no_jax():
    code = "import sys; sys.modules['jax'] = None; from jgt.cli.main import main; main(['--help'])"
    assert "equilibrium" in subprocess.check_output([sys.executable, "-c", code], text=True)
