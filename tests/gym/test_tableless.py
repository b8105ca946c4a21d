import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete, Tuple
from gymnasium.wrappers import TransformReward

from monmdp import InputError, Problem, Response, Trainer, monitor_from_function, tableless, train
from monmdp.gym import MonMDPEnv, TablelessProblem, any_problem


class Match(gymnasium.Env):
    """Pays 1 for naming the hand, or `jackpot` once it has been played for long."""

    observation_space = Tuple([Discrete(2, start=-1), MultiDiscrete([2, 1])])
    action_space = MultiDiscrete([2, 2])

    def __init__(self, jackpot=1.0):
        self.jackpot, self.played = jackpot, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand = self.np_random.integers(2, size=2)
        return self.observation(), {}

    def observation(self):
        return self.hand[0] - 1, np.array([self.hand[1], 0])

    def step(self, action):
        self.played += 1
        pay = self.jackpot if self.played > 3500 else 1.0
        return self.observation(), pay * (action == self.hand).all(), True, False, {}


def test_nested_spaces_are_learned_with_sampled_returns():
    problem = tableless(Match(), "ask")
    assert problem.env.states[:2] == ((-1, (0, 0)), (-1, (1, 0)))
    run = train(problem, steps=2000, eval_every=1000)
    assert run.measures["test_return"][[0, -1]].tolist() == [pytest.approx(0.15, abs=0.15), 1]
    assert np.isnan([run.optimal_return, *run.measures["worst_case_return"], *run.measures["regret"]]).all()
    assert 0 < run.measures["observed"][-1] < 2000
    assert run.measures["monitor_reward"][-1] == pytest.approx(-0.2 * run.measures["observed"][-1])


def test_blackjack_is_the_same_run_however_it_is_played():
    problem = tableless("gym/Blackjack-v1", "button:rho=0.5")
    first = train(problem, "q-learning", steps=400, eval_every=400, eval_episodes=5)
    copy = pickle.loads(pickle.dumps(problem))
    trainer = Trainer(copy, "q-learning", steps=400, eval_every=50, eval_episodes=3, compiled=False)
    trainer.advance(150), trainer.advance(250)
    assert np.array_equal(trainer.result().visits, first.visits)
    assert tableless("gym/Blackjack-v1", "button:rho=0.5").digest == problem.digest
    others = [
        ("gym/Blackjack-v1:sab=false", "button:rho=0.5"),
        ("gym/Blackjack-v1", "button:rho=0.5,action=1"),
    ]
    assert all(tableless(*names).digest != problem.digest for names in others)


def test_what_has_no_true_table_can_still_be_stepped():
    assert isinstance(any_problem("gym/FrozenLake-v1"), Problem)
    assert isinstance(any_problem("gym/Taxi-v4:fickle_passenger=true"), TablelessProblem)
    env = MonMDPEnv(TransformReward(gymnasium.make("CliffWalking-v1"), lambda reward: 2 * reward), "ask")
    env.reset(seed=0)
    assert [env.step(action)[1] for action in (0, 1)] == [0, -2.2]


@pytest.mark.parametrize(
    ("name", "options", "reward"),
    [("Taxi-v4", {"fickle_passenger": True}, -1), ("FrozenLake-v1", {"map_name": None}, 0)],
)
def test_a_fickle_passenger_and_a_random_map_are_stepped_live(name, options, reward):
    env = MonMDPEnv(tableless(gymnasium.make(name, **options), r_min=-10, r_max=20))
    env.reset(seed=0)
    assert env.step(0)[1] == reward


def test_the_time_limit_can_be_raised():
    env = MonMDPEnv(tableless("gym/Taxi-v4:horizon=250"))
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(250)].index(True) == 249


def test_a_guessed_bound_that_proves_wrong_stops_the_run():
    with pytest.raises(InputError, match=r"paid 5.*r_min and r_max"):
        train(tableless(Match(5.0)), steps=4000, eval_every=4000)
    assert train(tableless(Match(5.0), r_max=5), steps=4000, eval_every=4000).step[-1] == 4000


def test_a_monitor_that_depends_on_the_step():
    def respond(state, action, env_state):
        return Response(observe=env_state[0] == 0)

    env = MonMDPEnv(tableless(Match(), monitor_from_function(respond, tableless(Match()).env)))
    assert all((env.reset(seed=seed)[0] >= 2) == env.step(0)[4]["reward_observed"] for seed in range(20))


def test_refusals():
    with pytest.raises(InputError, match=r"gym/CartPole-v1: its space Box"):
        any_problem("gym/CartPole-v1")
    with pytest.raises(InputError, match="known_monitor"):
        train(tableless(Match()), "monitored-mbie-eb:known_monitor=true")
