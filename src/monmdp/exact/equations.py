"""The linear equations of one policy's values, and two ways to solve them."""

from typing import Any

import numpy as np

from monmdp.compiler import compilable
from monmdp.exact.dynamics import Dynamics
from monmdp.support.arrays import Floats

PRECISION = 1e-13  # a change in a value that is negligible beside the value itself
_SHORT_ROW = 12  # longer rows are not searched for the way back, which would be quadratic


class PolicyEquations:
    """value = gain + W @ value over the nodes, where W is a sparse matrix of discounted chances."""

    compiled = True

    def __init__(self, dynamics: Dynamics, value: Floats) -> None:
        self.dynamics, self.value, nodes = dynamics, value, len(value)
        widths = np.asfortranarray(np.diff(dynamics.offsets).reshape(dynamics.spec.env_states, -1))
        widest = np.append(widths.max(axis=1), 0).astype(np.int64)
        room = int(np.diff(dynamics.mix_offsets)[dynamics.node_mix] @ widest[dynamics.node_state])
        self.gain, self.offsets = np.zeros(nodes), np.zeros(nodes + 1, np.uint32)
        self.column, self.weight = np.empty(room, np.uint32), np.empty(room)
        self.entry = np.zeros(nodes, np.uint32)  # where each column was last written
        self.stretch = np.empty(nodes)  # 1 / pivot: the visits to a node that follow from one
        self.before = np.empty(nodes)

    def write(self, choice: np.ndarray, reward: Floats) -> None:
        """For the policy that takes the joint action `choice[x]` in joint state x, and earns `reward`.

        Each equation is solved for its own node, or a node that stays put would converge only as fast as γ.
        """
        d, spec, column, weight = self.dynamics, self.dynamics.spec, self.column, self.weight
        stop = 0
        for node in range(len(self.gain)):
            s, first, gain, stays = d.node_state[node], stop, 0.0, 0.0
            for i in range(d.mix_offsets[d.node_mix[node]], d.mix_offsets[d.node_mix[node] + 1]):
                m, share = d.mix_state[i], spec.gamma * d.mix_probability[i]
                x = s * spec.monitor_states + m
                a, b = divmod(np.int64(choice[x]), spec.monitor_actions)
                gain += share * reward[x, choice[x]]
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
            self.gain[node], self.offsets[node + 1] = gain / (1 - stays), stop

    def factorise(self, order: np.ndarray) -> None:
        """Incomplete LU, from the last node of `order` to the first, changing only the diagonal.

        It accounts for stepping to a neighbour and back, so it is exact for corridors and other trees.
        """
        offsets, column, weight, stretch = self.offsets, self.column, self.weight, self.stretch
        stretch[:] = 0.0
        for node in order[::-1]:
            returns = 0.0
            for out in range(offsets[node], offsets[node + np.uint32(1)]):
                other = column[out]
                first, stop = offsets[other], offsets[other + np.uint32(1)]
                if stretch[other] > 0 and stop - first <= _SHORT_ROW:
                    for back in range(first, stop):
                        returns += weight[out] * stretch[other] * weight[back] * (column[back] == node)
            stretch[node] = 1 / max(1 - returns, 1 - self.dynamics.spec.gamma)

    def refine(self, order: np.ndarray) -> float:
        """Correct the values by those factors, in a sweep each way. Returns the largest change."""
        offsets, column, weight = self.offsets, self.column, self.weight
        value, before, change = self.value, self.before, 0.0
        for i in range(len(value)):
            before[i] = value[i]
        for i in range(-len(order), len(order)):
            node = order[np.uint64(max(i, -1 - i))]  # last to first, then first to last
            total = self.gain[node] - before[node]
            for entry in range(offsets[node], offsets[node + np.uint32(1)]):
                total += weight[entry] * value[column[entry]]
            value[node] = before[node] + self.stretch[node] * total
            if i >= 0:
                change = max(change, moved(before[node], value[node]))
        return change

    # The methods below run in Python.

    def solve_directly(self) -> None:
        from scipy.sparse.linalg import spsolve

        self.value[:] = spsolve(self._matrix().tocsc(), self.gain)

    def bandwidth(self) -> int:
        """Of the equations in a good order. It bounds the cost of solving directly, which can be cubic."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        matrix = self._matrix()[:-1, :-1]  # any node may lead to the last, which leads nowhere
        place, (row, column) = np.argsort(reverse_cuthill_mckee(matrix)), matrix.nonzero()
        return int(np.abs(place[row] - place[column]).max())

    def _matrix(self) -> Any:
        from scipy import sparse

        nodes, stop = len(self.gain), self.offsets[-1]
        weights = sparse.csr_array((self.weight[:stop], self.column[:stop], self.offsets), (nodes, nodes))
        return sparse.eye_array(nodes, format="csr") - weights


@compilable
def moved(old: float, new: float) -> float:
    """How far a value has moved, less the part of that which is negligible beside it."""
    return abs(new - old) - PRECISION * abs(new)
