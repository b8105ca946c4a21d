import csv
import subprocess
import sys
from pathlib import Path

import pytest

from monmdp import __version__
from monmdp.agents import AGENTS, DEFAULT_AGENT
from monmdp.cli import execute
from monmdp.experiments import SUITES, open_results
from monmdp.problems.catalog import ENVIRONMENTS
from monmdp.problems.monitors import MONITORS

QUICK = ["--agent=q-learning", "--steps=1.5e2", "--seeds=7..8"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_loads_nothing_heavy():
    script = "import sys; from monmdp.cli import execute; execute(['--help']); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert {"list", "solve", "show", "run", "report", "export", "fit", "check"} <= set(words)
    assert not {"numpy", "numba", "pydantic", "polars", "rich"} & set(words)


def test_version(capsys):
    assert execute(["--version"]) == 0
    assert capsys.readouterr().out == f"monmdp {__version__}\n"


def test_list_has_every_name_and_its_options(capsys):
    assert execute(["list"]) == 0
    text = capsys.readouterr().out
    assert {*ENVIRONMENTS, *MONITORS, *AGENTS, *SUITES} <= set(text.split())
    for words in (f"{DEFAULT_AGENT} (default)", "end_cost=0.0", "known_monitor=false", "penalty_on=entry"):
        assert words in text


def test_run_prints_a_summary_writes_a_report_and_exports(capsys):
    assert execute(["run", "--env=loop", "--monitor=ask", "--monitor=button:rho=0.5", *QUICK]) == 0
    out, err = capsys.readouterr()
    assert "loop × button:rho=0.5" in out
    assert Path(out.partition("Report: ")[2].strip()).is_file()
    assert "4 to do" in err
    assert execute(["export", "results/run", "rows.csv"]) == 0
    rows = [list(row.values())[:5] for row in csv.DictReader(Path("rows.csv").read_text().splitlines())]
    assert rows == [
        ["loop", monitor, "q-learning", seed, step]
        for monitor in ("ask", "button:rho=0.5")
        for seed in "78"
        for step in ("0", "100", "150")
    ]


def test_options_narrow_and_replace_a_suite():
    options = ["--env=loop", "--monitor=button", "--eval-every=75", "--gamma=0.5", "--no-report"]
    assert execute(["run", "benchmark48", *options, *QUICK]) == 0
    (cell,) = open_results("results/benchmark48").cells
    assert (cell.env, cell.monitor, cell.agent) == ("loop:penalty_on=exit", "button:end_cost=2", "q-learning")
    assert (list(cell.seeds), list(cell.step), cell.problem.gamma) == ([7, 8], [0, 75, 150], 0.5)
    assert not list(Path().rglob("*.html"))


def test_a_shard_writes_no_report(capsys):
    assert execute(["run", "--env=loop", "--shard=1/2", "--out=o", *QUICK]) == 0
    assert capsys.readouterr().out == "Results: o\n"
    assert list(open_results("o").cells[0].seeds) == [8]


def test_export_reads_what_was_set_aside():
    for steps in (10, 20):
        assert execute(["run", "--env=loop", *QUICK, f"--steps={steps}", "--out=o", "--no-report"]) == 0
    assert execute(["export", "o", "old.csv", "--as-of=1"]) == 0
    assert {row["step"] for row in csv.DictReader(Path("old.csv").read_text().splitlines())} == {"0", "10"}


def test_a_failed_run_gives_status_1_and_its_words_stay_text(capsys):
    Path("bad.py").write_text("def Bad(spec, rng):\n    raise KeyError('[/b] :smile:')\n")
    assert execute(["run", "--env=loop", "--agent=bad.py:Bad", *QUICK, "--workers=1", "--no-report"]) == 1
    out, err = capsys.readouterr()
    assert "Failed: loop × mdp × bad.py:Bad, seed 7: KeyError: '[/b] :smile:'" in err
    assert "2 of the runs failed" in err
    assert "q-learning" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "name a suite"),
        ("run bench48", "Did you mean 'benchmark48'"),
        ("run gone.toml", "gone.toml: No such file"),
        ("run --env=[/b]", "unknown environment '[/b]'"),
        ("run --env=loop --agent=qlearning", "Did you mean 'q-learning'"),
        ("run --env=loop --monitor=ask:rho=1.5", "rho=1.5"),
        ("run --env=loop --gamma=nan", "gamma=nan"),
        ("run --env=loop --steps=0", "steps=0"),
        ("run --env=loop --seeds=9..1", "seeds=9..1"),
        ("run --env=loop --seeds=1e12", "limit"),
        ("run --env=loop --shard=4/4", "shard=4/4"),
        ("run --env=loop --workers=0", "workers=0"),
        ("run --env=loop --sedes=3", "--seeds"),
        ("run questions --env=loop", "unknown environment 'loop'"),
        ("export nowhere rows.csv", "nowhere holds no results"),
        ("rnu", "'run'"),
    ],
)
def test_bad_input_gives_status_2_before_any_work(capsys, arguments, message):
    assert execute(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, list(Path().iterdir())) == ("", [])
    assert message in err


def test_pooling_with_earlier_seeds_is_pointed_out(capsys):
    for seeds, pooled in (("0..1", False), ("0..2", False), ("100..101", True)):
        assert execute(["run", "--env=loop", *QUICK, f"--seeds={seeds}", "--no-report"]) == 0
        assert ("also holds other seeds" in capsys.readouterr().err) == pooled
