"""The pages of report.pdf."""

import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ontogeny.errors import InputError
from ontogeny.figures import lineage as lineage_figures
from ontogeny.figures import ordering as ordering_figures
from ontogeny.figures import words
from ontogeny.figures.canvas import A4, Style, styled, text_pages
from ontogeny.figures.pixels import composite, display_limits, safe_colors
from ontogeny.figures.units import scale_bar
from ontogeny.lineage.model import Lineage
from ontogeny.ordering.result import Ordering
from ontogeny.settings import Settings
from ontogeny.stack import Stack

NOTES_HEIGHT = 56  # points
MOST_SHOWN = 3  # frames


def ordering_report(
    ordering: Ordering, images: Stack | None, warnings: list[str] | None = None
) -> Figure:
    """Draw the first page of report.pdf.

    Parameters
    ----------
    ordering : Ordering
    images : Stack or None
    warnings : list of str, optional
        Besides the ordering's own.

    Returns
    -------
    Figure
    """
    label, reason, advice = ordering.verdict
    figure = _page(
        f"{_name_of(images)}Order of {len(ordering)} snapshots: {label}",
        [f"{reason} {advice}", *ordering.warnings, *(warnings or [])],
    )
    if images is not None:
        ordering_figures.contact_sheet(
            images, ordering, most=63, columns=9, axes=figure.add_axes((0.07, 0.42, 0.88, 0.44))
        )
    panels = (
        ordering_figures.embedding,
        ordering_figures.spectrum,
        ordering_figures.distance_matrix,
    )
    for index, draw in enumerate(panels):
        draw(ordering, axes=figure.add_axes((0.1 + 0.31 * index, 0.2, 0.22, 0.155)))
    return _finish(figure, words.ordering_methods(ordering, images.channel_names if images else ()))


def ordering_pages(ordering: Ordering, images: Stack | None, warnings: list[str]) -> list[Figure]:
    record = [*words.ordering_changes(ordering), *ordering.warnings, *warnings]
    return [ordering_report(ordering, images, warnings), *_record(record, ordering.settings)]


def lineage_pages(
    lineage: Lineage,
    movie: Stack | None,
    tracks: pd.DataFrame,
    cells: pd.DataFrame,
    summary: dict[str, Any],
) -> list[Figure]:
    counts = (
        f"{summary['detections']:,} detections, {summary['cells']:,} cells, {summary['clones']:,} "
        "clones and "
        f"{summary['divisions']:,} divisions. {summary['places_to_review']:,} places are "
        "doubtful; about "
        f"{summary['estimated_errors']:,} links are expected to be wrong."
    )
    title = f"{_name_of(movie)}Lineages: {summary['verdict']}"
    figure = _page(title, [summary["reason"], counts, *summary["warnings"]])
    if movie is not None and lineage.frames[1] < len(movie):
        with suppress(InputError):  # the movie cannot be read, and a warning says so
            _show_frames(figure, lineage, movie)
    largest = lineage_figures.largest_clones(cells)
    title = f"The {len(largest)} largest of {summary['clones']} clones"
    trees: Axes = figure.add_axes((0.12, 0.43, 0.8, 0.22), title=title)
    lineage_figures.tree(lineage, clones=largest, cells=cells, axes=trees)
    if len(tracks):
        lineage_figures.growth_curves(tracks, axes=figure.add_axes((0.1, 0.19, 0.36, 0.15)))
    lineage_figures.cycle_times(cells, axes=figure.add_axes((0.58, 0.19, 0.36, 0.15)))
    changes = words.lineage_changes(lineage) or ["Nothing was changed or checked by hand."]
    record = _record([*changes, *summary["warnings"]], lineage.settings)
    return [_finish(figure, words.lineage_methods(lineage)), *record]


def _show_frames(figure: Figure, lineage: Lineage, movie: Stack) -> None:
    """The first, a middle and the last, with a dot on each cell."""
    limits = display_limits(movie)
    width = min(600, max(movie.frame_shape[2:]))
    for index, t in enumerate(
        np.linspace(*lineage.frames, MOST_SHOWN).round().astype(int).tolist()
    ):
        axes = figure.add_axes((0.07 + 0.3 * index, 0.69, 0.28, 0.16), title=f"frame {t}")
        picture = composite(movie.float_frame(t), safe_colors(movie), limits, width)
        axes.imshow(picture, extent=(-0.5, movie.size("X") - 0.5, movie.size("Y") - 0.5, -0.5))
        _, y, x = lineage.cells["position"][lineage.present & (lineage.cells["t"] == t)].T
        axes.plot(x, y, ".", color="#e69f00", markersize=1.2, scalex=False, scaley=False)
        scale_bar(axes, movie, (0, movie.size("X"), movie.size("Y")))
        axes.set_axis_off()


def _name_of(images: Stack | None) -> str:
    return f"{Path(images.source).name[-30:]}. " if images is not None and images.source else ""


def _record(lines: list[str], settings: Settings | None) -> list[Figure]:
    def in_words(value: Any) -> str:
        if isinstance(value, tuple):
            return ", ".join(map(in_words, value)) or "none"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    used = settings.as_mapping() if settings else {}
    listed = "; ".join(f"{name.replace('_', ' ')} {in_words(one)}" for name, one in used.items())
    return text_pages("Changes, checks and settings", [*lines, f"Settings: {listed or 'none'}."])


def _page(title: str, paragraphs: list[str]) -> Figure:
    figure = Figure(A4)
    figure.text(0.07, 0.95, title, fontsize=13, weight="bold")
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 115)]
    size = 8.0
    while len(lines) * size > NOTES_HEIGHT and size > 2:  # every warning must show
        size -= 0.5
        lines = textwrap.wrap(" • ".join(paragraphs), int(115 * 8 / size))
    figure.text(0.07, 0.935, "\n".join(lines), fontsize=size, va="top")
    return figure


def _finish(figure: Figure, methods: str) -> Figure:
    styled(figure, Style())
    figure.text(0.07, 0.135, "Methods", fontsize=9, weight="bold")
    figure.text(0.07, 0.125, textwrap.fill(methods, 115), fontsize=8, va="top")
    return figure
