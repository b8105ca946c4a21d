"""Scout's decisions: when to plan, and whether to experiment, travel or exploit."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from monmdp.agents.contract import Agent
from monmdp.agents.parts.choice import greedy
from monmdp.agents.scout.curiosity import Curiosity
from monmdp.agents.scout.endings import Endings
from monmdp.agents.scout.experience import NONE, Experience
from monmdp.agents.scout.ideas import Idea, Ideas
from monmdp.agents.scout.joint_model import JointModel
from monmdp.agents.scout.monitor_model import GivenMonitor, LearnedMonitor
from monmdp.agents.scout.outlook import Outlook
from monmdp.agents.scout.planner import Plan
from monmdp.agents.scout.reward_model import RewardModel
from monmdp.agents.scout.route import Route
from monmdp.model import KnownMonitor, Spec, Step
from monmdp.support.arrays import Floats

_FIRST_EPOCH = 256
_FUTURE = 75.0  # how many times knowledge is expected to pay in the first epoch; it grows as √t
_WORK_PER_STEP = 10_000.0  # table entries that planning may read for each step taken
_HEAD_START = 10_000  # steps' worth of work granted at the outset
_SMALL = 20_000  # joint pairs up to which a recommendation is planned afresh after any news


class Scout(Agent):
    """Recommends the cautious plan, follows the bold one, and leaves it for experiments that are due."""

    compiled = True
    model_based = True

    def __init__(
        self, spec: Spec, rng: np.random.Generator, eagerness: float, ideas: Ideas, known: KnownMonitor | None
    ) -> None:
        self.spec, self.rng, self.eagerness = spec, rng, eagerness
        self.seen = Experience(spec)
        self.monitor = LearnedMonitor(self.seen, ideas) if known is None else GivenMonitor(known)
        self.endings = Endings(self.seen)
        self.rewards = RewardModel(self.endings, self.monitor, ideas)
        self.model = JointModel(self.rewards)
        self.cautious = Plan(self.model, spec.gamma, self.model.floor)
        self.outlook = Outlook(self.model, ideas)
        self.curiosity = Curiosity(self.outlook, self.cautious, ideas)
        self.route = Route(self.curiosity)
        # A spare cautious plan, so that being asked for a recommendation changes nothing else.
        self.advice = Plan(JointModel(self.rewards), spec.gamma, self.model.floor)
        self.steps = self.next_plan = 0
        self.new_episode = True

    def begin_episode(self) -> None:
        self.new_episode = True

    def act(self, state: int) -> int:
        seen, route = self.seen, self.route
        self._count_start(state)
        seen.news |= self.model.depth[state] == NONE
        # With something untried at hand, the next move is clear without a plan.
        at_frontier = seen.news and seen.tried_actions(state) < self.spec.env_actions
        if (self.steps >= self.next_plan or (seen.news and not at_frontier)) and self._may_plan():
            self._plan()
        travelling = route.open or seen.news
        if travelling or route.due[state]:
            if seen.news:
                self._mend_plans(state)
            route.mark(state)
            if travelling and not (at_frontier and route.due[state]):
                if route.stale and self._may_plan():
                    route.solve()
                action = route.next_move(state, self.steps, self.rng)
                if action != NONE:
                    return action
            if route.due[state]:
                return route.experiment(state, self.steps, self.rng)
        return greedy(self.outlook.scores(state), self.rng)

    def observe(self, step: Step) -> None:
        self._count_start(step.state)
        self.steps += 1
        outcome = self.seen.add(step)
        self.monitor.add(step)
        if self.rewards.add(step, outcome):  # hope in a reward has faded, which matters if a plan uses it
            self.seen.news |= self.outlook.use[step.env_state * self.spec.env_actions + step.env_action] > 0
        # Told of steps that it did not choose, as from a log, Scout makes no plan that would do this.
        if self.steps > self.next_plan and self.steps % 2 ** max(0, int(math.log2(self.steps)) - 3) == 0:
            self.endings.update()

    def recommend(self) -> Floats:
        plan = self.cautious
        small = self.model.reached * self.spec.actions <= _SMALL
        if (small and self.seen.news) or (self.steps > self.next_plan and self._may_plan()):
            plan = self.advice
            plan.copy_values(self.cautious)
            self._plan_cautiously(plan)
        return plan.q.reshape(self.spec.states, self.spec.actions)

    def _count_start(self, state: int) -> None:
        if self.new_episode:
            self.seen.add_start(state)
            self.new_episode = False

    def _may_plan(self) -> bool:
        """Planning has a budget, so that a large problem is planned less often, not ever more slowly."""
        return self.model.work <= _WORK_PER_STEP * (self.steps + _HEAD_START)

    def _plan(self) -> None:
        # Standards rise in doublings, so that experiments fall due in batches that share their journeys.
        epoch = 2.0 ** math.ceil(math.log2(max(self.steps, _FIRST_EPOCH)))
        log_time = math.log(epoch)
        self.endings.update()
        self.rewards.update(log_time)
        converged = self._plan_cautiously(self.cautious)
        self.outlook.update(log_time)
        self.curiosity.update(epoch)
        # Where outcomes are random, one try settles less, so more of them are worth their price.
        haze = 1 + 200 * min(0.25, self.curiosity.randomness)
        self.route.update(self.eagerness * _FUTURE * math.sqrt(epoch / _FIRST_EPOCH) * haze, self.steps)
        self.seen.news = False
        self.next_plan = self.steps + 4 + self.steps // (16 if converged else 64)
        self.model.work += 20.0 * self.model.reached * self.spec.actions + 4.0 * self.model.used

    def _plan_cautiously(self, plan: Plan) -> bool:
        plan.model.rebuild()
        for i in range(plan.model.reached):
            plan.take_rewards(int(plan.model.order[i]))
        return plan.solve(1e-7 * self.model.scale, 8, 60)

    def _mend_plans(self, x: int) -> None:
        """Bring one state up to date while a full plan is not needed or not affordable."""
        self.model.reach(x, 1)
        self.model.build(x)
        self.cautious.take_rewards(x)
        self.cautious.back_up(x)
        self.outlook.set_hopes(x)
        self.outlook.hopeful.back_up(x)


def scout(
    spec: Spec,
    rng: np.random.Generator,
    *,
    curiosity: Annotated[float, Field(ge=1e-6, le=1e6)] = 1.0,
    without: Idea | None = None,
    known_monitor: KnownMonitor | None = None,
) -> Agent:
    """The default: plans cautiously, and pays only for information that could change its policy."""
    return Scout(spec, rng, curiosity, Ideas(without), known_monitor)
