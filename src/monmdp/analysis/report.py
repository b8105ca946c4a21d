"""The report on a folder of results: the order of its sections, and those that hold figures."""

import re
from pathlib import Path

from monmdp.analysis.curves import LABELS, draw_curves
from monmdp.analysis.maps import MapPanel, map_panels
from monmdp.analysis.page import Page
from monmdp.analysis.panels import Panel, contenders_of, panels_of
from monmdp.analysis.pictures import MAX_DRAWN_CELLS, MAX_DRAWN_PANELS, draw_maps
from monmdp.analysis.report_tables import add_across, add_contenders, add_side_by_side, add_summary, add_wins
from monmdp.analysis.text import counted
from monmdp.experiments import Cell, Results
from monmdp.support.options import Discount, checked

_PANELS_PER_FIGURE = 48
_MOST_CURVES = 144
_MOST_MAPS = 72
_OWN_FILE = re.compile(
    r"(curves|goal-visits|hidden-visits|map|summary|settle-step|final-return|regret|wins|tests|iqm|contenders)"
    r"(-\d+)?\.(png|pdf|svg|csv|md|tex)"
)


def write_report(results: Results, smoothing: float = 0.0) -> Path:
    """Write `report/index.html` in the results' folder, with its figures and tables beside it.

    `smoothing` applies to the drawn curves alone. Returns the path of the page.
    """
    smoothing, panels = checked("smoothing", smoothing, Discount), panels_of(results)
    runs = sum(len(cell.seeds) for cell in results.cells)
    folder = results.folder / "report"
    page = Page(folder, f"Results: {results.folder.resolve().name}")
    for path in folder.iterdir():  # or a figure of results that are gone would pass for a current one
        if _OWN_FILE.fullmatch(path.name):
            path.unlink(missing_ok=True)
    contenders = contenders_of(panels)
    problems = counted(len(panels), "problem")
    page.paragraph(f"{counted(runs, 'run')} of {counted(len(contenders), 'contender')} on {problems}.")
    if results.missing:
        page.paragraph(
            f"Missing: {counted(results.missing, 'planned run')}. Each panel and row has its count.", True
        )
    _curves(page, panels, contenders, smoothing)
    add_summary(page, panels)
    add_side_by_side(page, panels, contenders)
    add_wins(page, panels)
    add_across(page, panels)
    _visits(page, panels, contenders, smoothing)
    _maps(page, panels)
    add_contenders(page, panels)
    return page.write()


def _figures(
    page: Page, stem: str, panels: list[Panel], measure: str, contenders: list[str], smoothing: float
) -> None:
    for place, first in enumerate(range(0, min(len(panels), _MOST_CURVES), _PANELS_PER_FIGURE)):
        figure = draw_curves(panels[first : first + _PANELS_PER_FIGURE], measure, contenders, smoothing)
        page.figure(
            f"{stem}-{place + 1}" if place else stem, figure, f"{LABELS[measure]} against training steps"
        )
    if len(panels) > _MOST_CURVES:
        page.paragraph(f"Only the first {_MOST_CURVES} problems are drawn; plot_curves draws any.", True)


def _curves(page: Page, panels: list[Panel], contenders: list[str], smoothing: float) -> None:
    page.section(
        "Learning curves",
        "The return of the recommended policy, with never-observable rewards at their worst: means over "
        "seeds with 95% t bands (none for one seed). The dashed line is the exact minimax optimum. An axis "
        "marked in powers of ten is linear around 0 and logarithmic below."
        + " A problem with no tables has its sampled test return, and no optimum."
        * any(not panel.exact for panel in panels),
    )
    _figures(page, "curves", panels, "return", contenders, smoothing)


def _visits(page: Page, panels: list[Panel], contenders: list[str], smoothing: float) -> None:
    unsolvable = [p for p in panels if any((e.cell.curves("hidden_visits") > 0).any() for e in p.entries)]
    if unsolvable:
        page.section(
            "Goal and hidden visits",
            "Where some rewards can never be seen: how many steps of a test episode pay the largest "
            "reward, and how many have a never-observable outcome.",
        )
        _figures(page, "goal-visits", unsolvable, "goal_visits", contenders, smoothing)
        _figures(page, "hidden-visits", unsolvable, "hidden_visits", contenders, smoothing)


def _maps(page: Page, panels: list[Panel]) -> None:
    mapped = [(panel, layout) for panel in panels if (layout := panel.problem.layout) is not None]
    if not mapped:
        return
    page.section(
        "Policies and visits",
        "The minimax-optimal policy, and for each contender the actions that most seeds recommend at "
        "the end, over its mean visits in training. Several arrows are a tie. Unvisited states are empty.",
    )
    drawn, room = 0, 2 * MAX_DRAWN_CELLS
    for panel, layout in mapped[:_MOST_MAPS]:
        problem, entries = panel.problem, panel.entries
        count = (len(entries) + 1) * len(problem.monitor_states)
        cells = count * len(problem.states)
        if count > MAX_DRAWN_PANELS or cells > min(room, MAX_DRAWN_CELLS):
            continue
        drawn, room = drawn + 1, room - cells
        policies = [(entry.contender, _usual_policy(entry.cell)) for entry in entries]
        if problem.optimal_policy is not None:
            best = map_panels(problem.optimal_policy, problem.monitor_states, problem.monitor_actions)
            policies.insert(0, ("minimax optimum", best))
        figure = draw_maps(layout, policies, problem.monitor_actions, problem.button)
        page.subheading(panel.title)
        page.figure(f"map-{drawn}", figure, f"Policies and visits on {panel.title}", vector="svg")
    if drawn < len(mapped):
        page.paragraph(
            f"Left out for their size or number: the maps of {counted(len(mapped) - drawn, 'problem')}.", True
        )


def _usual_policy(cell: Cell) -> list[MapPanel]:
    votes, visits = cell.policies().sum(axis=0), cell.visits().sum(axis=2).mean(axis=0)
    usual = (votes == votes.max(axis=1, keepdims=True)) & (visits > 0)[:, None]
    return map_panels(usual, cell.problem.monitor_states, cell.problem.monitor_actions, visits)
