"""From an experiment to its jobs. Whatever can be refused is refused here, before any run."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import json
import logging
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from monmdp.agents import DEFAULT_AGENT, AgentRecipe, agent_recipe
from monmdp.exact import Solution
from monmdp.experiments.experiment import Block, Experiment, Named
from monmdp.experiments.job import Job
from monmdp.experiments.manifest import Entry, Names
from monmdp.experiments.seeds import union
from monmdp.experiments.store import checksum
from monmdp.experiments.summary import ProblemSummary
from monmdp.model import Environment, Problem
from monmdp.problems import NoTable, make_environment, make_problem
from monmdp.support.arrays import content_digest
from monmdp.support.errors import InputError, naming
from monmdp.support.limits import MAX_COMBINATIONS, require_at_most
from monmdp.support.names import parse_name
from monmdp.training import checkpoint_steps

if TYPE_CHECKING:
    from monmdp.gym import TablelessProblem

log = logging.getLogger("monmdp")


class Planned(NamedTuple):
    entry: Entry
    job: Job


def plan(experiment: Experiment) -> list[Planned]:
    """One item for each distinct triple of names. Each problem is built and solved once."""
    sizes = (len(b.envs) * len(b.monitors) * max(len(b.agents), 1) for b in experiment.blocks)
    require_at_most(sum(sizes), MAX_COMBINATIONS, "combinations of environment, monitor and agent")
    maker = _Maker()
    cells = []
    for block in experiment.blocks:  # all names first, since solving may have to compile
        agents = block.agents or [Named(DEFAULT_AGENT, DEFAULT_AGENT)]
        with naming(block.where) if block.where else nullcontext():
            checkpoint_steps(block.steps, block.interval)
            cells += [
                (block, env, monitor, agent, maker.problem(env, monitor, block.gamma), maker.agent(agent))
                for env, monitor, agent in itertools.product(block.envs, block.monitors, agents)
            ]
    planned: dict[Names, Planned] = {}
    meanings: dict[object, str] = {}
    for cell in cells:
        entry, job = maker.planned(*cell)
        for names, digest, differing in (
            ((entry.agent,), entry.digests["agent"], "agents"),
            (entry.names[:2], entry.digests["problem"], "problems (other tables, or another gamma)"),
            (entry.names, entry.key, "kinds of run (other steps or checkpoints)"),
        ):
            if meanings.setdefault(names, digest) != digest:
                raise InputError(
                    f"{' × '.join(names)} stands for two different {differing}. "
                    "Give them labels of their own, or run them into two folders."
                )
        earlier = planned[entry.names].entry.seeds if entry.names in planned else ()
        planned[entry.names] = Planned(dataclasses.replace(entry, seeds=union(earlier + entry.seeds)), job)
    return list(planned.values())


class _Maker:
    """Builds each thing once, however many cells share it."""

    def __init__(self) -> None:
        self._made: dict[object, Any] = {}
        self._file_digest = functools.cache(_file_digest)

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def problem(self, env: Named, monitor: Named, gamma: float) -> Problem | TablelessProblem:
        def make() -> Problem | TablelessProblem:
            if tables := self._once(("env", _identity(env)), lambda: _tables(env)):
                return make_problem(tables, monitor.thing, gamma, monitor.folder)
            from monmdp.gym import tableless

            return tableless(env.thing, monitor.thing, gamma, env.folder)

        return self._once(("problem", _identity(env), _identity(monitor), gamma), make)

    def agent(self, agent: Named) -> AgentRecipe:
        return self._once(("agent", _identity(agent)), lambda: agent_recipe(agent.thing, agent.folder))

    def planned(
        self,
        block: Block,
        env: Named,
        monitor: Named,
        agent: Named,
        problem: Problem | TablelessProblem,
        recipe: AgentRecipe,
    ) -> Planned:
        source = self._once(
            ("source", id(problem)), lambda: Solution(problem) if isinstance(problem, Problem) else problem
        )
        digests = {"problem": problem.digest, "agent": self._once(id(recipe), lambda: recipe.digest)}
        schedule = block.steps, min(block.interval, block.steps), block.eval_episodes
        key = content_digest([*digests.values(), *schedule])[:24]
        for kind, item in (("env_file", env), ("monitor_file", monitor)):
            if isinstance(item.thing, str) and (digest := self._file_digest(item.thing, item.folder)):
                digests[kind] = digest
        names = env.label, monitor.label, agent.label
        job = Job(key, " × ".join(names), source, recipe, *schedule)
        entry = Entry(
            *names,
            key,
            block.seeds,
            digests,
            options=json.loads(json.dumps(recipe.options, default=repr)),
            settings=dict(zip(("steps", "eval_every", "eval_episodes"), schedule, strict=True))
            | {"gamma": block.gamma},
            problem=self._once(("summary", id(problem)), lambda: _summary(job).to_json()),
        )
        return Planned(entry, job)


def _identity(item: Named) -> object:
    return (item.thing, item.folder) if isinstance(item.thing, str) else id(item.thing)


def _file_digest(name: str, folder: Path) -> str | None:
    path = folder / parse_name(name).head
    return checksum(path.read_bytes()) if path.suffix and path.is_file() else None


def _tables(env: Named) -> Environment | None:
    try:
        return make_environment(env.thing, env.folder)
    except NoTable as error:
        log.info("%s is played step by step, with sampled returns only: %s.", env.label, error.args[1])
        return None


def _summary(job: Job) -> ProblemSummary:
    env, monitor = job.problem.env, job.problem.monitor
    return ProblemSummary(
        optimal_return=job.source.optimal_return,
        gamma=job.problem.gamma,
        layout=env.layout,
        states=env.states,
        actions=env.actions,
        monitor_states=monitor.states,
        monitor_actions=monitor.actions,
        button=monitor.button,
        optimal_policy=job.source.policy > 0 if isinstance(job.source, Solution) else None,
    )
