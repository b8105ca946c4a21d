"""From a name, or a user's class, to a recipe for building agents."""

import dataclasses
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from monmdp.agents.contract import Agent
from monmdp.agents.directed_e2 import DirectedE2
from monmdp.agents.mbie_eb import mbie_eb, monitored_mbie_eb, pessimistic_mbie_eb
from monmdp.agents.q_learning import QLearning
from monmdp.agents.scout import scout
from monmdp.agents.theory import theory_mbie_eb
from monmdp.model import KnownMonitor, Spec
from monmdp.support.errors import InputError, unknown
from monmdp.support.names import parse_name
from monmdp.support.options import checked, parameters, resolve_options
from monmdp.support.user_code import UserCode, definition_digest

AgentFactory = Callable[..., Agent]

AGENTS: dict[str, AgentFactory] = {
    "scout": scout,
    "monitored-mbie-eb": monitored_mbie_eb,
    "theory-mbie-eb": theory_mbie_eb,
    "mbie-eb": mbie_eb,
    "pessimistic-mbie-eb": pessimistic_mbie_eb,
    "directed-e2": DirectedE2,
    "q-learning": QLearning,
}
DEFAULT_AGENT = "scout"

#: Part of the key of stored results. Raise it when a built-in agent's run for a given seed changes.
REVISION = 1


@dataclass(frozen=True)
class AgentRecipe:
    """An algorithm with all its options resolved. It can be sent to other processes.

    Attributes:
        name: as the user wrote it.
        source: a built-in's name, a member of a user's file, or a class.
        options: every option; `known_monitor`, where there is one, is a boolean.
    """

    name: str
    source: str | UserCode | AgentFactory
    options: dict[str, Any]

    @property
    def factory(self) -> AgentFactory:
        if isinstance(self.source, str):
            return AGENTS[self.source]
        return self.source.load() if isinstance(self.source, UserCode) else self.source

    @property
    def needs_monitor(self) -> bool:
        return bool(self.options.get("known_monitor"))

    @property
    def digest(self) -> str:
        """Equal for recipes with the same code and options, however they were spelled."""
        if isinstance(self.source, str):
            code = f"{self.source} {REVISION}"
        else:
            code = (
                self.source.digest() if isinstance(self.source, UserCode) else definition_digest(self.source)
            )
        return hashlib.sha256(repr([code, sorted(self.options.items())]).encode()).hexdigest()

    def build(self, spec: Spec, rng: np.random.Generator, monitor: KnownMonitor | None = None) -> Agent:
        """A new agent. It gets `monitor` only if it was declared to know it."""
        options = dict(self.options)
        if self.needs_monitor and monitor is None:
            raise InputError(f"{self.name}: known_monitor=true needs the monitor's tables")
        if "known_monitor" in options:
            options["known_monitor"] = monitor if self.needs_monitor else None
        agent = self.factory(spec, rng, **options)
        if not isinstance(agent, Agent):
            raise InputError(f"{self.name}: an agent must be a subclass of monmdp.Agent")
        return agent


def agent_recipe(agent: str | AgentFactory | AgentRecipe, folder: Path = Path()) -> AgentRecipe:
    """The recipe for a name or a class, with its options checked. Paths are relative to `folder`."""
    if isinstance(agent, AgentRecipe):
        return agent
    given: dict[str, str] = {}
    if callable(agent):
        recipe = AgentRecipe(getattr(agent, "__name__", "agent"), agent, {})
    else:
        parsed = parse_name(agent)
        if not parsed.member and parsed.head not in AGENTS:
            raise unknown("agent", parsed.head, AGENTS)
        source = UserCode.read(folder / parsed.head, parsed.member) if parsed.member else parsed.head
        recipe, given = AgentRecipe(agent, source, {}), parsed.options
    factory = recipe.factory
    if not callable(factory) or len(parameters(factory)) < 2:
        raise InputError(f"{recipe.name}: an agent is a class whose constructor begins with (spec, rng)")
    if missing := sorted(getattr(factory, "__abstractmethods__", ())):
        raise InputError(f"{recipe.name}: the class lacks {' and '.join(missing)}")
    declared = {}
    if "known_monitor" in parameters(factory):
        declared["known_monitor"] = checked("known_monitor", given.pop("known_monitor", False), bool)
    return dataclasses.replace(
        recipe, options=resolve_options(recipe.name, factory, given, skip=2) | declared
    )
