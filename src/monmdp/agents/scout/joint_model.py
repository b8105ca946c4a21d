"""The estimated joint problem, laid out flat for planning."""

import numpy as np

from monmdp.agents.scout.endings import log_ratio
from monmdp.agents.scout.experience import NONE, doubled
from monmdp.agents.scout.reward_model import RewardModel

# The log-likelihood ratio that refutes pooling. A false alarm only costs data: own counts are right too.
_MOVES_DIFFER = 4.0  # plus one for each distinct move


class JointModel:
    """Transitions and cautious rewards of the joint states that can be reached, rebuilt from the counts.

    A joint pair's transitions are the product of the two pooled models, unless its own counts refute that.

    Attributes:
        scale: the range of rewards. Every threshold is a multiple of it, so their unit does not matter.
        floor: the value of an untried pair, below that of any tried one.
        work: a count of the table entries that planning has read, which stands for computing time.
        refuted: the number of joint pairs whose own counts refute the monitor's pooled moves.
        order: the `reached` states, breadth first from the starts, with their `depth`.
        known: (joint pairs,) whether anything can be said of the pair.
        first, stop: (joint pairs,) its entries in `target` and `chance`, for moves to other states.
        stay, end: (joint pairs,) the chances of staying in the same state, and of ending.
        reward: (joint pairs,) mean of r + c, with r_min for every outcome whose reward is unseen.
        cost, cost_variance: (joint pairs,) the mean of c, and the variance of that estimate.
    """

    compiled = True

    def __init__(self, rewards: RewardModel) -> None:
        spec = self.spec = rewards.spec
        self.seen, self.monitor, self.endings = rewards.seen, rewards.monitor, rewards.endings
        self.rewards = rewards
        self.scale = (
            (spec.r_max - spec.r_min + spec.c_max - spec.c_min) or abs(spec.r_max + spec.c_max) or 1.0
        )
        worst = spec.r_min + spec.c_min
        self.floor = min(worst, worst / (1 - spec.gamma)) - 1e-3 * self.scale
        self.work = 0.0
        pairs = spec.states * spec.actions
        self.known = np.zeros(pairs, bool)
        self.first, self.stop = np.zeros(pairs, np.uint32), np.zeros(pairs, np.uint32)
        self.stay, self.end, self.reward, self.cost, self.cost_variance = (np.zeros(pairs) for _ in range(5))
        self.target, self.chance = np.zeros(64, np.uint32), np.zeros(64)
        self.order, self.depth = np.zeros(spec.states, np.uint32), np.full(spec.states, NONE)
        self.used = self.reached = self.refuted = 0
        self.moves = np.zeros(spec.monitor_states)

    def rebuild(self) -> None:
        for i in range(self.reached):
            self.depth[self.order[i]] = NONE
        self.used = self.reached = self.refuted = 0
        for x in range(self.spec.states):
            if self.seen.starts[x] > 0:
                self.reach(x, 0)
        i = other = 0
        while i < self.reached:
            x, begin = int(self.order[i]), self.used
            self.build(x)
            target = self.target
            for entry in range(begin, self.used):
                self.reach(int(target[entry]), self.depth[x] + 1)
            i += 1
            # Then the states that pooling says something about, though no known way leads to them.
            while i == self.reached and other < self.spec.states:
                if self.seen.tried_actions(other) > 0:
                    self.reach(other, self.spec.horizon)
                other += 1

    def reach(self, x: int, depth: int) -> None:
        if self.depth[x] == NONE:
            self.depth[x], self.order[self.reached] = depth, x
            self.reached += 1

    def build(self, x: int) -> None:
        """Estimate every pair of one state."""
        spec, seen, monitor = self.spec, self.seen, self.monitor
        s, m = divmod(x, spec.monitor_states)
        for a in range(spec.env_actions):
            e = s * spec.env_actions + a
            for b in range(spec.monitor_actions):
                j, k = x * spec.actions + a * spec.monitor_actions + b, m * spec.monitor_actions + b
                self.first[j] = self.stop[j] = self.used
                self.stay[j] = self.end[j] = 0.0
                self.cost[j], self.cost_variance[j] = monitor.cost(j, e, k)
                self.reward[j] = self.cost[j]
                self.known[j] = seen.tries[e] > 0 and monitor.is_tried(j, k)
                if not self.known[j]:
                    continue
                monitor.moves(j, e, k, self.moves)
                self._add_outcomes(x, j, e, k)

    def _add_outcomes(self, x: int, j: int, e: int, k: int) -> None:
        seen, width = self.seen, self.spec.monitor_states
        visits = seen.joint.total[j]
        own_endings = self.endings.compare(j, e)
        own_moves = visits > 1 and self.monitor.random_moves and self._moves_differ(j)
        self.refuted += own_moves
        self.work += 10.0 * own_endings * len(self.endings.alike)
        o = seen.first[e]
        while o != NONE:
            own = seen.own_count(j, o, NONE) if own_moves else 0.0
            share = self.endings.share(e, o) if own_endings else seen.share(e, o)
            self.reward[j] += share * self.rewards.cautious(e, o)
            goes_on = 0.0 if seen.ended[o] or seen.ends_episodes[k] else 1.0
            self.end[j] += share * (1 - goes_on)
            for m in range(width):
                move = seen.own_count(j, o, m) / own if own_moves and own > 0 else self.moves[m]
                if share * goes_on * move > 0:
                    self._add_move(x, j, seen.next_state[o] * width + m, share * goes_on * move)
            o = seen.sibling[o]

    def _moves_differ(self, j: int) -> bool:
        """Whether the monitor's moves here, after each outcome, are unlike its usual ones."""
        seen, joint = self.seen, self.seen.joint
        ratio = 0.0
        for entry in range(joint.first[j], joint.stop[j]):
            o, m = divmod(int(joint.target[entry]), self.spec.monitor_states)
            ratio += log_ratio(joint.weight[entry], seen.own_count(j, o, NONE) * self.moves[m])
        return ratio > _MOVES_DIFFER + (joint.stop[j] - joint.first[j])

    def _add_move(self, x: int, j: int, to: int, chance: float) -> None:
        if to == x:
            self.stay[j] += chance
            return
        if self.used == len(self.target):
            self.target, self.chance = doubled(self.target), doubled(self.chance)
        self.target[self.used], self.chance[self.used] = to, chance
        self.used += 1
        self.stop[j] = self.used
