import json
import pickle
import random
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import pytest
from logged import draw_log

from monmdp import Agent, InputError, LiveAgent, fit, make_problem, read_log, solve, train
from monmdp.agents import AGENTS, DEFAULT_AGENT
from monmdp.gym import MonMDPEnv
from monmdp.training.trainer import generators

ROOT = Path(__file__).parents[2]
PROBLEM = make_problem("hazard:slip=0.2,horizon=12", "level-up:n=2,rho=0.7")


def new(agent=DEFAULT_AGENT, planned_steps=600):
    spec = PROBLEM.spec()
    sizes = {"monitor_states": 2, "monitor_actions": 3, "horizon": 12, "planned_steps": planned_steps}
    return LiveAgent(16, 5, r_min=spec.r_min, r_max=spec.r_max, c_min=spec.c_min, agent=agent, **sizes)


class World:
    def __init__(self):
        self.env = MonMDPEnv(PROBLEM)
        self.env.np_random = generators(0)[0]
        self.state = self.env.reset()[0]

    def play(self, live, steps):
        taken = []
        for _ in range(steps):
            state = divmod(self.state, 2)
            action = live.act(state)
            taken.append((self.state, action[0] * 3 + action[1]))
            following, _, ended, cut, info = self.env.step(taken[-1][1])
            reward = info["proxy_reward"] if info["reward_observed"] else None
            cost = info["monitor_reward"]
            live.observe(state, action, reward, divmod(following, 2), monitor_reward=cost, terminated=ended)
            self.state = self.env.reset()[0] if ended or cut else following
        return taken


class Hoarder(Agent):
    """Keeps its state in every kind of container."""

    def __init__(self, spec, rng, memory=5):
        self.spec, self.dice = spec, random.Random(int(rng.integers(99)))
        self.q = defaultdict(lambda: defaultdict(float))
        self.recent, self.seen, self.table = (
            deque(maxlen=memory),
            set(),
            np.zeros((spec.states, spec.actions)),
        )
        self.flat, self.shape, self.last = self.table.reshape(-1), np.tanh, None

    def act(self, state):
        mood = sum(step.action for step in self.recent) + len(self.seen) + int(self.table.sum())
        return (mood + int(self.q[state][0]) + self.dice.randrange(2)) % self.spec.actions

    def observe(self, step):
        self.recent.append(step), self.seen.add((step.state, step.action))
        self.q[step.state][0] += 1
        self.flat[step.state] += self.shape(1)
        self.last = np.float32(step.monitor_reward)

    def recommend(self):
        return self.table


def test_live_use_is_the_same_run_as_the_training_loop():
    live, visits = new(), np.zeros((32, 15), int)
    np.add.at(visits, tuple(np.transpose(World().play(live, 600))), 1)
    run = train(PROBLEM, steps=600)
    assert np.array_equal(visits, run.visits)
    assert [len(actions) for actions in live.policy().values()] == run.policy.sum(axis=1).tolist()


@pytest.mark.parametrize("agent", [*AGENTS, Hoarder, f"{ROOT}/examples/my_agent.py:Wary:alpha=0.1"])
def test_a_loaded_agent_goes_on_as_if_never_stopped(agent, tmp_path):
    unbroken = new(agent)
    expected, world, live, taken = World().play(unbroken, 600), World(), new(agent), []
    for steps in (0, 7, 293, 300):
        taken += world.play(live, steps)
        live.save(tmp_path / "agent")
        live = LiveAgent.load(tmp_path / "agent", None if agent in AGENTS else agent)
    assert (taken, live.policy(), live.steps) == (expected, unbroken.policy(), 600)


def test_a_time_limit_is_not_an_ending():
    values = {}
    for ends in (False, True):
        live = LiveAgent(1, ["on", "out"], r_min=0, r_max=5, gamma=0.9, horizon=5, agent="q-learning:q0=0")
        live.observe(0, "out", 5, 0, terminated=True)
        for step in range(500):
            live.observe(0, "on", 0.6, 0, terminated=ends, truncated=step % 3 == 0)
        values[ends] = live.recommend(0)
    assert values == {False: "on", True: "out"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": (16, 0)}, "unknown state '16'"),
        ({"next_state": (0, -1)}, "unknown monitor state '-1'"),
        ({"action": 3}, "expected a pair"),
        ({"action": (0.5, 0)}, "unknown action"),
        ({"reward": 10}, "above r_max=1"),
        ({"reward": "good"}, "not a finite number"),
        ({"reward": np.inf}, "not a finite number"),
        ({"monitor_reward": -3}, "below c_min"),
        ({"monitor_reward": None}, "not a finite number"),
        ({"terminated": "no"}, "True or False"),
    ],
)
def test_a_refused_step_changes_nothing(change, message):
    live = new()
    with pytest.raises(InputError, match=message):
        live.observe(**{"state": (0, 0), "action": (0, 0), "reward": 0, "next_state": (0, 0)} | change)
    assert World().play(live, 100) == World().play(new(), 100)


