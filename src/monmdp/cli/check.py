"""`monmdp check`."""

from typing import Annotated

import typer


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Such as my_agent.py:MyAgent.")],
    steps: Annotated[int, typer.Option(help="The length of each trial run.")] = 400,
) -> None:
    """Look for the usual mistakes in an agent of your own. The exit status is 1 if one is found."""
    from monmdp.checker import check_agent

    verdicts = check_agent(agent, steps)
    for check, result, detail in verdicts:
        print(f"{result.upper() if result == 'failed' else result:8}{check}{': ' * bool(detail)}{detail}")
    if any(verdict.result == "failed" for verdict in verdicts):
        raise typer.Exit(1)
