"""What every agent does."""

from abc import ABC, abstractmethod
from typing import ClassVar

from monmdp.model import Step
from monmdp.support.arrays import Floats


class Agent(ABC):
    """Build one as `MyAgent(spec, rng, option=default, ...)`, and draw all its randomness from `rng`.

    States and actions are joint numbers (see `Spec`). The order of calls is `begin_episode`, then `act`
    and `observe` for each step, with `recommend` at any time between steps.

    Attributes:
        compiled: set it to True to run the same methods as machine code.
        model_based: whether it can learn from steps that it did not choose, as when started from a log.
    """

    compiled: ClassVar[bool] = False
    model_based: ClassVar[bool] = False

    def begin_episode(self) -> None:  # noqa: B027
        """Called before each episode's first step."""

    @abstractmethod
    def act(self, state: int) -> int:
        """The action to take now."""

    @abstractmethod
    def observe(self, step: Step) -> None:
        """Learn from a step."""

    @abstractmethod
    def recommend(self) -> Floats:
        """(states, actions) scores. The recommended policy takes the highest, sharing ties.

        It must not change what the agent does afterwards.
        """
