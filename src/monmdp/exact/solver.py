"""Optimal values, by Gauss–Seidel modified policy iteration, with a bound on their error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monmdp.compiler import Compiled, compilable
from monmdp.exact.dynamics import Dynamics
from monmdp.support.arrays import Floats

_ROUNDING = 2.0**-50  # of one backup, relative to the largest value
_PRECISION = 1e-13  # the Bellman residual aimed for, relative to each value plus the smallest reward
_TIE = 1e-11  # the widest gap between tied actions, relative to their value
_ROUNDS = 200  # between two exact evaluations, which take over where sweeps are slow (γ near 1)
_STALLED_ROUNDS = 4  # in their place, where sweeps are dear and an exact evaluation is sure to be cheap
_MANY_NODES, _NARROW_BAND = 5000, 100
_POLICY_SWEEPS = 11
_MOST_EVALUATIONS = 200


@dataclass(frozen=True)
class Values:
    """Optimal values without a time limit. No entry is further than `error_bound` from the truth.

    Attributes:
        v: (joint states,).
        q: (joint states, joint actions).
    """

    v: Floats
    q: Floats
    error_bound: float

    @property
    def policy(self) -> Floats:
        """(joint states, joint actions) probabilities: uniform over the best actions."""
        # The bound alone is too wide for a tie where γ is near 1, or some values dwarf the others.
        best = self.q >= (self.v - np.minimum(2 * self.error_bound, _TIE * np.abs(self.v)))[:, None]
        return best / best.sum(axis=1, keepdims=True)


def optimal_values(dynamics: Dynamics, reward: Floats) -> Values:
    """The optimal values when each of the environment's outcomes pays its entry in `reward`."""
    sweeper = _Sweeper(dynamics, dynamics.pair_rewards(reward))
    compiled = Compiled(sweeper)
    # Relative to the largest value alone, one huge penalty would leave all the other values rough.
    sizes = np.abs(np.append(reward, [] if reward.any() else dynamics.cost))
    goal = _PRECISION * float(sizes.min(where=sizes > 0, initial=sizes.max()))
    hasty = len(sweeper.gain) >= _MANY_NODES
    for evaluations in range(_MOST_EVALUATIONS):
        if compiled.iterate(_STALLED_ROUNDS + 2 * evaluations if hasty else _ROUNDS, goal):
            break
        if hasty and sweeper.bandwidth() > _NARROW_BAND:
            hasty = False
            if compiled.iterate(_ROUNDS, goal):
                break
        if evaluations and compiled.fill_q() <= _PRECISION * np.abs(sweeper.v).max():
            break  # rounding in the large values keeps the small ones moving
        sweeper.evaluate_exactly()
    residual = compiled.fill_q()
    v = sweeper.q.max(axis=1)
    # ‖TV − V*‖ ≤ ‖TV − V‖ / (1 − γ), as the Bellman operator T is a contraction.
    return Values(v, sweeper.q, float((residual + _ROUNDING * np.abs(v).max()) / (1 - dynamics.spec.gamma)))


