"""The problem's side of a run: it draws the steps, keeps the score and judges the recommendations."""

import numpy as np

from monmdp.agents.parts.choice import greedy
from monmdp.exact import Solution
from monmdp.exact.evaluation import Evaluator
from monmdp.model import Spec, Step
from monmdp.model.simulator import Simulator
from monmdp.support.arrays import Floats, Ints
from monmdp.training.measures import MEASURES


class Ledger:
    """The clock, the running sums and the table of checkpoints of one run.

    Attributes:
        table: (checkpoints, measures), filled up to row `recorded`.
        visits: (joint states, joint actions) counts of the training steps.
    """

    compiled = True

    def __init__(self, spec: Spec, checkpoints: Ints) -> None:
        self.checkpoints = checkpoints
        self.table = np.full((len(checkpoints), len(MEASURES)), np.nan)
        self.visits = np.zeros((spec.states, spec.actions), np.int64)
        self.steps = self.recorded = 0
        self.regret = self.reward = self.monitor_reward = self.observed = 0.0

    def add(self, step: Step, reward: float, regret: float) -> bool:
        """Count a step whose true reward was `reward`. Returns whether a checkpoint is due."""
        self.steps += 1
        self.visits[step.state, step.action] += 1
        self.regret += regret
        self.reward += reward + step.monitor_reward
        self.monitor_reward += step.monitor_reward
        self.observed += step.shown
        return bool(self.steps == self.checkpoints[self.recorded])

    def record(self, returns: Floats) -> None:
        """Fill the next row from the four fields of `Returns` and the sums so far."""
        row = self.table[self.recorded]
        row[0], row[1], row[2], row[3] = returns[0], returns[1], returns[2], returns[3]
        row[4], row[5], row[6], row[7] = self.regret, self.reward, self.monitor_reward, self.observed
        self.recorded += 1


class TableWorld:
    """A world for the loop, from a solved problem's tables. The agent never gets hold of it."""

    compiled = True

    def __init__(
        self,
        solution: Solution,
        ledger: Ledger,
        rng: np.random.Generator,
        eval_episodes: int,
        eval_rng: np.random.Generator,
    ) -> None:
        """With `eval_episodes` above 0, returns are the means of so many episodes drawn from `eval_rng`."""
        self.spec, self.ledger = solution.problem.spec(), ledger
        self.simulator = Simulator(solution.problem, rng)
        self.tester = Simulator(solution.problem, eval_rng) if eval_episodes else self.simulator  # or unused
        self.evaluator, self.eval_episodes = Evaluator(solution.dynamics, solution.payoff), eval_episodes
        self.v, self.q = solution.values.v, solution.values.q
        self.final_scores = np.empty_like(self.q)
        self.started = False
        self.state = self.elapsed = 0

    def begin_episode(self) -> int:
        self.started, self.state, self.elapsed = True, self.simulator.start(), 0
        return self.state

    def step(self, action: int) -> tuple[Step, bool, bool]:
        state = self.state
        self.state, seen, reward, cost, ended, _ = self.simulator.step(state, action)
        self.elapsed += 1
        step = self.spec.step(state, action, seen, cost, self.state, ended)
        due = self.ledger.add(step, reward, self.v[state] - self.q[state, action])
        return step, ended or self.elapsed == self.spec.horizon, due

    def record(self, scores: Floats) -> None:
        if scores.shape != self.q.shape:
            raise ValueError("the agent's recommendation does not have the shape (spec.states, spec.actions)")
        self.ledger.record(
            self._sample(scores) if self.eval_episodes else self.evaluator.evaluate(scores, True)
        )
        if self.ledger.recorded == len(self.ledger.checkpoints):
            for x in range(self.spec.states):  # a slice would take a second to compile
                for u in range(self.spec.actions):
                    self.final_scores[x, u] = scores[x, u]

    def _sample(self, scores: Floats) -> Floats:
        tester, payoff, totals = self.tester, self.evaluator.payoff, np.zeros(4)
        for _ in range(self.eval_episodes):
            state, discount = tester.start(), 1.0
            for _ in range(self.spec.horizon):
                state, _, _, cost, ended, outcome = tester.step(state, greedy(scores[state], tester.rng))
                for field in range(4):
                    gain = discount * (payoff[outcome, field] + cost) if field < 2 else payoff[outcome, field]
                    totals[field] += gain / self.eval_episodes
                discount *= self.spec.gamma
                if ended:
                    break
        return totals
