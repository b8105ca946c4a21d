"""The order in which the solver sweeps the environment's states."""

import numpy as np

from monmdp.compiler import compilable
from monmdp.exact.dynamics import Dynamics

_UNSEEN, _PLACED = -1, -2


@compilable
def order_from(dynamics: Dynamics, root: int, order: np.ndarray, parent: np.ndarray) -> None:
    """Fill `order` so that each state follows the one before it on a shortest path from `root`.

    Where moves can be undone, one sweep then carries the root's value everywhere. Within that rule the
    states keep to their numbers, counted outwards from the root, as scattered reads would double the cost.
    `parent` is room to work in.
    """
    _search(dynamics, root, order, parent)
    done = 0
    for i in range(len(order)):
        s, first = root - i if i <= root else i, done
        while parent[s] != _PLACED:
            order[done], following, parent[s] = s, parent[s], _PLACED
            done, s = done + 1, following
        for j in range((done - first) // 2):
            order[first + j], order[done - 1 - j] = order[done - 1 - j], order[first + j]


@compilable
def _search(d: Dynamics, root: int, queue: np.ndarray, parent: np.ndarray) -> None:
    """Breadth first. A state that the search does not reach becomes a root, which is its own parent."""
    states, actions, found = d.spec.env_states, d.spec.env_actions, 0
    parent[:] = _UNSEEN
    for done in range(states):
        if done == found:
            while parent[root] != _UNSEEN:
                root = (root + 1) % states
            queue[found] = parent[root] = root
            found += 1
        s = queue[done]
        for o in range(d.offsets[s * actions], d.offsets[(s + 1) * actions]):
            following = d.node_state[d.node[d.link[o]]]
            if following < states and parent[following] == _UNSEEN:
                queue[found], parent[following] = following, s
                found += 1
