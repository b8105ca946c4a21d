"""`monmdp export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that `run` wrote to.")],
    file: Annotated[Path, Argument(metavar="FILE", help="A .csv or .parquet file.")],
    as_of: Annotated[
        int | None, Option(metavar="N", min=1, help="The results as they were named after manifest N.")
    ] = None,
) -> None:
    """Write a row for each run and checkpoint."""
    from monmdp.experiments import open_results

    open_results(folder, as_of=as_of).export(file)
