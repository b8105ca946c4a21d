import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logged import draw_log

from monmdp import InputError, fit, make_problem, solve
from monmdp.cli import execute

HEADER = "state,action,reward,next_state,terminated\n"
FORK = HEADER + "a,safe,1,end,true\n" * 3 + "a,risky,,b,false\nb,go,4,end,true\n" * 2


@pytest.fixture
def log(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return tmp_path / "log.csv"

    return write


def test_a_blank_is_not_0(log):
    found = fit(log(FORK), -5, gamma=0.5)
    a, b = found.policy
    assert (a.state, a.action, a.visits, a.rewards_seen, a.untried, b.action) == ("a", "safe", 3, 3, 1, "go")
    assert (found.worst_value, found.best_value, found.hopeful_value) == pytest.approx((1, 1, 4 + 2))
    assert found.worth_getting == [("a", "risky", "b", False, 2, pytest.approx(5), pytest.approx(1))]


def test_worst_and_best_are_of_the_same_policy(log):
    found = fit(log(FORK), -0.5, r_max=10, gamma=0.5)
    assert (found.policy[0].action, found.policy[0].unseen_share) == ("risky", 1)
    assert (found.worst_value, found.best_value) == pytest.approx((1.5, 12))


def test_an_untried_action_is_never_recommended(log):
    found = fit(log(HEADER + "a,stay,-1,a,\nb,leave,,c,\n"), -1, r_max=2, gamma=0.9)
    assert [(choice.state, choice.action) for choice in found.policy] == [
        ("a", "stay"),
        ("b", "leave"),
        ("c", None),
    ]
    assert [choice.worst_value for choice in found.policy] == pytest.approx([-10, -10, -10])
    assert [choice.best_value for choice in found.policy] == pytest.approx([-10, 20, 20])


def test_rewards_are_judged_by_outcome(log):
    text = HEADER + "a,slide,1,goal,true\n" * 9 + "a,slide,,pit,true\na,walk,0.5,goal,true\n"
    assert fit(log(text), -10).policy[0].action == "walk"
    assert fit(log(text), -1).worst_value == pytest.approx(0.8)


def test_rewards_that_only_matter_together_are_listed(log):
    found = fit(log(HEADER + "a,x,0,end,true\na,y,,b,false\nb,y,,end,true\n"), -10, r_max=1)
    assert [(missing.state, missing.gain) for missing in found.worth_getting] == [("a", 0), ("b", 0)]


@pytest.mark.parametrize(
    ("env", "monitor"),
    [
        ("bottleneck", "button:rho=0.2"),
        ("hazard", "n-experts"),
        ("loop", "battery:n=2"),
        ("bottleneck:slip=0.1", "ask"),
    ],
)
def test_a_long_log_gives_the_minimax_optimal_policy(env, monitor, tmp_path):
    solution = solve(make_problem(env, monitor))
    spec = solution.problem.spec()
    draw_log(solution.problem, 1_000_000, 500).write_parquet(tmp_path / "log.parquet")
    found, policy = fit(tmp_path / "log.parquet", spec.r_min), np.zeros(spec.states, int)
    for choice in found.policy:
        action = (choice.action or 0) * spec.monitor_actions + (choice.monitor_action or 0)
        policy[choice.state * spec.monitor_states + (choice.monitor_state or 0)] = action
    tolerance = 0.02 if "slip" in env else 1e-9
    assert solution.evaluate(policy).worst_case_return == pytest.approx(
        solution.optimal_return, abs=tolerance
    )
    assert found.worst_value == pytest.approx(solution.optimal_value, abs=0.05)


STEP = st.tuples(
    st.integers(0, 2), st.integers(0, 2), st.sampled_from(["", -1, 0, 2]), st.integers(0, 3), st.booleans()
)


@settings(max_examples=50)
@given(st.lists(STEP, min_size=1, max_size=15))
def test_any_log_gives_ordered_values_and_tried_actions(steps):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log.csv").write_text(HEADER + "\n".join(",".join(map(str, step)) for step in steps))
        found = fit(Path(folder, "log.csv"), -1, r_max=2, gamma=0.9)
    assert (
        -10 - 1e-9 <= found.worst_value <= found.best_value + 1e-9 <= found.hopeful_value + 2e-9 <= 20 + 1e-8
    )
    for choice in found.policy:
        assert choice.action in ({a for s, a, *_ in steps if s == choice.state} or {None})


def test_a_log_as_a_spreadsheet_saves_it(log):
    saved = (
        "\ufeffSerre nº 2;;;;\r\n;;;;\r\n State ;ACTION;Reward;Next State;Terminated\r\n"
        "allée;sûr;0,5;fin;TRUE\r\n;;;;\r\nallée;risqué;NA;allée;FALSE\r\n"
    )
    clean = HEADER + "allée,sûr,0.5,fin,true\nallée,risqué,,allée,false\n"
    found = fit(log(saved), -5)
    assert found == fit(log(clean), -5)
    assert (found.policy[0].action, found.worst_value) == ("sûr", pytest.approx(0.5))


@pytest.mark.parametrize("blank", ["NA", "nan", "N/A", " ", '""', "None"])
def test_spellings_of_a_hidden_reward(log, blank):
    assert fit(log(FORK.replace(",,", f",{blank},")), -5) == fit(log(FORK), -5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("go,4", "go,-7", "line 6: reward -7 is below r_min=-5"),
        ("go,4", "go,four", "line 6: reward 'four'"),
        ("b,go", "b,Safe", "are 'safe' and 'Safe' the same"),
        ("b,go", "b,safe.", "are 'safe' and 'safe.' the same"),
        ("terminated", "monitor_state", "both monitor_state and next_monitor_state"),
        (FORK, "state,action,reward,next_state,monitor_reward\na,x,1,a,", "line 2: monitor_reward is blank"),
        (FORK, HEADER + "a,x,,a,", "every reward is blank"),
    ],
)
def test_bad_logs(log, old, new, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        fit(log(FORK.replace(old, new)), -5)


def test_a_stand_in_for_a_hidden_reward_is_not_read(log):
    text = "state,action,reward,next_state,reward_observed\na,x,0,a,false\na,y,-1,a,true\n"
    assert fit(log(text), -2).policy[0].action == "y"


def test_noise_may_pass_the_bounds(log):
    assert fit(log(HEADER + "a,x,-2,a,1\na,x,1,a,1\n"), -1, noisy=True).worst_value == pytest.approx(-0.5)


def test_the_command(log, capsys):
    path = log(FORK.replace("safe", "[red]=1+1"))
    assert execute(["fit", path, "--r-min", "-5", "--gamma", "0.5", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["worst_value"], found["policy"][0]["action"]) == (pytest.approx(1), "[red]=1+1")
    assert execute(["fit", path, "--r-min", "-5"]) == 0
    assert "[red]=1+1" in capsys.readouterr().out
    assert (
        execute(["fit", path, "--r-min", "nan"])
        == execute(["fit", path, "--r-min", "0", "--gamma", "1"])
        == 2
    )
