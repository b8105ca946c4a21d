"""Results arranged for comparison: by problem, and within a problem by contender."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monmdp.experiments import Cell, ProblemSummary, Results
from monmdp.support.arrays import Floats
from monmdp.support.errors import InputError
from monmdp.support.names import parse_name
from monmdp.training import reach_and_settle, target_return


@dataclass(frozen=True)
class Entry:
    """One contender's runs on one problem."""

    contender: str
    cell: Cell

    @property
    def seeds(self) -> str:
        """How many runs there are, and how many were planned if that is more."""
        done, planned = len(self.cell.seeds), self.cell.planned_seeds
        return f"{done} of {planned}" if done < planned else str(done)

    @cached_property
    def scores(self) -> dict[str, Floats]:
        """(seeds,) for each summary of a run; NaN for those that need an optimum which is not known."""
        cell, optimum = self.cell, self.cell.problem.optimal_return
        worst, true, regret, paid = cell.read("worst_case_return", "test_return", "regret", "monitor_reward")
        good, (reach, settle) = worst >= target_return(optimum), reach_and_settle(cell.step, worst, optimum)
        exact = np.full(len(worst), math.nan if math.isnan(optimum) else 1.0)
        return {
            "test_return": true[:, -1].copy(),
            "worst_case_return": worst[:, -1].copy(),
            "reached": exact * good.any(axis=1),
            "settled": exact * good[:, -1],
            "reach_step": exact * reach,
            "settle_step": exact * settle,
            "regret": regret[:, -1].copy(),
            "monitoring_cost": -paid[:, -1],
        }


@dataclass(frozen=True)
class Panel:
    """One problem, with every contender that was run on it."""

    env: str
    monitor: str
    problem: ProblemSummary
    entries: list[Entry]

    @property
    def title(self) -> str:
        return f"{self.env} × {self.monitor}"

    @property
    def exact(self) -> bool:
        return not np.isnan(self.problem.optimal_return)

    @property
    def judged_by(self) -> str:
        """The return that the optimum refers to, or the sampled one where there is no optimum."""
        return "worst_case_return" if self.exact else "test_return"


def panels_of(results: Results) -> list[Panel]:
    """By environment and then by monitor, each in the order of its first appearance."""
    envs = places(cell.env for cell in results.cells)
    monitors = places(cell.monitor for cell in results.cells)
    grouped: defaultdict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in sorted(results.cells, key=lambda cell: (envs[cell.env], monitors[cell.monitor])):
        grouped[cell.env, cell.monitor].append(cell)
    labels = contender_names([[cell.agent for cell in cells] for cells in grouped.values()])
    return [
        Panel(env, monitor, cells[0].problem, list(map(Entry, names, cells)))
        for ((env, monitor), cells), names in zip(grouped.items(), labels, strict=True)
    ]


def places(names: Iterable[str]) -> dict[str, int]:
    """Each distinct name with its number, in the order of first appearance."""
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def contenders_of(panels: Iterable[Panel]) -> list[str]:
    return list(dict.fromkeys(entry.contender for panel in panels for entry in panel.entries))


def contender_names(agents: list[list[str]]) -> list[list[str]]:
    """For each problem's agents, the names under which they are compared across problems.

    An option that only changes from problem to problem is tuning, and is dropped. One that tells two agents
    apart on any one problem is kept everywhere, and so is `known_monitor`, which changes what is known.
    """
    parsed = [[_split(name) for name in names] for names in agents]
    telling: defaultdict[str, set[str]] = defaultdict(lambda: {"known_monitor"})
    for problem in parsed:
        first: dict[str, dict[str, str]] = {}
        for algorithm, options in problem:
            differing = first.setdefault(algorithm, options).items() ^ options.items()
            telling[algorithm] |= {key for key, _ in differing}

    def label(algorithm: str, options: dict[str, str]) -> str:
        kept = ",".join(f"{key}={options[key]}" for key in sorted(telling[algorithm] & options.keys()))
        return f"{algorithm}:{kept}" if kept else algorithm

    return [_distinct([label(*agent) for agent in problem]) for problem in parsed]


def _split(name: str) -> tuple[str, dict[str, str]]:
    try:
        parsed = parse_name(name)
    except InputError:  # a class given from Python may be called anything
        return name, {}
    return ":".join(filter(None, (parsed.head, parsed.member))), parsed.options


def _distinct(names: list[str]) -> list[str]:
    """Primes for one agent that was named twice, with its options in another order."""
    result: dict[str, None] = {}
    for name in names:
        while name in result:
            name += "′"
        result[name] = None
    return list(result)
