"""One row for each problem and agent: as a data frame, and for the terminal."""

import numpy as np
import polars as pl
from rich import box
from rich.table import Table
from rich.text import Text

from monmdp.analysis.panels import Entry, Panel, panels_of
from monmdp.analysis.statistics import mean_and_margin
from monmdp.analysis.text import MISSING, counted, number, printable
from monmdp.experiments import Results

MEANS = ("test_return", "worst_case_return", "reach_step", "settle_step", "regret", "monitoring_cost")
_MOST_PROBLEMS = 100


def summary(results: Results) -> pl.DataFrame:
    """Means over seeds at the end of training, each with the half-width of its 95% interval (`…_margin`).

    `reached` and `settled` count runs. The other runs enter `reach_step` and `settle_step` at full length.
    """
    return summary_of(panels_of(results))


def summary_of(panels: list[Panel]) -> pl.DataFrame:
    schema = {
        **dict.fromkeys(("env", "monitor", "agent", "contender"), pl.String),
        **dict.fromkeys(("seeds", "planned_seeds", "steps", "reached", "settled"), pl.Int64),
        "optimal_return": pl.Float64,
        **{name + suffix: pl.Float64 for name in MEANS for suffix in ("", "_margin")},
    }
    rows = [
        (
            *(panel.env, panel.monitor, entry.cell.agent, entry.contender),
            *(len(entry.cell.seeds), entry.cell.planned_seeds, int(entry.cell.step[-1])),
            *(int(entry.scores[name].sum()) if panel.exact else None for name in ("reached", "settled")),
            panel.problem.optimal_return,
            *(float(part) for name in MEANS for part in mean_and_margin(entry.scores[name])),
        )
        for panel in panels
        for entry in panel.entries
    ]
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


def interval(entry: Entry, score: str) -> str:
    return number(*map(float, mean_and_margin(entry.scores[score])))


def share(entry: Entry, score: str) -> str:
    """How many of the runs got there."""
    flags = entry.scores[score]
    return MISSING if np.isnan(flags).all() else f"{flags.sum():.0f}/{len(flags)}"


def summary_table(results: Results) -> Table:
    """The summary for a terminal of 80 columns. Print it with `rich.print`."""
    panels = panels_of(results)
    caption = "Means over seeds ± 95% intervals. A run that never settles counts at its full length."
    if len(panels) > _MOST_PROBLEMS:
        caption += f" Not shown: {counted(len(panels) - _MOST_PROBLEMS, 'more problem')}."
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0, caption=caption, caption_justify="left")
    table.add_column("Problem and agent", overflow="fold")
    for heading in ("Final return", "Settled", "Settle step", "Regret"):
        table.add_column(heading, justify="right", no_wrap=True)
    for panel in panels[:_MOST_PROBLEMS]:
        optimum = f"optimum {number(panel.problem.optimal_return)}" if panel.exact else ""
        table.add_row(Text(printable(panel.title)), optimum, style="bold")
        for entry in panel.entries:
            short = len(entry.cell.seeds) < entry.cell.planned_seeds or not panel.exact
            table.add_row(
                Text(f"  {printable(entry.contender)}" + f" (seeds: {entry.seeds})" * short),
                interval(entry, panel.judged_by),
                share(entry, "settled"),
                interval(entry, "settle_step"),
                number(float(mean_and_margin(entry.scores["regret"])[0])),
            )
    return table
