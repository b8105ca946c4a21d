"""`monmdp fit`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from monmdp.logs import Fit

_STATES_SHOWN, _MISSING_SHOWN = 100, 10


def command(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="CSV or Parquet, with a row for each step.")],
    r_min: Annotated[float, typer.Option(help="The worst that a missing reward can be.")],
    r_max: Annotated[
        float | None, typer.Option(help="The best that it can be. By default, the largest in the log.")
    ] = None,
    gamma: Annotated[float, typer.Option(help="The discount.")] = 0.99,
    noisy: Annotated[bool, typer.Option("--noisy", help="Single rewards may pass the bounds.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as one JSON object.")] = False,
) -> None:
    """Find the cautious policy for a log with missing rewards, and the rewards worth getting next."""
    from monmdp.logs import fit

    found = fit(log, r_min, r_max=r_max, gamma=gamma, noisy=noisy)
    if as_json:
        rows = {key: [row._asdict() for row in getattr(found, key)] for key in ("policy", "worth_getting")}
        print(json.dumps(vars(found) | rows))
    else:
        _explain(found)


def _explain(found: "Fit") -> None:
    print(
        f"{found.steps:,} steps, {found.rewards_seen:,} with a reward. "
        f"Outcomes whose reward is always blank: {found.unseen_outcomes:,}.\n\n"
        f"Value of the cautious policy, at discount {found.gamma:g}:\n"
        f"  {found.worst_value:.6g} with unseen rewards at their worst ({found.r_min:g})\n"
        f"  {found.best_value:.6g} with unseen rewards at their best ({found.r_max:g})\n"
        f"At their best, no policy of tried actions gets more than {found.hopeful_value:.6g}.\n\n"
        "Cautious policy:"
    )
    _table([choice._asdict() for choice in found.policy], _STATES_SHOWN)
    if any(choice.action is None for choice in found.policy):
        print("A state without an action was reached but never acted in, so nothing is recommended there.")
    if found.worth_getting:
        print("\nRewards worth getting next (gain: the rise in value if that one alone is at its best):")
        _table([missing._asdict() for missing in found.worth_getting], _MISSING_SHOWN)
    else:
        print("\nNo missing reward was found that could raise the value.")


def _table(rows: Sequence[Mapping[str, Any]], most: int) -> None:
    from rich.table import Table

    from monmdp.cli.console import console

    keys = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    table = Table(box=None)
    for key in keys:
        is_label = key.endswith(("state", "action"))
        table.add_column(key.replace("_", " "), justify="left" if is_label else "right", overflow="fold")
    for row in rows[:most]:
        table.add_row(*(_cell(row[key]) for key in keys))
    console().print(table)
    if len(rows) > most:
        print(f" … and {len(rows) - most:,} more; --json gives all.")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else str(value) if str(value).isprintable() else repr(value)
