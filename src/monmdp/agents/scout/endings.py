"""Telling the monitor's endings from the environment's, when the agent sees only that the episode ended."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE, Experience
from monmdp.compiler import compilable

# Log-likelihood ratios: to conclude that the monitor ends episodes, and then to keep two joint pairs apart.
_CAUGHT, _APART = 8.0, 2.0


@compilable
def log_ratio(observed: float, expected: float) -> float:
    """One term of a log-likelihood ratio of counts."""
    return 0.0 if observed in (0.0, expected) else observed * math.log(observed / max(expected, 1e-9))


@compilable
def _contrast(steps: float, endings: float, other_steps: float, other_endings: float) -> float:
    """The log-likelihood ratio of two rates of ending against one."""
    rate, ratio = (endings + other_endings) / max(steps + other_steps, 1.0), 0.0
    for total, ended in ((steps, endings), (other_steps, other_endings)):
        ratio += log_ratio(ended, total * rate) + log_ratio(total - ended, total * (1 - rate))
    return ratio


class Endings:
    """Endings are pooled like any outcome, until the monitor is `caught` having a hand in them.

    From then on a joint pair splits a next state into ending and going on as do the joint pairs `alike` it.

    Attributes:
        mixed: (environment pairs,) those seen to reach one next state both with and without an ending.
        alike: (M·B,) filled by `compare`.
    """

    compiled = True

    def __init__(self, seen: Experience) -> None:
        self.seen, self.caught = seen, False
        self.mixed, self.alike = np.zeros(len(seen.first), bool), np.zeros(len(seen.steps_under), bool)

    def update(self) -> None:
        seen, self.caught = self.seen, False
        if seen.twins == 0 or len(self.alike) == 1:
            return
        for e in range(len(seen.first)):
            o, self.mixed[e] = seen.first[e], False
            while o != NONE:
                self.mixed[e] |= seen.twin[o] != NONE and min(seen.count[o], seen.count[seen.twin[o]]) > 0
                o = seen.sibling[o]
            self.caught |= self.mixed[e] and self._has_outlier(e)

    def compare(self, j: int, e: int) -> bool:
        """Prepare `share` for joint pair j. Returns whether its shares are other than the pooled ones."""
        seen, steps = self.seen, self.seen.joint.total
        if not (self.caught and self.mixed[e] and steps[j] > 0):
            return False
        for k in range(len(self.alike)):
            other = seen.joint_pair(e, k)
            contrast = _contrast(steps[j], seen.endings[j], steps[other], seen.endings[other])
            self.alike[k] = not seen.ends_episodes[k] and contrast < _APART
        return True

    def share(self, e: int, o: int) -> float:
        """The chance of an outcome at the joint pair last compared."""
        seen, twin = self.seen, self.seen.twin[o]
        if twin == NONE:
            return seen.share(e, o)
        this = that = 0.0
        for k in range(len(self.alike)):
            if self.alike[k]:
                this += seen.own_count(seen.joint_pair(e, k), o, NONE)
                that += seen.own_count(seen.joint_pair(e, k), twin, NONE)
        if this + that == 0:
            return seen.share(e, o)
        return (seen.share(e, o) + seen.share(e, twin)) * this / (this + that)

    def is_variant(self, e: int, o: int) -> bool:
        """Whether an outcome is only its twin, changed by the monitor: some joint pair has just the twin."""
        seen, twin = self.seen, self.seen.twin[o]
        if not (self.caught and self.mixed[e]) or twin == NONE:
            return False
        for k in range(len(self.alike)):
            j = seen.joint_pair(e, k)
            expected = (
                seen.own_count(j, twin, NONE) * seen.count[o] / max(seen.count[o] + seen.count[twin], 1)
            )
            if expected > _APART and seen.own_count(j, o, NONE) == 0 and not seen.ends_episodes[k]:
                return True
        return False

    def _has_outlier(self, e: int) -> bool:
        """Whether episodes end more or less often under one monitor pair than under the rest."""
        seen = self.seen
        steps = endings = 0.0
        for k in range(len(self.alike)):
            if not seen.ends_episodes[k]:
                j = seen.joint_pair(e, k)
                steps, endings = steps + seen.joint.total[j], endings + seen.endings[j]
        for k in range(len(self.alike)):
            j = seen.joint_pair(e, k)
            own, ended = seen.joint.total[j], seen.endings[j]
            if not seen.ends_episodes[k] and _contrast(own, ended, steps - own, endings - ended) > _CAUGHT:
                return True
        return False
