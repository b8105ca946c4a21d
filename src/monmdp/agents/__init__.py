"""The agent contract, one module for each algorithm, and in `parts` what they share."""

from monmdp.agents.catalog import AGENTS, DEFAULT_AGENT, AgentRecipe, agent_recipe
from monmdp.agents.contract import Agent
from monmdp.agents.parts.choice import greedy

__all__ = ["AGENTS", "DEFAULT_AGENT", "Agent", "AgentRecipe", "agent_recipe", "greedy"]
