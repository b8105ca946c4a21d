"""An environment and a monitor, each from a function.

monmdp solve --env examples/own_problem.py:soil:levels=6 --monitor examples/own_problem.py:gardener
"""

import monmdp
from monmdp import Outcome, Response


def soil(levels: int = 5, drying: float = 0.3):
    """Keep a pot moist. The state is its level of moisture, and the top level drowns the plant."""

    def step(moisture, action):
        if action == "water":
            drowns = moisture + 1 == levels
            yield Outcome(moisture + 1, reward=-5 if drowns else -0.1, terminated=drowns)
        else:
            growth = 1 if moisture >= 2 else 0
            yield Outcome(max(moisture - 1, 0), drying, growth)
            yield Outcome(moisture, 1 - drying, growth)

    return monmdp.environment_from_function(step, actions=["wait", "water"], start=0, horizon=50)


def gardener(env, cost: float = 0.05):
    """Answers when asked, then needs a rest; and always sees an episode end."""

    def respond(state, action, env_terminated):
        if state == "resting":
            yield Response("ready", 0.5, observe=env_terminated)
            yield Response("resting", 0.5, observe=env_terminated)
        elif action == "ask":
            yield Response("resting", reward=-cost, observe=1)
        else:
            yield Response("ready", observe=env_terminated)

    return monmdp.monitor_from_function(respond, env, states=["ready", "resting"], actions=["skip", "ask"])


if __name__ == "__main__":
    env = soil()
    problem = monmdp.make_problem(env, gardener(env))
    run = monmdp.train(problem, steps=10_000)
    print(f"optimal return {run.optimal_return:.3f}, learned {run.measures['test_return'][-1]:.3f}")
