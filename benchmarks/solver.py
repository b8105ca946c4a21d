"""The solver on 40,000 joint states, against the fastest method of QuantEcon's sparse `DiscreteDP`.

Each side starts from its own tables, already built, and must come within `ACCURACY` of the true values.
"""

import functools
from collections.abc import Iterator

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks import grids
from benchmarks.harness import Figure, cpu_seconds
from monmdp.exact import optimal_values
from monmdp.exact.dynamics import Dynamics
from monmdp.model import Problem
from monmdp.problems import make_problem
from monmdp.problems.grid import grid_world

ACCURACY = 1e-8
_CASES = [
    *(
        ("field", side, monitor, slip)
        for side, monitor in [(200, "mdp"), (100, "n-experts")]
        for slip in (0, 0.2)
    ),
    ("maze", 200, "mdp", 0),
    ("maze", 200, "mdp", 0.2),
    ("strip", 10_000, "mdp", 0.2),
    ("field", 100, "n-supporters", 0.2),
]


def _peer(problem: Problem) -> DiscreteDP:
    """The joint table, with one more state for after the end. The monitor must treat all outcomes alike."""
    spec, outcomes, monitor = problem.spec(), problem.env.outcomes, problem.monitor
    goes_on = outcomes.probability * ~outcomes.terminated
    env = sparse.csr_array((goes_on, outcomes.next_state, problem.env.offsets))
    env.resize(spec.env_states * spec.env_actions, spec.env_states)
    watcher = sparse.csr_array((monitor.responses.probability, monitor.responses.next_state, monitor.offsets))
    order = np.arange(spec.states * spec.actions).reshape(
        spec.env_states, spec.env_actions, -1, spec.monitor_actions
    )
    order = order.transpose(0, 2, 1, 3).ravel()
    moves = sparse.kron(env, watcher, "csr")[order]
    ends = np.round(1 - moves.sum(axis=1), 12)[:, None]
    moves = sparse.block_array([[moves, sparse.csr_array(ends)], [None, [[1.0]]]], format="csr")
    moves.eliminate_zeros()
    env_reward = np.bincount(problem.env.pair_of(outcomes), outcomes.probability * outcomes.reward)
    reward = np.add.outer(env_reward, monitor.row_means(monitor.responses.reward)[0]).ravel()[order]
    states, actions = np.divmod(np.arange(len(order) + 1), spec.actions)
    return DiscreteDP(np.append(reward, 0), sparse.csr_matrix(moves), spec.gamma, states, actions)


def _peer_seconds(peer: DiscreteDP, truth: np.ndarray) -> tuple[float, str]:
    """A method that is still running after the best time so far is stopped there."""
    best = (np.inf, "")
    for method, k in [("mpi", 20), ("mpi", 5), ("vi", 0), ("pi", 0)]:
        run = functools.partial(peer.solve, method, epsilon=ACCURACY, k=k)
        iterations = int(
            min(10**5, 1.5 * best[0] / cpu_seconds(functools.partial(run, max_iter=3), 2) * 3 + 3)
        )
        results = []
        seconds = cpu_seconds(lambda: results.append(run(max_iter=iterations)), 1)  # noqa: B023
        if np.abs(results[0].v[:-1] - truth).max() <= ACCURACY:
            best = min(best, (seconds, f"{method}, k = {k}" if k else method))
    if not best[1]:
        raise RuntimeError("no method of the peer agrees with our values")
    return best


def measure() -> Iterator[Figure]:
    for kind, side, monitor, slip in _CASES:
        grid = getattr(grids, kind)(side)
        problem = make_problem(grid_world(grid, slip=slip), monitor)
        ours = functools.partial(optimal_values, Dynamics(problem), problem.env.outcomes.reward)
        values, seconds = ours(), cpu_seconds(ours, 2)
        if values.error_bound > ACCURACY:
            raise RuntimeError(f"our error bound is {values.error_bound:g}")
        theirs, method = _peer_seconds(_peer(problem), values.v)
        job = f"{len(grid.split())}×{side} {kind}, slip {slip} × `{monitor}`"
        times = f"{seconds:.3f} s against QuantEcon's {theirs:.2f} s ({method})"
        yield Figure(f"{job}: {times}", theirs / seconds, "×", at_least=2)
