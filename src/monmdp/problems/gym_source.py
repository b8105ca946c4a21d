"""Making Gymnasium environments by name, and what is known of one before any table is read."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.wrappers import TimeLimit

from monmdp.support.errors import InputError, unknown
from monmdp.support.limits import DEFAULT_HORIZON
from monmdp.support.names import literal
from monmdp.support.options import Horizon, Number, checked, parameters


class GymSource(NamedTuple):
    """A Gymnasium environment, with its time limit and the reward bounds that the user gave."""

    env: gymnasium.Env[Any, Any]
    horizon: int
    r_min: float | None
    r_max: float | None

    @classmethod
    def of(
        cls, env: gymnasium.Env[Any, Any], horizon: object = None, r_min: object = None, r_max: object = None
    ) -> "GymSource":
        """`horizon` replaces the environment's own time limit. With neither, the default applies."""
        limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)]
        return cls(
            env,
            checked("horizon", min(limits, default=DEFAULT_HORIZON) if horizon is None else horizon, Horizon),
            checked("r_min", r_min, Number | None),
            checked("r_max", r_max, Number | None),
        )

    @property
    def name(self) -> str:
        spec = self.env.unwrapped.spec
        return f"gym/{spec.id}" if spec else type(self.env.unwrapped).__name__


def layers(env: Any) -> Iterator[Any]:
    """The wrappers around an environment, from the outside in."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def values_of(space: Any) -> range:
    """The values of a `Discrete` space."""
    return range(int(space.start), int(space.start + space.n))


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
