"""One run of one agent on one problem."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

import numpy as np
from pydantic import Field

from monmdp.agents import DEFAULT_AGENT, AgentRecipe, agent_recipe
from monmdp.agents.catalog import AgentFactory
from monmdp.compiler import Compiled, kernel
from monmdp.exact import Solution
from monmdp.model import KnownMonitor, Problem, Spec
from monmdp.support.arrays import Bools, Floats, Ints
from monmdp.support.options import checked
from monmdp.training.host import Host, compiling
from monmdp.training.loop import advance
from monmdp.training.measures import MEASURES, checkpoint_steps, reach_and_settle
from monmdp.training.world import Ledger, TableWorld

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Episodes = Annotated[int, Field(ge=0, le=10**6)]
_CHUNK_SECONDS = 0.1


@dataclass(frozen=True)
class Run:
    """The result of training.

    Attributes:
        step: (checkpoints,).
        measures: (checkpoints,) for each name in `MEASURES`; NaN where the problem has no tables to tell.
        policy: (joint states, joint actions), true for the recommended actions at the end.
        visits: (joint states, joint actions) counts of the training steps.
    """

    step: Ints
    measures: dict[str, Floats]
    optimal_return: float
    policy: Bools
    visits: Ints

    @property
    def reach_step(self) -> int:
        """The first checkpoint within the tolerance of the optimum, or the last step if there is none."""
        return int(reach_and_settle(self.step, self.measures["worst_case_return"], self.optimal_return)[0])

    @property
    def settle_step(self) -> int:
        """The first checkpoint from which all are within the tolerance, or the last step."""
        return int(reach_and_settle(self.step, self.measures["worst_case_return"], self.optimal_return)[1])


class Playable(Protocol):
    """A problem without tables, which supplies its own world for the loop."""

    optimal_return: float

    @property
    def known_monitor(self) -> KnownMonitor: ...

    def spec(self, steps: int | None = None) -> Spec: ...

    def world(
        self, ledger: Ledger, rng: np.random.Generator, eval_episodes: int, eval_rng: np.random.Generator
    ) -> Any: ...


def generators(seed: int) -> list[np.random.Generator]:
    """Independent streams from one seed: for the world, the agent, and sampled evaluation."""
    return np.random.default_rng(checked("seed", seed, Seed)).spawn(3)


class Trainer:
    """A run that can be advanced in pieces. However it is cut up, a seed gives the same run."""

    def __init__(
        self,
        problem: Problem | Solution | Playable,
        agent: str | AgentFactory | AgentRecipe = DEFAULT_AGENT,
        *,
        steps: int = 20_000,
        seed: int = 0,
        eval_every: int = 100,
        eval_episodes: int = 0,
        compiled: bool = True,
    ) -> None:
        """`eval_episodes` samples the returns. `compiled=False` runs a compiled agent as plain Python."""
        recipe, checkpoints = agent_recipe(agent), checkpoint_steps(steps, eval_every)
        eval_episodes = checked("eval_episodes", eval_episodes, Episodes)
        world_rng, agent_rng, eval_rng = generators(seed)
        source = Solution(problem) if isinstance(problem, Problem) else problem
        told = source.problem if isinstance(source, Solution) else source
        self.spec, self._optimal_return = told.spec(int(checkpoints[-1])), source.optimal_return
        monitor = told.known_monitor if recipe.needs_monitor else None
        self._agent: Any = recipe.build(self.spec, agent_rng, monitor)
        self._ledger = Ledger(self.spec, checkpoints)
        self._advance: Callable[..., None] = advance
        parts = (self._ledger, world_rng, eval_episodes, eval_rng)
        self._world: Any
        if not isinstance(source, Solution):
            self._world, self._agent = (
                source.world(*parts),
                Host(recipe.name, self.spec, self._agent, compiled),
            )
        elif compiled and self._agent.compiled:
            self._world, self._agent = Compiled(TableWorld(source, *parts)), Compiled(self._agent)
            with compiling(recipe.name):
                self._advance = kernel(advance, self._world, self._agent, 0, nogil=True)
        else:
            self._world = _FromPython(Compiled(TableWorld(source, *parts)))
        self.done = 0
        self._advance(self._world, self._agent, 0)

    def advance(self, steps: int = 1) -> None:
        """Train for so many more steps, or to the end of the run if that comes first."""
        steps = max(0, min(int(steps), self.spec.steps - self.done))
        self._advance(self._world, self._agent, steps)
        self.done += steps

    def chunks(self) -> Iterator[int]:
        """Train to the end, yielding the number of new steps often enough for progress and Ctrl-C."""
        most = 50_000 if isinstance(self._agent, Compiled) else 2000
        size = max(1, min(most, 10**7 // (self.spec.states * self.spec.actions)))
        while self.done < self.spec.steps:
            before, began = self.done, time.perf_counter()
            self.advance(size)
            yield self.done - before
            size = max(1, int(size * min(16, _CHUNK_SECONDS / (time.perf_counter() - began + 1e-6))))

    def result(self) -> Run:
        """The checkpoints so far, with the present recommendation."""
        # Asking a compiled agent from Python would compile its planner a second time.
        kept = self.done == self.spec.steps and isinstance(self._world, Compiled)
        ledger, scores = (
            self._ledger,
            np.asarray(self._world.final_scores if kept else self._agent.recommend()),
        )
        rows = np.searchsorted(ledger.checkpoints, self.done, side="right")
        return Run(
            step=ledger.checkpoints[:rows],
            measures=dict(zip(MEASURES, ledger.table[:rows].T.copy(), strict=True)),
            optimal_return=self._optimal_return,
            policy=scores == scores.max(axis=1, keepdims=True),
            visits=ledger.visits.copy(),
        )


class _FromPython:
    """A compiled world for the loop when it runs as Python, where an agent may recommend any array-like."""

    def __init__(self, world: Compiled) -> None:
        self._world, self.step, self.begin_episode = world, world.step, world.begin_episode

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)

    def record(self, scores: Any) -> None:
        self._world.record(np.array(scores, np.float64, order="C", ndmin=2))


def train(
    problem: Problem | Solution | Playable,
    agent: str | AgentFactory | AgentRecipe = DEFAULT_AGENT,
    *,
    steps: int = 20_000,
    seed: int = 0,
    eval_every: int = 100,
    eval_episodes: int = 0,
) -> Run:
    """Train one agent for one seed. Pass a `Solution` to solve the problem once for many runs."""
    trainer = Trainer(
        problem, agent, steps=steps, seed=seed, eval_every=eval_every, eval_episodes=eval_episodes
    )
    for _ in trainer.chunks():
        pass
    return trainer.result()
