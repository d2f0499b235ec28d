"""The results folder of either job."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ontogeny import __version__
from ontogeny.errors import InputError
from ontogeny.figures.reports import lineage_report, ordering_report
from ontogeny.io.files import PathLike, filling
from ontogeny.io.project import Project, open_project, plain_value, save_project
from ontogeny.io.table import joined, write_table
from ontogeny.io.write_figure import write_figure
from ontogeny.io.write_images import write_stack
from ontogeny.lineage.measure import measure_intensities
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.review import review_queue
from ontogeny.lineage.tables import cells_table, growth_table, tracks_table
from ontogeny.ordering.result import Ordering
from ontogeny.ordering.sheet import check_against
from ontogeny.ordering.views import average_stack, registered_stack
from ontogeny.progress import Progress, silent
from ontogeny.stack import Stack
from ontogeny.tracking.labels import tracked_masks

PROJECT = "project.ontogeny"


def write_results(
    project: Project,
    folder: PathLike,
    *,
    images: Stack | None = None,
    masks: Stack | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write the tables, stacks, report, summary and project file. Returns the summary."""
    folder, result = Path(folder), project.result
    stale = ("tracked_masks.ome.tif",) if isinstance(result, Lineage) and masks is None else ()
    with filling(folder, overwrite, stale) as draft:
        if isinstance(result, Lineage):
            summary = _write_lineage(result, images, masks, draft, progress)
        else:
            summary = _write_ordering(result, project.table, images, draft, progress)
        summary = {
            "version": __version__,
            "settings": result.settings.as_mapping() if result.settings else {},
        } | summary
        text = json.dumps(summary, indent=2, default=plain_value, ensure_ascii=False)
        (draft / "summary.json").write_text(text + "\n", "utf-8")
        _keep_corrected_project(folder / PROJECT)
        save_project(project, folder / PROJECT, overwrite=True)  # in place, as its link to the images is relative
    return summary


def _keep_corrected_project(path: Path) -> None:
    """Overwriting results never loses corrections: a project that holds any is kept under another name."""
    try:
        worth_keeping = path.exists() and open_project(path).has_edits
    except InputError:  # it may be from a newer version
        worth_keeping = True
    if worth_keeping:
        names = (path.with_name(f"project-earlier-{number}.ontogeny") for number in range(1, 10**6))
        path.rename(next(name for name in names if not name.exists()))


def _write_ordering(
    ordering: Ordering, sheet: pd.DataFrame | None, images: Stack | None, folder: Path, progress: Progress
) -> dict[str, Any]:
    agreement, warnings = check_against(ordering, sheet)
    write_table(ordering.table if sheet is None else joined(ordering.table, sheet), folder / "order.csv")
    if images is not None:
        write_stack(registered_stack(images, ordering), folder / "ordered.ome.tif", progress=progress)
        write_stack(average_stack(images, ordering), folder / "average.ome.tif", progress=progress)
    progress("Drawing the report", 0, 1)
    write_figure(ordering_report(ordering, images, warnings), folder / "report.pdf")
    label, reason, advice = ordering.verdict
    return {
        "images": len(ordering),
        "verdict": label,
        "reason": reason,
        "advice": advice,
        "direction_known": ordering.direction_known,
        "eigenvalues": ordering.eigenvalues,
        "agreement": agreement,
        "warnings": ordering.warnings + warnings,
    }


def _write_lineage(
    lineage: Lineage, movie: Stack | None, masks: Stack | None, folder: Path, progress: Progress
) -> dict[str, Any]:
    labels, warnings = None if masks is None else tracked_masks(lineage, masks), list(lineage.warnings)
    try:
        tracks = (
            tracks_table(lineage)
            if movie is None
            else measure_intensities(lineage, movie, labels=labels, progress=progress)
        )
    except InputError as error:  # the tracks are worth having without them
        tracks = tracks_table(lineage)
        warnings.append(f"Intensities were not measured. {error}")
    cells, queue = cells_table(lineage, tracks), review_queue(lineage)
    progress("Writing tables", 0, 1)
    for name, table in (("tracks", tracks), ("cells", cells), ("growth", growth_table(tracks))):
        write_table(table, folder / f"{name}.csv")
    if labels is not None:
        write_stack(labels, folder / "tracked_masks.ome.tif", progress=progress)
    summary = {
        "detections": len(lineage),
        "cells": len(cells),
        "clones": cells["lineage_id"].nunique(),
        "divisions": int((cells["fate"] == "divided").sum()),
        "places_to_review": len(queue),
        "estimated_errors": round(float(queue["doubt"].sum())),
        "warnings": warnings,
    }
    progress("Drawing the report", 0, 1)
    write_figure(lineage_report(lineage, tracks, cells, summary), folder / "report.pdf")
    return summary
