"""Figures as SVG or PDF with real text, or as pixels."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, writing
from ontogeny.io.write_images import NOT_XML

TEXT_AS_TEXT = {"svg.fonttype": "none", "pdf.fonttype": 42}


def write_figure(figure: Figure, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a figure. In SVG and PDF, its text stays text.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
    path : path
        Ending in .svg, .pdf or .png.
    overwrite : bool
        Allow a file that exists.
    """
    if Path(path).suffix.lower() not in (".svg", ".pdf", ".png"):
        raise InputError(f"A figure's name must end in .svg, .pdf or .png: {Path(path).name}")
    with writing(path, overwrite) as draft:
        _save(figure, draft, dpi=200)


def write_pages(figures: list[Figure], path: Path, *, overwrite: bool = False) -> None:
    """A PDF with a page for each figure."""
    with (
        writing(path, overwrite) as draft,
        matplotlib.rc_context(TEXT_AS_TEXT),
        PdfPages(draft) as pages,
    ):
        for figure in figures:
            _save(figure, pages, dpi=200, format="pdf")


def render_figure(figure: Figure, dpi: int) -> np.ndarray:
    """(Y, X, 3) pixels."""
    pixels = io.BytesIO()
    _save(figure, pixels, dpi=dpi, format="tiff")
    return np.asarray(Image.open(pixels).convert("RGB"))


def _save(figure: Figure, target: Path | io.BytesIO | PdfPages, **options: Any) -> None:
    for label in figure.findobj(Text):  # a dollar sign in a user's name starts no formula
        label.set(parse_math=False, text=NOT_XML.sub("", label.get_text()))
    with (
        matplotlib.rc_context(TEXT_AS_TEXT),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from"
        )  # SVG keeps the text all the same
        figure.savefig(target, **options)
