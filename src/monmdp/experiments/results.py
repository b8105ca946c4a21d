"""Reading a results folder."""

from __future__ import annotations

import bisect
import logging
import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from monmdp.experiments.manifest import Entry, read_view
from monmdp.experiments.seeds import count
from monmdp.experiments.store import RunFile, run_files
from monmdp.experiments.summary import ProblemSummary
from monmdp.support.arrays import Bools, Floats, Ints
from monmdp.support.errors import InputError, unknown
from monmdp.support.files import make_folder, replacing, spreadsheet_text

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger("monmdp")

#: The columns of `Results.frame` after env, monitor, agent, seed and step.
MEASURE_COLUMNS = (
    "test_return",
    "worst_case_return",
    "optimal_return",
    "regret",
    "reward",
    "monitor_reward",
    "observed",
    "goal_visits",
    "hidden_visits",
)
_STORED = tuple(name for name in MEASURE_COLUMNS if name != "optimal_return")
_SEEDS_PER_READ = 64


class Cell:
    """The finished runs of one agent on one problem. Arrays are read from disk when they are asked for.

    Attributes:
        env, monitor, agent: the names, as they were written.
        options: every option of the agent, with its value.
        settings: `steps`, `eval_every`, `gamma` and `eval_episodes`.
        versions: of monmdp, Python and the main libraries.
        planned_seeds: how many seeds were asked for.
    """

    def __init__(self, entry: Entry, files: list[RunFile]) -> None:
        self.env, self.monitor, self.agent = entry.names
        self.options, self.settings, self.versions = entry.options, entry.settings, entry.versions
        self.planned_seeds = count(entry.seeds)
        self._entry = entry
        # The seeds to take from each file: those asked for, and each once though files may overlap.
        self._pieces: list[tuple[RunFile, range]] = []
        taken = 0
        for file in files:
            start, stop = max(taken, file.seeds.start), file.seeds.stop
            first = bisect.bisect_right(entry.seeds, start, key=lambda span: span.stop)
            last = bisect.bisect_left(entry.seeds, stop, key=lambda span: span.start)
            spans = (range(max(start, span.start), min(stop, span.stop)) for span in entry.seeds[first:last])
            self._pieces += [(file, span) for span in spans if span]
            taken = max(taken, stop)

    def __repr__(self) -> str:
        return f"Cell({self.env!r}, {self.monitor!r}, {self.agent!r}, {len(self.seeds)} seeds)"

    @cached_property
    def problem(self) -> ProblemSummary:
        return ProblemSummary.from_json(self._entry.problem)

    @cached_property
    def seeds(self) -> Ints:
        """(seeds,) in rising order."""
        spans = (span.start + np.arange(len(span)) for _, span in self._pieces)
        return np.concatenate([np.zeros(0, np.int64), *spans])

    @cached_property
    def step(self) -> Ints:
        """(checkpoints,)."""
        return next(_parts(self._pieces[:1], ["step"]))["step"].to_numpy()[0].copy()

    def curves(self, measure: str) -> Floats:
        """(seeds, checkpoints); NaN where the measure is unknown."""
        if measure not in MEASURE_COLUMNS:
            raise unknown("measure", measure, MEASURE_COLUMNS)
        if measure == "optimal_return":
            return np.full((len(self.seeds), len(self.step)), self.problem.optimal_return)
        return self.read(measure)[0]

    def policies(self) -> Bools:
        """(seeds, joint states, joint actions), true for the recommended actions at the end of each run."""
        return self.read("policy")[0].reshape(-1, *self.problem.shape)

    def visits(self) -> Ints:
        """(seeds, joint states, joint actions) counts of the training steps."""
        return self.read("visits")[0].reshape(-1, *self.problem.shape)

    def read(self, *columns: str) -> list[Any]:
        """(seeds, length) for each of these stored columns, in one pass over the files."""
        (runs,) = _parts(self._pieces, list(columns), math.inf)
        return [runs[column].to_numpy(writable=True) for column in columns]

    def _rows(self) -> Iterator[pl.DataFrame]:
        import polars as pl

        for runs in _parts(self._pieces, ["seed", "step", *_STORED]):
            step = runs["step"].to_numpy()
            measures = {name: runs[name].to_numpy().ravel() for name in _STORED}
            measures["optimal_return"] = np.full(step.size, self.problem.optimal_return)
            names = {"env": self.env, "monitor": self.monitor, "agent": self.agent}
            rows = {
                **{column: pl.Series([name]).new_from_index(0, step.size) for column, name in names.items()},
                "seed": runs["seed"].to_numpy().repeat(step.shape[1]),
                "step": step.ravel(),
                **{name: measures[name] for name in MEASURE_COLUMNS},
            }
            frame = pl.DataFrame(rows, nan_to_null=True)
            yield frame.replace_column(frame.get_column_index("observed"), frame["observed"].cast(pl.Int64))


