"""The commands `order`, `track` and `convert`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ontogeny.cli.bars import progress_bar
from ontogeny.errors import InputError
from ontogeny.io.files import check_output_folder
from ontogeny.io.image_link import ImageLink
from ontogeny.io.images import open_images
from ontogeny.io.project import Project
from ontogeny.io.results import write_results
from ontogeny.io.settings_file import JOBS, read_settings
from ontogeny.io.sheets import read_known_times, read_points, read_sheet
from ontogeny.io.timelines import open_timeline
from ontogeny.io.tracks import read_tracks, write_tracks
from ontogeny.lineage.compare import compare_lineages
from ontogeny.lineage.model import SAME_CELL
from ontogeny.ordering.pipeline import as_snapshots, order_snapshots
from ontogeny.ordering.timeline import place_snapshots
from ontogeny.stack import Stack
from ontogeny.tracking.inputs import as_masks, as_movie
from ontogeny.tracking.pipeline import track_cells

WRITTEN = ("ordered.ome.tif", "average.ome.tif", "tracked_masks.ome.tif", "project.ontogeny")


def order(options: Namespace) -> None:
    settings = _settings(options, "order")
    images = as_snapshots(_open(options.input, options), options.axes, allow_one=bool(options.onto))
    known = read_known_times(options.known_times, images.image_names) if options.known_times else {}
    sheet = read_sheet(options.sheet, images.image_names) if options.sheet else None
    with progress_bar(options.quiet) as progress:
        if options.onto:
            onto = open_timeline(options.onto)
            ordering = place_snapshots(
                images, onto.images, times=onto.times, progress=progress, **onto.settings(settings)
            )
        else:
            ordering = order_snapshots(images, progress=progress, **settings)
        project = Project(ordering.with_known_times(known), ImageLink.to(images), table=sheet)
        summary = write_results(project, options.out, images=images, overwrite=options.overwrite, progress=progress)
    lines = [f"{len(ordering)} snapshots: {summary['verdict']}. {summary['reason']} {summary['advice']}".strip()]
    lines += [f"Agreement with '{name}': rho {rho:.3f}." for name, rho in summary["agreement"].items()]
    _report(options, lines, summary)


def track(options: Namespace) -> None:
    settings = _settings(options, "track")
    movie = as_movie(_open(options.input, options), options.axes) if options.input else None
    masks = as_masks(open_images(options.masks), movie, options.axes) if options.masks else None
    points, examples = (read_points(path) if path else None for path in (options.points, options.examples))
    reference = read_tracks(options.reference) if options.reference else None
    with progress_bar(options.quiet) as progress:
        lineage = track_cells(movie, masks=masks, points=points, examples=examples, progress=progress, **settings)
        project = Project(lineage, ImageLink.to(movie), ImageLink.to(masks), examples)
        summary = write_results(
            project, options.out, images=movie, masks=masks, overwrite=options.overwrite, progress=progress
        )
    several = movie is not None and movie.size("C") > 1
    channel = f" in channel {summary['settings']['channel']}" if several else ""
    lines = [
        f"{summary['cells']} cells in {summary['clones']} clones, with {summary['divisions']} divisions, at a diameter "
        f"of {lineage.diameter:g}{channel}.",
        f"Places to review: {summary['places_to_review']}. To correct them, drop project.ontogeny on napari.",
    ]
    if reference is not None:
        scores = compare_lineages(lineage, reference, radius=SAME_CELL * lineage.diameter)
        lines.append(f"Against the reference: {scores}")
    _report(options, lines, summary)


def convert(options: Namespace) -> None:
    lineage = read_tracks(options.input)
    write_tracks(lineage, options.out, overwrite=options.overwrite)
    _report(options, [f"{len(lineage)} detections."], {"warnings": lineage.warnings})


def _settings(options: Namespace, job: str) -> dict[str, Any]:
    """Checked before any work is done, as is the output folder."""
    check_output_folder(options.out, options.overwrite)
    for given in (options.input, getattr(options, "masks", None), getattr(options, "onto", None)):
        if (
            given
            and options.out.resolve() in (given.resolve(), given.resolve().parent)
            and (given.name in WRITTEN or given.is_dir())
        ):
            raise InputError(f"The results would be written over {given}. Choose another output folder.")
    flags = {name: value for name in JOBS[job].options() if (value := getattr(options, name)) is not None}
    settings = (read_settings(options.settings, job)[1] if options.settings else {}) | flags
    JOBS[job].from_mapping(settings)
    return settings


def _open(path: Path, options: Namespace) -> Stack:
    stack = open_images(path, axes=options.axes, position=options.position)
    if stack.guessed:
        raise InputError(
            f"{path.name} does not say what its axes are; its shape is {stack.data.shape}. Give them, one letter "
            f"each from N or T, C, Z, Y and X: perhaps --axes {stack.axes}."
        )
    return stack


def _report(options: Namespace, lines: list[str], summary: dict[str, Any]) -> None:
    if not getattr(options, "silent", False):
        print(*lines, *(f"Note: {warning}" for warning in summary["warnings"]), f"Wrote {options.out}", sep="\n")
