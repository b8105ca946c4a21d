"""The problem that a log describes: its frequencies as probabilities, with gaps where it says nothing."""

import numpy as np
import polars as pl

from monmdp.exact import Values, optimal_values
from monmdp.exact.dynamics import Dynamics
from monmdp.logs.log import Log
from monmdp.model import Environment, Outcomes, Problem
from monmdp.problems.monitors import mdp
from monmdp.support.arrays import Floats
from monmdp.support.limits import require_at_most

MAX_LOGGED_PAIRS = 5_000_000
_SURE_ENDINGS = 10  # steps of one monitor move, all endings, after which the monitor is taken as the cause
_MOVE, _MONITOR_MOVE = ["s", "a", "next_s"], ["m", "b", "next_m"]


class EmpiricalModel:
    """The log's distinct joint steps, or *moves*, and the environment's outcomes behind them.

    Dynamics are counted for each joint pair, so the monitor may depend on anything. Rewards are pooled by
    the environment's outcome, so one that was shown under any monitor action is known under all.

    Attributes:
        states, actions: (n, 2) the environment's and the monitor's number for each joint one in the log.
        state, action, next_state, ends, probability, cost, outcome: (moves,).
        outcomes: for each, the columns s, a, next_s, env_ends, count, shown and mean (NaN if never shown).
        visits, shown: (states, actions) the logged steps, and the rewards shown for the environment's pair.
        start: (states,) how the log's episodes begin.
    """

    def __init__(self, log: Log, gamma: float) -> None:
        moves = _with_outcomes(_count_moves(log))
        self.outcomes = (
            moves.group_by("outcome", *_MOVE, "env_ends")
            .agg(pl.sum("count", "shown"), mean=pl.sum("total") / pl.sum("shown"))
            .sort("outcome")
        )
        both = np.concatenate(
            [moves.select("s", "m").to_numpy(), moves.select("next_s", "next_m").to_numpy()]
        )
        self.states, numbers = _distinct_pairs(both)
        self.state, self.next_state = np.split(numbers, 2)
        self.actions, self.action = _distinct_pairs(moves.select("a", "b").to_numpy())
        shape = len(self.states), len(self.actions)
        require_at_most(shape[0] * shape[1], MAX_LOGGED_PAIRS, "joint state-action pairs in a log")
        self.ends, self.cost, self.outcome = (moves[name].to_numpy() for name in ("ends", "cost", "outcome"))
        self.visits, self.shown = np.zeros((2, *shape), np.int64)
        np.add.at(self.visits, (self.state, self.action), moves["count"].to_numpy())
        self.shown[self.state, self.action] = moves.select(pl.sum("shown").over("s", "a"))["shown"].to_numpy()
        self.probability = moves["count"].to_numpy() / self.visits[self.state, self.action]
        starts = np.bincount(self.state, moves["starts"].to_numpy(), shape[0])
        self.start: Floats = starts / starts.sum()
        self._build(gamma)

    def _build(self, gamma: float) -> None:
        """An untried pair ends the episode, with a reward that stands for all that might follow."""
        state, action = np.nonzero(self.visits == 0)
        untried = np.broadcast_arrays(state, action, state, 1.0, True)
        tried = (self.state, self.action, self.next_state, self.probability, self.ends)
        s, a, following, chance, ends = (np.concatenate(parts) for parts in zip(tried, untried, strict=True))
        # Each row's number goes in as its reward, to learn the order into which the rows are sorted.
        rows = Outcomes(s, a, following, chance, np.arange(len(ends)), ends)
        env = Environment(len(self.states), len(self.actions), rows, start=self.start)
        self._order, self._dynamics = (
            env.outcomes.reward.astype(np.int64),
            Dynamics(Problem(env, mdp(env), gamma)),
        )
        self.gamma = self._dynamics.spec.gamma

    def solve(self, reward: Floats, untried: float | Floats) -> Values:
        """Optimal values, given (moves,) rewards and the value of an untried pair, or (states, 1) values."""
        gaps = np.broadcast_to(untried, self.visits.shape)[self.visits == 0]
        return optimal_values(self._dynamics, np.concatenate([reward, gaps])[self._order])

    def occupancy(self, policy: Floats, steps: int = 200) -> Floats:
        """(outcomes,) the discounted number of times that each comes about in a policy's first steps."""
        chance, here, total = policy[self.state, self.action] * self.probability, self.start, 0 * self.start
        used = (chance > 0) & ~self.ends
        source, target, onward = self.state[used], self.next_state[used], self.gamma * chance[used]
        for _ in range(steps):
            total += here
            here = np.bincount(target, here[source] * onward, len(here)).astype(np.float64)
        return np.bincount(self.outcome, total[self.state] * chance).astype(np.float64)


def _count_moves(log: Log) -> pl.DataFrame:
    columns = {
        "s": log.state,
        "a": log.action,
        "next_s": log.next_state,
        "m": log.monitor_state,
        "b": log.monitor_action,
        "next_m": log.next_monitor_state,
        "ends": log.terminated,
    }
    steps = pl.LazyFrame(columns | {"r": log.reward, "c": log.monitor_reward, "first": log.begins_episode})
    shown = pl.col("r").fill_nan(None)
    sums = steps.group_by(*columns).agg(
        count=pl.len().cast(pl.Int64),
        shown=shown.count().cast(pl.Int64),
        total=shown.sum(),
        cost=pl.mean("c"),
        starts=pl.sum("first"),
    )
    return sums.sort(*columns).collect(engine="streaming")


def _with_outcomes(moves: pl.DataFrame) -> pl.DataFrame:
    """An ending that the monitor forced, as a flat battery does, is no new outcome of the environment."""
    ends = pl.col("ends")
    forced = (ends.all() & (pl.sum("count") >= _SURE_ENDINGS)).over(_MONITOR_MOVE) & ~ends.all().over(_MOVE)
    moves = moves.with_columns(env_ends=ends & ~forced)
    return moves.with_columns(outcome=pl.struct(*_MOVE, "env_ends").rank("dense").cast(pl.Int64) - 1)


def _distinct_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of an (n, 2) array in order, and each row's number among them."""
    width = int(pairs[:, 1].max()) + 1
    keys, numbers = np.unique(pairs[:, 0].astype(np.int64) * width + pairs[:, 1], return_inverse=True)
    return np.column_stack(np.divmod(keys, width)), numbers
