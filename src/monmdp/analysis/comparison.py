"""Contenders against each other: on each problem, and pooled across problems."""

import itertools
from collections.abc import Callable

import numpy as np
import polars as pl

from monmdp.analysis.panels import Entry, Panel, contenders_of, panels_of, places
from monmdp.analysis.statistics import LEVEL, holm, interquartile_mean, rank_test, stratified_interval
from monmdp.experiments import Results
from monmdp.support.arrays import Floats

#: What is tested, with the sign that makes more better.
TESTED = {"settle_step": -1, "final_return": 1, "regret": -1}
_DIGITS = 9


def _per_unit(entry: Entry, amount: Floats) -> Floats:
    return amount / max(1.0, abs(entry.cell.problem.optimal_return))


#: Scores without units, which can be pooled across problems. Less is better in each.
POOLED: dict[str, Callable[[Entry], Floats]] = {
    "settle_share": lambda e: e.scores["settle_step"] / e.cell.step[-1],
    "final_gap": lambda e: _per_unit(e, e.cell.problem.optimal_return - e.scores["worst_case_return"]),
    "regret_per_step": lambda e: _per_unit(e, e.scores["regret"] / e.cell.step[-1]),
}


def compare(results: Results) -> pl.DataFrame:
    """A rank test for each measure, problem and pair of contenders whose runs have the same length.

    `chance_better` is the chance that a run of `contender` beats one of `rival`. `p_holm` is corrected over
    all rows of the same measure, and `outcome` is "win", "loss" or, where it is above 0.05, "tie".
    """
    return compare_panels(panels_of(results))


def compare_panels(panels: list[Panel]) -> pl.DataFrame:
    order = places(contenders_of(panels))
    rows = []
    for measure, sign in TESTED.items():
        tests = []
        for panel in panels:
            score = panel.judged_by if measure == "final_return" else measure
            entries = [entry for entry in panel.entries if not np.isnan(entry.scores[score]).all()]
            for a, b in itertools.combinations(sorted(entries, key=lambda e: order[e.contender]), 2):
                if a.cell.step[-1] == b.cell.step[-1]:
                    samples = _without_noise(sign * a.scores[score], sign * b.scores[score])
                    tests.append((panel.env, panel.monitor, a.contender, b.contender, *rank_test(*samples)))
        for test, p in zip(tests, holm(np.array([test[-1] for test in tests])).tolist(), strict=True):
            rows.append((measure, *test, p, "tie" if p > LEVEL else "win" if test[-2] > 0.5 else "loss"))
    names = dict.fromkeys(("measure", "env", "monitor", "contender", "rival"), pl.String)
    numbers = dict.fromkeys(("chance_better", "p", "p_holm"), pl.Float64)
    return pl.DataFrame(rows, schema={**names, **numbers, "outcome": pl.String}, orient="row")


def _without_noise(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Ranks would take a difference in the last bits, between two equally good policies, for a real one."""
    size = float(np.abs([*first, *second]).max()) or 1.0
    return np.round(first / size, _DIGITS), np.round(second / size, _DIGITS)


def tally(comparisons: pl.DataFrame) -> pl.DataFrame:
    """From the rows of `compare`, each pair's wins, ties and losses on each measure."""
    names = {"wins": "win", "ties": "tie", "losses": "loss"}
    counts = [(pl.col("outcome") == outcome).sum().alias(name) for name, outcome in names.items()]
    return comparisons.group_by("measure", "contender", "rival", maintain_order=True).agg(counts)


def aggregate(results: Results) -> pl.DataFrame:
    """Each contender's interquartile means, with 95% intervals, over the problems that all of them ran."""
    return aggregate_panels(panels_of(results))


def aggregate_panels(panels: list[Panel]) -> pl.DataFrame:
    exact = [{e.contender: e for e in panel.entries} for panel in panels if panel.exact]
    names = list(dict.fromkeys(name for entries in exact for name in entries))
    shared = [entries for entries in exact if len(entries) == len(names)]
    rows = []
    for (measure, score), name in itertools.product(POOLED.items(), names if shared else []):
        strata = [score(entries[name]) for entries in shared]
        pooled = np.concatenate(strata)
        middle = float(interquartile_mean(pooled))
        rows.append((measure, name, len(strata), len(pooled), middle, *stratified_interval(strata)))
    schema = {"measure": pl.String, "contender": pl.String, "problems": pl.Int64, "runs": pl.Int64}
    numbers = dict.fromkeys(("iqm", "low", "high"), pl.Float64)
    return pl.DataFrame(rows, schema={**schema, **numbers}, orient="row").fill_nan(None)
