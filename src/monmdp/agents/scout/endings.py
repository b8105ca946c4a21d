"""Telling the monitor's endings from the environment's, when the agent sees only that the episode ended."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE, Experience
from monmdp.compiler import compilable

_CAUGHT = 8.0  # the log-likelihood ratio at which endings are taken to depend on the monitor
_ROUNDS = 4


@compilable
def log_ratio(observed: float, expected: float) -> float:
    """One term of a log-likelihood ratio of counts."""
    return 0.0 if observed in (0.0, expected) else observed * math.log(observed / max(expected, 1e-9))


@compilable
def endings_differ(steps: float, continued: float, expected: float) -> bool:
    """Whether it is unlikely that so many of these steps continued, if `expected` do on average."""
    return log_ratio(continued, expected) + log_ratio(steps - continued, steps - expected) > _CAUGHT


class Endings:
    """Once the monitor is `caught` ending episodes, a step goes on with chance env[outcome] × monitor[k].

    An outcome and its twin, which differs only in the ending, then count as one.
    """

    compiled = True

    def __init__(self, seen: Experience) -> None:
        self.seen, self.caught = seen, False
        self.env = np.zeros(0)
        self.monitor, self.expected = np.ones(len(seen.steps_under)), np.zeros(len(seen.steps_under))

    def goes_on(self, o: int, k: int) -> float:
        """The chance that the episode continues after outcome o under monitor pair k."""
        if self.seen.ends_episodes[k]:
            return 0.0
        if self.caught and o < len(self.env):
            return min(1.0, self.env[o] * self.monitor[k])
        return 1.0 - self.seen.ended[o]

    def update(self) -> None:
        seen = self.seen
        if seen.twins == 0 or len(self.monitor) == 1:
            return
        for turn in range(_ROUNDS if self.caught else 1):
            self._fit_environment()
            for k in range(len(self.monitor)):
                steps, continued = seen.steps_under[k], seen.steps_under[k] - seen.endings_under[k]
                if not seen.ends_episodes[k]:
                    self.caught |= turn == 0 and endings_differ(steps, continued, self.expected[k])
                    self.monitor[k] = (continued + 1) / (self.expected[k] + 1) if self.caught else 1.0
        if self.caught:
            for o in range(seen.outcomes):
                # An ending caused only while the monitor is blind is never seen: use the twin's reward.
                if seen.shown[o] == 0 and seen.twin[o] != NONE and seen.shown[seen.twin[o]] > 0:
                    seen.shown[o], seen.mean[o] = 1.0, seen.mean[seen.twin[o]]

    def _fit_environment(self) -> None:
        """Fit `env` to the present `monitor`, and count the steps that it lets each monitor pair continue."""
        seen, joint = self.seen, self.seen.joint
        env, chances = np.zeros(seen.outcomes), np.zeros(seen.outcomes)
        for counting in (False, True):
            for k in range(len(self.monitor)):
                self.expected[k] = 0.0
                for e in range(0 if seen.ends_episodes[k] else len(seen.first)):
                    j = seen.joint_pair(e, k)
                    for entry in range(joint.first[j], joint.stop[j]):
                        o, steps = int(joint.target[entry]) // seen.spec.monitor_states, joint.weight[entry]
                        if counting:
                            self.expected[k] += steps * env[o] / chances[o]
                            continue
                        for either in (o, seen.twin[o]):
                            if either != NONE:
                                env[either] += steps * (1 - seen.ended[o])
                                chances[either] += steps * self.monitor[k]
        for o in range(seen.outcomes):
            env[o] = env[o] / chances[o] if chances[o] > 0 else 1.0 - seen.ended[o]
        self.env = env
