"""`monmdp report`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    smoothing: Annotated[
        float, typer.Option(help="Smooth the drawn curves: each point keeps this share of the one before.")
    ] = 0.0,
) -> None:
    """Write the report on a folder of results: a page, with figures and tables for a paper."""
    from monmdp.analysis import summary_table, write_report
    from monmdp.cli.console import console
    from monmdp.experiments import open_results

    results = open_results(folder)
    page = write_report(results, smoothing)
    console().print(summary_table(results))
    print(f"Report: {page}")
