"""The commands `order`, `track`, `learn` and `convert`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ontogeny.cli.bars import progress_bar
from ontogeny.errors import InputError
from ontogeny.io.files import protect_inputs, reserving
from ontogeny.io.image_link import ImageLink
from ontogeny.io.images import open_images
from ontogeny.io.model_file import open_model, save_model
from ontogeny.io.project import PROJECT, Project, kept_note
from ontogeny.io.results import FILES, write_results
from ontogeny.io.settings_file import JOBS, read_settings
from ontogeny.io.sheets import read_known_times, read_points, read_sheet
from ontogeny.io.timelines import open_timeline
from ontogeny.io.tracks import export_tracks, open_tracks, read_tracks
from ontogeny.lineage.compare import compare_lineages
from ontogeny.lineage.model import SAME_CELL, Lineage
from ontogeny.ordering.pipeline import as_snapshots, order_snapshots
from ontogeny.ordering.prepare.slides import cut_out
from ontogeny.progress import Progress
from ontogeny.stack import Stack
from ontogeny.tracking.end_stain import add_stain
from ontogeny.tracking.inputs import as_masks, as_movie
from ontogeny.tracking.learn import learn as teach_network
from ontogeny.tracking.pipeline import track_cells


def order(options: Namespace) -> None:
    with _running(options, "order") as (settings, progress):
        images = _open(options.input, options)
        if options.channel_names:
            images = images.with_channel_names(options.channel_names)
        if images.axes[0] in "NTZ":
            images = as_snapshots(images, None)
        images = cut_out(images, settings.get("cut"), progress)
        images = as_snapshots(images, None, allow_one=bool(options.onto))
        names = images.image_names
        known = read_known_times(options.known_times, names) if options.known_times else {}
        sheet = read_sheet(options.sheet, names) if options.sheet else None
        if options.onto:
            ordering = open_timeline(options.onto).place(images, progress, settings)
        else:
            ordering = order_snapshots(images, progress=progress, **settings)
        project = Project(ordering.with_known_times(known), ImageLink.to(images), table=sheet)
        summary = write_results(project, options.out, images=images, progress=progress)
    verdict = f"{summary['verdict']}. {summary['reason']} {summary['advice']}".strip()
    agreement = [
        f"Agreement with '{name}': rho {r:.3f}." for name, r in summary["agreement"].items()
    ]
    _report(options, [f"{len(ordering)} snapshots: {verdict}", *agreement], summary["warnings"])


def track(options: Namespace) -> None:
    with _running(options, "track") as (settings, progress):
        movie = as_movie(_open(options.input, options), options.axes) if options.input else None
        masks = as_masks(open_images(options.masks), movie, options.axes) if options.masks else None
        points = read_points(options.points) if options.points else None
        examples = read_points(options.examples) if options.examples else None
        reference = read_tracks(options.reference) if options.reference else None
        model = open_model(options.model) if options.model else None
        given: dict[str, Any] = {
            "masks": masks,
            "points": points,
            "examples": examples,
            "model": model,
        }
        stain = open_images(options.stain) if options.stain else None
        lineage = track_cells(movie, progress=progress, **given, **settings)
        if stain is not None:
            lineage = add_stain(lineage, stain, progress=progress)
        project = Project(lineage, ImageLink.to(movie), ImageLink.to(masks), examples)
        summary = write_results(project, options.out, images=movie, masks=masks, progress=progress)
    has_channels = movie is not None and movie.size("C") > 1
    channel = f" in channel {lineage.run.channel}" if has_channels else ""
    lines = [
        f"{summary['cells']} cells in {summary['clones']} clones, with {summary['divisions']} "
        f"divisions, at a diameter of {lineage.diameter:g}{channel}.",
        f"Verdict: {summary['verdict']}. {summary['reason']}",
        f"Places to review: {summary['places_to_review']}. "
        "To correct them, drop project.ontogeny on napari.",
    ]
    if reference is not None:
        scores = compare_lineages(lineage, reference, radius=SAME_CELL * lineage.diameter)
        lines.append(f"Against the reference: {scores}")
    _report(options, lines, summary["warnings"])


def learn(options: Namespace) -> None:
    protect_inputs([options.input, options.cells], [options.out])
    if options.out.exists() and not options.overwrite:
        raise InputError(f"{options.out} exists. Choose another name, or add --overwrite.")
    movie = as_movie(_open(options.input, options), options.axes)
    cells, examples = _marked_cells(options.cells)
    with progress_bar(options.quiet) as progress:
        taught = teach_network(
            movie,
            cells,
            examples=examples,
            model=open_model(options.model) if options.model else None,
            diameter=options.diameter,
            channel=options.channel,
            progress=progress,
        )
    save_model(taught.model, options.out, overwrite=options.overwrite)
    _report(options, [str(taught)], [])


def _marked_cells(path: Path) -> tuple[Any, Any]:
    """A table, a project's lineage or masks; and a project's example clicks."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
        return read_points(path), None
    if path.suffix.lower() == ".ontogeny" or (path / PROJECT).exists():
        project = open_tracks(path)
        return project.result, project.table
    return open_images(path), None


def convert(options: Namespace) -> None:
    protect_inputs([options.input] if options.input.is_file() else [], [options.out])
    project = open_tracks(options.input)
    lineage = project.result
    assert isinstance(lineage, Lineage)
    kept = export_tracks(project, options.out, overwrite=options.overwrite)
    _report(options, [f"{len(lineage)} detections."], [*lineage.warnings, *kept_note(kept)])


@contextmanager
def _running(options: Namespace, job: str) -> Iterator[tuple[dict[str, Any], Progress]]:
    """Check the settings and the output folder before any work, and hold that folder."""
    flags = {name: getattr(options, name) for name in JOBS[job].options()}
    settings = read_settings(options.settings, job)[1] if options.settings else {}
    settings |= {name: value for name, value in flags.items() if value is not None}
    JOBS[job].from_mapping(settings)
    paths = [
        value for name, value in vars(options).items() if isinstance(value, Path) and name != "out"
    ]
    with reserving(options.out, options.overwrite), progress_bar(options.quiet) as progress:
        protect_inputs(paths, [options.out / name for name in FILES[job]])
        yield settings, progress


def _open(path: Path, options: Namespace) -> Stack:
    stack = open_images(path, axes=options.axes, position=options.position)
    if stack.guessed:
        raise InputError(
            f"{path.name} does not say what its axes are; its shape is {stack.data.shape}. Give "
            f"them, one letter each from N or T, C, Z, Y and X: perhaps --axes {stack.axes}."
        )
    return stack


def _report(options: Namespace, lines: list[str], warnings: Sequence[str]) -> None:
    if not getattr(options, "silent", False):
        notes = [f"Note: {warning}" for warning in warnings]
        print(*lines, *notes, f"Wrote {options.out}", sep="\n")
