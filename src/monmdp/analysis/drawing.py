"""What all figures share: their style, their colours and how they are saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from monmdp.support.errors import unknown
from monmdp.support.files import make_folder, write_atomically

#: Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#666666")
#: For each format, what to leave out so that equal figures make equal files.
_UNDATED: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "monmdp",
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The font lacks some scripts. The page and the tables still have such names in full.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class ShownFigure(Figure):
    """A notebook shows a plain figure as a line of text, unless pyplot has been used there."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, ".png")


def _rendered(figure: Figure, suffix: str) -> bytes:
    content = io.BytesIO()
    with house_style():
        figure.savefig(content, dpi=figure.dpi, format=suffix[1:], metadata=_UNDATED[suffix])
    return content.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure as PNG, SVG or PDF, by the suffix of `path`."""
    path = Path(path)
    if (suffix := path.suffix.lower()) not in _UNDATED:
        raise unknown("picture format", path.suffix, _UNDATED)
    content = _rendered(figure, suffix)
    make_folder(path.parent)
    write_atomically(path, content)
