"""What Scout has seen of the environment, pooled over everything that the monitor did."""

from typing import Any

import numpy as np

from monmdp.agents.parts.counts import Successors
from monmdp.compiler import compilable
from monmdp.model import Spec, Step

NONE = -1
_STEADY = 4  # extra counts for a pair's first outcome in a world where nearly all pairs have only one
_SURE_ENDINGS = 3  # a monitor pair that has ended so many episodes, and nothing else, is taken as the cause


@compilable
def doubled(array: Any) -> Any:
    """A copy of twice the length, with zeros at the end."""
    longer = np.zeros(2 * len(array), array.dtype)
    for i in range(len(array)):
        longer[i] = array[i]
    return longer


class Experience:
    """The outcomes seen for each environment pair e = s·A + a. An outcome is a next state and an ending.

    Attributes:
        first: (pairs,) a pair's first outcome; `sibling` leads to its others, and then to NONE.
        twin: (outcomes,) the pair's outcome with the same next state and the other ending, or NONE.
        tries: (pairs,) the sum of its outcomes' `count`.
        shown, mean, squares: (outcomes,) the number, mean and squared deviations of the rewards shown.
        joint: for each joint pair, its own counts of outcome·M + next monitor state.
        endings: (joint pairs,) how many of its steps ended the episode.
        ends_episodes: (M·B,) the monitor pairs that end every episode. Their steps are left out of `count`.
        repeated_pairs, random_pairs: how many pairs were tried twice, and how many have two outcomes.
        news: whether something has happened for the first time since the owner last cleared this.
    """

    compiled = True

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        pairs, width = spec.env_states * spec.env_actions, spec.monitor_states * spec.monitor_actions
        self.first, self.tries = np.full(pairs, NONE), np.zeros(pairs)
        self.outcomes = 0
        self.sibling, self.twin, self.next_state = (np.zeros(16, np.int64) for _ in range(3))
        self.ended = np.zeros(16, np.int64)  # 0 or 1
        self.count, self.shown, self.mean, self.squares = (np.zeros(16) for _ in range(4))
        self.joint = Successors(spec.states * spec.actions)
        self.endings = np.zeros(spec.states * spec.actions)
        self.starts, self.episodes = np.zeros(spec.states), 0
        self.steps_under, self.endings_under = np.zeros(width), np.zeros(width)
        self.ends_episodes = np.zeros(width, bool)
        self.repeated_pairs = self.random_pairs = self.twins = 0
        self.continued = self.news = False

    def add(self, step: Step) -> int:
        """Count a step. Returns its outcome."""
        spec = self.spec
        e = step.env_state * spec.env_actions + step.env_action
        k = step.monitor_state * spec.monitor_actions + step.monitor_action
        j, o = step.state * spec.actions + step.action, self.first[e]
        while o != NONE and (self.next_state[o] != step.next_env_state or self.ended[o] != step.terminated):
            o = self.sibling[o]
        if o == NONE:
            o = self._new_outcome(e, step)
        self.joint.add(j, o * spec.monitor_states + step.next_monitor_state, 1.0)
        if not self.ends_episodes[k]:
            self.count[o] += 1
            self.tries[e] += 1
            self.repeated_pairs += self.tries[e] == 2
        if step.shown:
            self.news |= self.shown[o] == 0
            self.shown[o] += 1
            deviation = step.reward - self.mean[o]
            self.mean[o] += deviation / self.shown[o]
            self.news |= self.squares[o] == 0 and deviation != 0
            self.squares[o] += deviation * (step.reward - self.mean[o])
        self.endings[j] += step.terminated
        self.steps_under[k] += 1
        self.endings_under[k] += step.terminated
        self.continued |= not step.terminated
        always = self.continued and self.endings_under[k] == self.steps_under[k] >= _SURE_ENDINGS
        if always != self.ends_episodes[k]:
            self._blame_monitor(k, always)
        return o

    def add_start(self, state: int) -> None:
        self.news |= self.starts[state] == 0
        self.starts[state] += 1
        self.episodes += 1

    def share(self, e: int, o: int) -> float:
        """The estimated chance of one of a pair's outcomes."""
        return self.count[o] / max(self.tries[e], 1.0)

    def tried_actions(self, x: int) -> int:
        """How many environment actions have been tried in the environment state of joint state x."""
        first, tried = x // self.spec.monitor_states * self.spec.env_actions, 0
        for e in range(first, first + self.spec.env_actions):
            tried += self.tries[e] > 0
        return tried

    def own_count(self, j: int, o: int, m: int) -> float:
        """How often joint pair j had outcome o with next monitor state m, or with any if m is NONE."""
        joint, low = self.joint, o * self.spec.monitor_states
        low, high = (low, low + self.spec.monitor_states) if m == NONE else (low + m, low + m + 1)
        count, target, weight = 0.0, joint.target, joint.weight
        for entry in range(joint.first[j], joint.stop[j]):
            if low <= target[entry] < high:
                count += weight[entry]
        return count

    def joint_pair(self, e: int, k: int) -> int:
        """The joint pair j = x·U + u of environment pair e and monitor pair k = m·B + b."""
        spec = self.spec
        s, a = divmod(e, spec.env_actions)
        m, b = divmod(k, spec.monitor_actions)
        return (s * spec.monitor_states + m) * spec.actions + a * spec.monitor_actions + b

    def _new_outcome(self, e: int, step: Step) -> int:
        o, only = self.outcomes, self.first[e]
        if only != NONE and self.sibling[only] == NONE:
            if 10 * (self.random_pairs + 1) < self.repeated_pairs and not self.ended[only]:
                # Otherwise one lucky escape from a trap would look like an even chance.
                self.count[only] += _STEADY
                self.tries[e] += _STEADY
            self.random_pairs += 1
        if o == len(self.count):
            self.sibling, self.next_state = doubled(self.sibling), doubled(self.next_state)
            self.ended, self.count, self.shown = doubled(self.ended), doubled(self.count), doubled(self.shown)
            self.mean, self.squares, self.twin = doubled(self.mean), doubled(self.squares), doubled(self.twin)
        twin = only
        while twin != NONE and self.next_state[twin] != step.next_env_state:
            twin = self.sibling[twin]
        self.twin[o] = twin
        if twin != NONE:
            self.twin[twin], self.twins = o, self.twins + 1
        self.sibling[o], self.next_state[o], self.ended[o] = only, step.next_env_state, step.terminated
        self.first[e], self.outcomes, self.news = o, o + 1, True
        return o

    def _blame_monitor(self, k: int, blamed: bool) -> None:
        """Take a monitor pair's steps out of the environment's counts, or put them back."""
        self.ends_episodes[k], self.news = blamed, True
        joint, sign = self.joint, -1.0 if blamed else 1.0
        for e in range(len(self.first)):
            j = self.joint_pair(e, k)
            for entry in range(joint.first[j], joint.stop[j]):
                self.count[joint.target[entry] // self.spec.monitor_states] += sign * joint.weight[entry]
                self.tries[e] += sign * joint.weight[entry]
