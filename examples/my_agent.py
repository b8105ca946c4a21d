"""An agent of your own: Q-learning that assumes the worst of a reward until it has been shown.

monmdp check examples/my_agent.py:Wary
monmdp run --env hazard --monitor ask --agent examples/my_agent.py:Wary:epsilon=0.2
"""

import numpy as np

import monmdp


class Wary(monmdp.Agent):
    def __init__(self, spec, rng, alpha: float = 0.5, epsilon: float = 0.3):
        self.spec, self.rng, self.alpha, self.epsilon = spec, rng, alpha, epsilon
        self.q = np.full((spec.states, spec.actions), spec.r_max + spec.c_max)
        self.reward = np.full((spec.env_states, spec.env_actions), spec.r_min)
        self.shown = np.zeros((spec.env_states, spec.env_actions))

    def act(self, state):
        if self.rng.random() < self.epsilon:
            return self.rng.integers(self.spec.actions)
        return monmdp.greedy(self.q[state], self.rng)

    def observe(self, step):
        s, a = step.env_state, step.env_action
        if step.shown:
            self.shown[s, a] += 1
            self.reward[s, a] += (step.reward - self.reward[s, a]) / self.shown[s, a]
        target = self.reward[s, a] + step.monitor_reward
        if not step.terminated:
            target += self.spec.gamma * self.q[step.next_state].max()
        self.q[step.state, step.action] += self.alpha * (target - self.q[step.state, step.action])

    def recommend(self):
        return self.q


class FastWary(Wary):
    """The same methods as machine code."""

    compiled = True
