"""`monmdp show`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from monmdp.cli.solve import Env, Gamma, Monitor


def command(
    env: Env,
    monitor: Monitor = "mdp",
    gamma: Gamma = 0.99,
    out: Annotated[Path | None, typer.Option(help="Also draw it to a .png, .svg or .pdf file.")] = None,
) -> None:
    """Show a problem's map with its minimax-optimal policy, hidden cells and button."""
    from monmdp import analysis, make_problem, solve

    solution = solve(make_problem(env, monitor, gamma))
    if out is not None:
        analysis.save_figure(analysis.plot_policy(solution, f"{env} × {monitor}"), out)
        print(f"Wrote {out}", file=sys.stderr)
    print(analysis.policy_text(solution, shutil.get_terminal_size().columns))
