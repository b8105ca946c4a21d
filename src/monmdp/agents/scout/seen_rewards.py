"""Estimates of the rewards that have been shown, and of what a typical step pays."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE, Experience


class SeenRewards:
    """Means of shown rewards by outcome, with their uncertainty.

    Attributes:
        typical: what a step that does not end usually pays.
        share_typical: in a noisy world, the share of outcomes that seem to pay exactly that.
        repeated, noisy: how many outcomes were shown twice, and how many with different rewards.
        noise: the mean variance of an outcome's reward.
        best_unfound: whether `r_max` promises a reward well above any seen.
    """

    compiled = True

    def __init__(self, seen: Experience) -> None:
        self.spec, self.seen = seen.spec, seen
        self.typical = min(max(0.0, seen.spec.r_min), seen.spec.r_max)
        self.noise = self.share_typical = 0.0
        self.seen_at_median = self.repeated = self.noisy = 0
        self.best_unfound = True

    def estimate(self, o: int) -> tuple[float, float]:
        """An outcome's mean reward, and the variance of that estimate.

        Many problems pay the same on most steps. As far as this one seems to, a noisy mean that is close to
        the typical reward is drawn toward it; else some harmless loop would always look like a gold mine.
        """
        mean, variance = self.seen.mean[o], self._error(o)
        if variance == 0:
            return mean, 0.0
        apart, distance = 1 - self._typicality(o), mean - self.typical
        return self.typical + apart * distance, apart * (variance + (1 - apart) * distance**2)

    def update(self) -> None:
        seen, spec = self.seen, self.spec
        self.repeated = self.noisy = count = 0
        best, squares = -np.inf, 0.0
        for e in range(len(seen.first)):
            o = seen.first[e]
            while o != NONE:
                if seen.shown[o] > 0:
                    best, count = max(best, seen.mean[o]), count + 1
                if seen.shown[o] > 1:
                    self.repeated += 1
                    self.noisy += int(seen.squares[o] > 0)
                    squares += seen.squares[o] / (seen.shown[o] - 1)
                o = seen.sibling[o]
        self.noise = squares / max(self.repeated, 1)
        # A median of rough means can be too far off to gather a majority, so it is tried again.
        if count > 1.25 * self.seen_at_median or (self.noise > 0 and self.share_typical == 0):
            self.seen_at_median = count
            self._find_median()
        if self.noise > 0:
            self.share_typical = max(self.share_typical, 0.5)
            self._refine_typical()
        self.best_unfound = best < spec.r_max - (spec.r_max - self.typical) / 4

    def _error(self, o: int) -> float:
        """The variance of the plain mean, with two pseudo-samples of the usual noise."""
        shown = self.seen.shown[o]
        return (self.seen.squares[o] + 2 * self.noise) / (shown + 1) / shown

    def _typicality(self, o: int) -> float:
        """The chance that the reward is exactly the typical one, against any other up to `r_max`."""
        variance, distance = self._error(o), self.seen.mean[o] - self.typical
        if variance == 0 or self.seen.ended[o]:
            return 0.0
        width = max(self.spec.r_max - self.typical, 4 * math.sqrt(variance))
        density = math.exp(-(distance**2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
        alike = self.share_typical * density
        return alike / (alike + (1 - self.share_typical) / width)

    def _find_median(self) -> None:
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

    def _refine_typical(self) -> None:
        """A step of expectation-maximisation on the typical reward and the share of outcomes that pay it."""
        seen = self.seen
        count = members = precision = total = 0.0
        for o in range(seen.outcomes):
            if seen.shown[o] > 0 and not seen.ended[o]:
                member = self._typicality(o)
                count, members = count + 1, members + member
                precision += member * seen.shown[o]
                total += member * seen.shown[o] * seen.mean[o]
        # Without a clear majority, the likeness is taken for chance.
        self.share_typical = members / (count + 2) if members > count / 2 else 0.0
        if self.share_typical > 0:
            self.typical = total / precision