class _Sweeper:
    """Iterates on the discounted values of the nodes, of which there are often fewer than joint states."""

    compiled = True

    def __init__(self, dynamics: Dynamics, reward: Floats) -> None:
        self.dynamics, self.reward = dynamics, reward
        self.v, self.q = np.zeros(len(reward)), np.empty_like(reward)
        self.choice = np.zeros(len(reward), np.uint32)
        nodes = len(dynamics.node_state)
        self.node_value = np.zeros(nodes)
        # The greedy policy's equations: node_value = gain + (a sparse matrix of weights) @ node_value.
        widest = np.diff(dynamics.offsets).reshape(dynamics.spec.env_states, -1).max(axis=1)
        room = (
            np.diff(dynamics.mix_offsets)[dynamics.node_mix]
            @ np.append(widest, 0).astype(np.int64)[dynamics.node_state]
        )
        self.gain, self.row_offsets = np.zeros(nodes), np.zeros(nodes + 1, np.uint32)
        self.column, self.weight = np.empty(int(room), np.uint32), np.empty(int(room))
        self.entry = np.zeros(nodes, np.uint32)  # where each column was last written

    def iterate(self, patience: int, goal: float) -> bool:
        """Improve and evaluate in turn. Returns whether the values have converged.

        It gives up early after `patience` rounds in a row whose sweeps leave a quarter of the change.
        """
        spec, stalled = self.dynamics.spec, 0
        for done in range(_ROUNDS):
            change = 0.0
            for i in range(spec.env_states):
                s = spec.env_states - 1 - i if done % 2 == 0 else i
                for m in range(spec.monitor_states):
                    self.v[s * spec.monitor_states + m] = self._improve(s, m)
                change = max(change, self._spread(s))
            if change <= goal:
                return True
            self._write_equations()
            left = change
            for sweep in range(_POLICY_SWEEPS):
                left = self._policy_sweep(sweep % 2 == 0)
                if left <= change / 100:
                    break
            stalled = stalled + 1 if left > change / 4 else 0
            if stalled == patience:
                break
        return False

    def _improve(self, s: int, m: int) -> float:
        """Fill this state's row of Q and choose its best action. Returns that action's value."""
        d, spec = self.dynamics, self.dynamics.spec
        offsets, probability, link, node, node_value = (
            d.offsets,
            d.probability,
            d.link,
            d.node,
            self.node_value,
        )
        x = np.uint64(s * spec.monitor_states + m)
        best, choice = -np.inf, np.uint64(0)
        for b in range(spec.monitor_actions):
            k = np.uint32(m * spec.monitor_actions + b)
            for a in range(spec.env_actions):
                pair, u = np.uint64(s * spec.env_actions + a), np.uint64(a * spec.monitor_actions + b)
                future = 0.0
                for o in range(offsets[pair], offsets[pair + np.uint64(1)]):
                    future += probability[o] * node_value[node[link[o] + k]]
                value = self.q[x, u] = self.reward[x, u] + future
                if value > best:
                    best, choice = value, u
        self.choice[x] = choice
        return best

    def _spread(self, s: int) -> float:
        """Bring the values of this environment state's nodes up to date. Returns the largest change."""
        d = self.dynamics
        base, change = np.uint64(s * d.spec.monitor_states), 0.0
        for node in range(d.node_offsets[np.uint64(s)], d.node_offsets[np.uint64(s + 1)]):
            total = 0.0
            for i in range(d.mix_offsets[d.node_mix[node]], d.mix_offsets[np.uint32(d.node_mix[node] + 1)]):
                total += d.mix_probability[i] * self.v[base + d.mix_state[i]]
            change = max(change, _change(self.node_value[node], d.spec.gamma * total))
            self.node_value[node] = d.spec.gamma * total
        return change

    def _write_equations(self) -> None:
        """Each is solved for its own node, or a node that stays put would converge only as fast as γ."""
        d, spec, column, weight = self.dynamics, self.dynamics.spec, self.column, self.weight
        stop = 0
        for node in range(len(self.gain)):
            s, first, gain, stays = d.node_state[node], stop, 0.0, 0.0
            for i in range(d.mix_offsets[d.node_mix[node]], d.mix_offsets[d.node_mix[node] + 1]):
                m, share = d.mix_state[i], spec.gamma * d.mix_probability[i]
                x = s * spec.monitor_states + m
                a, b = divmod(np.int64(self.choice[x]), spec.monitor_actions)
                gain += share * self.reward[x, self.choice[x]]
                for o in range(d.offsets[s * spec.env_actions + a], d.offsets[s * spec.env_actions + a + 1]):
                    target = d.node[d.link[o] + m * spec.monitor_actions + b]
                    if target == node:
                        stays += share * d.probability[o]
                        continue
                    if not (first <= self.entry[target] < stop and column[self.entry[target]] == target):
                        self.entry[target], column[stop], weight[stop] = stop, target, 0.0
                        stop += 1
                    weight[self.entry[target]] += share * d.probability[o]
            for entry in range(first, stop):
                weight[entry] /= 1 - stays
            self.gain[node], self.row_offsets[node + 1] = gain / (1 - stays), stop

    def _policy_sweep(self, backward: bool) -> float:
        offsets, column, weight, node_value = self.row_offsets, self.column, self.weight, self.node_value
        change = 0.0
        for i in range(len(node_value)):
            node = np.uint64(len(node_value) - 1 - i if backward else i)
            value = self.gain[node]
            for entry in range(offsets[node], offsets[node + np.uint64(1)]):
                value += weight[entry] * node_value[column[entry]]
            change, node_value[node] = max(change, _change(node_value[node], value)), value
        return change

    def fill_q(self) -> float:
        """Compute Q from the values of the last improvement. Returns the Bellman residual."""
        spec = self.dynamics.spec
        residual = 0.0
        for s in range(spec.env_states):
            self._spread(s)
        for s in range(spec.env_states):
            for m in range(spec.monitor_states):
                residual = max(residual, abs(self._improve(s, m) - self.v[s * spec.monitor_states + m]))
        return residual

    # The methods below run in Python.

    def evaluate_exactly(self) -> None:
        """Solve the greedy policy's equations directly."""
        from scipy.sparse.linalg import spsolve

        self.node_value[:] = spsolve(self._matrix().tocsc(), self.gain)

    def bandwidth(self) -> int:
        """Of those equations in a good order. It bounds the cost of solving them, which can be cubic."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        matrix = self._matrix()[:-1, :-1]  # any node may lead to the last, which leads nowhere
        place, (row, column) = np.argsort(reverse_cuthill_mckee(matrix)), matrix.nonzero()
        return int(np.abs(place[row] - place[column]).max())

    def _matrix(self) -> Any:
        from scipy import sparse

        nodes, stop = len(self.gain), self.row_offsets[-1]
        weights = sparse.csr_array((self.weight[:stop], self.column[:stop], self.row_offsets), (nodes, nodes))
        return sparse.eye_array(nodes, format="csr") - weights


@compilable
def _change(old: float, new: float) -> float:
    """How far a value has moved, less the part of that which is negligible beside it."""
    return abs(new - old) - _PRECISION * abs(new)
