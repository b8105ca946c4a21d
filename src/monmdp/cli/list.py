"""`monmdp list`."""

import inspect
from collections.abc import Callable
from typing import Any


def command() -> None:
    """Show the built-in environments, monitors, agents and suites, with their options."""
    from rich.table import Table

    from monmdp.agents import AGENTS
    from monmdp.cli.console import console
    from monmdp.problems.monitors import MONITORS

    for title, factories, skip in (("Monitors", MONITORS, 1), ("Agents", AGENTS, 2)):
        table = Table(title, "", box=None)
        for name, factory in factories.items():
            table.add_row(name, _describe(factory, skip))
        console().print(table)


def _describe(factory: Callable[..., Any], skip: int) -> str:
    from monmdp.support.options import parameters

    options = ", ".join(f"{key}={option.default}" for key, option in parameters(factory, skip).items())
    return f"{(inspect.getdoc(factory) or '').partition(chr(10))[0]}\n{options}"
