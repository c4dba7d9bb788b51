"""The style that all plots share, and their conversion to SVG."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 5.4
"""In inches: a page's text width, which is still legible when scaled down to a phone's."""
FONT_FAMILIES = ["DejaVu Sans", "Helvetica", "Arial"]
FONT_SIZE = 10
LABEL_FONT_SIZE = 9
POINTS_PER_INCH = 72
TEXT_COLOUR = "#1b1f29"
MUTED_COLOUR = "#5b6472"
GRID_COLOUR = "#e3e5e8"
COLOURS = ("#0b62a4", "#c25400", "#00795a", "#a03c82", MUTED_COLOUR)

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # Text is not converted to paths, so the reader's fonts cover every script.
    "svg.hashsalt": "goldboard",
    "text.parse_math": False,
    "font.size": FONT_SIZE,
    "font.sans-serif": FONT_FAMILIES,
    "text.color": TEXT_COLOUR,
    "axes.edgecolor": MUTED_COLOUR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": GRID_COLOUR,
    "legend.frameon": False,
}
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


@contextmanager
def create_axes(height: float, width: float = WIDTH, layout: Any = "constrained") -> Iterator[Axes]:
    """Yield the axes of a new figure. Call `render_svg` inside the block, where the style applies.

    The background is opaque white, which suits print and is legible on a dark page too.
    """
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield Figure((width, height), layout=layout).subplots()


def render_svg(axes: Axes) -> str:
    assert isinstance(axes.figure, Figure)
    stream = io.StringIO()
    axes.figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    document = stream.getvalue()
    return document[document.index("<svg") :]


def sanitize_label(text: object) -> str:
    """Return a user's text on one line, without the characters that XML forbids."""
    return _CONTROL_CHARACTERS.sub(" ", str(text))
