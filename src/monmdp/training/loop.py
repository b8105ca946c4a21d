"""The training loop. The same function runs as machine code and, for a plain agent, as Python."""

from typing import Any

from monmdp.agents import Agent


def advance(world: Any, agent: Agent, steps: int) -> None:
    """Train for `steps` more steps. The first call also begins the first episode and records step 0.

    A world has `spec`, `started`, `state`, `begin_episode()`, `record(scores)`, and `step(action)`, which
    returns the agent's view of the step, whether the episode is over, and whether a checkpoint is due.
    """
    if not world.started:
        world.begin_episode()
        agent.begin_episode()
        world.record(agent.recommend())
    state, actions = world.state, world.spec.actions
    for _ in range(steps):
        action = agent.act(state)
        if not (0 <= action < actions and action == int(action)):
            raise ValueError("the agent chose an action that is not a whole number below spec.actions")
        step, over, due = world.step(int(action))
        agent.observe(step)
        state = step.next_state
        if over:
            state = world.begin_episode()
            agent.begin_episode()
        if due:
            world.record(agent.recommend())
