"""What the store keeps of a problem: enough to draw and judge results without its files."""

import base64
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monmdp.model import Layout
from monmdp.model.validation import Labels
from monmdp.support.arrays import Bools

_SPACES = ("states", "actions", "monitor_states", "monitor_actions")


@dataclass(frozen=True, eq=False)
class ProblemSummary:
    """A problem's labels, map and optimum.

    Attributes:
        optimal_return: NaN for a problem without tables.
        button: the environment's (state, action) numbers that work the monitor's switch, if it has one.
        optimal_policy: (joint states, joint actions), true for the minimax-optimal actions.
    """

    optimal_return: float
    gamma: float
    layout: Layout | None
    states: Labels
    actions: Labels
    monitor_states: Labels
    monitor_actions: Labels
    button: tuple[int, int] | None
    optimal_policy: Bools | None

    @property
    def shape(self) -> tuple[int, int]:
        """(joint states, joint actions)."""
        return len(self.states) * len(self.monitor_states), len(self.actions) * len(self.monitor_actions)

    def to_json(self) -> dict[str, Any]:
        policy = self.optimal_policy
        return {
            "optimal_return": None if math.isnan(self.optimal_return) else self.optimal_return,
            "gamma": self.gamma,
            "layout": self.layout and {"rows": list(self.layout.rows), "arrows": self.layout.arrows},
            **{space: _labels_to_json(getattr(self, space)) for space in _SPACES},
            "button": self.button and [int(number) for number in self.button],
            "optimal_policy": None if policy is None else base64.b64encode(np.packbits(policy).data).decode(),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ProblemSummary":
        s, a, m, b = (_labels_from_json(data[space]) for space in _SPACES)
        policy, layout = data["optimal_policy"], data["layout"]
        if policy is not None:
            bits = np.unpackbits(np.frombuffer(base64.b64decode(policy), np.uint8)).view(bool)
            policy = bits[: len(s) * len(m) * len(a) * len(b)].reshape(len(s) * len(m), -1)
        return cls(
            math.nan if data["optimal_return"] is None else data["optimal_return"],
            data["gamma"],
            layout and Layout(tuple(layout["rows"]), layout["arrows"]),
            s,
            a,
            m,
            b,
            data["button"] and tuple(data["button"]),
            policy,
        )


def _labels_to_json(labels: Labels) -> Any:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    return [_plain(label) for label in labels]


def _plain(label: object) -> object:
    if isinstance(label, tuple):
        return [_plain(part) for part in label]
    label = label.item() if isinstance(label, np.generic) else label
    return label if type(label) in (str, int, float, bool) else str(label)


def _labels_from_json(data: Any) -> Sequence[Hashable]:
    if isinstance(data, dict):
        return range(*data["range"])
    return tuple(_labels_from_json(label) if isinstance(label, list) else label for label in data)
