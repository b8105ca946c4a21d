"""What one more try of each pair is worth: the chance that it reveals something, times the gain in value."""

import math

import numpy as np

from monmdp.agents.scout.experience import NONE
from monmdp.agents.scout.ideas import Ideas
from monmdp.agents.scout.outlook import Outlook
from monmdp.agents.scout.planner import Plan
from monmdp.compiler import compilable

URGENT = 100.0  # the worth of a first try, in units of the reward range
_OWED = 0.1  # the worth of a try that `fewest_tries` calls for, in the same units
_ON_PATH = 3 * URGENT  # how much more an unseen reward matters when the hopeful policy counts on it
_JACKPOT = 0.1  # the prior chance that any other unseen reward is as high as can be, in a certain world
_UNFOUND = 30.0  # how much likelier that is while no reward near r_max has been seen
_HINTED = 0.1  # the least doubt about the monitor while a stated bound promises more than has been found
_NEVER_SURE = 5e-5  # the least prior chance of a new outcome or reward, however certain the world has been
_FICKLE = 0.01  # the prior chance that a monitor which has always repeated itself will not


@compilable
def surprise(tries: float, gain: float, gap: float) -> float:
    """The worth of a try at finding something that `tries` tries have missed and that would pay `gain` more.

    If its chance is p, it is still unfound with probability (1 − p)^tries, the next try finds it with
    probability p, and it beats the best action by p·gain − gap. This is that product near its worst p.
    """
    if gain <= gap:
        return 0.0
    p = max(2 / (tries + 2), 2 * gap / (gain + gap))
    return (1 - p) ** tries * p * (p * gain - gap)


@compilable
def _prior(cases: int, among: int) -> float:
    # Cubed, so that a few random pairs do not cast doubt on a world that is otherwise certain.
    return min(1.0, (cases + 1) / (among + 1)) ** 3 + _NEVER_SURE


