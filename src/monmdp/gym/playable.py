"""A Gymnasium environment with discrete spaces, played by the numbers of its states and actions."""

import math
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
from gymnasium.wrappers import TimeLimit

from monmdp.gym.numbering import label_of, labels_in, value_of
from monmdp.problems.gym_source import GymSource, layers
from monmdp.support.arrays import content_digest
from monmdp.support.errors import InputError
from monmdp.support.user_code import definition_digest

_PROBE_STEPS = 3000


class FrozenEnvironment:
    """A snapshot of a Gymnasium environment, so that every run and every worker plays the same one.

    Attributes:
        states, actions: the labels, in the order of their numbers.
        r_min, r_max: as given, or else the extremes of random play.
        allowed: the rewards that do not show a guessed bound to be wrong.
        digest: covers the environment's classes and what it did in seeded random play.
    """

    button, layout = (0, 0), None

    def __init__(self, source: GymSource) -> None:
        env, self.name, self.horizon = source.env, source.name, source.horizon
        self.states, self.actions = labels_in(env.observation_space), labels_in(env.action_space)
        try:
            self.snapshot: bytes = cloudpickle.dumps(env)
        except Exception as error:
            raise InputError(f"each run needs its own copy, and it cannot be pickled: {error}") from None
        self.allowed = (-math.inf, math.inf)
        played = list(self._random_play())
        rewards = [reward for _, reward, _, _ in played]
        self.r_min = min(rewards) if source.r_min is None else source.r_min
        self.r_max = max(rewards) if source.r_max is None else source.r_max
        # A bound that was given is on the mean, and noise may pass it.
        self.allowed = (
            self.r_min if source.r_min is None else -math.inf,
            self.r_max if source.r_max is None else math.inf,
        )
        classes = [definition_digest(type(part)) for part in (*layers(env), env.unwrapped)]
        settings = getattr(env.unwrapped.spec, "kwargs", {})
        self.digest = content_digest([self.name, sorted(settings.items()), classes, played])

    def _random_play(self) -> Iterator[tuple[int, float, bool, bool]]:
        rng = np.random.default_rng(0)
        player, left = Player(self, rng), 0
        for action in rng.integers(len(self.actions), size=_PROBE_STEPS).tolist():
            if left == 0:
                player.reset()
                left = self.horizon
            step = player.step(action)
            left = 0 if step[2] or step[3] else left - 1
            yield step


class Player:
    """One copy of the environment, seeded from `rng`."""

    def __init__(self, frozen: FrozenEnvironment, rng: np.random.Generator) -> None:
        self._frozen, self._env = frozen, cloudpickle.loads(frozen.snapshot)
        for layer in layers(self._env):
            if isinstance(layer, TimeLimit):
                layer._max_episode_steps = frozen.horizon
        self._seed: int | None = int(rng.integers(2**63))
        self._numbers = {label: number for number, label in enumerate(frozen.states)}
        self._actions = [value_of(label, self._env.action_space) for label in frozen.actions]

    def reset(self) -> int:
        observation, self._seed = self._env.reset(seed=self._seed)[0], None
        return self._number(observation)

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        """Next state, reward, ending, and whether the environment cut the episode."""
        observation, reward, ended, cut, _ = self._env.step(self._actions[action])
        frozen, reward = self._frozen, float(reward)
        if not (frozen.allowed[0] <= reward <= frozen.allowed[1] and math.isfinite(reward)):
            raise InputError(
                f"{frozen.name} paid {reward:g}. Rewards must be finite, and within what random play showed "
                "unless the options r_min and r_max give their bounds"
            )
        return self._number(observation), reward, bool(ended), bool(cut)

    def _number(self, observation: Any) -> int:
        number = self._numbers.get(label_of(observation))
        if number is None:
            raise InputError(f"{self._frozen.name} returned {observation}, which is outside its own space")
        return number
