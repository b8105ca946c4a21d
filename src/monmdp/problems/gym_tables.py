"""Importing the transition table of a Gymnasium environment, after checking that it tells the truth."""

import math
from collections import Counter
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Discrete

from monmdp.model import Environment, Layout, Outcomes
from monmdp.problems.gym_source import GymSource, layers, values_of
from monmdp.problems.no_table import NoTable
from monmdp.support.errors import InputError
from monmdp.support.limits import DEFAULT_HORIZON

_PROBE_STEPS = 2000
_PASSIVE = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RenderCollection,
)


def import_table(source: GymSource) -> Environment:
    """The environment in `unwrapped.P`. It is played for a while, to see that the two agree."""
    env, name = source.env, source.name
    core: Any = env.unwrapped
    spaces = env.observation_space, env.action_space
    if not hasattr(core, "P") or not all(isinstance(space, Discrete) for space in spaces):
        raise NoTable(name, "it has no transition table over Discrete spaces")
    for layer in layers(env):
        if type(layer) not in _PASSIVE:
            raise NoTable(name, f"its table knows nothing of the wrapper {type(layer).__name__}")
    if getattr(core, "fickle_passenger", False):  # by name, since it can be too rare to meet in play
        raise NoTable(name, "with fickle_passenger its steps depart from its table")
    states, actions = (values_of(space) for space in spaces)
    start = _start(env, states, name)
    try:
        rows = [
            (s, a, following - states.start, chance, reward, bool(ends))
            for s, state in enumerate(states)
            for a, action in enumerate(actions)
            for chance, following, reward, ends in core.P[state][action]
        ]
    except (LookupError, TypeError, ValueError):
        shape = "P[state][action] = [(probability, next state, reward, terminated), …]"
        raise NoTable(name, f"its table is not of the form {shape}") from None
    table = Environment(
        states,
        actions,
        Outcomes(*zip(*rows, strict=True)),
        start=start,
        horizon=source.horizon,
        r_min=source.r_min,
        layout=_lake(core),
        where=lambda i: f"{name}, P[{states[rows[i][0]]}][{actions[rows[i][1]]}]",
    )
    _compare_with_play(env, table, name)
    if source.r_max is not None:
        raise InputError(f"{name}: r_max is for environments without a table; this one's is {table.r_max:g}")
    return table


def _start(env: gymnasium.Env[Any, Any], states: range, name: str) -> Any:
    if hasattr(env.unwrapped, "initial_state_distrib"):
        return env.unwrapped.initial_state_distrib
    starts = {int(env.reset(seed=seed)[0]) for seed in range(200)}
    if len(starts) > 1:
        raise NoTable(name, "it starts at random and has no initial_state_distrib")
    return starts.pop() - states.start


def _lake(core: Any) -> Layout | None:
    if type(core).__name__ != "FrozenLakeEnv":
        return None
    return Layout(tuple(row.tobytes().decode().replace("F", ".") for row in core.desc), "←↓→↑")


def _compare_with_play(env: gymnasium.Env[Any, Any], table: Environment, name: str) -> None:
    """Each step must be one of the table's outcomes, and about as frequent as the table says."""
    states, actions, outcomes = table.states, table.actions, table.outcomes
    tries: Counter[int] = Counter()
    seen: Counter[int] = Counter()
    state, left = 0, 0
    for step, a in enumerate(np.random.default_rng(0).integers(len(actions), size=_PROBE_STEPS).tolist()):
        if left == 0:
            state, left = int(env.reset(seed=None if step else 0)[0]), DEFAULT_HORIZON
            if state not in states or table.start[states.index(state)] == 0:
                raise NoTable(name, f"it started in state {state}, which initial_state_distrib rules out")
        following, reward, ended, cut, _ = env.step(actions[a])
        pair = states.index(state) * len(actions) + a
        for i in range(table.offsets[pair], table.offsets[pair + 1]):
            listed = states[outcomes.next_state[i]], outcomes.terminated[i]
            if listed == (following, ended) and math.isclose(outcomes.reward[i], reward, rel_tol=1e-6):
                seen[i] += 1
                break
        else:
            played = f"state {following}, reward {reward}, terminated={ended}"
            raise NoTable(name, f"action {actions[a]} in state {state} gave {played}, which its table lacks")
        tries[pair] += 1
        state, left = int(following), 0 if ended or cut else left - 1
    for i, count in seen.items():
        s, a, chance = outcomes.state[i], outcomes.action[i], outcomes.probability[i]
        total = tries[s * len(actions) + a]
        if abs(count - total * chance) > math.sqrt(12 * total):  # by Hoeffding, a chance below 1e-10
            raise NoTable(
                name,
                f"an outcome of action {actions[a]} in state {states[s]} came {count} times in {total}, "
                f"and its table gives it probability {chance:.3g}",
            )
