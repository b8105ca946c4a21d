"""A table as HTML, Markdown and LaTeX, with whatever is in its cells kept as text."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from monmdp.analysis.text import printable

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega"
)
_LATEX = str.maketrans(
    {
        **{c: "\\" + c for c in "&%$#_{}"},
        **{c: "{" + c + "}" for c in "[]*`"},  # or they would be read as part of the line break before them
        # Options are often labelled with these, and pdfLaTeX stops at them.
        **{c: f"$\\{name}$" for c, name in zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK.split(), strict=True)},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "′": "$'$",
        "–": "--",
    }
)


@dataclass(frozen=True)
class TextTable:
    """Rows of text. The first `names` columns hold names and the others numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int

    def html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            kinds = [' class="name"'] * self.names + [""] * (len(row) - self.names)
            cells = zip(kinds, map(html.escape, map(printable, row)), strict=True)
            return (
                "<tr>"
                + "".join(f"<{tag}{kind}><div>{text}</div></{tag}>" for kind, text in cells)
                + "</tr>\n"
            )

        body = "".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{line(self.headings, 'th')}</thead><tbody>\n{body}</tbody></table>"

    def markdown(self) -> str:
        def line(row: Sequence[str]) -> str:
            return (
                "| "
                + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(c)) for c in row)
                + " |\n"
            )

        rule = "|" + ":--|" * self.names + "--:|" * (len(self.headings) - self.names) + "\n"
        return line(self.headings) + rule + "".join(map(line, self.rows))

    def latex(self) -> str:
        """A `tabular` for the booktabs package."""

        def line(row: Sequence[str]) -> str:
            cells = [
                printable(cell).replace("--", "-\0-").translate(_LATEX).replace("\0", "{}") for cell in row
            ]
            cells[self.names :] = [re.sub(r"^-(?=\d)", "$-$", cell) for cell in cells[self.names :]]
            return " & ".join(cells) + " \\\\\n"

        columns = "l" * self.names + "r" * (len(self.headings) - self.names)
        return (
            f"\\begin{{tabular}}{{{columns}}}\n\\toprule\n{line(self.headings)}\\midrule\n"
            f"{''.join(map(line, self.rows))}\\bottomrule\n\\end{{tabular}}\n"
        )
