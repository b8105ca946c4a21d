"""Can this problem be learned at all? A solution's findings, as data and in words."""

import textwrap
from typing import Any

import numpy as np

from monmdp.analysis.text import aligned, counted, number, printable
from monmdp.exact import Solution
from monmdp.exact.observability import visibility
from monmdp.support.arrays import Bools

_EXAMPLES = 5


def diagnose(solution: Solution) -> dict[str, Any]:
    """Everything that `monmdp solve --json` prints. States and actions have the user's labels."""
    problem, env = solution.problem, solution.problem.env
    spec, best = problem.spec(), float(env.outcomes.reward[solution.reachable].max())
    return {
        "joint_states": spec.states,
        "joint_actions": spec.actions,
        "gamma": spec.gamma,
        "horizon": spec.horizon,
        "r_min": env.r_min,
        "r_max": env.r_max,
        "optimal_return": solution.optimal_return,
        "optimal_value": solution.optimal_value,
        "error_bound": solution.values.error_bound,
        "full_information_return": solution.full_information_return,
        "cost_of_caution": solution.cost_of_caution,
        "solvable": solution.solvable,
        "smallest_chance": solution.smallest_chance,
        "best_reachable_reward": best,
        "never_observable": solution.never_observable,
        "biased": [pair._asdict() for pair in solution.biased],
        "biased_by_outcome": solution.labelled(_hidden_unevenly(solution)),
    }


def _hidden_unevenly(solution: Solution) -> Bools:
    """(outcomes,): one for each pair, next state and ending whose rewards are hidden differently."""
    env, outcomes = solution.problem.env, solution.problem.env.outcomes
    landing = (env.pair_of(outcomes) * len(env.states) + outcomes.next_state) * 2 + outcomes.terminated
    _, first, group = np.unique(landing, return_index=True, return_inverse=True)
    leader, reward = first[group], solution.worst_case_reward
    uneven = np.zeros(len(landing), bool)
    uneven[leader[reward != reward[leader]]] = True
    if uneven.any():
        chance = visibility(solution.problem, solution.dynamics).chance
        uneven &= np.bincount(leader, (chance != chance[leader]).any(axis=1), len(leader)) > 0
    return uneven


def explain(solution: Solution, width: int = 80) -> str:
    """The same findings for a person, with a few examples in place of each long list."""
    facts = diagnose(solution)
    sizes = (
        f"{counted(facts['joint_states'], 'joint state')}, "
        f"{counted(facts['joint_actions'], 'joint action')}, "
        f"discount {facts['gamma']}, time limit {facts['horizon']:,}."
    )
    figures = [
        ("Optimal return", "optimal_return", "never-observable rewards at their worst"),
        ("Optimal value", "optimal_value", f"with no time limit; error below {facts['error_bound']:.1e}"),
        ("With full information", "full_information_return", "if every true reward were known"),
        ("Cost of caution", "cost_of_caution", "true return given up against that"),
    ]
    digits = max(len(f"{facts[key]:z.6f}") for _, key, _ in figures)
    table = aligned([(name, f"{facts[key]:>z{digits}.6f}", note) for name, key, note in figures])
    parts = [sizes, table, *_observability(facts), *_reach(facts), *_bias(facts)]
    return "\n\n".join(
        textwrap.fill(part, width, break_on_hyphens=False) if isinstance(part, str) else "\n".join(part)
        for part in parts
    )


def _examples(rows: list[dict[str, Any]]) -> list[str]:
    def cell(key: str, value: Any) -> str:
        return number(value) if key.endswith("mean") else printable(value)

    table = [[key.replace("_", " ") for key in rows[0]]]
    table += [[cell(*item) for item in row.items()] for row in rows[:_EXAMPLES]]
    rest = [f"… and {len(rows) - _EXAMPLES:,} more"] * (len(rows) > _EXAMPLES)
    return [f"  {line}" for line in aligned(table) + rest]


def _observability(facts: dict[str, Any]) -> list[str | list[str]]:
    if facts["smallest_chance"] is None:
        return [
            "Not solvable: the monitor never shows a reward. Every step counts as the worst, "
            f"{facts['r_min']:g}, so no agent can learn anything about the environment's rewards."
        ]
    chance = f"The smallest chance of seeing a reward that can be seen is {facts['smallest_chance']:g}."
    if facts["solvable"]:
        return [f"Solvable: every reward that can be reached can be seen. {chance}"]
    never = facts["never_observable"]
    return [
        f"Not solvable: the reward is never shown for {counted(len(never), 'reachable outcome')}. The "
        f"minimax-optimal policy takes each to pay the worst, {facts['r_min']:g}.",
        _examples(never),
        chance,
    ]


def _reach(facts: dict[str, Any]) -> list[str]:
    return [
        f"The largest reward, {facts['r_max']:g}, cannot be reached: it is walled off or lies beyond the "
        f"time limit. The best within reach is {facts['best_reachable_reward']:g}."
    ] * (facts["best_reachable_reward"] < facts["r_max"])


def _bias(facts: dict[str, Any]) -> list[str | list[str]]:
    parts: list[str | list[str]] = []
    if facts["biased"]:
        parts += [
            "Hiding depends on the outcome, so the mean of the shown rewards is biased for "
            f"{counted(len(facts['biased']), 'state-action pair')}. This misleads agents that average shown "
            "rewards by state and action, as all the published ones do (monitored-mbie-eb and its variants, "
            "directed-e2, q-learning).",
            _examples(facts["biased"]),
        ]
    if uneven := facts["biased_by_outcome"]:
        parts += [
            "scout judges rewards by next state and ending. It is misled too, since outcomes that share "
            f"those are hidden differently in {counted(len(uneven), 'place')}.",
            _examples(uneven),
        ]
    elif parts:
        parts.append("scout judges rewards by next state and ending, and is not misled here.")
    return parts or ["No bias: the shown rewards of each state and action average to its mean."] * (
        facts["smallest_chance"] is not None
    )
