"""What Scout makes of the environment's rewards, seen and unseen."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE, Experience, doubled
from monmdp.agents.scout.ideas import Ideas
from monmdp.agents.scout.monitor_model import GivenMonitor, LearnedMonitor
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
        typical: the median reward of a step that does not end.
        limit: the exposure at which hope in a reward is given up. It grows with log t.
        repeated, noisy: how many outcomes were shown twice, and how many with different rewards.
        noise: the mean variance of an outcome's reward.
        best_unfound: whether `r_max` promises a reward well above any seen.
        pending: whether an unseen reward could still be that one.
    """

    compiled = True

    def __init__(self, seen: Experience, monitor: LearnedMonitor | GivenMonitor, ideas: Ideas) -> None:
        spec = self.spec = seen.spec
        self.seen, self.monitor, self.ideas = seen, monitor, ideas
        self.exposure = np.zeros(len(seen.count))
        self.arrivals_seen, self.arrival_mean, self.arrival_exposure = (
            np.zeros(2 * spec.env_states) for _ in range(3)
        )
        self.typical = min(max(0.0, spec.r_min), spec.r_max)
        self.limit, self.noise, self.share_typical = 1.0, 0.0, 0.0
        self.best_unfound = self.pending = True
        self.seen_at_median = self.repeated = self.noisy = 0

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
            self.arrival_mean[arrival] += (step.reward - self.arrival_mean[arrival]) / self.arrivals_seen[
                arrival
            ]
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
            return self.estimate(o)[0]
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
        hoped = self.spec.r_max if self.seen.ended[o] else self.typical
        evidence = self.evidence(o)
        hope = max(0.0, hoped - self.cautious(e, o)) * (1 - math.exp(min(evidence - self.limit, 0.0)))
        return hope, hope / (1 + _PRIOR_ODDS * math.exp(-evidence))

    def evidence(self, o: int) -> float:
        """That an unseen reward is never shown: its exposure, plus a bounded share of its arrival's."""
        arrival = self._arrival(o)
        others = (
            self.arrival_exposure[arrival] - self.exposure[o] if self.arrivals_seen[arrival] == 0 else 0.0
        )
        return self.exposure[o] + min(others, _BORROWED * self.ideas.arrivals)

    def estimate(self, o: int) -> tuple[float, float]:
        """A seen outcome's mean reward, and the variance of that estimate.

        Many problems pay the same on most steps. As far as this one seems to, a noisy mean that is close to
        the typical reward is drawn toward it; else some harmless loop would always look like a gold mine.
        """
        mean, variance = self.seen.mean[o], self._error(o)
        if variance == 0:
            return mean, 0.0
        apart, distance = 1 - self._typicality(o), mean - self.typical
        return self.typical + apart * distance, apart * (variance + (1 - apart) * distance**2)

    def _error(self, o: int) -> float:
        """The variance of the plain mean, with two pseudo-samples of the usual noise."""
        shown = self.seen.shown[o]
        return (self.seen.squares[o] + 2 * self.noise) / (shown + 1) / shown

    def _typicality(self, o: int) -> float:
        """The chance that the reward is exactly the typical one, against any other up to `r_max`."""
        variance = self._error(o)
        if variance == 0 or self.seen.ended[o]:
            return 0.0
        width = max(self.spec.r_max - self.typical, 4 * math.sqrt(variance))
        density = math.exp(-((self.seen.mean[o] - self.typical) ** 2) / (2 * variance)) / math.sqrt(
            2 * math.pi * variance
        )
        return (
            self.share_typical * density / (self.share_typical * density + (1 - self.share_typical) / width)
        )

    def _refine_typical(self) -> None:
        """A step of expectation-maximisation on the typical reward and the share of outcomes that pay it."""
        seen = self.seen
        count = members = precision = total = 0.0
        for o in range(seen.outcomes):
            if seen.shown[o] > 0 and not seen.ended[o]:
                member = self._typicality(o)
                count, members = count + 1, members + member
                precision, total = (
                    precision + member * seen.shown[o],
                    total + member * seen.shown[o] * seen.mean[o],
                )
        # Without a clear majority, the likeness is taken for chance.
        self.share_typical = members / (count + 2) if members > count / 2 else 0.0
        if self.share_typical > 0:
            self.typical = total / precision

    def update(self, log_time: float) -> None:
        """Recompute what depends on all outcomes, and the exposures, with today's chances of showing."""
        seen, spec = self.seen, self.spec
        self.limit, self.pending, self.repeated, self.noisy = log_time + 1.5, False, 0, 0
        for arrival in range(len(self.arrival_exposure)):
            self.arrival_exposure[arrival] = 0.0
        best, count, squares = -np.inf, 0, 0.0
        for e in range(len(seen.first)):
            o = seen.first[e]
            while o != NONE:
                if seen.shown[o] > 0:
                    best, count = max(best, seen.mean[o]), count + 1
                elif seen.count[o] > 0:
                    self.exposure[o] = self._exposure(e, o)
                    self.arrival_exposure[self._arrival(o)] += self.exposure[o]
                    self.pending |= seen.ended[o] != 0 and self.exposure[o] < self.limit
                if seen.shown[o] > 1:
                    self.repeated, self.noisy = self.repeated + 1, self.noisy + int(seen.squares[o] > 0)
                    squares += seen.squares[o] / (seen.shown[o] - 1)
                o = seen.sibling[o]
        self.noise = squares / max(self.repeated, 1)
        if count > 1.25 * self.seen_at_median:
            self.seen_at_median = count
            self._find_typical()
        if self.noise > 0:
            self.share_typical = max(self.share_typical, 0.5)
            self._refine_typical()
        self.best_unfound = best < spec.r_max - (spec.r_max - self.typical) / 4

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

    def _find_typical(self) -> None:
        """By bisection, which needs no copy to sort."""
        seen, low, high = self.seen, self.spec.r_min, self.spec.r_max
        for _ in range(24):
            middle, above, count = (low + high) / 2, 0, 0
            for o in range(seen.outcomes):
                if seen.shown[o] > 0 and not seen.ended[o]:
                    above, count = above + (seen.mean[o] >= middle), count + 1
            if count < 3:
                return
            low, high = (middle, high) if 2 * above >= count else (low, middle)
        self.typical = low
