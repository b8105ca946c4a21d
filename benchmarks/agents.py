"""Each agent's CPU time for a step, planning and checkpoints included, at the usual size and ten times it."""

import functools
from collections.abc import Iterator

from benchmarks import grids
from benchmarks.harness import Figure, cpu_seconds
from monmdp.agents import AGENTS
from monmdp.exact import Solution, solve
from monmdp.problems import make_problem
from monmdp.problems.grid import grid_world
from monmdp.training import Trainer


def _train(solution: Solution, agent: str, steps: int, piece: int, compiled: bool) -> None:
    trainer = Trainer(solution, agent, steps=steps, compiled=compiled)
    for _ in range(steps // piece):
        trainer.advance(piece)


def measure() -> Iterator[Figure]:
    usual, large = (solve(make_problem(grid_world(grids.field(side), slip=0.1), "ask")) for side in (6, 19))
    for agent in [*AGENTS, "monitored-mbie-eb:known_monitor=true"]:
        _train(usual, agent, 1, 1, True)
        for job, solution, steps, piece, compiled in [
            ("compiled", usual, 20_000, 20_000, True),
            ("compiled, 10× the steps", usual, 200_000, 200_000, True),
            ("compiled, 10× the states", large, 20_000, 20_000, True),
            ("compiled, one step a call", usual, 20_000, 1, True),
            ("plain Python", usual, 1000, 1000, False),
        ]:
            run = functools.partial(_train, solution, agent, steps, piece, compiled)
            yield Figure(f"`{agent}`, {job}", 1e6 * cpu_seconds(run, 2) / steps, "µs")