def _parts(
    pieces: list[tuple[RunFile, range]], columns: list[str], at_once: float = _SEEDS_PER_READ
) -> Iterator[pl.DataFrame]:
    """The pieces' rows, some seeds at a time: enough to spread the cost of a read, and few enough to fit."""
    import polars as pl

    first = 0
    while first < len(pieces):
        paths, rows, offset = [], [], 0
        while first < len(pieces) and offset < at_once:
            file, span = pieces[first]
            paths.append(file.path.absolute())
            rows.append(offset + span.start - file.seeds.start + np.arange(len(span)))
            first, offset = first + 1, offset + len(file.seeds)
        runs, wanted = pl.scan_parquet(paths, glob=False).select(columns).collect(), np.concatenate(rows)
        yield runs if len(wanted) == offset else runs[wanted]


class Results:
    """The finished runs in a folder.

    Attributes:
        cells: in the order of the experiment; one with no finished run is left out.
        missing: how many runs were asked for and are not there.
    """

    def __init__(self, folder: Path, as_of: int | None = None) -> None:
        self.folder = folder
        cells = [
            Cell(entry, run_files(folder, entry.key)) for entry in read_view(folder, as_of=as_of).values()
        ]
        self.cells = [cell for cell in cells if len(cell.seeds)]
        self.missing = sum(cell.planned_seeds - len(cell.seeds) for cell in cells)

    def __repr__(self) -> str:
        runs = sum(len(cell.seeds) for cell in self.cells)
        return f"Results({str(self.folder)!r}, {len(self.cells)} cells, {runs} runs, {self.missing} missing)"

    def frame(self) -> pl.DataFrame:
        """A row for each run and checkpoint: env, monitor, agent, seed, step, then the measures."""
        import polars as pl

        return pl.concat(self._rows())

    def export(self, file: str | Path) -> None:
        """Write the rows of `frame` to a .csv or .parquet file, without holding them all in memory."""
        import polars as pl
        from polars.io.plugins import register_io_source

        path = Path(file).absolute()
        if path.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"{file}: the name must end in .csv or .parquet")
        if path.is_dir():
            raise InputError(f"{file}: is a folder")
        schema = next(self._rows()).schema
        make_folder(path.parent)
        rows = register_io_source(lambda *pushed_down: self._rows(), schema=schema)
        try:
            with replacing(path) as draft:
                if path.suffix.lower() == ".parquet":
                    rows.sink_parquet(draft)
                else:
                    rows.with_columns(spreadsheet_text(pl.col("env", "monitor", "agent"))).sink_csv(draft)
        except (OSError, pl.exceptions.ComputeError) as error:  # the Parquet writer's form of a full disk
            raise OSError(f"cannot write {file}: {error}") from error

    def _rows(self) -> Iterator[pl.DataFrame]:
        if not self.cells:
            raise InputError(f"{self.folder} holds no finished runs")
        return (rows for cell in self.cells for rows in cell._rows())


def open_results(folder: str | Path, *, as_of: int | None = None) -> Results:
    """The results in a folder that `run` wrote. `as_of` gives its view after the manifest of that number."""
    results = Results(Path(folder), as_of)
    if not results.cells:
        cause = "no finished runs" if results.missing else "no results; give the folder that `run` wrote to"
        raise InputError(f"{folder} holds {cause}")
    if results.missing:
        log.warning("%s lacks %s of the runs that were asked for.", folder, f"{results.missing:,}")
    return results
