"""The plant-watering robot, with you as its monitor.

python examples/plant_robot.py [FILE]

The robot stands by one of three pots. When it asks how a step went, type a number from -1 to 1, or just
press Enter if you were not looking. Type q to stop. It is saved in FILE, and goes on from there next time.
"""

import sys
from pathlib import Path

import monmdp

POTS = ["cactus", "empty pot", "fern"]
START = "empty pot"
COST_OF_ASKING = 0.05


def new_robot():
    return monmdp.LiveAgent(
        POTS,
        ["left", "right", "water"],
        monitor_actions=["carry on", "ask"],
        r_min=-1,
        r_max=1,
        c_min=-COST_OF_ASKING,
        gamma=0.9,
        horizon=10,
    )


def move(pot, action):
    """Stands in for the motors. Watering finishes the round."""
    shift = {"left": -1, "right": 1, "water": 0}[action]
    return POTS[min(max(POTS.index(pot) + shift, 0), len(POTS) - 1)], action == "water"


def take_step(robot, pot):
    """Returns where the robot is afterwards, or None if you want to stop."""
    action, request = robot.act(pot)
    following, done = move(pot, action)
    asks = request == "ask"
    while True:
        answer = input(f"At the {pot}, I chose '{action}'. How was that? ").strip() if asks else ""
        if answer == "q":
            return None
        try:
            reward = float(answer) if answer else None
            cost = -COST_OF_ASKING * asks
            robot.observe(pot, (action, request), reward, following, monitor_reward=cost, terminated=done)
        except ValueError:  # nothing was learned, so it is safe to ask again
            print("Please type a number from -1 to 1, nothing, or q.")
        else:
            return START if done else following


def main(file, steps=200):
    robot = monmdp.LiveAgent.load(file) if file.exists() else new_robot()
    robot.begin_episode()  # it has been carried back to its place
    pot, stop = START, robot.steps + steps
    try:
        while pot is not None and robot.steps < stop:
            pot = take_step(robot, pot)
            robot.save(file)
    except (EOFError, KeyboardInterrupt):
        print()
    print(f"After {robot.steps} steps I would:")
    for pot in POTS:
        print(f"  at the {pot}: {robot.recommend(pot)[0]}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "robot.npz"))
