"""Figures as SVG or PDF with real text, or as PNG."""

import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, writing
from ontogeny.io.write_images import NOT_XML


def write_figure(figure: Figure, path: PathLike, *, overwrite: bool = False) -> None:
    if Path(path).suffix.lower() not in (".svg", ".pdf", ".png"):
        raise InputError(f"A figure's name must end in .svg, .pdf or .png: {Path(path).name}")
    style = {"svg.fonttype": "none", "pdf.fonttype": 42}
    with writing(path, overwrite) as draft, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # SVG keeps the text all the same
        plain_text(figure).savefig(draft, dpi=200)


def plain_text(figure: Figure) -> Figure:
    """A dollar sign in a user's name starts no formula."""
    for label in figure.findobj(Text):
        label.set(parse_math=False, text=NOT_XML.sub("", label.get_text()))
    return figure
