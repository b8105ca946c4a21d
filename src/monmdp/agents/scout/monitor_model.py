"""What Scout expects of the monitor at joint pair j, made of environment pair e and monitor pair k."""

import numpy as np

from monmdp.agents.scout.experience import Experience
from monmdp.agents.scout.ideas import Ideas
from monmdp.model import KnownMonitor, Step
from monmdp.support.arrays import Floats

_VOTES = 8  # steps of one joint pair that count toward the usual behaviour, so that none can dominate it
_SHOW_VOTES = 64  # more, since showing can be rare
_ENOUGH = 30  # visits after which a joint pair's own mean cost is used whatever the others say


class LearnedMonitor:
    """Each monitor pair has a usual behaviour, pooled over the environment, from which a pair may depart.

    As long as no joint pair has ever answered in two ways, one visit tells how it behaves.
    """

    compiled = True

    def __init__(self, seen: Experience, ideas: Ideas) -> None:
        spec = self.spec = seen.spec
        self.seen, self.pooling = seen, ideas.pooling
        width, pairs = spec.monitor_states * spec.monitor_actions, spec.states * spec.actions
        self.usual_moves = np.zeros((width, spec.monitor_states))
        self.votes, self.usual_cost, self.show_votes, self.usual_shows = (np.zeros(width) for _ in range(4))
        self.own_cost, self.own_shows = np.zeros(pairs), np.zeros(pairs)
        self.own_move = np.zeros(pairs, np.int64)
        self.ever_shown = np.zeros(spec.env_states * spec.env_actions, bool)
        self.random_moves = False
        self.cost_squares = self.repeats = self.pairs_tried = 0.0
        self.best_cost = -np.inf

    def add(self, step: Step) -> None:
        """Count a step that `Experience` has counted."""
        j = step.state * self.spec.actions + step.action
        k = step.monitor_state * self.spec.monitor_actions + step.monitor_action
        visits, move, cost = self.seen.joint.total[j], step.next_monitor_state, step.monitor_reward
        deviation = cost - self.own_cost[j]
        self.own_cost[j] += deviation / visits
        if visits == 1:
            self.pairs_tried += 1
            usual = self.votes[k] > 0 and (self.random_moves or self.usual_moves[k, move] == self.votes[k])
            usual = usual and (self.cost_squares > 0 or cost == self.usual_cost[k])
            self.seen.news |= not (usual and self.pooling)
        else:
            self.seen.news |= self.cost_squares == 0 and deviation != 0
            self.cost_squares += deviation * (cost - self.own_cost[j])
            self.repeats += 1
            if move != self.own_move[j] and not self.random_moves:
                self.random_moves = self.seen.news = True
        self.own_move[j] = move
        self.own_shows[j] += step.shown
        self.ever_shown[step.env_state * self.spec.env_actions + step.env_action] |= step.shown
        self.best_cost = max(self.best_cost, cost)
        if visits <= _VOTES:
            self.seen.news |= self.usual_moves[k, move] == 0
            self.votes[k] += 1
            self.usual_moves[k, move] += 1
            self.usual_cost[k] += (cost - self.usual_cost[k]) / self.votes[k]
        if visits <= _SHOW_VOTES:
            self.show_votes[k] += 1
            self.usual_shows[k] += step.shown

    def is_tried(self, j: int, k: int) -> bool:
        """Whether there is anything to go by."""
        return bool((self.votes[k] if self.pooling else self.seen.joint.total[j]) > 0)

    def moves(self, j: int, e: int, k: int, out: Floats) -> None:
        """Write the chance of each next monitor state into `out`."""
        visits = self.seen.joint.total[j]
        likeliest = 0
        for m in range(len(out)):
            out[m] = self.usual_moves[k, m] / self.votes[k]
            likeliest = m if out[m] > out[likeliest] else likeliest
        if not self.random_moves:
            for m in range(len(out)):
                out[m] = m == (self.own_move[j] if visits > 0 else likeliest)

    def cost(self, j: int, e: int, k: int) -> tuple[float, float]:
        """The mean monitor reward, and the variance of that estimate."""
        visits, noise = self.seen.joint.total[j], self.cost_squares / max(self.repeats, 1.0)
        stands_out = visits * (self.own_cost[j] - self.usual_cost[k]) ** 2 >= 9 * noise
        if visits >= _ENOUGH or (visits > 0 and (stands_out or not self.pooling)):
            return self.own_cost[j], noise / visits
        return self.usual_cost[k], noise / max(self.votes[k], 1.0)

    def chance(self, j: int, e: int, k: int) -> float:
        """The chance of showing a reward that can be shown."""
        usual = (self.usual_shows[k] + 0.5) / (self.show_votes[k] + 1)
        visits = self.seen.joint.total[j]
        if self.own_shows[j] == 0 and self.ever_shown[e]:  # the pair can be shown, but perhaps not from here
            return usual / (1 + usual * visits / 4) ** 2
        return max(usual, self.own_shows[j] / (visits + 1))

    def is_odd(self, j: int, k: int) -> bool:
        """Whether this joint pair was seen to move the monitor as few others do."""
        rare = self.usual_moves[k, self.own_move[j]] < 0.5 * self.votes[k]
        return bool(rare and self.seen.joint.total[j] > 0 and not self.random_moves)

    def doubt(self) -> float:
        """The prior chance that a given joint pair breaks the pattern: half a case among those tried."""
        return 0.5 / (self.pairs_tried + 1)

    def bonus_unfound(self) -> bool:
        """Whether the stated bound promises a monitor reward well above any seen."""
        return bool(self.spec.c_max - self.best_cost > 0.01 * (self.spec.c_max - self.spec.c_min))


class GivenMonitor:
    """The same questions, answered from a monitor that is declared known."""

    compiled = True

    def __init__(self, known: KnownMonitor) -> None:
        self.known = known
        self.random_moves = False

    def add(self, step: Step) -> None:
        pass

    def is_tried(self, j: int, k: int) -> bool:
        return True

    def moves(self, j: int, e: int, k: int, out: Floats) -> None:
        known, row = self.known, self._row(e, k)
        for m in range(len(out)):
            out[m] = 0.0
        for i in range(known.offsets[row], known.offsets[row + 1]):
            out[known.next_state[i]] += known.probability[i]

    def cost(self, j: int, e: int, k: int) -> tuple[float, float]:
        return self.known.reward[self._row(e, k)], 0.0

    def chance(self, j: int, e: int, k: int) -> float:
        return self.known.observe[self._row(e, k)]

    def is_odd(self, j: int, k: int) -> bool:
        return False

    def doubt(self) -> float:
        return 0.0

    def bonus_unfound(self) -> bool:
        return False

    def _row(self, e: int, k: int) -> int:
        m, b = divmod(k, self.known.spec.monitor_actions)
        return self.known.row(e, m, b)
