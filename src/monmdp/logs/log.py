"""Reading a log with one row for each step."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from monmdp.model.validation import Labels, Where
from monmdp.problems.tables import Table
from monmdp.support.arrays import Bools, Floats, Ints
from monmdp.support.errors import InputError
from monmdp.support.options import Number, checked

_REQUIRED = ("state", "action", "reward", "next_state")
_MONITOR = ("monitor_state", "monitor_action", "monitor_reward", "next_monitor_state")


@dataclass(frozen=True)
class Log:
    """Logged steps, in order. Each array has one entry for each step, and holds numbers, not labels.

    Attributes:
        states, actions, monitor_states, monitor_actions: the labels; None where the log lacks the column.
        reward: NaN where it was hidden.
        where: names a step's place in its file.
    """

    path: Path
    states: Labels
    actions: Labels
    monitor_states: Labels | None
    monitor_actions: Labels | None
    state: Ints
    action: Ints
    next_state: Ints
    monitor_state: Ints
    monitor_action: Ints
    next_monitor_state: Ints
    reward: Floats
    monitor_reward: Floats
    terminated: Bools
    where: Where

    def __len__(self) -> int:
        return len(self.state)

    def __repr__(self) -> str:
        return f"Log({len(self):,} steps, {len(self.states)} states, {len(self.actions)} actions)"

    @property
    def begins_episode(self) -> Bools:
        """The first step, each after an ending, and each that does not go on from the step before it."""
        jumps = (self.state[1:] != self.next_state[:-1]) | (
            self.monitor_state[1:] != self.next_monitor_state[:-1]
        )
        return np.concatenate([[True], self.terminated[:-1] | jumps])

    def upper_bound(self, r_min: float, r_max: float | None) -> float:
        """`r_max`, checked, or by default the largest reward in the log."""
        if r_max is None:
            r_max = float(np.fmax.reduce(self.reward))
            if np.isnan(r_max):
                raise InputError(f"{self.path}: every reward is blank, so r_max must be given")
            return max(r_min, r_max)
        if (bound := checked("r_max", r_max, Number)) < r_min:
            raise InputError(f"r_min={r_min:g} is above r_max={bound:g}")
        return float(bound)


def read_log(path: str | PathLike[str]) -> Log:
    """The log in a CSV or Parquet file."""
    table = Table(Path(path), _REQUIRED, ("terminated", "reward_observed", *_MONITOR))
    if ("monitor_state" in table) != ("next_monitor_state" in table):
        raise InputError(f"{path}: a log has both monitor_state and next_monitor_state, or neither")
    ends, zeros = table.flags("terminated"), np.broadcast_to(np.int32(0), len(table))
    states, state, next_state = table.moves(ends)
    actions, (action,) = table.labels("action")
    monitor_states, m, next_m = (
        table.moves(ends, "monitor_") if "monitor_state" in table else (None, zeros, zeros)
    )
    monitor_actions, (b,) = table.labels("monitor_action") if "monitor_action" in table else (None, [zeros])
    for labels in (states, actions, monitor_states, monitor_actions):
        _refuse_two_spellings(labels or (), path)
    reward = table.numbers("reward", may_be_blank=True)
    if "reward_observed" in table:  # as in the Gymnasium view's `info`, beside a stand-in of 0
        reward[~table.flags("reward_observed")] = np.nan
    return Log(
        table.path,
        *(states, actions, monitor_states, monitor_actions),
        *(state, action, next_state, m, b, next_m),
        reward=reward,
        monitor_reward=table.numbers("monitor_reward") if "monitor_reward" in table else np.zeros(len(table)),
        terminated=ends,
        where=table.where,
    )


def _refuse_two_spellings(labels: Labels, path: object) -> None:
    """In a log nothing else would notice that 'Water' and 'water' had split their steps between them."""
    first: dict[str, Hashable] = {}
    for label in labels:
        if isinstance(label, str) and re.search(r"[^\W\d_]{3}", label):
            usual = label in (label.lower(), label.upper(), label.title(), label.capitalize())
            bare = unicodedata.normalize("NFKC", label.lower() if usual else label).rstrip(".")
            other = first.setdefault("".join(filter(str.isprintable, " ".join(bare.split()))), label)
            if other != label:
                raise InputError(f"{path}: are '{other}' and '{label}' the same? Spell them alike, or apart")
