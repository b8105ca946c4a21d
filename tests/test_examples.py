import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def figures(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return [float(number) for number in re.findall(r"-?\d+\.\d+", capsys.readouterr().out)]


def test_own_problem(capsys):
    optimal, learned = figures("own_problem.py", capsys)
    assert learned > 0.8 * optimal > 0


def test_gymnasium_problem(capsys):
    optimal, learned, before, after = figures("gymnasium_problem.py", capsys)
    assert optimal == pytest.approx(0.99**5, abs=1e-3)
    assert learned > 0.9 and after > before + 0.1


def test_rl_library(capsys):
    learned, cautious = figures("rl_library.py", capsys)
    assert learned < 0 < cautious == pytest.approx(0.99**10, abs=1e-3)


def test_plant_robot_learns_across_a_restart(tmp_path, monkeypatch, capsys):
    first_day = iter(["oops", "7", "0", "", "q"])

    def gardener(question):
        reward = "0" if "'water'" not in question else "1" if "fern" in question else "-1"
        return next(first_day, reward)

    monkeypatch.setattr("builtins.input", gardener)
    monkeypatch.setattr("sys.argv", ["plant_robot.py", str(tmp_path / "robot.npz")])
    for _ in range(2):
        runpy.run_path(str(EXAMPLES / "plant_robot.py"), run_name="__main__")
    output = capsys.readouterr().out
    first, second = map(int, re.findall(r"After (\d+) steps", output))
    assert first > 0 and second == first + 200 and output.count("Please type") == 2
    assert output.endswith("at the cactus: right\n  at the empty pot: right\n  at the fern: water\n")
