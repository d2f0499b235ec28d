"""One-page reports."""

import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ontogeny import __version__
from ontogeny.figures import lineage as lineage_figures
from ontogeny.figures import ordering as ordering_figures
from ontogeny.lineage.model import Lineage
from ontogeny.ordering.result import Ordering
from ontogeny.settings import Settings
from ontogeny.stack import Stack

A4 = (8.27, 11.69)
ORDERING_METHOD = (
    "Method: after Dsilva et al. (2015), Temporal ordering and registration of images in studies of developmental "
    "dynamics, Development, doi:10.1242/dev.119396."
)
LINEAGE_METHOD = "Method: after Jachowski and Ranganath, Automatic construction of cell genealogical histories."


def ordering_report(ordering: Ordering, images: Stack | None, warnings: list[str] | None = None) -> Figure:
    label, reason, advice = ordering.verdict
    figure = _page(
        f"Order of {len(ordering)} snapshots: {label}", [f"{reason} {advice}", *ordering.warnings, *(warnings or [])]
    )
    if images is not None:
        ordering_figures.contact_sheet(
            images, ordering, most=63, columns=9, axes=figure.add_axes((0.07, 0.41, 0.88, 0.45))
        )
    panels = (ordering_figures.embedding, ordering_figures.spectrum, ordering_figures.distance_matrix)
    for index, draw in enumerate(panels):
        draw(ordering, axes=figure.add_axes((0.1 + 0.31 * index, 0.22, 0.22, 0.155)))
    return _finish(figure, ordering.settings, ORDERING_METHOD)


def lineage_report(lineage: Lineage, tracks: pd.DataFrame, cells: pd.DataFrame, summary: dict[str, Any]) -> Figure:
    counts = (
        f"{summary['detections']:,} detections, {summary['cells']:,} cells, {summary['clones']:,} clones and "
        f"{summary['divisions']:,} divisions. {summary['places_to_review']:,} places are doubtful; about "
        f"{summary['estimated_errors']:,} of them are expected to be wrong."
    )
    figure = _page("Lineages", [counts, *summary["warnings"]])
    largest = lineage_figures.largest_clones(cells)
    trees: Axes = figure.add_axes((0.07, 0.46, 0.42, 0.36), title=f"The {len(largest)} largest clones")
    lineage_figures.tree(lineage, clones=largest, cells=cells, axes=trees)
    paths = figure.add_axes((0.5, 0.46, 0.44, 0.36), projection="3d")
    lineage_figures.tracks_through_time(tracks[tracks["lineage_id"].isin(largest)], axes=paths)
    if len(tracks):
        lineage_figures.growth_curves(tracks, axes=figure.add_axes((0.1, 0.2, 0.36, 0.18)))
    lineage_figures.cycle_times(cells, axes=figure.add_axes((0.58, 0.2, 0.36, 0.18)))
    return _finish(figure, lineage.settings, LINEAGE_METHOD)


def _page(title: str, paragraphs: list[str]) -> Figure:
    figure = Figure(A4)
    figure.text(0.07, 0.95, title, fontsize=15, weight="bold")
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 115)]
    figure.text(0.07, 0.935, "\n".join(lines[:8]), fontsize=8, va="top")
    return figure


def _finish(figure: Figure, settings: Settings | None, method: str) -> Figure:
    for axes in figure.axes:
        axes.tick_params(labelsize=7)
        axes.title.set_fontsize(9)
        for name in ("xaxis", "yaxis", "zaxis"):
            getattr(axes, name, axes.xaxis).label.set_fontsize(8)
    listed = "; ".join(f"{name}={value}" for name, value in settings.as_mapping().items()) if settings else "imported"
    paragraphs = (f"Settings: {listed}.", f"{method} Made with napari-ontogeny {__version__}.")
    figure.text(0.07, 0.13, "\n\n".join(textwrap.fill(text, 130) for text in paragraphs), fontsize=7, va="top")
    return figure
