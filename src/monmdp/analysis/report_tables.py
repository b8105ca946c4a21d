"""The sections of the report that hold tables."""

import math

import polars as pl

from monmdp.analysis.comparison import aggregate_panels, compare_panels, tally
from monmdp.analysis.page import Page
from monmdp.analysis.panels import Panel
from monmdp.analysis.statistics import RESAMPLES
from monmdp.analysis.summaries import interval, share, summary_of
from monmdp.analysis.tables import TextTable
from monmdp.analysis.text import MISSING, number

_MOST_PAIRS = 20_000
_MOST_COLUMNS = 8
_NAMES = {
    "settle_step": "Settle step",
    "final_return": "Final return",
    "regret": "Regret",
    "settle_share": "Settle step / run length",
    "final_gap": "Final gap to optimum",
    "regret_per_step": "Regret per step",
}


def add_summary(page: Page, panels: list[Panel]) -> None:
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


def add_side_by_side(page: Page, panels: list[Panel], contenders: list[str]) -> None:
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


def add_wins(page: Page, panels: list[Panel]) -> None:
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


def add_across(page: Page, panels: list[Panel]) -> None:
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


def add_contenders(page: Page, panels: list[Panel]) -> None:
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
