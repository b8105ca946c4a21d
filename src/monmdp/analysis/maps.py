"""A policy laid out for reading: on its map, one panel for each monitor state, or as a table."""

from dataclasses import dataclass
from textwrap import wrap

import numpy as np

from monmdp.analysis.text import aligned, counted, number, printable
from monmdp.exact import Solution
from monmdp.model import Layout
from monmdp.model.validation import Labels
from monmdp.support.arrays import Bools, Floats, Ints

HIDDEN, WALL = "?", "#"
_MOST_ROWS = 1000


@dataclass(frozen=True)
class MapPanel:
    """What a policy does in one monitor state.

    Attributes:
        caption: a line for the monitor state, and one for the monitor action if all cells agree on it.
        moves: (S, A) true for the environment actions taken.
        monitor_action: (S,) the monitor action that goes with them, or −1 where there is none to mark.
        visits: (S,) training steps taken from each cell, if known.
    """

    caption: list[str]
    moves: Bools
    monitor_action: Ints
    visits: Floats | None


def map_panels(
    policy: Bools, monitor_states: Labels, monitor_actions: Labels, visits: Floats | None = None
) -> list[MapPanel]:
    """The panels of a (joint states, joint actions) policy, without the monitor states where it is empty.

    Of tied monitor actions a cell has the first, with the moves that go with that one, so that whatever
    is read off the map is an action of the policy. `visits` is (joint states,).
    """
    count = len(monitor_states)
    table = policy.reshape(len(policy) // count, count, -1, len(monitor_actions))
    panels = []
    for m in np.flatnonzero(table.any(axis=(0, 2, 3))).tolist():
        first = table[:, m].any(axis=1).argmax(axis=1)
        moves = table[np.arange(len(table)), m, :, first]
        acts = moves.any(axis=1)
        uniform = np.ptp(first[acts]) == 0
        parts = [f"monitor state {monitor_states[m]}"] * (count > 1)
        parts += [f"monitor action {monitor_actions[first[acts][0]]}"] * int(uniform and table.shape[3] > 1)
        marks = np.where(acts & ~uniform, first, -1)
        panels.append(MapPanel(parts, moves, marks, None if visits is None else visits[m::count]))
    return panels


def optimal_actions(solution: Solution) -> Bools:
    """(joint states, joint actions): the minimax-optimal ones, in the states that can be acted in."""
    return (solution.policy > 0) & solution.acted_in[:, None]


def optimal_panels(solution: Solution) -> list[MapPanel]:
    monitor = solution.problem.monitor
    return map_panels(optimal_actions(solution), monitor.states, monitor.actions)


def map_key(
    layout: Layout, panels: list[MapPanel], monitor_actions: Labels, button: tuple[int, int] | None
) -> list[str]:
    """What the marks on these panels mean, beyond the moves."""
    key = []
    if any(HIDDEN in row for row in layout.rows):
        key.append("? hidden cell")
    if button is not None:
        key.append(f"B button, pressed by {layout.arrows[button[1]]}")
    if "~" in layout.arrows and any(panel.moves[:, layout.arrows.index("~")].any() for panel in panels):
        key.append("~ water")
    if used := sorted({b for panel in panels for b in np.unique(panel.monitor_action).tolist()} - {-1}):
        named = [f"{b} = {printable(monitor_actions[b])}" for b in used if str(monitor_actions[b]) != str(b)]
        key.append("number: monitor action" + f" ({', '.join(named)})" * bool(named))
    return key


def policy_text(solution: Solution, width: int = 80) -> str:
    """The minimax-optimal policy on its map, with panels side by side up to `width`; or else as a table."""
    layout, monitor = solution.problem.env.layout, solution.problem.monitor
    if layout is None:
        return policy_table(solution, _MOST_ROWS)
    panels = optimal_panels(solution)
    blocks = [_panel_lines(layout, panel, monitor.button) for panel in panels]
    across = max(1, (width + 4) // (max(len(line) for block in blocks for line in block) + 4))
    lines = []
    for first in range(0, len(blocks), across):
        rows = [[f"{line}  " for line in row] for row in zip(*blocks[first : first + across], strict=True)]
        lines += [*(line for line in aligned(rows) if line), ""]
    key = [
        "Each cell: its symbol, then the best actions",
        *map_key(layout, panels, monitor.actions, monitor.button),
    ]
    return "\n".join([*lines, *wrap("; ".join(key) + ".", width)])


def _panel_lines(layout: Layout, panel: MapPanel, button: tuple[int, int] | None) -> list[str]:
    symbols, columns = list("".join(layout.rows)), len(layout.rows[0])
    if button is not None:
        symbols[button[0]] = symbols[button[0]].strip(".") + "B"
    cells = [
        (" " if symbol == "." and any(moves) else symbol)
        + "".join(arrow for arrow, taken in zip(layout.arrows, moves, strict=True) if taken)
        + str(b) * (b >= 0)
        for symbol, moves, b in zip(symbols, panel.moves.tolist(), panel.monitor_action.tolist(), strict=True)
    ]
    return [
        printable(", ".join(panel.caption)),
        *aligned([cells[i : i + columns] for i in range(0, len(cells), columns)]),
    ]


def policy_table(solution: Solution, most_rows: int) -> str:
    """A row for each joint state that can be acted in, with its best actions and its value."""
    env, monitor = solution.problem.env, solution.problem.monitor
    best, states = optimal_actions(solution), np.flatnonzero(solution.acted_in)
    rows = [["state", "monitor state", "action", "monitor action", "value"]]
    for x in states[:most_rows].tolist():
        s, m = divmod(x, len(monitor.states))
        table = best[x].reshape(len(env.actions), -1)
        b = table.any(axis=0).argmax()
        moves = [str(env.actions[a]) for a in np.flatnonzero(table[:, b]).tolist()]
        choice = " or ".join(moves[:5] + ["…"] * (len(moves) > 5))
        row = (env.states[s], monitor.states[m], choice, monitor.actions[b], number(solution.values.v[x]))
        rows.append([printable(cell) for cell in row])
    telling = (True, len(monitor.states) > 1, True, len(monitor.actions) > 1, True)
    lines = aligned([[cell for cell, kept in zip(row, telling, strict=True) if kept] for row in rows])
    if len(states) > most_rows:
        lines.append(
            f"… and {counted(len(states) - most_rows, 'more state')}; `Solution.policy` has them all."
        )
    return "\n".join(lines)
