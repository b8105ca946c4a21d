"""Optimal values, by Gauss–Seidel modified policy iteration, with a bound on their error."""

from dataclasses import dataclass

import numpy as np

from monmdp.compiler import Compiled
from monmdp.exact.dynamics import Dynamics
from monmdp.support.arrays import Floats, rows_of

_ROUNDING = 2.0**-50  # of one backup, relative to the largest value
_PRECISION = 1e-13  # the Bellman residual aimed for, relative to each value plus the smallest reward
_TIE = 1e-11  # the widest gap between tied actions, relative to their value
_ROUNDS = 12  # between two exact evaluations, which take over where sweeps are slow (γ near 1)
_POLICY_SWEEPS = 30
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
    for evaluations in range(_MOST_EVALUATIONS):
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
    compiled = True

    def __init__(self, dynamics: Dynamics, reward: Floats) -> None:
        self.dynamics, self.reward = dynamics, reward
        self.v, self.q = np.zeros(len(reward)), np.empty_like(reward)
        self.node_value = np.zeros(len(dynamics.node_state))
        # The greedy policy, as each state's environment pair, monitor pair and mean reward.
        self.pair, self.monitor_pair = np.zeros((2, len(reward)), np.uint32)
        self.pay = np.zeros(len(reward))

    def iterate(self, rounds: int, goal: float) -> bool:
        """Improve and evaluate in turn. Returns whether the values have converged."""
        for s in range(self.dynamics.spec.env_states):
            self._spread(s)
        for _ in range(rounds):
            change = 0.0
            for backward in (True, False):
                change = self._sweep(backward, True)
                if change <= goal:
                    return True
            for sweep in range(_POLICY_SWEEPS):
                if self._sweep(sweep % 2 == 0, False) <= max(goal / 8, change * 1e-4):
                    break
        return False

    def _sweep(self, backward: bool, improve: bool) -> float:
        """Back up every state in place, by the best action or the present one.

        Returns the largest change, less the part of it that is negligible beside its value.
        """
        spec = self.dynamics.spec
        change = 0.0
        for i in range(spec.env_states):
            s = spec.env_states - 1 - i if backward else i
            for m in range(spec.monitor_states):
                x = np.uint64(s * spec.monitor_states + m)
                if improve:
                    value = self._improve(s, m)
                else:
                    value = self.pay[x] + self._future(self.pair[x], self.monitor_pair[x])
                change = max(change, abs(value - self.v[x]) - _PRECISION * abs(value))
                self.v[x] = value
            self._spread(s)
        return change

    def _improve(self, s: int, m: int) -> float:
        """Fill this state's row of Q and choose its best action. Returns that action's value."""
        spec = self.dynamics.spec
        x = np.uint64(s * spec.monitor_states + m)
        best, best_a, best_b = -np.inf, 0, 0
        for b in range(spec.monitor_actions):
            for a in range(spec.env_actions):
                u = np.uint64(a * spec.monitor_actions + b)
                future = self._future(
                    np.uint32(s * spec.env_actions + a), np.uint32(m * spec.monitor_actions + b)
                )
                value = self.q[x, u] = self.reward[x, u] + future
                if value > best:
                    best, best_a, best_b = value, a, b
        self.pair[x] = s * spec.env_actions + best_a
        self.monitor_pair[x] = m * spec.monitor_actions + best_b
        self.pay[x] = self.reward[x, best_a * spec.monitor_actions + best_b]
        return best

    def _future(self, pair: np.uint32, k: np.uint32) -> float:
        d = self.dynamics
        total = 0.0
        for o in range(d.offsets[pair], d.offsets[np.uint32(pair + 1)]):
            total += d.probability[o] * self.node_value[d.node[d.link[o] + k]]
        return total

    def _spread(self, s: int) -> None:
        """Bring the discounted values of this environment state's nodes up to date."""
        d = self.dynamics
        base = np.uint64(s * d.spec.monitor_states)
        for node in range(d.node_offsets[np.uint64(s)], d.node_offsets[np.uint64(s + 1)]):
            total = 0.0
            for i in range(d.mix_offsets[d.node_mix[node]], d.mix_offsets[np.uint32(d.node_mix[node] + 1)]):
                total += d.mix_probability[i] * self.v[base + d.mix_state[i]]
            self.node_value[node] = d.spec.gamma * total

    def fill_q(self) -> float:
        """Compute Q from the present values without changing them. Returns the Bellman residual."""
        spec = self.dynamics.spec
        residual = 0.0
        for s in range(spec.env_states):
            self._spread(s)
        for s in range(spec.env_states):
            for m in range(spec.monitor_states):
                residual = max(residual, abs(self._improve(s, m) - self.v[s * spec.monitor_states + m]))
        return residual

    def evaluate_exactly(self) -> None:
        """Set the values to those of the greedy policy, by a sparse linear solve. Runs in Python."""
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        d, states, nodes = self.dynamics, len(self.v), len(self.node_value)
        outcomes = sparse.csr_array((d.probability, np.arange(len(d.link)), d.offsets))[self.pair]
        node = d.node[d.link[outcomes.indices] + self.monitor_pair[rows_of(outcomes.indptr)]]
        to_node = sparse.csr_array((outcomes.data, node, outcomes.indptr), (states, nodes))
        mixes = sparse.csr_array((d.mix_probability, d.mix_state, d.mix_offsets))[d.node_mix]
        state = d.node_state[rows_of(mixes.indptr)] * d.spec.monitor_states + mixes.indices
        to_state = sparse.csr_array((mixes.data, state, mixes.indptr), (nodes, states))
        system = sparse.eye_array(states) - d.spec.gamma * (to_node @ to_state)
        self.v[:] = spsolve(system.tocsc(), self.pay)
