"""The monitor: how it responds to a step, in each of a few cases of what the environment did."""

import copy
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from monmdp.model import validation
from monmdp.model.environment import Outcomes
from monmdp.model.validation import Labels
from monmdp.support.arrays import Floats, Ints, frozen, offsets_of
from monmdp.support.errors import InputError
from monmdp.support.limits import MAX_MONITOR_ROWS, require_at_most


class Response(NamedTuple):
    """One thing that a monitor may do on a step. `observe` is its chance of showing the reward."""

    next_state: Any = 0
    probability: Any = 1.0
    reward: Any = 0.0
    observe: Any = 1.0
    terminated: Any = False


def _one_case(outcomes: Outcomes) -> int:
    return 0


class Monitor:
    """A finite monitor as a validated sparse table.

    A monitor may depend on the environment's state, action and outcome. It does so through `classify`,
    which sorts outcomes into cases, so a switch at one place needs two small tables, not one per place.

    Attributes:
        states, actions: the labels, in the order of their numbers.
        responses: read-only columns, sorted by row.
        offsets: (cases·M·B + 1,); row (case·M + m)·B + b has the responses from `offsets[row]` to the next.
        start: (M,) probabilities.
        sees_hidden: whether it can show the outcomes that the environment marks as hidden.
        button: the environment's (state, action) that works its switch, if it has one, for drawing.
    """

    def __init__(
        self,
        states: int | Labels,
        actions: int | Labels,
        respond: Callable[[int, int, int], Iterable[Response]],
        *,
        start: Any = 0,
        cases: int = 1,
        classify: Callable[[Outcomes], Any] = _one_case,
        sees_hidden: bool = False,
        button: tuple[int, int] | None = None,
    ) -> None:
        """`respond(case, m, b)` lists the responses; `classify` maps columns of outcomes to their cases."""
        self.states = validation.labels_of(states, "monitor state")
        self.actions = validation.labels_of(actions, "monitor action")
        self.cases, self.classify, self.sees_hidden, self.button = cases, classify, sees_hidden, button
        count = cases * len(self.states) * len(self.actions)
        require_at_most(count, MAX_MONITOR_ROWS, "monitor rows")
        self.start: Floats = frozen(validation.start_distribution(start, len(self.states)), np.float64)
        listed: list[Response] = []
        rows: list[int] = []
        situations = itertools.product(range(cases), range(len(self.states)), range(len(self.actions)))
        for number, situation in enumerate(situations):
            found = list(respond(*situation))
            if not found:
                raise InputError(f"{self._name_row(number)} has no outcomes")
            listed += found
            rows += [number] * len(found)
            require_at_most(len(listed), MAX_MONITOR_ROWS, "monitor rows")
        table = self._checked(Response(*zip(*listed, strict=True)), np.array(rows))
        possible = table.probability > 0
        self.responses = Response(*(frozen(column[possible], column.dtype) for column in table))
        self.offsets: Ints = frozen(offsets_of(np.array(rows)[possible], count), np.int64)

    def __repr__(self) -> str:
        return f"Monitor({len(self.states)} states, {len(self.actions)} actions)"

    def as_oracle(self) -> "Monitor":
        """The same monitor with every reward shown and every cost kept."""
        oracle = copy.copy(self)
        always = frozen(np.ones_like(self.responses.observe), np.float64)
        oracle.responses, oracle.sees_hidden = self.responses._replace(observe=always), True
        return oracle

    def row_means(self, values: Floats) -> Floats:
        """(cases, M·B): the expectation in each row of a quantity given for each response."""
        return np.add.reduceat(self.responses.probability * values, self.offsets[:-1]).reshape(self.cases, -1)

    def _name_row(self, row: int) -> str:
        state, action = divmod(row % (len(self.states) * len(self.actions)), len(self.actions))
        return f"monitor state {self.states[state]}, action {self.actions[action]}"

    def _checked(self, raw: Response, rows: Ints) -> Response:
        def where(entry: int) -> str:
            return self._name_row(int(rows[entry]))

        chance = validation.probabilities(raw.probability, "probability", where)
        return Response(
            validation.indices(raw.next_state, len(self.states), "next state", where),
            validation.normalised(chance, rows, where, lambda _: "its outcomes"),
            validation.rewards(raw.reward, where),
            validation.probabilities(raw.observe, "observe", where),
            np.array(raw.terminated, bool),
        )
