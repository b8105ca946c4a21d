"""What Scout makes of a reward that it has not seen: how long to hope, and what to assume meanwhile."""

import math

import numpy as np

from monmdp.agents.scout.endings import Endings
from monmdp.agents.scout.experience import NONE, doubled
from monmdp.agents.scout.ideas import Ideas
from monmdp.agents.scout.monitor_model import GivenMonitor, LearnedMonitor
from monmdp.agents.scout.seen_rewards import SeenRewards
from monmdp.model import Step

_SUSPECT = 2.0  # exposure at which an unseen reward can no longer be guessed from its neighbours
_BORROWED = 5.0  # the most exposure that an outcome takes over from others with its arrival
_PRIOR_ODDS = 19.0  # that a reward can be shown, before any try


class RewardModel:
    """A cautious and a hopeful value for each outcome's reward.

    An unseen outcome's *exposure* is the number of times that it would have been shown by now, on
    average, if it were like the others. The chance of that run of failures is about exp(−exposure).
    Outcomes with the same next state and ending are one *arrival*, and are guessed to be hidden alike.

    Attributes:
        shown: the estimates of the rewards that have been seen.
        limit: the exposure at which hope in a reward is given up. It grows with log t.
        pending: whether there is still hope in an unseen reward at an ending.
    """

    compiled = True

    def __init__(self, endings: Endings, monitor: LearnedMonitor | GivenMonitor, ideas: Ideas) -> None:
        seen = self.seen = endings.seen
        spec = self.spec = seen.spec
        self.endings, self.monitor, self.ideas = endings, monitor, ideas
        self.exposure = np.zeros(len(seen.count))
        self.arrivals_seen, self.arrival_mean, self.arrival_exposure = (
            np.zeros(2 * spec.env_states) for _ in range(3)
        )
        self.shown, self.limit, self.pending = SeenRewards(seen), 1.0, True

    def add(self, step: Step, o: int) -> bool:
        """Count a step with outcome `o`. Returns whether its exposure has passed a whole number."""
        spec, arrival = self.spec, self._arrival(o)
        if o == len(self.exposure):
            self.exposure = doubled(self.exposure)
        if self.seen.shown[o] == 0:
            e = step.env_state * spec.env_actions + step.env_action
            k = step.monitor_state * spec.monitor_actions + step.monitor_action
            before = self.exposure[o]
            self.exposure[o] += self.monitor.chance(step.state * spec.actions + step.action, e, k)
            self.arrival_exposure[arrival] += self.exposure[o] - before
            return int(self.exposure[o]) > int(before)
        if step.shown and self.seen.shown[o] == 1:
            self.arrivals_seen[arrival] += 1
            deviation = step.reward - self.arrival_mean[arrival]
            self.arrival_mean[arrival] += deviation / self.arrivals_seen[arrival]
        return False

    def cautious(self, e: int, o: int) -> float:
        """The mean of what was shown, else r_min.

        The exception is an outcome not yet looked for, when both its pair and its arrival have shown other
        rewards: it gets the worst of those. Otherwise each rare slip would count as a disaster.
        """
        seen = self.seen
        if not self.ideas.outcomes:
            return self._pair_mean(e)
        if seen.shown[o] > 0:
            return self.shown.estimate(o)[0]
        if self.endings.is_variant(e, o) and seen.shown[seen.twin[o]] > 0:
            return self.shown.estimate(seen.twin[o])[0]  # the monitor may end episodes only while it is blind
        arrival, worst = self._arrival(o), np.inf
        if self.ideas.arrivals and self.arrivals_seen[arrival] > 0 and self.exposure[o] < _SUSPECT:
            other = seen.first[e]
            while other != NONE:
                if seen.shown[other] > 0:
                    worst = min(worst, seen.mean[other], self.arrival_mean[arrival])
                other = seen.sibling[other]
        return worst if worst < np.inf else self.spec.r_min

    def hope(self, e: int, o: int) -> tuple[float, float]:
        """For an unseen outcome: how much more than `cautious` to hope for, and the part of it at risk."""
        hoped = self.spec.r_max if self.seen.ended[o] else self.shown.typical
        evidence = self.evidence(o)
        hope = max(0.0, hoped - self.cautious(e, o)) * (1 - math.exp(min(evidence - self.limit, 0.0)))
        return hope, hope / (1 + _PRIOR_ODDS * math.exp(-evidence))

    def evidence(self, o: int) -> float:
        """That an unseen reward is never shown: its exposure, plus a bounded share of its arrival's."""
        arrival = self._arrival(o)
        if self.arrivals_seen[arrival] > 0:
            return self.exposure[o]
        others = self.arrival_exposure[arrival] - self.exposure[o]
        return self.exposure[o] + min(others, _BORROWED * self.ideas.arrivals)

    def update(self, log_time: float) -> None:
        """Recompute the exposures with today's chances of showing."""
        seen = self.seen
        self.shown.update()
        self.limit, self.pending = log_time + 1.5, False
        for arrival in range(len(self.arrival_exposure)):
            self.arrival_exposure[arrival] = 0.0
        for e in range(len(seen.first)):
            o = seen.first[e]
            while o != NONE:
                if seen.shown[o] == 0 and seen.count[o] > 0:
                    self.exposure[o] = self._exposure(e, o)
                    self.arrival_exposure[self._arrival(o)] += self.exposure[o]
                    self.pending |= seen.ended[o] != 0 and self.exposure[o] < self.limit
                o = seen.sibling[o]

    def _arrival(self, o: int) -> int:
        return 2 * self.seen.next_state[o] + self.seen.ended[o]

    def _exposure(self, e: int, o: int) -> float:
        spec = self.spec
        exposure = best = 0.0
        for k in range(spec.monitor_states * spec.monitor_actions):
            j = self.seen.joint_pair(e, k)
            chance = self.monitor.chance(j, e, k)
            best, exposure = max(best, chance), exposure + chance * self.seen.own_count(j, o, NONE)
        return exposure if best > 0 else 2 * self.limit + 100  # a known monitor can rule it out

    def _pair_mean(self, e: int) -> float:
        seen, o = self.seen, self.seen.first[e]
        total = shown = 0.0
        while o != NONE:
            total, shown, o = total + seen.shown[o] * seen.mean[o], shown + seen.shown[o], seen.sibling[o]
        return total / shown if shown > 0 else self.spec.r_min