def test_labels_survive_saving(tmp_path):
    LiveAgent([("a", 1), None, np.int64(3)], range(-1, 0), r_min=0, r_max=1).save(tmp_path / "a")
    assert LiveAgent.load(tmp_path / "a").policy() == {("a", 1): [-1], None: [-1], 3: [-1]}


def test_damaged_and_foreign_files(tmp_path):
    path, live = tmp_path / "agent.npz", new()
    World().play(live, 50)
    live.save(path)
    good, entries = path.read_bytes(), dict(np.load(path))

    def refused(message="not a saved agent, or damaged"):
        with pytest.raises(InputError, match=f"agent.npz: .*{message}"):
            LiveAgent.load(path)

    for content in (b"", good[: len(good) // 2], good[:80] + bytes(20) + good[100:], pickle.dumps(print)):
        path.write_bytes(content)
        refused()
    np.savez(path, **entries | {"arr_0": entries["arr_0"][:1]})
    refused()
    np.savez(path, header=np.array([print]))
    refused()
    header = json.loads(entries["header"].tobytes()) | {"version": 2}
    np.savez(path, **entries | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    refused("format version 2")


def test_a_file_never_says_which_code_to_run(tmp_path):
    new(Hoarder).save(tmp_path / "a")
    with pytest.raises(InputError, match="pass that class"):
        LiveAgent.load(tmp_path / "a")
    with pytest.raises(InputError, match="no counterpart"):
        LiveAgent.load(tmp_path / "a", f"{ROOT}/examples/my_agent.py:Wary")


@pytest.mark.parametrize("keep", [lambda self: iter([1]), lambda self: self.table.reshape(-1)[::-1]])
def test_what_would_not_load_is_not_saved_over_the_old_file(tmp_path, keep):
    class Awkward(Hoarder):
        def observe(self, step):
            self.table[0, 0], self.flat = 1, keep(self)

    live = new(Awkward)
    live.save(tmp_path / "a")
    before = (tmp_path / "a").read_bytes()
    World().play(live, 1)
    with pytest.raises(InputError, match=r"cannot be saved|would not load"):
        live.save(tmp_path / "a")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_saved_agent_of_format_version_1_opens():
    live = LiveAgent.load(ROOT / "tests/data/agent-v1-monitored-mbie-eb.npz")
    assert (live.steps, live.recommend("aisle"), live.recommend("fern")) == (3000, "walk", "water")
    live.observe("fern", live.act("fern"), None, "door")


def test_a_log_warm_starts_the_default_agent(tmp_path):
    solution = solve(make_problem("bottleneck", "button:rho=0.5"))
    draw_log(solution.problem, 300_000).write_csv(tmp_path / "log.csv")
    LiveAgent.from_log(tmp_path / "log.csv", r_min=-10).save(tmp_path / "agent")
    live = LiveAgent.load(tmp_path / "agent")
    policy = [live.recommend(divmod(state, 2)) for state in range(72)]
    assert solution.evaluate(policy).worst_case_return == pytest.approx(solution.optimal_return, abs=0.02)


def test_learning_from_a_log_matches_labels_not_numbers(tmp_path):
    draw_log(make_problem(ROOT / "examples/greenhouse.csv", "full-random"), 5000, 50).write_csv(
        tmp_path / "log.csv"
    )
    log = read_log(tmp_path / "log.csv")
    live = LiveAgent(["shed", *reversed(log.states)], log.actions[::-1], r_min=-2, r_max=1)
    with pytest.raises(InputError, match=r"log\.csv: unknown state"):
        LiveAgent(["shed"], log.actions, r_min=-2, r_max=1).learn_from(log)
    with pytest.raises(InputError, match="not model-based"):
        LiveAgent.from_log(log, r_min=-2, agent="q-learning")
    live.learn_from(log)
    cautious = {choice.state: choice.action for choice in fit(log, -2).policy}
    assert [live.recommend(state) for state in ("aisle", "fern")] == [cautious["aisle"], cautious["fern"]]
