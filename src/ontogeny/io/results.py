"""The results folder of either job."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ontogeny import __version__
from ontogeny.errors import InputError
from ontogeny.figures.reports import lineage_pages, ordering_pages
from ontogeny.io.files import PathLike, filling, protect_inputs
from ontogeny.io.image_link import ImageLink
from ontogeny.io.project import PROJECT, Project, kept_note, plain_value, save_project
from ontogeny.io.table import joined, write_table
from ontogeny.io.write_figure import write_pages
from ontogeny.io.write_images import write_stack
from ontogeny.lineage.measure import measure_intensities
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.review import review_queue
from ontogeny.lineage.tables import cells_table, growth_table, tracks_table
from ontogeny.lineage.verdict import judge_lineage
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.sheet import check_against, directed_by
from ontogeny.ordering.views import average_stack, registered_stack
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack
from ontogeny.tracking.inputs import as_movie
from ontogeny.tracking.labels import has_masks, tracked_masks

SUMMARY = "summary.json"
SHARED_FILES = ("report.pdf", SUMMARY, PROJECT)
FILES = {
    "order": ("order.csv", "ordered.ome.tif", "average.ome.tif", *SHARED_FILES),
    "track": ("tracks.csv", "cells.csv", "growth.csv", "tracked_masks.ome.tif", *SHARED_FILES),
}


def write_results(
    project: Project,
    folder: PathLike,
    *,
    images: Stack | None = None,
    masks: Stack | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write the tables, stacks, report, summary and project file.

    Parameters
    ----------
    project : Project
    folder : path
    images, masks : Stack, optional
        By default, those that the project links to.
    overwrite : bool
        Allow a folder that is not empty. Other files in it stay. So does another project with
        corrections, as a copy that the summary's `warnings` name.
    progress : callable, optional
        Called with (stage, done, total); it may raise `Cancelled`.

    Returns
    -------
    dict
        The content of summary.json.
    """
    folder = Path(folder)
    images, image_notes = _linked(images, project.images)
    masks, mask_notes = _linked(masks, project.masks)
    files = FILES["track" if isinstance(project.result, Lineage) else "order"]
    sources = [stack.source for stack in (images, masks) if stack is not None]
    protect_inputs(sources, [folder / name for name in files])
    with filling(
        folder, overwrite, stale=tuple(name for name in files if name != PROJECT)
    ) as draft:
        result = project.result
        if isinstance(result, Lineage):
            summary = _write_lineage(result, images, masks, draft, progress)
        else:
            project = replace(project, result=directed_by(result, project.table))
            summary = _write_ordering(project, images, draft, progress)
        summary["warnings"] += image_notes + mask_notes
        # The project is saved in place, as its links to the images are relative.
        summary["warnings"] += kept_note(save_project(project, folder / PROJECT, overwrite=True))
        settings = result.settings.as_mapping() if result.settings else {}
        summary = {"version": __version__, "settings": settings} | summary
        text = json.dumps(summary, indent=2, default=plain_value, ensure_ascii=False)
        (draft / SUMMARY).write_text(text + "\n", "utf-8")
    return summary


def _linked(given: Stack | None, link: ImageLink | None) -> tuple[Stack | None, list[str]]:
    """The images to use, or a note on why there are none."""
    if given is not None or link is None:
        return given, []
    try:
        return link.open(), []
    except InputError as error:
        return None, [f"What needs {Path(link.path).name} was left out. {error}"]


def _write_ordering(
    project: Project, images: Stack | None, folder: Path, progress: Progress
) -> dict[str, Any]:
    ordering = project.result
    assert isinstance(ordering, Ordering)
    agreement, warnings = check_against(ordering, project.table)
    table = ordering.table if project.table is None else joined(ordering.table, project.table)
    write_table(table, folder / "order.csv")
    if images is not None:
        for name, view in (("ordered", registered_stack), ("average", average_stack)):
            write_stack(view(images, ordering), folder / f"{name}.ome.tif", progress=progress)
    progress("Drawing the report", 0, 1)
    write_pages(ordering_pages(ordering, images, warnings), folder / "report.pdf")
    return {
        "images": len(ordering),
        "verdict": ordering.verdict.label,
        "reason": ordering.verdict.reason,
        "advice": ordering.verdict.advice,
        "direction_known": ordering.direction_known,
        "eigenvalues": ordering.eigenvalues,
        "agreement": agreement,
        "warnings": ordering.warnings + warnings,
    }


def _write_lineage(
    lineage: Lineage, movie: Stack | None, masks: Stack | None, folder: Path, progress: Progress
) -> dict[str, Any]:
    labels = tracked_masks(lineage, masks) if has_masks(lineage, masks) else None
    tracks, notes = _measured(lineage, movie, labels, progress)
    cells = cells_table(lineage, tracks)
    queue = review_queue(lineage)
    progress("Writing tables", 0, 1)
    for name, table in (("tracks", tracks), ("cells", cells), ("growth", growth_table(tracks))):
        write_table(table, folder / f"{name}.csv")
    if labels is not None:
        write_stack(labels, folder / "tracked_masks.ome.tif", progress=progress)
    verdict = judge_lineage(lineage)
    summary = {
        "verdict": verdict.label,
        "reason": verdict.reason,
        "detections": len(lineage),
        "cells": len(cells),
        "clones": cells["lineage_id"].nunique(),
        "divisions": int((cells["fate"] == "divided").sum()),
        "places_to_review": len(queue),
        "estimated_errors": verdict.estimated_errors,
        "warnings": [*lineage.warnings, *notes],
    }
    progress("Drawing the report", 0, 1)
    write_pages(lineage_pages(lineage, movie, tracks, cells, summary), folder / "report.pdf")
    return summary


def _measured(
    lineage: Lineage, movie: Stack | None, labels: Stack | None, progress: Progress
) -> tuple[pd.DataFrame, list[str]]:
    if movie is None:
        return tracks_table(lineage), []
    try:
        movie = as_movie(movie, None)
        return measure_intensities(lineage, movie, labels=labels, progress=progress), []
    except InputError as error:  # the tracks are worth having without them
        return tracks_table(lineage), [f"Intensities were not measured. {error}"]
