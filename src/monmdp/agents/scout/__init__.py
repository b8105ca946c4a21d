"""Scout: a cautious model-based agent that pays only for information that could change its policy.

Each module builds on those before it. `experience` counts; `monitor_model`, `endings`, `seen_rewards` and
`reward_model` estimate; `joint_model` lays the estimates out for `planner`; `outlook` finds which unknowns
matter; `curiosity` prices each experiment; `route` leads to the best one; `agent` ties them together.
docs/algorithms/scout.md has the reasoning.
"""

from monmdp.agents.scout.agent import scout

__all__ = ["scout"]
