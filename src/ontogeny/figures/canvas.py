"""What all figures share. They are drawn without pyplot, and so without a screen."""

import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

MM_PER_INCH = 25.4
A4 = (8.27, 11.69)
LINES_PER_PAGE = 68
USUAL_FONT = 8  # points


class Drawing(NamedTuple):
    """A figure that can be drawn again with only some of its parts, such as channels."""

    draw: Callable[[Sequence[str]], Figure]
    table: pd.DataFrame
    parts: Sequence[str] = ()

    def whole(self) -> Figure:
        return self.draw(self.parts)


class Style(NamedTuple):
    """What the user may change of any figure. Empty values leave it as it was drawn."""

    title: str = ""
    x_label: str = ""
    y_label: str = ""
    width_mm: float = 0
    height_mm: float = 0
    font_size: float = USUAL_FONT


def axes_or_new(axes: Axes | None, size: tuple[float, float] = (5, 3.6)) -> Axes:
    axes = axes or Figure(size, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def styled(figure: Figure, style: Style) -> Figure:
    """Change a figure that was just drawn."""
    width, height = figure.get_size_inches()
    new_width = style.width_mm / MM_PER_INCH or width
    figure.set_size_inches(new_width, style.height_mm / MM_PER_INCH or height * new_width / width)
    if style.title:
        figure.suptitle(style.title, fontsize=10)
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>":
            axes.set_xlabel(axes.get_xlabel() and (style.x_label or axes.get_xlabel()))
            axes.set_ylabel(axes.get_ylabel() and (style.y_label or axes.get_ylabel()))
        axes.tick_params(labelsize=USUAL_FONT - 1)
        for label in (axes.title, axes.xaxis.label, axes.yaxis.label):
            label.set_fontsize(USUAL_FONT)
    for text in set(figure.findobj(Text)):
        text.set_fontsize(text.get_fontsize() * style.font_size / USUAL_FONT)
    return figure


def text_pages(title: str, paragraphs: Sequence[str]) -> list[Figure]:
    lines = [line for paragraph in paragraphs for line in (*textwrap.wrap(paragraph, 110), "")]
    pages = []
    for start in range(0, len(lines), LINES_PER_PAGE):
        page = Figure(A4)
        page.text(0.07, 0.95, title, fontsize=14, weight="bold")
        page.text(0.07, 0.93, "\n".join(lines[start : start + LINES_PER_PAGE]), size=8, va="top")
        pages.append(page)
    return pages
