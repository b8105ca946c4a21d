"""Many copies of a problem as a Gymnasium vector environment, stepped in one compiled call."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from monmdp.compiler import Compiled
from monmdp.gym.pictures import METADATA, draw, render_mode_of
from monmdp.model import Problem
from monmdp.model.batch import Batch
from monmdp.problems.catalog import EnvironmentLike, MonitorLike, make_problem
from monmdp.support.errors import InputError
from monmdp.support.limits import require_memory
from monmdp.support.options import Count, checked


class MonMDPVectorEnv(VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `MonMDPEnv`, which draw from one generator.

    A copy whose episode is over begins the next on the following step, and ignores that action.
    """

    def __init__(
        self,
        num_envs: int = 1,
        env: "EnvironmentLike | Problem" = "bottleneck",
        monitor: MonitorLike = "mdp",
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = checked("num_envs", num_envs, Count)
        require_memory(100 * self.num_envs, f"{num_envs} copies")
        self.problem = env if isinstance(env, Problem) else make_problem(env, monitor)
        self.metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode = render_mode_of(render_mode)
        spec = self.problem.spec()
        self.single_observation_space = Discrete(spec.states)
        self.single_action_space = Discrete(spec.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rng = np.random.default_rng()
        self._batch = Batch(self.problem, self._rng, self.num_envs)
        twin = Compiled(self._batch)
        self._reset, self._step, self._started = twin.reset, twin.step, False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`seed` is one integer, or a list of them, for all copies. `options` may hold a `reset_mask`."""
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        if mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask has shape {mask.shape}, not {(self.num_envs,)}")
        super().reset(seed=seed if np.ndim(seed) == 0 else int(np.random.default_rng(seed).integers(2**63)))
        if seed is not None:
            self._rng.bit_generator.state = self.np_random.spawn(1)[0].bit_generator.state
        self._reset(mask | (not self._started))
        self._started = True
        return self._batch.state.copy(), self._info()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("call reset before step")
        batch, actions = self._batch, np.asarray(actions)
        if actions.shape != batch.action.shape or actions.dtype.kind not in "iu":
            raise gymnasium.error.InvalidAction(f"expected {self.num_envs} whole numbers as actions")
        batch.action[:] = actions
        if not self._step():
            raise gymnasium.error.InvalidAction(f"an action is not in {self.single_action_space}")
        reward = batch.proxy_reward + batch.monitor_reward
        return batch.state.copy(), reward, batch.terminated.copy(), batch.truncated.copy(), self._info()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(draw(self.problem, state, self.render_mode) for state in self._batch.state)

    def _info(self) -> dict[str, Any]:
        batch, present = self._batch, np.ones((3, self.num_envs), bool)
        return {
            "reward_observed": batch.shown.copy(),
            "_reward_observed": present[0],
            "proxy_reward": batch.proxy_reward.copy(),
            "_proxy_reward": present[1],
            "monitor_reward": batch.monitor_reward.copy(),
            "_monitor_reward": present[2],
        }
