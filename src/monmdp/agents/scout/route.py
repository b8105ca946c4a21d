"""Choosing the next experiment, and getting there cheaply."""

import math

import numpy as np

from monmdp.agents.parts.choice import greedy
from monmdp.agents.scout.curiosity import URGENT, Curiosity
from monmdp.agents.scout.experience import NONE
from monmdp.agents.scout.planner import Plan

_STEPS_PER_E_FOLD = 5.0  # how much further to go for an experiment that is worth e times as much
_OWN_REGRET = 0.1  # its weight in the choice; small, since a due experiment is paid for sooner or later
_TIER = 20.0  # journeys are made only for experiments within this factor of the best
_CALM = 0.1  # the price of time while nothing is urgent, relative to that in a hurry
_LEAST = 1e-4  # the least price of any step, in units of the reward range


class Route:
    """A shortest-path problem whose exits are the experiments that are worth a journey.

    An experiment is *due* when its worth, times the `future` over which the knowledge will pay, exceeds its
    regret. It is an *exit* when the surplus also covers the state's `fare`: the regret of past journeys
    there. A step on the way costs its regret plus `step_price`, and an exit pays by the log of its worth.

    Attributes:
        open: whether journeys are being made.
        due: (joint states,) where an experiment is due, to be made in passing.
        lowest, highest: the range of worth for which journeys are now made.
        payoff: (joint actions,) of the experiments at the state last marked.
    """

    compiled = True

    def __init__(self, curiosity: Curiosity) -> None:
        spec = self.spec = curiosity.spec
        self.curiosity, self.outlook, self.model = curiosity, curiosity.outlook, curiosity.model
        # In a hurry a step outweighs small costs of monitoring, but not a large penalty.
        self.hurry = self.step_price = max(0.02 * self.model.scale, 0.5 * (spec.c_max - spec.c_min))
        self.no_exit = -(self.hurry * (spec.horizon + 1000) + URGENT * self.model.scale)
        self.plan = Plan(self.model, 1 - 1e-9, 0.0, self.hurry * spec.horizon)
        self.payoff = np.zeros(spec.actions)
        self.fare, self.best_worth = np.zeros(spec.states), np.zeros(spec.states)
        self.due = np.zeros(spec.states, bool)
        self.future = self.spent = self.lowest = 0.0
        self.highest = np.inf
        self.set_out = self.try_again = 0
        self.open = self.stale = True

    def update(self, future: float, now: int) -> None:
        model, plan = self.model, self.plan
        if now >= self.try_again:
            self.highest = np.inf
        self.future, self.stale = future, True
        self.lowest = most = 0.0
        for i in range(model.reached):
            self.mark(int(model.order[i]))
            most = max(most, self.best_worth[model.order[i]])
        # Unless something is urgent, every other turn goes to the bold plan, which explores in its own way.
        # It cannot find a reward that the model lacks altogether.
        urgent = most > model.scale
        gives_way = self.open and self.outlook.uncertain and not model.rewards.shown.best_unfound
        self.open, self.lowest = urgent or (most > 0 and not gives_way), most / _TIER
        if not self.open:
            self.set_out = now
        price = self.hurry if urgent else self.hurry * _CALM
        for i in range(model.reached):
            x = int(model.order[i])
            kept = self.best_worth[x] > self.lowest
            plan.stop[x] = plan.stop[x] * price / self.step_price if kept else self.no_exit
            for j in range(x * self.spec.actions, (x + 1) * self.spec.actions):
                plan.reward[j] += self.step_price - price
        self.step_price, plan.wait = price, price * self.spec.horizon

    def mark(self, x: int) -> None:
        """Price one state's experiments and moves."""
        spec, model, plan = self.spec, self.model, self.plan
        self.curiosity.appraise(x)
        best, in_time = self.no_exit, model.depth[x] < spec.horizon
        self.due[x], self.best_worth[x] = False, 0.0
        for a in range(spec.env_actions):
            e = x // spec.monitor_states * spec.env_actions + a
            for u in range(a * spec.monitor_actions, (a + 1) * spec.monitor_actions):
                j = x * spec.actions + u
                worth, regret = self.curiosity.worth[u], self.outlook.regret(x, j, e)
                surplus = worth * self.future - regret - _LEAST * model.scale
                plan.reward[j] = -self.step_price - regret if model.known[j] else 2 * self.no_exit
                self.payoff[u] = -np.inf
                if surplus > 0:
                    rank = _STEPS_PER_E_FOLD * math.log(worth / (URGENT * model.scale))
                    self.payoff[u] = self.step_price * (rank - _OWN_REGRET * regret / self.hurry)
                    self.due[x] = True
                    if in_time and surplus > self.fare[x] and self.lowest < worth <= self.highest:
                        best, self.best_worth[x] = max(best, self.payoff[u]), max(self.best_worth[x], worth)
        self.stale |= best < plan.stop[x] - self.step_price / 2
        plan.stop[x] = best

    def solve(self) -> None:
        """From below, since values that are too high would sink by only one step's price in each sweep."""
        for i in range(self.model.reached):
            self.plan.v[self.model.order[i]] = self.plan.stop[self.model.order[i]]
        self.plan.solve(self.step_price / 20, 12, 8)
        self.stale = False

    def next_move(self, x: int, now: int, rng: np.random.Generator) -> int:
        """A step from the state last marked toward a better exit than its own, or NONE."""
        spec, plan, seen = self.spec, self.plan, self.model.seen
        if self.open and now - self.set_out > max(10 * spec.horizon, now // 8):
            # These exits seem out of reach: turn to lesser ones until the run is twice as old.
            self.highest, self.try_again, self.set_out, seen.news = self.lowest, 2 * now, now, True
        plan.back_up(x)
        if plan.v[x] <= self.no_exit + self.hurry:
            seen.news |= plan.restart <= self.no_exit + self.hurry  # the tier is used up: find the next
            return NONE
        if plan.choice[x] == NONE:
            return NONE
        u = greedy(plan.q[x * spec.actions : (x + 1) * spec.actions], rng)
        e = x // spec.monitor_states * spec.env_actions + u // spec.monitor_actions
        self.spent += self.outlook.regret(x, x * spec.actions + u, e) + _LEAST * self.model.scale
        return u

    def experiment(self, x: int, now: int, rng: np.random.Generator) -> int:
        """The best experiment of the state last marked. The journey to it goes into the state's fare."""
        if self.spent > 0:
            self.fare[x] += (self.spent - self.fare[x]) / 2
        self.spent = 0.0
        if self.best_worth[x] > 0:
            self.set_out = now
        return greedy(self.payoff, rng)