class Curiosity:
    """Prices the experiments that following the bold plan would not make by itself.

    Attributes:
        worth: (joint actions,) filled by `appraise` for one state.
        gap: (environment pairs,) the least that each loses against the cautious policy.
        best_chance: (environment pairs,) the best chance of being shown its reward.
        odd: (environment pairs,) those at which the monitor has broken its pattern.
        randomness, noisiness: the prior chances of an outcome not yet seen, and of a second reward for one.
        fewest_tries: how often every pair is tried in a random world, whatever it seems to be worth.
        doubt: the prior chance that the monitor breaks its pattern at a given joint pair.
    """

    compiled = True

    def __init__(self, outlook: Outlook, cautious: Plan, ideas: Ideas) -> None:
        spec = self.spec = outlook.spec
        self.outlook, self.cautious, self.ideas, self.model = outlook, cautious, ideas, outlook.model
        self.seen, self.rewards, self.monitor = self.model.seen, self.model.rewards, self.model.monitor
        self.worth = np.zeros(spec.actions)
        self.gap, self.best_chance = (np.zeros(spec.env_states * spec.env_actions) for _ in range(2))
        self.odd = np.zeros(len(self.gap), bool)
        self.best_value = self.doubt = self.fewest_tries = 0.0
        self.randomness = self.noisiness = 1.0

    def update(self, time: float) -> None:
        spec, model, seen, monitor = self.spec, self.model, self.seen, self.monitor
        self.randomness = _prior(seen.random_pairs, seen.repeated_pairs)
        self.noisiness = _prior(self.rewards.shown.noisy, self.rewards.shown.repeated)
        self.fewest_tries = math.sqrt(time) / 4 * min(1.0, 10 * self.randomness) * (seen.episodes > 2)
        self.doubt = monitor.doubt() * (1 + model.refuted) if self.ideas.checking else 0.0
        self.best_value = -np.inf
        for e in range(len(self.gap)):
            self.gap[e], self.odd[e], self.best_chance[e] = np.inf, False, 0.0
        for i in range(model.reached):
            x = int(model.order[i])
            if model.depth[x] >= spec.horizon:
                continue
            self.best_value = max(self.best_value, self.cautious.v[x])
            s, m = divmod(x, spec.monitor_states)
            for a in range(spec.env_actions):
                e = s * spec.env_actions + a
                for b in range(spec.monitor_actions):
                    j, k = x * spec.actions + a * spec.monitor_actions + b, m * spec.monitor_actions + b
                    self.gap[e] = min(self.gap[e], self._gap(x, j))
                    self.best_chance[e] = max(self.best_chance[e], monitor.chance(j, e, k))
                    self.odd[e] |= monitor.is_odd(j, k)

    def appraise(self, x: int) -> None:
        spec, seen, monitor = self.spec, self.seen, self.monitor
        s, m = divmod(x, spec.monitor_states)
        for a in range(spec.env_actions):
            e = s * spec.env_actions + a
            trying, best_future = self._worth_of_trying(e)
            watching, finding, unseen = self._worth_of_watching(e)
            for b in range(spec.monitor_actions):
                u, k = a * spec.monitor_actions + b, m * spec.monitor_actions + b
                j = x * spec.actions + u
                chance = monitor.chance(j, e, k)
                worth = finding / (unseen * seen.joint.total[j] + 1) ** 2
                if 4 * chance >= self.best_chance[e]:  # or cheap, hopeless looks would crowd out real ones
                    worth += chance * watching
                if not seen.ends_episodes[k]:  # a first try is worth more if it shows the reward as well
                    worth += trying * (1 + 2 * chance * (seen.tries[e] == 0))
                if not monitor.is_tried(j, k):
                    worth += URGENT * self.model.scale
                elif self.model.known[j] and (self.doubt > 0 or self.model.endings.mixed[e]):
                    worth += self._worth_of_checking(x, j, e, best_future)
                self.worth[u] = worth

    def _gap(self, x: int, j: int) -> float:
        """What a pair loses against the cautious policy, giving its estimate the benefit of the doubt."""
        return max(0.0, self.cautious.v[x] - self.cautious.q[j] - self.outlook.bonus[j])

    def _worth_of_trying(self, e: int) -> tuple[float, float]:
        """Finding a new outcome. Also returns the next value if the monitor did its best for us."""
        spec, seen, rewards, v = self.spec, self.seen, self.rewards, self.cautious.v
        if seen.tries[e] == 0:
            return URGENT * self.model.scale, 0.0
        reward = best_future = cut_off = 0.0
        o = seen.first[e]
        while o != NONE:
            reward += seen.share(e, o) * rewards.cautious(e, o)
            best = -np.inf
            for m in range(spec.monitor_states):
                best = max(best, v[seen.next_state[o] * spec.monitor_states + m])
            if seen.ended[o]:
                cut_off += seen.share(e, o) * max(0.0, best)  # the ending may be the monitor's doing
            else:
                best_future += seen.share(e, o) * best
            o = seen.sibling[o]
        prior, top = self.randomness, spec.r_max + max(0.0, spec.gamma * self.best_value)
        if rewards.shown.best_unfound and not rewards.pending:  # so the model is known to lack something
            prior, top = 1.0, max(top, spec.r_max / (1 - spec.gamma))
        elif self.outlook.use[e] > 0.2:  # it is tried in passing
            prior = 0.0
        gain = top - reward - spec.gamma * best_future
        worth = prior * surprise(seen.tries[e], gain, self.gap[e])
        if seen.tries[e] < self.fewest_tries:  # a few unlucky tries must not condemn a pair for good
            worth = max(worth, _OWED * self.model.scale)
        return worth, best_future + cut_off

    def _worth_of_watching(self, e: int) -> tuple[float, float, float]:
        """Seeing the pair's reward; finding a monitor pair that unexpectedly shows it; its unseen share."""
        spec, seen, rewards = self.spec, self.seen, self.rewards
        upside = unseen = watching = 0.0
        doubt = self.doubt
        o = seen.first[e]
        while o != NONE:
            if seen.shown[o] == 0:
                unseen += seen.share(e, o)
                if (
                    rewards.shown.best_unfound and doubt > 0
                ):  # the best reward is somewhere, likeliest at an ending
                    doubt = max(doubt, _HINTED * (30 if seen.ended[o] else 1))
                upside += seen.share(e, o) * (spec.r_max - rewards.cautious(e, o))
            o = seen.sibling[o]
        gain = max(0.0, upside - self.gap[e])
        o = seen.first[e]
        while o != NONE:
            worth = self._first_sight(e, o, gain) if seen.shown[o] == 0 else self._second_look(e, o)
            watching += seen.share(e, o) * worth
            o = seen.sibling[o]
        return watching, unseen * gain * doubt, unseen

    def _first_sight(self, e: int, o: int, gain: float) -> float:
        rewards, evidence = self.rewards, self.rewards.evidence(o)
        jackpot = _JACKPOT + min(1.0, 5 * self.randomness)
        stake = gain * jackpot * (_UNFOUND if rewards.shown.best_unfound or not self.ideas.focus else 1.0)
        if self.ideas.focus and evidence < rewards.limit:
            at_stake = self.seen.share(e, o) * (self.spec.r_max - rewards.cautious(e, o))
            stake += min(1.0, 2 * self.outlook.use[e]) * _ON_PATH * at_stake
        return stake * math.exp(-evidence)

    def _second_look(self, e: int, o: int) -> float:
        """Sharpening a noisy mean that a plan relies on, or finding that a steady reward varies after all."""
        seen, share, use, worth = self.seen, self.seen.share(e, o), self.outlook.use[e], 0.0
        if self.rewards.shown.noise > 0:
            worth += use * share * math.sqrt(self.rewards.shown.estimate(o)[1]) / seen.shown[o]
            if 4 * seen.shown[o] < share * self.fewest_tries:
                worth += _OWED * self.model.scale
        if seen.squares[o] == 0:
            gain = max(self.spec.r_max - seen.mean[o], min(1.0, 2 * use) * (seen.mean[o] - self.spec.r_min))
            worth += self.noisiness * surprise(seen.shown[o], share * gain, self.gap[e])
        return worth

    def _worth_of_checking(self, x: int, j: int, e: int, best_future: float) -> float:
        """That the monitor pays its most here, moves to its best state, or ends episodes otherwise."""
        spec, model, visits, gap = self.spec, self.model, self.seen.joint.total[j], self._gap(x, j)
        gain = (
            spec.c_max - model.cost[j] + spec.gamma * (max(best_future, 0.0) - self.cautious.next_value(x, j))
        )
        if gain <= gap + 1e-4 * model.scale or spec.monitor_states * spec.monitor_actions == 1:
            return 0.0
        shared_by = 1 if model.endings.caught else spec.monitor_states * spec.monitor_actions
        if model.endings.mixed[e] and visits * shared_by < self.fewest_tries:
            return _OWED * model.scale
        if self.odd[e] and visits == 0:
            return URGENT * model.scale
        prior = self.doubt if visits == 0 or self.monitor.random_moves else self.doubt * _FICKLE
        return (max(prior, _HINTED) if self.monitor.bonus_unfound() else prior) * surprise(visits, gain, gap)
