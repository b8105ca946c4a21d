"""The built-in monitors and the grid's cells and options, against tables written out by hand."""

from collections import Counter

import pytest
from dense import branches

from monmdp.problems import make_environment, make_problem
from monmdp.problems.grid import grid_world

LEFT, DOWN, RIGHT, UP, WATER = range(5)
#: Environment pairs of the map `S?G`.
PRESS, PLAIN, HIDDEN, END = (0, LEFT), (0, UP), (0, RIGHT), (2, WATER)


def crowd(cost, shows, n=4):
    return {(m, cost, shows, False): 1 / n for m in range(n)}


# Expected: (next monitor state, monitor reward, chance of showing, ending), or the chance of each of several.
@pytest.mark.parametrize(
    ("monitor", "pair", "m", "b", "expected"),
    [
        ("mdp", HIDDEN, 0, 0, (0, 0, 1, False)),
        ("semi-random", PLAIN, 0, 0, (0, 0, 1, False)),
        ("semi-random:rho=0.5", END, 0, 0, (0, 0, 0.25, True)),
        ("full-random:rho=0.2", PLAIN, 0, 0, (0, 0, 0.2, False)),
        ("full-random", HIDDEN, 0, 0, (0, 0, 0, False)),
        ("ask", PLAIN, 0, 0, (0, 0, 0, False)),
        ("ask:cost=3", PLAIN, 0, 1, (0, -3, 1, False)),
        ("ask", HIDDEN, 0, 1, (0, -0.2, 0, False)),
        ("ask:oracle=true", HIDDEN, 0, 0, (0, 0, 1, False)),
        ("ask:oracle=true", PLAIN, 0, 1, (0, -0.2, 1, False)),
        ("button", PRESS, 0, 0, (1, 0, 0, False)),
        ("button", PRESS, 1, 0, (0, -0.2, 1, False)),
        ("button", PLAIN, 1, 0, (1, -0.2, 1, False)),
        ("button:state=0,action=3", PLAIN, 0, 0, (1, 0, 0, False)),
        ("button:end_cost=2", END, 1, 0, (1, -2.2, 1, True)),
        ("button:end_cost=2", END, 0, 0, (0, 0, 0, True)),
        ("n-supporters", PLAIN, 2, 2, crowd(-0.2, 1)),
        ("n-supporters:n=2", PLAIN, 0, 1, crowd(0.001, 0, 2)),
        ("n-experts", PLAIN, 2, 2, crowd(-0.2, 1)),
        ("n-experts", PLAIN, 2, 1, crowd(-0.001, 0)),
        ("n-experts", PLAIN, 2, 4, crowd(0, 0)),
        ("level-up", PLAIN, 1, 1, (2, -0.2, 0, False)),
        ("level-up", PLAIN, 2, 2, (2, -0.2, 1, False)),
        ("level-up", PLAIN, 2, 1, (0, -0.2, 1, False)),
        ("level-up", PLAIN, 1, 3, (1, 0, 0, False)),
        ("limited-time", PLAIN, 1, 1, {(0, 0, 1, False): 0.2, (1, 0, 1, False): 0.8}),
        ("limited-time", PLAIN, 0, 1, (0, 0, 0, False)),
        ("battery", PLAIN, 1, 1, (0, 0, 1, False)),
        ("battery", PLAIN, 5, 0, (5, 0, 0, False)),
        ("battery", PLAIN, 0, 1, (0, 0, 0, True)),
        ("limited-use", PLAIN, 14, 0, (15, 0, 0, False)),
        ("limited-use", PLAIN, 15, 1, (12, 0, 1, False)),
        ("limited-use", PLAIN, 15, 2, (13, 0, 1, False)),
        ("limited-use:bonus=5", PLAIN, 3, 0, (0, 0, 1, False)),
        ("limited-use:bonus=5", END, 3, 0, (0, 5, 1, True)),
        ("limited-use:bonus=5", END, 2, 0, (3, 0, 0, True)),
    ],
)
def test_monitor_responses(monitor, pair, m, b, expected):
    problem = make_problem(grid_world("S?G"), monitor)
    states, actions, found = len(problem.monitor.states), len(problem.monitor.actions), Counter()
    for step in branches(problem):
        if (step.x, step.u) == (pair[0] * states + m, pair[1] * actions + b):
            found[step.next_x % states, step.cost, step.shows, step.ends] += step.chance
    assert found == pytest.approx(expected if isinstance(expected, dict) else {expected: 1})


@pytest.mark.parametrize(
    ("monitor", "start"),
    [
        ("button", [0.5, 0.5]),
        ("n-experts", [0.25] * 4),
        ("level-up", [1, 0, 0]),
        ("level-up:start=random,n=2", [0.5, 0.5]),
        ("limited-time", [0, 1]),
        ("battery:n=2", [0, 0, 1]),
        ("limited-use:n=1", [0, 0, 1, 0]),
    ],
)
def test_monitor_starts(monitor, start):
    assert make_problem("loop", monitor).monitor.start.tolist() == start


def outcomes(env, state, action):
    """The chance of each (next state, reward, ending, hidden)."""
    rows = zip(*env.outcomes, strict=True)
    return {(to, *rest): chance for s, a, to, chance, *rest in rows if (s, a) == (state, action)}


@pytest.mark.parametrize(
    ("grid", "options", "state", "action", "expected"),
    [
        ("S#", {}, 0, RIGHT, {(0, 0, False, False): 1}),
        ("S.\n.x", {}, 1, DOWN, {(3, -0.1, False, False): 1}),
        ("SX", {}, 1, RIGHT, {(1, -10, False, False): 1}),
        ("SX", {"penalty_on": "exit"}, 0, RIGHT, {(1, 0, False, False): 1}),
        ("SX", {"penalty_on": "exit"}, 1, LEFT, {(0, -10, False, False): 1}),
        ("S?", {}, 1, WATER, {(1, -10, False, True): 1}),
        ("SG", {}, 0, RIGHT, {(1, 0, False, False): 1}),
        ("Sg", {"slip": 0.5}, 1, WATER, {(1, 0.1, True, False): 1}),
        ("SH", {}, 1, LEFT, {(0, 0, False, False): 0.1, (1, 0, False, False): 0.9}),
        ("S>.", {}, 1, LEFT, {(1, 0, False, False): 1}),
        ("S>.", {}, 1, RIGHT, {(2, 0, False, False): 1}),
        (
            "?S.",
            {"slip": 0.2},
            1,
            RIGHT,
            {(0, -10, False, True): 0.05, (1, 0, False, False): 0.1, (2, 0, False, False): 0.85},
        ),
    ],
)
def test_grid_cells_and_options(grid, options, state, action, expected):
    assert outcomes(grid_world(grid, **options), state, action) == pytest.approx(expected)


def test_several_starts_are_equally_likely():
    assert grid_world("S.S").start.tolist() == [0.5, 0, 0.5]


def test_the_far_end_of_the_river():
    found = outcomes(make_environment("river-swim:length=4"), 3, 1)
    assert found == {(3, 1, False, False): 0.6, (2, 0, False, False): 0.4}
