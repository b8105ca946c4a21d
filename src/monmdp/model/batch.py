"""Many episodes of one problem, side by side."""

import numpy as np

from monmdp.model.problem import Problem
from monmdp.model.simulator import Simulator
from monmdp.support.arrays import Bools


class Batch:
    """Each array has an entry for each copy. The caller fills `action` and reads the rest."""

    compiled = True

    def __init__(self, problem: Problem, rng: np.random.Generator, copies: int) -> None:
        self.simulator = Simulator(problem, rng)
        self.state, self.action, self.elapsed = np.zeros((3, copies), np.int64)
        self.proxy_reward, self.monitor_reward = np.zeros((2, copies))
        self.shown, self.terminated, self.truncated = np.zeros((3, copies), bool)

    def reset(self, chosen: Bools) -> None:
        for i in range(len(chosen)):
            if chosen[i]:
                self._begin(i)

    def step(self) -> bool:
        """Step each copy, or begin its next episode. Does nothing and returns False for an illegal action."""
        spec = self.simulator.spec
        for action in self.action:
            if not 0 <= action < spec.actions:
                return False
        for i in range(len(self.state)):
            if self.terminated[i] or self.truncated[i]:
                self._begin(i)
                continue
            self.state[i], seen, _, cost, ended, _ = self.simulator.step(self.state[i], self.action[i])
            self.elapsed[i] += 1
            self.shown[i] = seen == seen
            self.proxy_reward[i], self.monitor_reward[i] = seen if seen == seen else 0.0, cost
            self.terminated[i], self.truncated[i] = ended, self.elapsed[i] >= spec.horizon
        return True

    def _begin(self, i: int) -> None:
        self.state[i], self.elapsed[i] = self.simulator.start(), 0
        self.proxy_reward[i] = self.monitor_reward[i] = 0.0
        self.shown[i] = self.terminated[i] = self.truncated[i] = False
