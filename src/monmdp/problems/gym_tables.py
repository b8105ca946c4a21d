"""Importing the transition table of a Gymnasium environment, after checking that it tells the truth."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Discrete

from monmdp.model import Environment, Layout, Outcomes
from monmdp.problems.no_table import NoTable
from monmdp.support.errors import InputError, unknown
from monmdp.support.limits import DEFAULT_HORIZON
from monmdp.support.names import literal
from monmdp.support.options import parameters

_PROBE_STEPS = 2000
_PASSIVE = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RenderCollection,
)


def make_gymnasium(env_id: str, options: Mapping[str, str]) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make`, with options given as text."""
    if env_id not in gymnasium.registry:
        raise unknown("Gymnasium environment", env_id, gymnasium.registry)
    entry: Any = gymnasium.registry[env_id].entry_point
    values: dict[str, Any] = {key: _value(text) for key, text in options.items()}
    try:
        env, again = (gymnasium.make(env_id, disable_env_checker=True, **values) for _ in range(2))
    except Exception as error:
        if isinstance(error, TypeError):
            valid = parameters(load_env_creator(entry) if isinstance(entry, str) else entry)
            for key in sorted(values.keys() - valid):
                raise InputError(f"gym/{env_id}: {unknown('option', key, [*valid, 'horizon'])}") from None
        raise InputError(f"gym/{env_id} cannot be made: {type(error).__name__}: {error}") from None
    again.close()
    if repr(getattr(env.unwrapped, "P", None)) != repr(getattr(again.unwrapped, "P", None)):
        raise InputError(
            f"gym/{env_id} has another table each time it is made, as when its map is drawn at random. "
            "Name the map in the options, or make it once in Python and pass that object"
        )
    return env


def _value(text: str) -> object:
    if text[0] + text[-1] in ("[]", "()"):
        return [_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
    return None if text.lower() == "none" else literal(text.strip("'\""))


def time_limit(env: gymnasium.Env[Any, Any]) -> int:
    """The shortest limit among the environment's wrappers, or the default if there is none."""
    limits = (layer._max_episode_steps for layer in _layers(env) if isinstance(layer, wrappers.TimeLimit))
    return min(limits, default=DEFAULT_HORIZON)


def _layers(env: Any) -> Iterator[gymnasium.Wrapper[Any, Any, Any, Any]]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def from_gymnasium(
    env: gymnasium.Env[Any, Any], *, horizon: int | None = None, r_min: float | None = None
) -> Environment:
    """The environment in `env.unwrapped.P`. It plays `env` for a while, to see that the two agree.

    `horizon` defaults to the environment's own time limit. `NoTable` says why there is no table to trust.
    """
    core: Any = env.unwrapped
    name = f"gym/{env.spec.id}" if env.spec else type(core).__name__
    spaces = env.observation_space, env.action_space
    if not hasattr(core, "P") or not all(isinstance(space, Discrete) for space in spaces):
        raise NoTable(name, "it has no transition table over Discrete spaces")
    for layer in _layers(env):
        if type(layer) not in _PASSIVE:
            raise NoTable(name, f"its table knows nothing of the wrapper {type(layer).__name__}")
    if getattr(core, "fickle_passenger", False):  # by name, since it can be too rare to meet in play
        raise NoTable(name, "with fickle_passenger its steps depart from its table")
    states, actions = (labels_of_space(space) for space in spaces)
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
        horizon=time_limit(env) if horizon is None else horizon,
        r_min=r_min,
        layout=_lake(core),
        where=lambda i: f"{name}, P[{states[rows[i][0]]}][{actions[rows[i][1]]}]",
    )
    _compare_with_play(env, table, name)
    return table


def labels_of_space(space: Any) -> range:
    """The values of a `Discrete` space."""
    return range(int(space.start), int(space.start + space.n))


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
