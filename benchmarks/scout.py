"""The figures of docs/algorithms/scout.md: `python -m benchmarks.scout [compare tuned soundness ...]`.

Scout was tuned on seeds from 1000 up, and is measured here on seeds from 0.
"""

import functools
import sys
import time
import typing
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.hard_problems import FAMILIES, hard_problem
from benchmarks.harness import reference
from monmdp.agents.scout.ideas import Idea
from monmdp.exact import Solution, solve
from monmdp.problems import make_problem
from monmdp.training import Run, target_return, train

_PROBLEMS = [(row["env"], row["monitor"]) for row in reference("optima.csv")]
_GROUPS = {
    "all 72": slice(72),
    "River Swim": slice(6),
    "the other 42": slice(6, 48),
    "Bottleneck": slice(48, 72),
}
_KAPPA_BASES = (1.02, 1.05, 1.1, 1.2, 1.5)
_SETTLE, _REGRET, _OPTIMAL, _SECONDS = range(4)
_PEER = "monitored-mbie-eb:q0={q0}"


def _ends_optimal(run: Run) -> bool:
    return bool(run.measures["worst_case_return"][-1] >= target_return(run.optimal_return))


def _in_parallel(job: Callable[..., object], items: typing.Iterable[object]) -> np.ndarray:
    with ThreadPoolExecutor(2) as threads:
        return np.array(list(threads.map(job, items)))


@functools.cache
def _solution(env: str, monitor: str) -> Solution:
    return solve(make_problem(env, monitor))


@functools.cache
def _measure(agent: str, seeds: range) -> np.ndarray:
    """(problems, 4): the means of settle step, regret, ending optimal, and CPU seconds."""

    def one(problem: tuple[str, str]) -> list[float]:
        solution, name = _solution(*problem), agent.format(q0=30 if problem[0] == "river-swim" else 1)
        train(solution, name, steps=1)
        steps, began = 50_000 if problem[0] == "bottleneck" else 20_000, time.thread_time()
        runs = [train(solution, name, steps=steps, seed=seed, eval_every=20) for seed in seeds]
        seconds = (time.thread_time() - began) / len(seeds)
        rows = [(run.settle_step, run.measures["regret"][-1], _ends_optimal(run)) for run in runs]
        return [*np.mean(rows, axis=0), seconds]

    return _in_parallel(one, _PROBLEMS)


def _gains(ours: np.ndarray, theirs: np.ndarray) -> str:
    """Geometric mean and least gain in settle step and in regret; the share of our runs that end well."""
    ratios = theirs[:, :_OPTIMAL] / ours[:, :_OPTIMAL]
    cells = [f"{np.exp(np.log(column).mean()):.3g}× ({column.min():.2g}×)" for column in ratios.T]
    return f"{' | '.join(cells)} | {ours[:, _OPTIMAL].mean():.1%}"


def compare() -> None:
    ours, theirs = _measure("scout", range(30)), _measure(_PEER, range(30))
    for group, rows in _GROUPS.items():
        print(f"| {group} | {_gains(ours[rows], theirs[rows])} | {theirs[rows, _OPTIMAL].mean():.1%} |")
    for column, name in ((_SETTLE, "settle step"), (_REGRET, "regret")):
        for i in np.argsort(theirs[:, column] / ours[:, column])[:3]:
            print(
                f"least gain in {name}: {_PROBLEMS[i]} {ours[i, column]:.0f} against {theirs[i, column]:.0f}"
            )
    print(
        f"CPU time on benchmark48: {ours[:48, _SECONDS].sum() / theirs[:48, _SECONDS].sum():.2f}× the peer's"
    )


def tuned() -> None:
    """The peer's `kappa_base` is chosen on other seeds, for the least product of settle step and regret."""
    trials = {base: _measure(f"{_PEER},kappa_base={base}", range(1000, 1002)) for base in _KAPPA_BASES}
    scores = {base: np.log(table[:, :_OPTIMAL]).mean() for base, table in trials.items()}
    print({base: f"{np.exp(scores[base]):.0f}, {trials[base][:, _OPTIMAL].mean():.0%}" for base in scores})
    best = min(scores, key=scores.__getitem__)
    ours, theirs = _measure("scout", range(30)), _measure(f"{_PEER},kappa_base={best}", range(30))
    print(f"| kappa_base={best} | {_gains(ours, theirs)} | {theirs[:, _OPTIMAL].mean():.1%} |")


@functools.cache
def _hard(family: str, seed: int) -> Solution:
    return solve(hard_problem(family, seed))


def _successes(agent: str, family: str, count: int, steps: int = 50_000) -> int:
    def one(seed: int) -> bool:
        return _ends_optimal(train(_hard(family, seed), agent, steps=steps, seed=seed, eval_every=steps))

    return int(_in_parallel(one, range(count)).sum())


def ablations() -> None:
    families = list(FAMILIES)[: list(FAMILIES).index("Taxi")]
    for agent in ["scout", *(f"scout:without={idea}" for idea in typing.get_args(Idea))]:
        sound = sum(_successes(agent, family, 6) for family in families)
        gains = _gains(_measure(agent, range(4)), _measure(_PEER, range(30)))
        print(f"| `{agent}` | {gains} | {sound} of {6 * len(families)} |", flush=True)


def noise() -> None:
    for agent in ("scout", "scout:without=variance"):
        print(f"| `{agent}` | {_successes(agent, 'noisy rewards', 200)} of 200 |")


def soundness() -> None:
    for family in FAMILIES:
        count = 6 if family == "Taxi" else 30
        runs = [("scout", 50_000), ("scout", 200_000), ("monitored-mbie-eb", 50_000)]
        cells = (f"{_successes(agent, family, count, steps)} of {count}" for agent, steps in runs)
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, tuned, soundness, ablations, noise)}
    for name in sys.argv[1:] or parts:
        print(f"\n## {name}", flush=True)
        parts[name]()
