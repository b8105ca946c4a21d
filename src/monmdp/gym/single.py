"""A problem as a Gymnasium environment."""

import copy
import operator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from monmdp.gym.pictures import METADATA, draw, render_mode_of
from monmdp.gym.stepwise import Episodes, TablelessProblem, any_problem
from monmdp.model import Problem
from monmdp.model.simulator import Simulator
from monmdp.problems.catalog import EnvironmentLike, MonitorLike


class MonMDPEnv(gymnasium.Env[Any, Any]):
    """Observations are joint states s·M + m, and actions are joint actions a·B + b.

    A step's reward is the monitor's, plus the environment's when that is shown. `info` tells them apart:
    `reward_observed`, `proxy_reward` (0.0 when hidden) and `monitor_reward`.
    """

    metadata = METADATA

    def __init__(
        self,
        env: "EnvironmentLike | Problem | TablelessProblem" = "bottleneck",
        monitor: MonitorLike = "mdp",
        render_mode: str | None = None,
    ) -> None:
        """`env` and `monitor` are names or objects. A whole problem as `env` brings its own monitor."""
        self.problem = env if isinstance(env, Problem | TablelessProblem) else any_problem(env, monitor)
        self.render_mode = render_mode_of(render_mode)
        spec = self.problem.spec()
        self.observation_space, self.action_space = Discrete(spec.states), Discrete(spec.actions)
        self._actions, self._horizon = spec.actions, spec.horizon
        self._has_tables = isinstance(self.problem, Problem)
        self._simulator: Any = None
        self._state = self._elapsed = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        if isinstance(self.problem, TablelessProblem):
            if self._simulator is None or self._simulator.rng is not rng:
                self._simulator = Episodes(self.problem, rng)
        elif self._simulator is None:
            self._simulator = _with_arrays_as(memoryview, Simulator(self.problem, rng))
        else:
            self._simulator.rng = self._simulator.monitor.rng = rng
        self._state, self._elapsed = self._simulator.start(), 0
        return self._state, {"reward_observed": False, "proxy_reward": 0.0, "monitor_reward": 0.0}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._simulator is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = operator.index(action)
        if not 0 <= action < self._actions:
            raise gymnasium.error.InvalidAction(f"action {action} is not in {self.action_space}")
        self._state, seen, _, cost, ended, cut = self._simulator.step(self._state, action)
        self._elapsed += 1
        shown = seen == seen
        proxy = seen if shown else 0.0
        cut = self._elapsed >= self._horizon or (not self._has_tables and cut)
        info = {"reward_observed": shown, "proxy_reward": proxy, "monitor_reward": cost}
        return self._state, proxy + cost, ended, cut, info

    def render(self) -> Any:
        return draw(self.problem, self._state, self.render_mode)

    def __getstate__(self) -> dict[str, Any]:
        if self._has_tables and self._simulator is not None:
            return vars(self) | {"_simulator": _with_arrays_as(np.asarray, self._simulator)}
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._has_tables and self._simulator is not None:
            self._simulator = _with_arrays_as(memoryview, self._simulator)


def _with_arrays_as(kind: Any, simulator: Any) -> Any:
    """Memory views give plain Python numbers, and sooner than arrays give NumPy's; but they do not pickle."""
    simulator = copy.copy(simulator)
    for name, value in vars(simulator).items():
        if isinstance(value, np.ndarray | memoryview):
            setattr(simulator, name, kind(value))
        elif name == "monitor":
            simulator.monitor = _with_arrays_as(kind, value)
    return simulator
