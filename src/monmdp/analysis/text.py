"""Numbers and users' names as people should read them."""

import math
import textwrap
from collections.abc import Sequence

MISSING = "–"


def number(value: float, margin: float = math.nan) -> str:
    """About three digits, whole numbers in full, and "± margin" to the same place if there is a margin."""
    if math.isnan(value):
        return MISSING
    parts = [value] if math.isnan(margin) else [value, margin]
    size = max(map(abs, parts))
    if size < 1e-12:
        return " ± ".join("0" for _ in parts)
    form = f"z,.{max(0, 2 - math.floor(math.log10(size)))}f" if 1e-4 <= size < 1e9 else ".2e"
    return " ± ".join(format(part, form) for part in parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(name: object) -> str:
    """A name on one line, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(name))


def wrapped(name: str, width: int, lines: int) -> str:
    """A name in at most so many lines. One too long loses its middle, as names differ most at their ends."""
    text, room = printable(name), width * lines
    if len(text) > room:
        text = text[: room // 2] + "…" + text[len(text) - (room - room // 2 - 1) :]
    rows = textwrap.wrap(text, width)
    if len(rows) > lines:
        rows = [text[i : i + width] for i in range(0, len(text), width)]
    return "\n".join(rows)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of text as lines with their columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
