import math

import numpy as np
import pytest

from monmdp.agents import agent_recipe
from monmdp.model import Spec
from monmdp.support.errors import InputError


def make(options="", states=2, actions=2, steps=1):
    spec = Spec(env_states=states, env_actions=actions, r_min=0, r_max=1, gamma=0.5, steps=steps)
    return agent_recipe(f"directed-e2:{options}").build(spec, np.random.default_rng(0))


def feed(agent, x, u, following, reward=0.0, ends=False):
    agent.observe(agent.spec.step(x, u, reward, 0.0, following, ends))


def test_updates_by_hand():
    agent = make("alpha=0.5")
    feed(agent, 0, 1, 1, reward=1.0)
    feed(agent, 1, 0, 0, reward=1.0, ends=True)
    assert agent.psi[0, 1].tolist() == [0.75, 1, 0.75, 0.75]
    assert agent.psi[1, 0].tolist() == [0.5, 0.5, 1, 0.5]
    assert agent.recommend().tolist() == [[-10, -7], [-4.5, -10]]


def test_a_hidden_reward_is_r0():
    agent = make("r0=-10")
    feed(agent, 0, 0, 1, reward=math.nan, ends=True)
    feed(agent, 0, 1, 1, reward=math.nan)
    assert agent.recommend()[0] == pytest.approx([-10, -10 + 0.05 * -5])


@pytest.mark.parametrize("actions", [1, 2, 5, 8, 9, 20, 25, 50])
def test_goal_tables_and_goal_against_the_plain_rule(actions):
    agent, rng = make("alpha=0.5", 2, actions), np.random.default_rng(actions)
    psi, visits = np.ones((2 * actions, 2, actions)), np.zeros((2, actions))
    for _ in range(20 * actions):
        x, u, following, ends = *rng.integers([2, actions, 2]), rng.random() < 0.2
        target = 0.5 * psi[:, following].max(axis=1) * (not ends)
        target[x * actions + u] = 1
        psi[:, x, u] += 0.5 * (target - psi[:, x, u])
        visits[x, u] += 1
        feed(agent, x, u, following, ends=ends)
        assert agent.goal == visits.argmin()
    assert agent.psi[:, :actions] == pytest.approx(psi.transpose(1, 2, 0), rel=1e-5)


def test_it_heads_for_the_goal_until_that_is_visited_enough():
    agent = make("alpha=1,threshold=0.5", states=1)
    for visits in range(1, 10):
        feed(agent, 0, 0, 0, ends=True)
        feed(agent, 0, 1, 0, reward=1.0, ends=True)
        explores = math.log(2 * visits + 2) / visits > 0.5
        assert explores == (visits < 5)
        assert agent.act(0) == (0 if explores else 1)


def test_it_starts_by_acting_at_random():
    agent = make(steps=10**6)
    feed(agent, 0, 1, 1)
    assert np.mean([agent.act(0) for _ in range(2000)]) == pytest.approx(0.5, abs=0.05)


def test_a_large_problem_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"1,000,000 joint pairs would need about 4,9\d\d\.\d GB"):
        make(states=40_000, actions=25)
