import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env

from monmdp import make_problem, solve
from monmdp.problems.catalog import ENVIRONMENTS
from monmdp.problems.monitors import MONITORS

ID = "monmdp:MonMDP-v0"


@pytest.mark.parametrize("monitor", MONITORS)
@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_check_env(env, monitor):
    check_env(gymnasium.make(ID, env=env, monitor=monitor).unwrapped)


@pytest.mark.parametrize("env", ["gym/Taxi-v4", "gym/Blackjack-v1", "hazard:reward_noise=1"])
def test_check_env_beyond_the_built_ins(env):
    check_env(gymnasium.make(ID, env=env, monitor="button:rho=0.5").unwrapped)


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium",
        "import monmdp, sys; assert not {'numpy', 'gymnasium'} & set(sys.modules); import gymnasium",
    ],
)
def test_either_import_order(imports):
    code = f"{imports}; gymnasium.make('{ID}').reset()"
    assert subprocess.run([sys.executable, "-W", "error", "-c", code]).returncode == 0


def test_the_encoding_of_shown_and_hidden_rewards():
    env = gymnasium.make(ID, env="hazard", monitor="ask")
    env.reset(seed=0)
    right, ask = 2 * 2, 1
    env.step(right)
    hidden, shown = env.step(right), env.step(4 * 2 + ask)
    assert hidden == (
        2,
        0.0,
        False,
        False,
        {"reward_observed": False, "proxy_reward": 0.0, "monitor_reward": 0.0},
    )
    assert shown == (
        2,
        -10.2,
        False,
        False,
        {"reward_observed": True, "proxy_reward": -10.0, "monitor_reward": -0.2},
    )
    assert [type(value) for value in (*shown[:4], *shown[4].values())] == [
        int,
        float,
        bool,
        bool,
        bool,
        float,
        float,
    ]


def test_a_time_limit_is_not_an_ending():
    env = gymnasium.make(ID, env="empty:horizon=3")
    env.reset()
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]


@pytest.mark.parametrize("action", [-1, 5])
def test_illegal_actions(action):
    env, envs = gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 2)
    env.reset(), envs.reset()
    with pytest.raises(gymnasium.error.InvalidAction):
        env.step(action)
    with pytest.raises(gymnasium.error.InvalidAction):
        envs.step([1, action])
    assert envs.step([2, 2])[0].tolist() == [1, 1]


def test_copies_go_on_alike():
    env = gymnasium.make(ID, env="river-swim", monitor="n-experts")
    env.reset(seed=1)
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = ([each.step(7) for _ in range(30)] for each in copies)
    assert others == [first, first]


def test_stock_wrappers():
    env = gymnasium.make(ID, env="hazard", monitor="button:rho=0.5", render_mode="rgb_array")
    for wrap in (wrappers.RecordEpisodeStatistics, wrappers.NormalizeReward, wrappers.FlattenObservation):
        env = wrap(env)
    env = wrappers.Autoreset(wrappers.RenderCollection(wrappers.FrameStackObservation(env, 2)))
    env.reset(seed=0), env.action_space.seed(0)
    steps = [env.step(env.action_space.sample()) for _ in range(120)]
    assert np.isfinite([step[1] for step in steps]).all()
    assert sum("episode" in step[4] for step in steps) >= 2


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_vector_returns_agree_with_the_exact_one(mode):
    problem = make_problem("hazard:horizon=6,slip=0.2", "level-up:oracle=true")
    exact = solve(problem).evaluate(np.full((48, 20), 1 / 20)).test_return
    envs = wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(ID, 300, mode, env=problem))
    envs.reset(seed=0), envs.action_space.seed(0)
    returns, age = np.zeros(300), np.zeros(300)
    finished, episodes = [], np.zeros(300)
    for _ in range(70):
        _, reward, ended, cut, info = envs.step(envs.action_space.sample())
        assert np.array_equal(reward, info["proxy_reward"] + info["monitor_reward"])
        returns, over = returns + 0.99**age * reward, ended | cut
        assert np.array_equal(cut, age == 5)
        finished += returns[over & (episodes < 10)].tolist()
        returns[over], age, episodes = 0, np.where(over, -1, age + 1), episodes + over
    assert np.mean(finished) == pytest.approx(exact, abs=4 * np.std(finished) / len(finished) ** 0.5)


def test_vector_seeds_and_masks():
    envs = gymnasium.make_vec(ID, 50, env="river-swim", render_mode="ansi")

    def play(seed):
        return [
            envs.reset(seed=seed)[0].tolist(),
            *(envs.step(np.ones(50, int))[0].tolist() for _ in range(9)),
        ]

    assert play(1) == play(1) != (last := play(2))
    states, _ = envs.reset(options={"reset_mask": np.arange(50) < 25})
    assert set(states[:25]) == {1, 2} and states[25:].tolist() == last[-1][25:]
    assert len(envs.render()) == 50


def test_rendering():
    text, picture = (gymnasium.make(ID, env="loop", render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(), picture.reset()
    before = picture.render()
    text.step(1), picture.step(1)
    assert text.render() == "S<.\n@>^\n..G\nstate 3, monitor 0\n"
    changed = np.argwhere((picture.render() != before).any(axis=2)) // 32
    assert {tuple(cell) for cell in changed.tolist()} == {(0, 0), (1, 0)}
