"""The cells of a user's table as labels, numbers and flags. Every error names its line."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from monmdp.model.validation import refuse
from monmdp.problems.table_files import OVERFLOW, PLACE, read_cells
from monmdp.support.arrays import Bools, Floats, Ints
from monmdp.support.errors import InputError
from monmdp.support.limits import MAX_REWARD

_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "hidden", "?", "-", "–", "—"]
_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0", "")
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0+)?")  # data frames write 3 as 3.0 beside a blank
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
#: The number that `Table.labels` gives a blank cell.
BLANK = -1


class Table:
    """A CSV or Parquet file with at least the `required` columns, and without its empty rows."""

    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        self._frame, self._separator = read_cells(path, required, optional)
        empty = self._blank(required[0])
        if empty.any():
            others = self._frame.filter(empty).drop(PLACE).cast(pl.String).fill_null("")
            empty[empty] = others.select(pl.all_horizontal(pl.all().str.strip_chars() == "")).to_series()
            self._frame = self._frame.filter(~empty)
        if len(self) == 0:
            raise InputError(f"{path}: there are no rows under the header")
        if OVERFLOW in self:
            cause = "there are more cells than the header has names; is a comma inside a cell not quoted?"
            refuse(~self._blank(OVERFLOW), self.where, lambda _: cause)

    def __len__(self) -> int:
        return self._frame.height

    def __contains__(self, column: str) -> bool:
        return column in self._frame.columns

    def where(self, row: int) -> str:
        return f"{self.path}, {'line' if self._separator else 'row'} {self._frame[PLACE][row]}"

    def labels(self, *columns: str, may_be_blank: str = "") -> tuple[list[Hashable], list[Ints]]:
        """The labels that these columns share, and each column as their numbers.

        Labels are integers, in order, if all are written so. Else they are text, in order of appearance.
        """
        parts = [self._texts(column) for column in columns]
        distinct = list(dict.fromkeys(text for texts, _ in parts for text in texts if text))
        whole = [_WHOLE.fullmatch(text) for text in distinct]
        spelled: list[Any] = [int(match[1]) for match in whole if match] if all(whole) else [*distinct]
        labels = sorted(set(spelled)) if all(whole) else spelled
        position = {label: number for number, label in enumerate(labels)}
        number_of = {text: position[label] for text, label in zip(distinct, spelled, strict=True)}
        numbered: list[Ints] = [
            np.array([number_of.get(t, BLANK) for t in texts], np.int32)[i] for texts, i in parts
        ]
        for column, numbers in zip(columns, numbered, strict=True):
            if column != may_be_blank:
                self._require(numbers != BLANK, column)
        return labels, numbered

    def moves(self, ends: Bools, prefix: str = "") -> tuple[list[Hashable], Ints, Ints]:
        """The states, and each row's state and next state. An ending needs no next state."""
        column = f"next_{prefix}state"
        labels, (state, following) = self.labels(f"{prefix}state", column, may_be_blank=column)
        self._require((following != BLANK) | ends, column)
        return labels, state, np.where(following == BLANK, state, following)

    def flags(self, column: str) -> Bools:
        """False where the cell is blank, and everywhere if the file lacks the column."""
        if column not in self:
            return np.zeros(len(self), bool)
        texts, index = self._texts(column)
        unclear = np.array([text.lower() not in _TRUE + _FALSE for text in texts])[index]
        refuse(unclear, self.where, lambda i: f"{column} '{texts[index[i]]}' is neither true nor false")
        return np.array([text.lower() in _TRUE for text in texts])[index]

    def numbers(self, column: str, may_be_blank: bool = False) -> Floats:
        """Finite numbers, and NaN for a blank cell or a word such as NA."""
        cells = self._frame[column]
        if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Null)):
            raise InputError(f"{self.path}: column '{column}' holds {cells.dtype}, not numbers")
        parsed = cells.cast(pl.Float64, strict=False)
        values = parsed.to_numpy(writable=True)
        unusual = (parsed.is_null() & cells.is_not_null()).to_numpy()
        if unusual.any():
            values[unusual] = self._unusual_numbers(column, np.flatnonzero(unusual))
        too_large = np.abs(values) > MAX_REWARD
        refuse(too_large, self.where, lambda i: f"{column} {values[i]} is not within ±{MAX_REWARD:g}")
        if not may_be_blank:
            refuse(np.isnan(values), self.where, lambda _: f"{column} is blank or not a number")
        return values

    def _unusual_numbers(self, column: str, rows: Ints) -> Floats:
        """Those with spaces around them, a decimal comma, a typeset minus or a percent sign."""
        cells = self._frame[column]
        texts = cells.gather(rows).str.strip_chars().str.strip_chars('"')
        plain = texts.str.replace_many([",", "−", "%", " %"], [".", "-", "e-2", "e-2"])
        values = plain.cast(pl.Float64, strict=False)
        failed = values.is_null().to_numpy()
        failed = np.flatnonzero(failed)[~texts.filter(failed).str.to_lowercase().is_in(_MISSING).to_numpy()]
        for i in failed[:1].tolist():
            raise InputError(f"{self.where(int(rows[i]))}: {column} '{texts[i]}' is not a number")
        if texts.str.contains(",", literal=True).any():
            self._refuse_thousands(column)
        return values.to_numpy()

    def _refuse_thousands(self, column: str) -> None:
        """In a column with commas, 1,234 and 1.234 are clear only if the comma is surely the decimal mark."""
        cells = self._frame[column].fill_null("").str.strip_chars()
        if self._separator == ";" and not cells.str.contains(".", literal=True).any():
            return
        refuse(
            cells.str.contains(_THOUSANDS).to_numpy(),
            self.where,
            lambda i: f"{column} '{cells[i]}' may be thousands or decimals; write numbers like 1234.5",
        )

    def _texts(self, column: str) -> tuple[list[str], Ints]:
        """The column's distinct cells, tidied, in order of appearance; and each row's among them."""
        cells = self._frame[column].fill_null("")
        distinct = cells.unique(maintain_order=True)
        codes = distinct.to_physical().to_numpy()
        index = np.zeros(codes.max(initial=0) + 1, np.int32)
        index[codes] = np.arange(len(codes))
        index = index[cells.to_physical().to_numpy()]
        texts = [_tidy(text) for text in distinct.to_list()]
        if broken := [number for number, text in enumerate(texts) if "\n" in text]:
            place = self.where(int(np.argmax(index == broken[0])))
            raise InputError(f"{place}: {column} runs over several lines; is a quote not closed?")
        return texts, index

    def _blank(self, column: str) -> Bools:
        texts, index = self._texts(column)
        return np.array([not text for text in texts], bool)[index]

    def _require(self, filled: Bools, column: str) -> None:
        refuse(~filled, self.where, lambda _: f"{column} is blank")


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFC", text).strip()
    # Quotes that follow a space are left in place by the CSV parser.
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
