"""The hopeful and bold plans: what the best policy might be, and so which unknowns matter."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE
from monmdp.agents.scout.ideas import Ideas
from monmdp.agents.scout.joint_model import JointModel
from monmdp.agents.scout.planner import Plan
from monmdp.support.arrays import Floats

_FLOW_PASSES = 12
_BOLDNESS = 0.6  # the bonus is this many standard errors, times √(ln t)


class Outlook:
    """The *hopeful* plan pays hoped-for values for unseen rewards. The *bold* one adds a bonus for error.

    Attributes:
        use: (environment pairs,) how often an episode of each of the two policies takes the pair, summed.
        risk: (environment pairs,) the part of the hoped-for reward that is expected to be lost.
        bonus: (joint pairs,) a multiple of the standard error of the pair's value.
        uncertain: whether any bonus is above zero; if not, the hopeful plan serves as the bold one.
    """

    compiled = True

    def __init__(self, model: JointModel, ideas: Ideas) -> None:
        spec = self.spec = model.spec
        self.model, self.seen, self.rewards = model, model.seen, model.rewards
        self.ideas = ideas
        neutral = self.rewards.shown.typical / (1 - spec.gamma)
        self.hopeful, self.bold = Plan(model, spec.gamma, neutral), Plan(model, spec.gamma, neutral)
        self.use, self.risk = (np.zeros(spec.env_states * spec.env_actions) for _ in range(2))
        self.flow, self.bonus = np.zeros(spec.states), np.zeros(spec.states * spec.actions)
        self.uncertain = False

    def update(self, log_time: float) -> None:
        model = self.model
        for e in range(len(self.use)):
            self.use[e] = 0.0
        for i in range(model.reached):
            self.set_hopes(int(model.order[i]))
        self.hopeful.solve(1e-6 * model.scale, 6, 40)
        self._add_use(self.hopeful)
        self.uncertain, z = False, _BOLDNESS * math.sqrt(log_time) * self.ideas.variance
        for i in range(model.reached):
            self._set_bonuses(int(model.order[i]), z)
        if self.uncertain:
            self.bold.solve(1e-5 * model.scale, 4, 40)
            self._add_use(self.bold)

    def scores(self, x: int) -> Floats:
        """The values by which to act when no experiment is due."""
        plan = self.bold if self.uncertain else self.hopeful
        return plan.q[x * self.spec.actions : (x + 1) * self.spec.actions]

    def regret(self, x: int, j: int, e: int) -> float:
        """What taking a pair once is expected to lose."""
        if not self.ideas.costs:
            return 0.0
        if not self.model.known[j]:
            return self.spec.c_max - self.model.cost[j]
        return max(0.0, self.hopeful.v[x] - self.hopeful.q[j]) + self.risk[e]

    def set_hopes(self, x: int) -> None:
        """Set the hopeful rewards and the risks of one state."""
        spec, model, seen = self.spec, self.model, self.seen
        neutral = self.rewards.shown.typical / (1 - spec.gamma)  # an untried pair neither lures nor threatens
        for a in range(spec.env_actions):
            e = x // spec.monitor_states * spec.env_actions + a
            hope = risk = 0.0
            o = seen.first[e]
            while o != NONE:
                if seen.count[o] > 0 and seen.shown[o] == 0:
                    more, at_risk = self.rewards.hope(e, o)
                    hope += seen.share(e, o) * more
                    risk += seen.share(e, o) * at_risk
                o = seen.sibling[o]
            self.risk[e] = risk
            first = x * spec.actions + a * spec.monitor_actions
            for j in range(first, first + spec.monitor_actions):
                self.hopeful.reward[j] = model.reward[j] + (hope if model.known[j] else neutral)

    def _set_bonuses(self, x: int, z: float) -> None:
        spec, model = self.spec, self.model
        for a in range(spec.env_actions):
            e = x // spec.monitor_states * spec.env_actions + a
            error = self._environment_error(e, x % spec.monitor_states)
            first = x * spec.actions + a * spec.monitor_actions
            for j in range(first, first + spec.monitor_actions):
                variance = error + model.cost_variance[j] if model.known[j] else 0.0
                bonus = self.bonus[j] = z * math.sqrt(variance)
                self.bold.reward[j] = self.hopeful.reward[j] + bonus
                self.uncertain |= bonus > 1e-5 * model.scale

    def _environment_error(self, e: int, m: int) -> float:
        """The variance of a pair's estimated value, from its random outcomes and noisy rewards."""
        spec, seen = self.spec, self.seen
        total = total_square = noise = 0.0
        o = seen.first[e]
        while o != NONE:
            share = seen.share(e, o)
            if seen.shown[o] > 0:
                reward, variance = self.rewards.shown.estimate(o)
                noise += share**2 * variance
            else:
                reward = self.rewards.cautious(e, o) + self.rewards.hope(e, o)[0]
            value = 0.0 if seen.ended[o] else self.hopeful.v[seen.next_state[o] * spec.monitor_states + m]
            value = reward + spec.gamma * value
            total, total_square = total + share * value, total_square + share * value**2
            o = seen.sibling[o]
        return noise + max(0.0, total_square - total**2) / max(seen.tries[e], 1.0)

    def _add_use(self, plan: Plan) -> None:
        """Push the start distribution along the plan's policy."""
        spec, model = self.spec, self.model
        target, chance = model.target, model.chance
        for i in range(model.reached):
            self.flow[model.order[i]] = self.seen.starts[model.order[i]] / self.seen.episodes
        for _ in range(_FLOW_PASSES):
            for i in range(model.reached):
                x = model.order[i]
                if self.flow[x] > 1e-4 / model.reached:
                    j = plan.choice[x]
                    flow, self.flow[x] = self.flow[x] / (1 - spec.gamma * model.stay[j]), 0.0
                    a = j % spec.actions // spec.monitor_actions
                    self.use[x // spec.monitor_states * spec.env_actions + a] += flow
                    for entry in range(model.first[j], model.stop[j]):
                        self.flow[target[entry]] += flow * chance[entry]
