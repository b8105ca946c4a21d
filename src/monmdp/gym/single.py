"""A problem as a Gymnasium environment."""

import operator
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from monmdp.compiler import Compiled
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
        self._rng_is_ours = False
        self._state = self._elapsed = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None and self._has_tables and self._rng_is_ours:
            # Giving the old generator the new state is much quicker than handing over a new one.
            self._simulator.rng.bit_generator.state = self.np_random.bit_generator.state
            self._np_random = self._simulator.rng
        elif self._simulator is None or self._simulator.rng is not self.np_random:
            kind: Any = Simulator if self._has_tables else Episodes
            self._simulator, self._rng_is_ours = kind(self.problem, self.np_random), seed is not None
            self._connect()
        self._state, self._elapsed = self._start(), 0
        return self._state, {"reward_observed": False, "proxy_reward": 0.0, "monitor_reward": 0.0}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._simulator is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = operator.index(action)
        if not 0 <= action < self._actions:
            raise gymnasium.error.InvalidAction(f"action {action} is not in {self.action_space}")
        self._state, seen, _, cost, ended, cut = self._step(self._state, action)
        self._elapsed += 1
        shown = seen == seen
        proxy = seen if shown else 0.0
        cut = self._elapsed >= self._horizon or (not self._has_tables and cut)
        info = {"reward_observed": shown, "proxy_reward": proxy, "monitor_reward": cost}
        return self._state, proxy + cost, ended, cut, info

    def render(self) -> Any:
        return draw(self.problem, self._state, self.render_mode)

    def _connect(self) -> None:
        simulator = Compiled(self._simulator) if self._has_tables else self._simulator
        self._start, self._step = simulator.start, simulator.step

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_start", "_step")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._simulator is not None:
            self._connect()
