"""Optimal values on Scout's estimated problem, for one choice of rewards."""

import numpy as np

from monmdp.agents.scout.experience import NONE
from monmdp.agents.scout.joint_model import JointModel


class Plan:
    """V(x) = max(`stop`(x), max over u of `reward`(x, u) + discount · E V(x')), by modified policy iteration.

    With `restarts`, an ending leads back to the starts instead of to nothing, and so does waiting for the
    time limit, at the price of `wait`.

    Attributes:
        q: (joint pairs,) brought up to date by `solve` and `back_up`.
        choice: (joint states,) the best joint pair, or NONE to stop.
    """

    compiled = True

    def __init__(self, model: JointModel, discount: float, initial: float, wait: float = np.inf) -> None:
        spec = model.spec
        self.model, self.discount, self.wait = model, discount, wait
        self.reward, self.q = (np.full(spec.states * spec.actions, initial) for _ in range(2))
        self.v, self.stop = np.full(spec.states, initial), np.full(spec.states, -np.inf)
        self.choice = np.zeros(spec.states, np.int64)
        self.restart = 0.0

    def solve(self, tolerance: float, rounds: int, policy_sweeps: int) -> bool:
        """Returns whether the values converged."""
        change = np.inf
        for turn in range(rounds):
            change = self._sweep(turn % 2 == 0, True)
            if change <= tolerance:
                break
            for sweep in range(policy_sweeps):
                if self._sweep((turn + sweep) % 2 == 1, False) <= tolerance:
                    break
        return change <= tolerance

    def back_up(self, x: int) -> None:
        self.v[x] = self._improve(x)

    def take_rewards(self, x: int) -> None:
        """Use the model's cautious rewards at this state."""
        model = self.model
        for j in range(x * model.spec.actions, (x + 1) * model.spec.actions):
            self.reward[j] = model.reward[j] if model.known[j] else model.floor

    def next_value(self, x: int, j: int) -> float:
        """The mean value that pair j leads to from x."""
        model = self.model
        total, target, chance = model.stay[j] * self.v[x], model.target, model.chance
        for entry in range(model.first[j], model.stop[j]):
            total += chance[entry] * self.v[target[entry]]
        return total

    def copy_values(self, other: "Plan") -> None:
        for x in range(len(self.v)):
            self.v[x] = other.v[x]
        for j in range(len(self.q)):
            self.q[j] = other.q[j]

    def _sweep(self, backward: bool, improve: bool) -> float:
        """Back up every state in place, by the best action or the present one. Returns the largest change."""
        model = self.model
        if self.wait < np.inf:
            total = weight = 0.0
            for i in range(model.reached):
                x = model.order[i]
                if model.depth[x] > 0:
                    break
                total, weight = total + model.seen.starts[x] * self.v[x], weight + model.seen.starts[x]
            self.restart = total / max(weight, 1.0)
        change = 0.0
        target, chance = model.target, model.chance
        for i in range(model.reached):
            x = model.order[model.reached - 1 - i if backward else i]
            if improve:
                value = self._improve(x)
            elif self.choice[x] == NONE:
                continue
            else:
                j, future = np.uint64(self.choice[x]), 0.0
                for entry in range(model.first[j], model.stop[j]):
                    future += chance[entry] * self.v[target[entry]]
                value = self.reward[j] + self.discount * (future + model.end[j] * self.restart)
                if model.stay[j] > 0:
                    value /= 1 - self.discount * model.stay[j]
            change = max(change, abs(value - self.v[x]))
            self.v[x] = value
        model.work += (model.used + 2.0 * model.reached * model.spec.actions) / (
            1 if improve else model.spec.actions
        )
        return change

    def _improve(self, x: int) -> float:
        """The state's best value, with staying put solved in closed form."""
        model, actions = self.model, self.model.spec.actions
        target, chance = model.target, model.chance
        best, choice = max(self.stop[x], self.restart - self.wait), NONE
        pairs = range(np.uint64(x * actions), np.uint64((x + 1) * actions))
        for j in pairs:
            future = model.end[j] * self.restart
            for entry in range(model.first[j], model.stop[j]):
                future += chance[entry] * self.v[target[entry]]
            value = self.q[j] = self.reward[j] + self.discount * future
            leaving = 1 - self.discount * model.stay[j]
            if value > best * leaving:
                best, choice = value / leaving, int(np.int64(j))
        for j in pairs:
            self.q[j] += self.discount * model.stay[j] * best
        self.choice[x] = choice
        return best
