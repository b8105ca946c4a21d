"""Finding the named columns in a CSV or Parquet file, as people and spreadsheets save them."""

import csv
import difflib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from monmdp.support.errors import InputError
from monmdp.support.limits import require_memory

#: Added columns: where a row is in its file, and what it holds to the right of the header's last name.
PLACE, OVERFLOW = "#place", "#overflow"
_NUMBERS = ("probability", "reward", "monitor_reward", "observe")
_LIKE_TERMINATED = ("done", "end", "ended", "terminal", "isterminal")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN, _LONGEST_LINE = 100, 100_000


class Cells(NamedTuple):
    """A file's columns under their proper names: numbers as they were stored, the rest as categories."""

    frame: pl.DataFrame
    separator: str  # empty for Parquet


def read_cells(path: Path, required: Sequence[str], optional: Sequence[str]) -> Cells:
    """Other columns are left out, unless one looks like a misspelling of a wanted one."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        require_memory(3 * path.stat().st_size, f"reading {path}")
        read = _parquet if path.suffix.lower() in (".parquet", ".pq") else _csv
        return read(path, required, optional)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (UnicodeError, csv.Error, pl.exceptions.PolarsError) as error:
        if isinstance(error, UnicodeError) or "utf-8" in str(error).lower():
            raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
        cause = str(error).strip().partition("\n")[0][:200]
        if read is _csv and (line := _first_odd_quote(path)):
            raise InputError(
                f'{path}, line {line}: a quote is not closed; inside quotes, write it as ""'
            ) from None
        raise InputError(f"{path}: cannot be read as a table: {cause}") from None


def _first_odd_quote(path: Path) -> int:
    with path.open("rb") as file:
        return next((number for number, line in enumerate(file, 1) if line.count(b'"') % 2), 0)


def _parquet(path: Path, required: Sequence[str], optional: Sequence[str]) -> Cells:
    rows = pl.scan_parquet(path, glob=False)
    require_memory(100 * rows.select(pl.len()).collect().item(), f"reading {path}")
    header = rows.collect_schema().names()
    positions = _positions(header, required, optional, str(path))
    return Cells(_collected(rows.select(**{name: pl.nth(i) for name, i in positions.items()}), 1), "")


def _csv(path: Path, required: Sequence[str], optional: Sequence[str]) -> Cells:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _HEADER_WITHIN))
    if not "".join(lines).strip():
        raise InputError(f"{path}: the file is empty")
    wanted = set(map(_key, required))
    number, separator, header = max(
        (
            (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            for number, line in enumerate(lines, 1)
            for separator in _SEPARATORS
        ),
        key=lambda candidate: len(wanted.intersection(map(_key, candidate[2]))),
    )
    positions = _positions(header, required, optional, f"{path}, line {number}")
    named = max(i for i, name in enumerate(header) if name.strip()) + 1
    rows = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        eol_char="\r" if lines[number - 1].endswith("\r") else "\n",
        skip_lines=number,
        schema={str(i): pl.String for i in range(named + 1)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        glob=False,
    )
    columns = {name: pl.nth(i) for name, i in (positions | {OVERFLOW: named}).items()}
    return Cells(_collected(rows.select(**columns), number + 1), separator)


def _collected(rows: pl.LazyFrame, first_place: int) -> pl.DataFrame:
    """As categories, the labels of ten million rows take tens of megabytes and not hundreds."""
    labels = pl.exclude(_NUMBERS).cast(pl.String).cast(pl.Categorical)
    return rows.with_columns(labels).with_row_index(PLACE, first_place).collect(engine="streaming")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:100].lower())


def _positions(
    header: Sequence[str], required: Sequence[str], optional: Sequence[str], place: str
) -> dict[str, int]:
    proper = {_key(name): name for name in (*required, *optional)}
    found: dict[str, int] = {}
    for position, name in enumerate(header):
        if _key(name) in proper and found.setdefault(proper[_key(name)], position) != position:
            raise InputError(f"{place}: two columns are named '{proper[_key(name)]}'")
    absent = [key for key, name in proper.items() if name not in found]
    for name in header:
        if _key(name) not in proper:
            meant = "terminated" if _key(name) in _LIKE_TERMINATED else _key(name)
            # Passing over a misspelled optional column would silently change the problem.
            for near in difflib.get_close_matches(meant, absent, n=1, cutoff=0.8):
                raise InputError(
                    f"{place}: unknown column '{name}'. Did you mean '{proper[near]}'? If not, remove it"
                )
    if missing := [name for name in required if name not in found]:
        raise InputError(f"{place}: no column '{missing[0]}'; the header must name {', '.join(required)}")
    return found
