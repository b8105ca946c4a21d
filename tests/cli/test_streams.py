"""The real program, under an ASCII locale and with a reader that has left."""

import os
import subprocess
import sys

import pytest

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def monmdp(tmp_path):
    def start(line, stdout=subprocess.PIPE, **environment):
        command = [sys.executable, "-m", "monmdp", *line.split()]
        env = os.environ | environment
        return subprocess.run(command, cwd=tmp_path, env=env, stdout=stdout, stderr=subprocess.PIPE)

    return start


def test_an_ascii_locale_gives_the_same_output(monmdp):
    plain, narrow = monmdp("show --env=hazard"), monmdp("show --env=hazard", **ASCII)
    assert (narrow.returncode, narrow.stdout) == (0, plain.stdout)
    assert "→" in narrow.stdout.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere arguments are always Unicode")
def test_an_argument_that_the_locale_cannot_decode_is_refused(monmdp):
    done = monmdp("fit caf\udce9.csv --r-min=0", **ASCII)
    assert (done.returncode, b"use UTF-8" in done.stderr) == (2, True)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "line", ["show --env=loop", "run --env=loop --agent=q-learning --steps=10 --seeds=1"]
)
def test_a_closed_pipe_is_quiet_and_costs_no_report(monmdp, tmp_path, line, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = monmdp(line, writer, PYTHONUNBUFFERED=unbuffered)
    os.close(writer)
    assert (done.returncode, b"Error" in done.stderr) == (1, False)
    assert (tmp_path / "results/run/report/index.html").exists() == line.startswith("run")
