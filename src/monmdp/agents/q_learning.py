"""Q-learning in Monitored MDPs (Parisi et al., AAMAS 2024), with the exploration rules of section 2.5."""

import math
from typing import Literal

import numpy as np

from monmdp.agents.contract import Agent
from monmdp.agents.mbie_eb import value_ceiling
from monmdp.agents.parts.choice import greedy, largest, smallest, uniform_below
from monmdp.model import Spec, Step
from monmdp.support.arrays import Floats
from monmdp.support.options import Fraction, Number, Probability

_MODEL, _IGNORE, _CONSTANT = range(3)
_EXPLORE = ("epsilon", "optimism", "count-bonus", "ucb", "long-term-ucb")
_EPSILON, _OPTIMISM, _COUNT_BONUS, _UCB, _LONG_TERM_UCB = range(len(_EXPLORE))


class QLearning(Agent):
    """One update a step, with a choice of what stands in for a hidden reward and of how to explore."""

    compiled = True

    def __init__(
        self,
        spec: Spec,
        rng: np.random.Generator,
        *,
        hidden: Literal["model", "ignore"] | Number = "model",
        explore: Literal["epsilon", "optimism", "count-bonus", "ucb", "long-term-ucb"] = "epsilon",
        q0: Number | None = None,
        r0: Number | None = None,
        alpha: Fraction | None = None,
        alpha_end: Probability | None = None,
    ) -> None:
        """`alpha` alone is a constant step size. With neither it nor `alpha_end`, α falls from 1 to 0.05."""
        self.spec, self.rng = spec, rng
        self.hidden = _CONSTANT if not isinstance(hidden, str) else _MODEL if hidden == "model" else _IGNORE
        self.stand_in = 0.0 if isinstance(hidden, str) else float(hidden)
        self.explore = _EXPLORE.index(explore)
        self.alpha = 1.0 if alpha is None else float(alpha)
        self.alpha_end = float((alpha or 0.05) if alpha_end is None else alpha_end)
        if q0 is None:
            # Unlearning the ceiling takes hundreds of visits to each pair. Only `optimism` relies on it.
            q0 = value_ceiling(spec) if explore == "optimism" else spec.r_max + spec.c_max
        self.steps = 0
        self.q = np.full((spec.states, spec.actions), float(q0))
        self.visits, self.long_term_visits = np.zeros((2, spec.states, spec.actions))  # N and W
        pairs = (spec.env_states, spec.env_actions)
        self.shown = np.zeros(pairs)
        self.reward_model = rng.uniform(-0.1, 0.1, pairs) if r0 is None else np.full(pairs, float(r0))
        self.scores = np.zeros(spec.actions)

    def act(self, state: int) -> int:
        if self.explore != _OPTIMISM and self.acts_at_random():
            return uniform_below(self.rng, self.spec.actions)
        if self.explore == _UCB:
            return self._upper_confidence(state, self.visits[state], 1.0)
        if self.explore == _LONG_TERM_UCB:
            return self._upper_confidence(state, self.long_term_visits[state], 1 - self.spec.gamma)
        return greedy(self.q[state], self.rng)

    def observe(self, step: Step) -> None:
        x, u, gamma, alpha = step.state, step.action, self.spec.gamma, self.step_size()
        self.steps += 1
        self.visits[x, u] += 1
        if self.explore == _LONG_TERM_UCB:
            later = self.visits[x, u] + gamma * smallest(self.long_term_visits[step.next_state])
            target = self.visits[x, u] / (1 - gamma) if step.terminated else later
            self.long_term_visits[x, u] += alpha * (target - self.long_term_visits[x, u])
        if self.hidden == _IGNORE and not step.shown:
            return
        target = self._reward(step) + step.monitor_reward
        if not step.terminated:
            target += gamma * largest(self.q[step.next_state])
        if self.explore == _COUNT_BONUS:
            target += (1 - gamma) / math.sqrt(self.visits[x, u])
        # In this form a step size of 1 leaves exactly the target, so equal paths stay tied.
        self.q[x, u] = (1 - alpha) * self.q[x, u] + alpha * target

    def recommend(self) -> Floats:
        return self.q

    def step_size(self) -> float:
        """α falls linearly over the run."""
        return self.alpha + (self.alpha_end - self.alpha) * min(self.steps / self.spec.steps, 1.0)

    def acts_at_random(self) -> bool:
        """True with probability ε, which falls from 1 to 0 over the run."""
        return self.rng.random() < 1 - self.steps / self.spec.steps

    def _reward(self, step: Step) -> float:
        if self.hidden != _MODEL:
            return step.reward if step.shown else self.stand_in
        s, a = step.env_state, step.env_action
        if step.shown:
            self.shown[s, a] += 1
            mean = self.reward_model[s, a] if self.shown[s, a] > 1 else step.reward
            self.reward_model[s, a] = mean + (step.reward - mean) / self.shown[s, a]
        return self.reward_model[s, a]

    def _upper_confidence(self, state: int, counts: Floats, scale: float) -> int:
        """Greedy in Q + √(2 ln n(x) / n(x, u)), where n = scale × counts. An undefined bonus is infinite."""
        total = scale * counts.sum()
        for u in range(len(counts)):
            defined = counts[u] > 0 and total >= 1
            bonus = math.sqrt(2 * math.log(total) / (scale * counts[u])) if defined else math.inf
            self.scores[u] = self.q[state, u] + bonus
        return greedy(self.scores, self.rng)
