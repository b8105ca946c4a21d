"""`monmdp solve`."""

import json
from typing import Annotated

import typer

Env = Annotated[str, typer.Option(help="The environment: a built-in, a file or gym/ID, with options.")]
Monitor = Annotated[str, typer.Option(help="The monitor: a built-in or a file, with options.")]
Gamma = Annotated[float, typer.Option(help="The discount, below 1.")]


def command(
    env: Env,
    monitor: Monitor = "mdp",
    gamma: Gamma = 0.99,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Solve a problem exactly, and say what can be learned in it."""
    from monmdp import make_problem, solve
    from monmdp.analysis import diagnose, explain

    solution = solve(make_problem(env, monitor, gamma))
    print(json.dumps(diagnose(solution), default=str) if as_json else explain(solution))
