"""Between the user's labels and an agent's joint numbers."""

from typing import Any

import numpy as np

from monmdp.model.validation import Labels, labels_of
from monmdp.support.arrays import Ints
from monmdp.support.errors import InputError, unknown
from monmdp.support.limits import require_at_most

MAX_LABELS = 5_000_000


class _Numbers:
    """Finds a label by its value, or else by its text, as when it was typed or logged."""

    def __init__(self, what: str, given: int | Labels) -> None:
        self.what, self.labels = what, labels_of(given, what)
        require_at_most(len(self.labels), MAX_LABELS, f"{what}s")
        self._by_value = {label: number for number, label in enumerate(self.labels)}
        self._by_text: dict[str, int] = {}

    def of(self, label: Any) -> int:
        try:
            return self._by_value[label]
        except (KeyError, TypeError):
            self._by_text = self._by_text or {str(own): number for own, number in self._by_value.items()}
        if str(label) not in self._by_text:
            raise unknown(self.what, label, self.labels)
        return self._by_text[str(label)]


class JointLabels:
    """States or actions. With labels for the monitor, each is a pair: (the environment's, the monitor's)."""

    def __init__(self, what: str, env: int | Labels, monitor: int | Labels | None) -> None:
        self._what, self._env = what, _Numbers(what, env)
        self._monitor = _Numbers(f"monitor {what}", 1 if monitor is None else monitor)
        self.env, self.monitor = self._env.labels, None if monitor is None else self._monitor.labels
        self.width = len(self._monitor.labels)

    def number(self, label: Any) -> int:
        if self.monitor is None:
            return self._env.of(label)
        if not isinstance(label, tuple | list) or len(label) != 2:
            raise InputError(f"expected a pair ({self._what}, monitor {self._what}), got {label!r}")
        return self._env.of(label[0]) * self.width + self._monitor.of(label[1])

    def label(self, number: int) -> Any:
        if self.monitor is None:
            return self.env[number]
        return self.env[number // self.width], self.monitor[number % self.width]

    def translate(self, env: Labels, monitor: Labels | None) -> Ints:
        """(len(env), len(monitor) or 1) the joint numbers of another set of labels, such as a log's."""
        if (monitor is None) != (self.monitor is None):
            raise InputError(f"only one of the log and the agent has monitor {self._what}s")
        outer, inner = list(map(self._env.of, env)), list(map(self._monitor.of, monitor or [0]))
        return np.add.outer(np.array(outer) * self.width, inner)
