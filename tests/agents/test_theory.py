import math

import numpy as np
import pytest

from monmdp.agents import agent_recipe
from monmdp.agents.theory import lower_bound, sample_bound, theory_settings
from monmdp.model import Spec
from monmdp.support.errors import InputError


def test_settings_by_hand():
    # 4 states and 2 actions, with γ = ε = δ = ρ = 1/2: m = 64 (4 + ln 128), rounded up.
    found = theory_settings(4, 2, 0.5, 0.5, 0.5, 0.5)
    env, kl = math.sqrt(2 * math.log(108_864)), math.log(72_576)
    assert found == pytest.approx((567, 2 * env, env, env, math.sqrt(2 * kl), kl, 3, 131_072))


def test_a_rare_showing_decides_m():
    assert theory_settings(4, 2, 0.5, 0.5, 0.5, 0.01).m == math.ceil(6400 * math.log(128))


def test_bounds_by_hand():
    assert sample_bound(4, 2, 0.5, 0.1, 0.25, constant=2) == pytest.approx(4_096_000)
    assert lower_bound(3, 0.1, 0.001, 0.5, c1=2, c2=10) == pytest.approx(1200 * math.log(10_000))


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        (lower_bound, (1, 0.1, 0.001, 1), "arms"),
        (lower_bound, (2, 0.2, 0.001, 1), "epsilon"),
        (lower_bound, (2, 0.1, 0.1, 1), "delta"),
        (sample_bound, (2, 2, 1, 0.1, 1), "gamma"),
        (sample_bound, (-2, 2, 0.5, 0.1, 1), "states"),
        (theory_settings, (2, 2, 0.5, 0.1, 0.1, 0), "rho"),
    ],
)
def test_arguments_outside_the_theorems_are_refused(function, arguments, name):
    with pytest.raises(InputError, match=name):
        function(*arguments)


def test_the_agent_plans_every_h_steps_with_bonuses_that_do_not_grow():
    spec = Spec(env_states=4, env_actions=2, r_min=0, r_max=1, gamma=0.5)
    agent = agent_recipe("theory-mbie-eb:epsilon=.5,delta=.5,rho=.5").build(spec, np.random.default_rng(0))
    agent.begin_episode()
    start, theory = agent.recommend()[0, 0], theory_settings(4, 2, 0.5, 0.5, 0.5, 0.5)
    for _ in range(3):
        assert agent.recommend()[0, 0] == start
        agent.observe(spec.step(0, 0, 1.0, 0.0, 0, True))
        agent.begin_episode()
    assert agent.recommend()[0, 0] == pytest.approx(1 + (theory.beta + theory.beta_env) / math.sqrt(3))
    assert agent.observing
