"""The report on a folder of results: what goes on its page, section by section."""

import math
import re
from pathlib import Path

import polars as pl

from monmdp.analysis.comparison import aggregate_panels, compare_panels, tally
from monmdp.analysis.curves import LABELS, draw_curves
from monmdp.analysis.maps import MapPanel, map_panels
from monmdp.analysis.page import Page
from monmdp.analysis.panels import Panel, contenders_of, panels_of
from monmdp.analysis.pictures import MAX_DRAWN_CELLS, MAX_DRAWN_PANELS, draw_maps
from monmdp.analysis.statistics import RESAMPLES
from monmdp.analysis.summaries import interval, share, summary_of
from monmdp.analysis.tables import TextTable
from monmdp.analysis.text import MISSING, counted, number
from monmdp.experiments import Cell, Results
from monmdp.support.options import Discount, checked

_PANELS_PER_FIGURE = 48
_MOST_CURVES = 144
_MOST_MAPS = 72
_MOST_PAIRS = 20_000
_MOST_COLUMNS = 8
_OWN_FILE = re.compile(
    r"(curves|goal-visits|hidden-visits|map|summary|settle-step|final-return|regret|wins|tests|iqm|contenders)"
    r"(-\d+)?\.(png|pdf|svg|csv|md|tex)"
)
_NAMES = {
    "settle_step": "Settle step",
    "final_return": "Final return",
    "regret": "Regret",
    "settle_share": "Settle step / run length",
    "final_gap": "Final gap to optimum",
    "regret_per_step": "Regret per step",
}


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
    _summary(page, panels)
    _side_by_side(page, panels, contenders)
    _wins(page, panels)
    _across(page, panels)
    _visits(page, panels, contenders, smoothing)
    _maps(page, panels)
    _contenders(page, panels)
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


def _summary(page: Page, panels: list[Panel]) -> None:
    page.section(
        "Summary",
        "Means over seeds ± 95% t intervals, at the end of training. A run reaches the optimum at its first "
        "checkpoint within 0.02 × max(1, |optimum|) of it, and settles when it stays there. Reached and "
        "Settled count the runs that do; the others enter the mean step at their full length.",
    )
    headings = ["Environment", "Monitor", "Agent", "Seeds", "Optimum", "Final return"]
    headings += ["Reached", "Reach step", "Settled", "Settle step", "Regret", "Monitoring cost"]
    rows = [
        [
            *(panel.env, panel.monitor, entry.contender, entry.seeds),
            *(number(panel.problem.optimal_return), interval(entry, panel.judged_by)),
            *(share(entry, "reached"), interval(entry, "reach_step"), share(entry, "settled")),
            *(interval(entry, score) for score in ("settle_step", "regret", "monitoring_cost")),
        ]
        for panel in panels
        for entry in panel.entries
    ]
    page.table("summary", TextTable(headings, rows, names=3), summary_of(panels))


def _side_by_side(page: Page, panels: list[Panel], contenders: list[str]) -> None:
    if not 2 <= len(contenders) <= _MOST_COLUMNS:
        return
    page.paragraph("For a paper, one measure at a time with a column for each contender:")
    for measure in ("settle_step", "final_return", "regret"):
        rows = []
        for panel in panels:
            cells = dict.fromkeys(contenders, MISSING)
            for entry in panel.entries:
                text = interval(entry, panel.judged_by if measure == "final_return" else measure)
                if measure == "settle_step" and (entry.scores["settled"] == 0).any():
                    text += f" ({share(entry, 'settled')} settled)"
                if len(entry.cell.seeds) < entry.cell.planned_seeds:
                    text += f" (seeds: {entry.seeds})"
                cells[entry.contender] = text
            rows.append([panel.env, panel.monitor, *cells.values()])
        table = TextTable(["Environment", "Monitor", *contenders], rows, names=2)
        page.rearranged(measure.replace("_", "-"), table)


def _wins(page: Page, panels: list[Panel]) -> None:
    pairs = sum(math.comb(len(panel.entries), 2) for panel in panels)
    if pairs > _MOST_PAIRS:
        page.paragraph(f"Wins and losses of {pairs:,} pairs are left out; compare gives them.", True)
        return
    tests = compare_panels(panels)
    if tests.is_empty():
        return
    page.section(
        "Wins and losses",
        "The problems on which the contender beats its rival, by a two-sided Mann–Whitney test at 5%, with "
        "Holm's correction over all problems and pairs of one measure. A tie means that no difference "
        "was shown.",
    )
    counts = tally(tests)
    rows = [[_NAMES[measure], *map(str, rest)] for measure, *rest in counts.iter_rows()]
    page.table(
        "wins", TextTable(["Measure", "Contender", "Rival", "Wins", "Ties", "Losses"], rows, 3), counts
    )
    page.data("tests", tests, "Each test, with its p-value")


def _across(page: Page, panels: list[Panel]) -> None:
    if len(panels) < 2 or not any(panel.exact for panel in panels):
        return
    page.section(
        "Across problems",
        "Interquartile means of all runs on the problems that every contender ran, with 95% intervals from "
        f"{RESAMPLES:,} bootstrap samples of the seeds within each problem. Less is better. Gap and regret "
        "are divided by max(1, |optimum|).",
    )
    pooled = aggregate_panels(panels)
    if pooled.is_empty():
        page.paragraph("No problem was run by every contender, so there is nothing to pool.", True)
        return
    rows: dict[str, list[str]] = {}
    for _, name, problems, runs, middle, low, high in pooled.iter_rows():
        bounds = "" if low is None else f" [{number(low)}, {number(high)}]"
        rows.setdefault(name, [name, str(problems), f"{runs:,}"]).append(number(middle) + bounds)
    measures = [_NAMES[measure] for measure in pooled["measure"].unique(maintain_order=True)]
    page.table("iqm", TextTable(["Contender", "Problems", "Runs", *measures], list(rows.values()), 1), pooled)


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


def _contenders(page: Page, panels: list[Panel]) -> None:
    page.section(
        "Contenders",
        "Agents that differ only in options tuned to the problem count as one contender. These are the names "
        "behind each, with the options in force.",
    )
    named = [
        (
            entry.contender,
            entry.cell.agent,
            ", ".join(f"{k}={v}" for k, v in entry.cell.options.items()) or MISSING,
        )
        for panel in panels
        for entry in panel.entries
    ]
    frame = pl.DataFrame(named, schema=["contender", "agent", "options"], orient="row")
    frame = frame.group_by(frame.columns).len("problems").sort(frame.columns)
    rows = [list(map(str, row)) for row in frame.iter_rows()]
    page.table("contenders", TextTable(["Contender", "As named", "Options", "Problems"], rows, 3), frame)
